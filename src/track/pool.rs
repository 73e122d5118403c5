//! A growing set of configurations, with a queue of those whose steps are still to be taken.

use super::{Config, Stepper};
use crate::eval::Term;
use crate::halt::Result;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::hash::Hash;

/// Up to this size a scan beats a hash table.
const FEW: usize = 12;

/// `K` is whatever else the caller keeps with a configuration.
#[derive(Clone)]
pub struct Pool<K> {
    /// `None` where a later member took this one in.
    members: Vec<Option<(K, Config)>>,
    by_term: FxHashMap<(K, Term), SmallVec<[u32; 2]>>,
    taken: usize,
}

impl<K> Default for Pool<K> {
    fn default() -> Pool<K> {
        Pool { members: Vec::with_capacity(8), by_term: FxHashMap::default(), taken: 0 }
    }
}

impl<K: Clone + Eq + Hash> Pool<K> {
    pub fn clear(&mut self) {
        self.members.clear();
        self.by_term.clear();
        self.taken = 0;
    }

    /// How many members it has ever had.
    pub fn effort(&self) -> usize {
        self.members.len()
    }

    /// Widens `config` first.
    pub fn add(&mut self, stepper: &mut Stepper<'_, '_>, key: &K, config: Config) -> Result<()> {
        stepper.machine.eval.budget.tick()?;
        if !config.behaviour.clocks.iter().any(Stepper::widens) {
            self.insert(key.clone(), config);
            return Ok(());
        }
        let Config { term, behaviour, zone, trail } = config;
        for zone in stepper.widen(zone, &behaviour.clocks)? {
            self.insert(
                key.clone(),
                Config { term: term.clone(), behaviour: behaviour.clone(), zone, trail: trail.clone() },
            );
        }
        Ok(())
    }

    /// Joins `config` with each member that it touches, where their union is convex.
    pub fn insert(&mut self, key: K, mut config: Config) {
        let mut alike: SmallVec<[u32; 2]> = match self.members.len() > FEW {
            true => self.by_term.get(&(key.clone(), config.term.clone())).cloned().unwrap_or_default(),
            false => (0..self.members.len() as u32)
                .filter(|&at| {
                    self.members[at as usize]
                        .as_ref()
                        .is_some_and(|(own, member)| member.term == config.term && *own == key)
                })
                .collect(),
        };
        if alike.iter().any(|&at| {
            self.members[at as usize].as_ref().is_some_and(|member| member.1.zone.includes(&config.zone))
        }) {
            return;
        }
        while let Some((place, union)) = alike.iter().enumerate().find_map(|(place, &at)| {
            Some((place, self.members[at as usize].as_ref()?.1.zone.union(&config.zone)?))
        }) {
            self.members[alike.remove(place) as usize] = None;
            config.zone = union;
        }
        if self.members.len() == FEW {
            for (at, (key, member)) in
                self.members.iter().enumerate().filter_map(|(at, member)| Some((at, member.as_ref()?)))
            {
                self.by_term.entry((key.clone(), member.term.clone())).or_default().push(at as u32);
            }
        }
        if self.members.len() >= FEW {
            alike.push(self.members.len() as u32);
            self.by_term.insert((key.clone(), config.term.clone()), alike);
        }
        self.members.push(Some((key, config)));
    }

    /// The oldest member whose steps have not been taken.
    pub fn take(&mut self) -> Option<(K, Config)> {
        while let Some(member) = self.members.get(self.taken) {
            self.taken += 1;
            if member.is_some() {
                return member.clone();
            }
        }
        None
    }

    pub fn iter(&self) -> impl Iterator<Item = &(K, Config)> {
        self.members.iter().flatten()
    }

    pub fn drain(&mut self) -> impl Iterator<Item = (K, Config)> + '_ {
        self.by_term.clear();
        self.taken = 0;
        self.members.drain(..).flatten()
    }
}
