//! Stubborn sets (Valmari 1991): some of a state's moves that lead to all its deadlocks, by paths as short.
//!
//! A set of components is closed if each rule that one of them offers is either enabled with all
//! its members inside, or blocked by one inside. Nothing outside can then move any of them.

use super::Network;
use super::moves::Moves;

pub struct Stubborn {
    /// The rules of each port.
    rules: Vec<Vec<u32>>,
}

/// Room for [`Stubborn::choose`] to work in.
#[derive(Default)]
pub struct Choosing {
    /// The components of the best set.
    pub chosen: Vec<bool>,
    inside: Vec<bool>,
    waiting: Vec<u32>,
    /// The ports on offer, which are marked with `round`.
    offered: Vec<u64>,
    round: u64,
}

impl Stubborn {
    /// Every rule must be known, and no move may disable another by priority.
    pub fn new(network: &Network) -> Option<Stubborn> {
        let moves = Some(&network.moves)
            .filter(|moves| network.width() > 2 && network.is_surveyed() && moves.orders.is_empty())?;
        let mut rules = vec![Vec::new(); moves.owners.len()];
        for (number, rule) in (0..).zip(&moves.rules) {
            rule.ports.iter().for_each(|&port| rules[port as usize].push(number));
        }
        Some(Stubborn { rules })
    }

    /// Finds the closed set with the fewest enabled rules, but at least one.
    pub fn choose(&self, moves: &Moves, state: &[u32], room: &mut Choosing) {
        room.round += 1;
        room.offered.resize(moves.owners.len(), 0);
        for (component, &local) in moves.components.iter().zip(state) {
            component.arcs(local).iter().for_each(|arc| room.offered[arc.port as usize] = room.round);
        }
        room.chosen.clear();
        room.chosen.resize(state.len(), true);
        let mut fewest = usize::MAX;
        for seed in 0..state.len() as u32 {
            if let Some(enabled) = self.close(moves, state, seed, fewest, room) {
                std::mem::swap(&mut room.chosen, &mut room.inside);
                fewest = enabled;
            }
            if fewest == 1 {
                break;
            }
        }
    }

    /// Counts the enabled rules of the set that grows from `seed`, if it has some itself and they stay under `most`.
    fn close(
        &self,
        moves: &Moves,
        state: &[u32],
        seed: u32,
        most: usize,
        Choosing { inside, waiting, offered, round, .. }: &mut Choosing,
    ) -> Option<usize> {
        inside.clear();
        inside.resize(state.len(), false);
        inside[seed as usize] = true;
        waiting.splice(.., [seed]);
        let mut enabled = 0;
        while let Some(component) = waiting.pop() {
            for arc in moves.components[component as usize].arcs(state[component as usize]) {
                for ports in
                    self.rules[arc.port as usize].iter().map(|&rule| &moves.rules[rule as usize].ports)
                {
                    let owner = |port: &u32| moves.owners[*port as usize];
                    let blocker = ports
                        .iter()
                        .filter(|&&port| offered[port as usize] != *round)
                        .max_by_key(|port| inside[owner(port) as usize]);
                    enabled += usize::from(
                        blocker.is_none() && (ports[0] == arc.port || (component == seed && enabled == 0)),
                    );
                    let needed = blocker.map_or(&ports[..], std::slice::from_ref).iter().map(owner);
                    waiting.extend(
                        needed.filter(|&other| !std::mem::replace(&mut inside[other as usize], true)),
                    );
                }
            }
            if enabled == 0 || enabled >= most {
                return None;
            }
        }
        Some(enabled)
    }
}
