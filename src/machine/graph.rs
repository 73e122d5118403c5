//! A labelled transition system that is written out as far as it is asked about.

use super::numbering::Numbering;
use crate::halt::{Result, Retry};
use crate::machine::{Label, Machine, Network, Scratch};

/// State 0 is the first.
pub trait Source {
    fn successors(
        &mut self,
        machine: &mut Machine<'_>,
        state: u32,
        found: &mut Vec<(Label, u32)>,
    ) -> Result<()>;
}

/// The states of a network that has no timers.
pub struct Untimed {
    pub network: Network,
    pub states: Numbering,
    parts: Scratch,
    state: Vec<u32>,
    next: Vec<u32>,
}

impl Untimed {
    pub fn new(network: Network) -> Untimed {
        let mut states = Numbering::default();
        states.number(&network.start());
        Untimed { network, states, parts: Scratch::default(), state: Vec::new(), next: Vec::new() }
    }
}

pub fn prepare_untimed(network: &mut Network, machine: &mut Machine<'_>, state: &[u32]) -> Result<()> {
    network.prepare(machine, state)?;
    if network.is_timed() { Err(Retry::Timed.into()) } else { Ok(()) }
}

impl Source for Untimed {
    fn successors(
        &mut self,
        machine: &mut Machine<'_>,
        state: u32,
        found: &mut Vec<(Label, u32)>,
    ) -> Result<()> {
        if self.network.moves.lone.is_some() {
            self.network
                .moves
                .for_each(&[state], &mut self.parts, |label, parts| found.push((label, parts[0].target)));
            return Ok(());
        }
        self.state.splice(.., self.states.get(state).iter().copied());
        prepare_untimed(&mut self.network, machine, &self.state)?;
        self.network.moves.for_each(&self.state, &mut self.parts, |label, parts| {
            self.next.clone_from(&self.state);
            crate::machine::Part::apply_all(parts, &mut self.next);
            found.push((label, self.states.number(&self.next)));
        });
        Ok(())
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Fate {
    #[default]
    Unknown,
    OnPath,
    Settles,
    Diverges,
}

pub struct Graph<S> {
    pub source: S,
    rows: Vec<Option<(usize, usize)>>,
    edges: Vec<(Label, u32)>,
    fates: Vec<Fate>,
}

impl<S: Source> Graph<S> {
    pub fn new(source: S) -> Graph<S> {
        Graph { source, rows: Vec::new(), edges: Vec::new(), fates: Vec::new() }
    }

    /// Sorted by label, so hidden steps come first.
    pub fn edges(&mut self, machine: &mut Machine<'_>, state: u32) -> Result<&[(Label, u32)]> {
        if slot(&mut self.rows, state).is_none() {
            machine.eval.budget.tick()?;
            let first = self.edges.len();
            self.source.successors(machine, state, &mut self.edges)?;
            self.edges[first..].sort_unstable();
            self.rows[state as usize] = Some((first, self.edges.len()));
        }
        let (first, end) = self.rows[state as usize].unwrap_or_default();
        Ok(&self.edges[first..end])
    }

    /// Whether hidden steps can go on for ever from `start`.
    pub fn diverges(&mut self, machine: &mut Machine<'_>, start: u32) -> Result<bool> {
        let mut path: Vec<(u32, usize)> = Vec::new();
        let mut entered = Some(start);
        loop {
            match entered.map(|state| (state, *slot(&mut self.fates, state))) {
                Some((_, Fate::OnPath | Fate::Diverges)) => {
                    path.iter().for_each(|&(state, _)| self.fates[state as usize] = Fate::Diverges);
                    return Ok(true);
                }
                Some((state, Fate::Unknown)) => {
                    self.fates[state as usize] = Fate::OnPath;
                    path.push((state, 0));
                }
                _ => {}
            }
            let Some((state, tried)) = path.pop() else { return Ok(false) };
            entered = self
                .edges(machine, state)?
                .get(tried)
                .filter(|edge| edge.0 == Label::HIDDEN)
                .map(|edge| edge.1);
            match entered {
                Some(_) => path.push((state, tried + 1)),
                None => self.fates[state as usize] = Fate::Settles,
            }
        }
    }
}

/// The entry for `index`, with the table grown to reach it.
pub fn slot<T: Default>(table: &mut Vec<T>, index: u32) -> &mut T {
    if table.len() <= index as usize {
        table.resize_with(index as usize + 1, T::default);
    }
    &mut table[index as usize]
}
