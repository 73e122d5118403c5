//! The moves of packed states, by the fastest means that applies to each.

use super::bitwise::Bitwise;
use super::moves::{Moves, Scratch};
use super::stubborn::{Choosing, Stubborn};
use super::{Label, Packing};

/// The first fields of the packing are the components. Any others are left as they are.
#[derive(Clone, Copy)]
pub struct Stepper<'s> {
    pub moves: &'s Moves,
    pub packing: &'s Packing,
    pub bitwise: Option<&'s Bitwise>,
    pub stubborn: Option<&'s Stubborn>,
}

/// Room for a [`Stepper`] to work in, and counts of its work.
#[derive(Default)]
pub struct Stepping {
    numbers: Vec<u32>,
    next: Vec<u64>,
    enabled: Vec<u64>,
    scratch: Scratch,
    choosing: Choosing,
    /// The states that had to be unpacked.
    pub unpacked: usize,
    /// The moves that a stubborn set left out.
    pub skipped: u64,
}

impl Stepper<'_> {
    /// Returns false, having done nothing, if the state is not prepared. `W` is the number of its
    /// words, or 0 for any, so that the common sizes compile to straight code.
    #[inline(always)]
    pub fn for_each<const W: usize>(
        &self,
        state: &[u64],
        room: &mut Stepping,
        mut visit: impl FnMut(Label, &mut [u64]),
    ) -> bool {
        let Stepping { numbers, next, enabled, scratch, choosing, unpacked, skipped } = room;
        let mut short = [0; W];
        let (state, next) = match W {
            0 => {
                next.resize(state.len(), 0);
                (state, &mut next[..])
            }
            _ => (&state[..W], &mut short[..]),
        };
        if self.bitwise.is_some_and(|bitwise| bitwise.for_each(state, next, enabled, &mut visit)) {
            return true;
        }
        numbers.resize(self.moves.components.len(), 0);
        self.packing.unpack(state, numbers);
        if !self.moves.is_prepared(numbers) {
            return false;
        }
        *unpacked += 1;
        self.stubborn.iter().for_each(|stubborn| stubborn.choose(self.moves, numbers, choosing));
        self.moves.for_each(numbers, scratch, |label, parts| {
            if self.stubborn.is_some() && !choosing.chosen[parts[0].component as usize] {
                return *skipped += 1;
            }
            next.copy_from_slice(state);
            parts.iter().for_each(|part| {
                self.packing
                    .field(part.component as usize)
                    .toggle(next, numbers[part.component as usize] ^ part.target)
            });
            visit(label, next);
        });
        true
    }
}
