//! A network's rules as bit masks, which find the moves of a packed state without unpacking it.
//!
//! A *step* is a rule with one arc for each member. A few bits of the state select a row with the
//! steps that those components do not block, and the steps in all the rows are enabled. A step then
//! flips the bits of each member's field.

use super::moves::{Arc, Moves};
use super::packing::Field;
use super::routing::for_each_combination;
use super::{Label, Packing};

/// Neighbouring fields share a table up to this many bits.
const CHUNK_BITS: u32 = 8;
const MOST_STEPS: usize = 1 << 15;
const MOST_WORDS: usize = 1 << 23;
const MOST_CLASSES: usize = 16;

pub struct Bitwise {
    /// The words in a row. Bit 0 says that the states of its components are built.
    width: usize,
    chunks: Vec<Lookup>,
    rows: Vec<u64>,
    /// Sorted by label, after a blank one for bit 0.
    steps: Vec<Step>,
    /// The members of steps after their first two.
    others: Vec<Lookup>,
    flips: Vec<u64>,
    /// For each class of each order of priority: its steps, and those that yield to them.
    ranks: Vec<Vec<[Vec<u64>; 2]>>,
}

/// The bits of a field select one of the entries from `first` on.
#[derive(Clone, Copy, Default)]
struct Lookup {
    field: Field,
    first: u32,
    /// Of a chunk: the entry for every value from this on.
    last: u32,
}

#[derive(Clone, Copy)]
struct Step {
    label: Label,
    /// One that is missing flips nothing.
    members: [Lookup; 2],
    others: (u32, u32),
}

/// A port, and which of a state's arcs on it.
type Choice = (u32, u32);

fn chosen(arcs: &[Arc]) -> impl Iterator<Item = (Choice, u32)> + '_ {
    arcs.chunk_by(|one, other| one.port == other.port)
        .flat_map(|same| (0..).zip(same).map(|(place, arc)| ((arc.port, place), arc.target)))
}

impl Bitwise {
    /// A quick measure of the work in [`Bitwise::new`], in units of about a nanosecond.
    pub fn least_cost(moves: &Moves) -> usize {
        let states: usize =
            moves.components.iter().map(|component| component.rows.len() + component.arcs.len()).sum();
        states * (moves.rules.len() / 1_024 + 1) + 64 * moves.owners.len() + 16 * moves.rules.len()
    }

    /// About how many words its tables would have.
    fn cost(moves: &Moves) -> usize {
        let rows: usize = moves.components.iter().map(|component| component.rows.len().max(64)).sum();
        let flips: usize =
            moves.owners.iter().map(|&owner| moves.components[owner as usize].rows.len()).sum();
        rows * (moves.rules.len() / 64 + 1) + flips
    }

    /// `None` where the tables would be too large, or slower than the moves themselves.
    pub fn new(moves: &Moves, packing: &Packing) -> Option<Bitwise> {
        let is_ranked_simply =
            moves.orders.iter().all(|order| !order.chases && order.classes() <= MOST_CLASSES);
        if moves.components.len() < 2 || !is_ranked_simply || Bitwise::cost(moves) > MOST_WORDS {
            return None;
        }
        let mut choices: Vec<Vec<Choice>> = vec![Vec::new(); moves.owners.len()];
        for component in &moves.components {
            for (choice, _) in
                (0..component.rows.len() as u32).flat_map(|local| chosen(component.arcs(local)))
            {
                let own = &mut choices[choice.0 as usize];
                own.extend((own.len() == choice.1 as usize).then_some(choice));
            }
        }
        let mut steps = Vec::new();
        for rule in &moves.rules {
            let lists: Vec<&[Choice]> = rule.ports.iter().map(|&port| &choices[port as usize][..]).collect();
            for_each_combination(&lists, |picks| {
                steps.push((rule, picks.iter().map(|&&pick| pick).collect::<Vec<Choice>>()));
                if steps.len() < MOST_STEPS { Ok(()) } else { Err(()) }
            })
            .ok()?;
        }
        steps.sort_by_key(|step| step.0.label);
        let width = steps.len() / 64 + 1;
        let rows: usize = moves.components.iter().map(|component| component.rows.len().max(64)).sum();
        let leads: usize =
            moves.components.iter().map(|component| 1 + component.arcs.len() / component.built.max(1)).sum();
        if rows * width > MOST_WORDS || width * moves.components.len() > 256 * leads {
            return None;
        }
        let (chunks, rows, others, ranks) = Default::default();
        let blank = Step { label: Label::HIDDEN, members: Default::default(), others: (0, 0) };
        let mut tables = Bitwise { width, chunks, rows, steps: vec![blank], others, flips: vec![0], ranks };
        let members: Vec<&[Choice]> = steps.iter().map(|step| &step.1[..]).collect();
        tables.add_rows(moves, packing, &members);
        tables.add_steps(moves, packing, &choices, steps.iter().map(|step| (step.0.label, &step.1[..])));
        for (stage, order) in moves.orders.iter().enumerate() {
            let mask = |is_in: &dyn Fn(Option<u32>) -> bool| {
                let mut mask = vec![0; width];
                (1..)
                    .zip(&steps)
                    .filter(|(_, step)| is_in(step.0.classes[stage]))
                    .for_each(|(bit, _)| set(&mut mask, bit));
                mask
            };
            let classes = (0..order.classes() as u32)
                .map(|class| [mask(&|own| own == Some(class)), mask(&|own| order.yields(own, &[class]))]);
            tables.ranks.push(classes.collect());
        }
        Some(tables)
    }

    fn add_steps<'s>(
        &mut self,
        moves: &Moves,
        packing: &Packing,
        choices: &[Vec<Choice>],
        steps: impl Iterator<Item = (Label, &'s [Choice])>,
    ) {
        let size = |port: u32| moves.components[moves.owners[port as usize] as usize].rows.len();
        let mut firsts = Vec::new();
        for (port, own) in (0..).zip(choices) {
            firsts.push(self.flips.len());
            self.flips.resize(self.flips.len() + own.len() * size(port), 0);
        }
        let first = |(port, place): Choice| firsts[port as usize] + place as usize * size(port);
        for (index, component) in moves.components.iter().enumerate() {
            for local in 0..component.rows.len() as u32 {
                for (choice, target) in chosen(component.arcs(local)) {
                    self.flips[first(choice) + local as usize] =
                        u64::from(local ^ target) << packing.field(index).shift;
                }
            }
        }
        for (label, members) in steps {
            // Many members of a wide rule only watch.
            let moving = members.iter().filter(|&&choice| {
                self.flips[first(choice)..][..size(choice.0)].iter().any(|&bits| bits != 0)
            });
            let mut lookups = moving.map(|&choice| Lookup {
                field: packing.field(moves.owners[choice.0 as usize] as usize),
                first: first(choice) as u32,
                last: 0,
            });
            let (members, start) =
                ([(); 2].map(|()| lookups.next().unwrap_or_default()), self.others.len() as u32);
            self.others.extend(lookups);
            self.steps.push(Step { label, members, others: (start, self.others.len() as u32) });
        }
    }

    fn add_rows(&mut self, moves: &Moves, packing: &Packing, steps: &[&[Choice]]) {
        let width = self.width;
        let mut all = vec![0; width];
        (0..=steps.len()).for_each(|bit| set(&mut all, bit));
        let (mut users, mut bystanding) =
            (rustc_hash::FxHashMap::<Choice, Vec<usize>>::default(), vec![all; moves.components.len()]);
        for (bit, &choice) in
            (1..).zip(steps).flat_map(|(bit, members)| members.iter().map(move |member| (bit, member)))
        {
            users.entry(choice).or_default().push(bit);
            bystanding[moves.owners[choice.0 as usize] as usize][bit / 64] &= !(1 << (bit % 64));
        }
        let (mut chunks, nothing) = (Vec::<(Field, Vec<u64>)>::new(), vec![0; width]);
        for (index, component) in moves.components.iter().enumerate() {
            let (field, mut rows) = (packing.field(index), Vec::new());
            for (local, row) in (0..).zip(&component.rows) {
                let start = rows.len();
                rows.extend_from_slice(if row.is_built { &bystanding[index] } else { &nothing });
                chosen(component.arcs(local))
                    .filter_map(|(choice, _)| users.get(&choice))
                    .flatten()
                    .for_each(|&bit| set(&mut rows[start..], bit));
            }
            let bits = |field: Field| field.mask.count_ones();
            rows.resize(
                width
                    * if bits(field) <= CHUNK_BITS {
                        field.mask as usize + 1
                    } else {
                        component.rows.len() + 1
                    },
                0,
            );
            match chunks.last_mut() {
                Some((lower, low_rows))
                    if lower.word == field.word
                        && lower.shift + bits(*lower) == field.shift
                        && bits(*lower) + bits(field) <= CHUNK_BITS =>
                {
                    let pairs = rows
                        .chunks(width)
                        .flat_map(|high| low_rows.chunks(width).flat_map(move |low| high.iter().zip(low)));
                    (*low_rows, lower.mask) = (
                        pairs.map(|(high, low)| high & low).collect(),
                        lower.mask | field.mask << bits(*lower),
                    );
                }
                _ => chunks.push((field, rows)),
            }
        }
        for (field, rows) in chunks {
            self.chunks.push(Lookup {
                field,
                first: (self.rows.len() / width) as u32,
                last: (rows.len() / width - 1) as u32,
            });
            self.rows.extend(rows);
        }
    }

    /// Calls `visit` with each move, in the order of labels, and with its target in `next`. Returns
    /// false, having done nothing, if part of the state was built after these tables.
    #[inline(always)]
    pub fn for_each(
        &self,
        state: &[u64],
        next: &mut [u64],
        enabled: &mut Vec<u64>,
        visit: &mut impl FnMut(Label, &mut [u64]),
    ) -> bool {
        let row = |chunk: &Lookup| (chunk.first + chunk.field.read(state).min(chunk.last)) as usize;
        let mut short = [u64::MAX; 2];
        let enabled = match self.width {
            1 => {
                short[0] = self.chunks.iter().fold(u64::MAX, |all, chunk| all & self.rows[row(chunk)]);
                &mut short[..1]
            }
            2 => {
                let rows = self.rows.as_chunks::<2>().0;
                short = self
                    .chunks
                    .iter()
                    .map(|chunk| rows[row(chunk)])
                    .fold(short, |all, own| [all[0] & own[0], all[1] & own[1]]);
                &mut short[..]
            }
            width => {
                enabled.clear();
                enabled.resize(width, u64::MAX);
                for chunk in &self.chunks {
                    enabled
                        .iter_mut()
                        .zip(&self.rows[row(chunk) * width..][..width])
                        .for_each(|(all, own)| *all &= own);
                }
                &mut enabled[..]
            }
        };
        if enabled[0] & 1 == 0 {
            return false;
        }
        enabled[0] ^= 1;
        for classes in &self.ranks {
            let is_present = |steps: &[u64]| steps.iter().zip(&*enabled).any(|(own, all)| own & all != 0);
            let present = classes
                .iter()
                .rev()
                .fold(0u32, |present, class| present << 1 | u32::from(is_present(&class[0])));
            for (_, class) in classes.iter().enumerate().filter(|(bit, _)| present >> bit & 1 == 1) {
                enabled.iter_mut().zip(&class[1]).for_each(|(all, yielding)| *all &= !yielding);
            }
        }
        for (steps, &word) in self.steps.chunks(64).zip(&*enabled) {
            let mut left = word;
            while left != 0 {
                let step = &steps[left.trailing_zeros() as usize];
                left &= left - 1;
                next.copy_from_slice(state);
                let mut flip = |member: &Lookup| {
                    next[member.field.word_in(state)] ^=
                        self.flips[(member.first + member.field.read(state)) as usize]
                };
                step.members.iter().for_each(&mut flip);
                if step.others.0 != step.others.1 {
                    self.others[step.others.0 as usize..step.others.1 as usize].iter().for_each(flip);
                }
                visit(step.label, next);
            }
        }
        true
    }
}

fn set(mask: &mut [u64], bit: usize) {
    mask[bit / 64] |= 1 << (bit % 64);
}
