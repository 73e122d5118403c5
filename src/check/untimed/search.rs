//! Breadth-first search of a design, paired with the normal form of its specification.
//!
//! A state is the design's components and then the specification's node, packed into words. In a
//! round, each worker finds the successors of some states, and then each share takes in its own.
//! Between rounds, this thread builds whatever the workers lacked. No parent is stored: the path to
//! a violation is found again by going back through the levels.

use super::divergence::{Descent, Divergence};
use super::store::{Index, Share, repack};
use super::worker::{Fault, Goal, Product, Worker};
use crate::budget::Budget;
use crate::halt::{Halt, Result};
use crate::machine::{
    Bitwise, Label, Machine, Network, Normal, Packing, Stepper, Stepping, Stubborn, Untimed, prepare_untimed,
};
use rayon::prelude::*;

/// Fewer states than this are not worth waking the threads for.
const WIDE_LEVEL: usize = 2_048;
/// Stubborn sets are slow to find. They are given up if, after this many moves, they skip under a third.
const STUBBORN_TRIAL: u64 = 10_000;

pub struct Search {
    pub network: Network,
    pub normal: Option<Normal<Untimed>>,
    pub goal: Goal,
    packing: Packing,
    bitwise: Option<Bitwise>,
    stubborn: Option<Stubborn>,
    unseen: Vec<bool>,
    divergence: Divergence,
    shares: Vec<Share>,
    workers: Vec<Worker>,
    pool: Option<rayon::ThreadPool>,
    /// It waits for the end of its level, so that a violation there wins whichever thread comes first.
    error: Option<Halt>,
}

/// Borrows only what the workers read.
macro_rules! product {
    ($search:ident) => {
        Product {
            design: Stepper {
                moves: &$search.network.moves,
                packing: &$search.packing,
                bitwise: $search.bitwise.as_ref(),
                stubborn: $search.stubborn.as_ref(),
            },
            nodes: $search.normal.as_ref().map(Normal::nodes),
            node_field: $search.packing.field($search.network.width()),
            unseen: &$search.unseen,
            goal: $search.goal,
        }
    };
}

impl Search {
    pub fn new(network: Network, normal: Option<Normal<Untimed>>, mut goal: Goal, reduces: bool) -> Search {
        goal.divergence &= network.may_repeat_instantly(|label| label == Label::HIDDEN);
        let stubborn =
            (reduces && normal.is_none() && !goal.divergence).then(|| Stubborn::new(&network)).flatten();
        let packing = Packing::new(&sizes(&network, &normal).collect::<Vec<_>>());
        let (divergence, shares) = (Divergence::new(packing.words()), vec![Share::new(packing.words())]);
        let workers = vec![Worker { found: vec![Vec::new()], ..Worker::default() }];
        Search {
            network,
            normal,
            goal,
            packing,
            bitwise: None,
            stubborn,
            unseen: Vec::new(),
            divergence,
            shares,
            workers,
            pool: None,
            error: None,
        }
    }

    pub fn states(&self) -> u64 {
        self.shares.iter().map(|share| share.count as u64).sum()
    }

    pub fn transitions(&self) -> u64 {
        self.workers.iter().map(|worker| worker.transitions).sum()
    }

    pub fn run(&mut self, machine: &mut Machine<'_>) -> Result<Option<(Index, Fault)>> {
        let mut first = vec![0; self.packing.words()];
        self.packing.pack(&[], &mut first);
        self.shares[0].add_all::<0>(&first)?;
        self.shares[0].end_level()?;
        loop {
            self.tune(machine)?;
            self.rounds(&machine.eval.budget)?;
            (machine.eval.budget.limits().progress)(self.states());
            for share in 0..self.shares.len() {
                if let Some((index, fault)) = self.help(machine, share)? {
                    return Ok(Some(((share, index), fault)));
                }
            }
            if pending(&self.shares, &self.workers) == 0 {
                self.error.take().map_or(Ok(()), Err)?;
                self.end_level()?;
                if pending(&self.shares, &self.workers) == 0 {
                    return Ok(None);
                }
            }
        }
    }

    fn end_level(&mut self) -> Result<()> {
        self.workers.iter_mut().for_each(|worker| worker.next = 0);
        match self.pool.as_ref().filter(|_| self.shares[0].present >= WIDE_LEVEL) {
            Some(pool) => pool.install(|| self.shares.par_iter_mut().try_for_each(Share::end_level)),
            None => self.shares.iter_mut().try_for_each(Share::end_level),
        }
    }

    /// Brings in each of the faster means once it would pay.
    fn tune(&mut self, machine: &Machine<'_>) -> Result<()> {
        let (budget, threads) = (&machine.eval.budget, machine.eval.budget.limits().threads);
        self.fit(budget)?;
        if let Some(normal) = self.normal.as_ref().filter(|normal| normal.requirement.channels.is_some()) {
            let new = (self.unseen.len() as u32..)
                .map(Label)
                .take_while(|&label| !label.is_event() || machine.event(label).is_some());
            self.unseen.extend(new.map(|label| !normal.requirement.sees(machine, label)));
        }
        let (taken, skipped) =
            (self.transitions(), self.workers.iter().map(|worker| worker.room.skipped).sum::<u64>());
        self.stubborn.take_if(|_| taken > STUBBORN_TRIAL && skipped * 2 < taken);
        let unpacked: usize = self.workers.iter().map(|worker| worker.room.unpacked).sum();
        if self.stubborn.is_none()
            && unpacked > 256
            && self.network.width() > 1
            && unpacked * 8 * self.network.width() > Bitwise::least_cost(&self.network.moves)
        {
            self.workers.iter_mut().for_each(|worker| worker.room.unpacked = 0);
            self.bitwise = Bitwise::new(&self.network.moves, &self.packing).or(self.bitwise.take());
        }
        if self.shares.len() < threads && pending(&self.shares, &self.workers) >= WIDE_LEVEL {
            self.pool = Some(
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .stack_size(32 << 20)
                    .build()
                    .map_err(|error| Halt::limit(format!("cannot start {threads} threads: {error}")))?,
            );
            repack(&mut self.shares, threads, self.packing.words(), budget, |old, new| {
                new.copy_from_slice(old)
            })?;
            self.workers.resize_with(threads, Worker::default);
            self.workers.iter_mut().for_each(|worker| worker.found.resize(threads, Vec::new()));
        }
        Ok(())
    }

    /// Widens the fields that their components have outgrown, and returns whether there were any.
    fn fit(&mut self, budget: &Budget) -> Result<bool> {
        if self.packing.holds(sizes(&self.network, &self.normal)) {
            return Ok(false);
        }
        let wider = Packing::new(&sizes(&self.network, &self.normal).collect::<Vec<_>>());
        let (mut numbers, count) = (vec![0; self.network.width() + 1], self.shares.len());
        repack(&mut self.shares, count, wider.words(), budget, |old, new| {
            self.packing.unpack(old, &mut numbers);
            wider.pack(&numbers, new);
        })?;
        (self.divergence, self.bitwise, self.packing) = (Divergence::new(wider.words()), None, wider);
        Ok(true)
    }

    fn rounds(&mut self, budget: &Budget) -> Result<()> {
        let pool = self.pool.as_ref().filter(|_| pending(&self.shares, &self.workers) >= WIDE_LEVEL);
        // A search that unpacks its states comes back often, since it may soon do better.
        let most = if self.bitwise.is_some() { 64 } else { 1 };
        let rounds = match self.packing.words() {
            1 => rounds::<1>,
            2 => rounds::<2>,
            _ => rounds::<0>,
        };
        let (product, other_bytes, shares, workers) =
            (product!(self), self.divergence.bytes(), &mut self.shares, &mut self.workers);
        let mut work = || {
            rounds(&product, shares, workers, (most, pool.is_some()), &|bytes| {
                budget.reserve(bytes + other_bytes)
            })
        };
        match pool {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// Does what one worker could not, and returns any violation.
    fn help(&mut self, machine: &mut Machine<'_>, share: usize) -> Result<Option<(usize, Fault)>> {
        if let Some(violation) = self.workers[share].violation.take() {
            return Ok(Some(violation));
        }
        while let Some(index) = self.workers[share].suspects.pop() {
            if self.diverges(machine, (share, index)).or_else(|halt| self.put_off(halt))? {
                return Ok(Some((index, Fault::Divergence)));
            }
        }
        // The workers take the last first.
        let mut unbuilt = std::mem::take(&mut self.workers[share].unbuilt);
        let (first, mut numbers) = (
            self.workers[share].retried.len(),
            vec![0; if unbuilt.is_empty() { 0 } else { self.network.width() + 1 }],
        );
        for index in unbuilt.drain(..) {
            self.packing.unpack(self.shares[share].get(index), &mut numbers);
            if self.build(machine, &numbers).map(|()| true).or_else(|halt| self.put_off(halt))? {
                self.workers[share].retried.push(index);
            }
        }
        self.workers[share].retried[first..].reverse();
        self.workers[share].unbuilt = unbuilt;
        Ok(None)
    }

    fn put_off(&mut self, halt: Halt) -> Result<bool> {
        if halt.problem().is_none() {
            return Err(halt);
        }
        self.divergence = Divergence::new(self.packing.words());
        self.error.get_or_insert(halt);
        Ok(false)
    }

    fn build(&mut self, machine: &mut Machine<'_>, numbers: &[u32]) -> Result<()> {
        let (&node, state) = numbers.split_last().expect("a state ends in its node");
        prepare_untimed(&mut self.network, machine, state)?;
        self.normal.iter_mut().try_for_each(|normal| normal.build(machine, node).map(drop))
    }

    fn diverges(&mut self, machine: &mut Machine<'_>, (share, index): Index) -> Result<bool> {
        let mut is_started = false;
        loop {
            if self.fit(&machine.eval.budget)? || !std::mem::replace(&mut is_started, true) {
                let (mut state, field) =
                    (self.shares[share].get(index).to_vec(), self.packing.field(self.network.width()));
                let node = field.read(&state);
                field.toggle(&mut state, node);
                self.divergence.start(&state);
            }
            match self.divergence.descend(&product!(self).design, &mut machine.eval.budget)? {
                Descent::Needs(state) => {
                    let mut numbers = self.network.start();
                    self.packing.unpack(&state, &mut numbers);
                    prepare_untimed(&mut self.network, machine, &numbers)?;
                }
                end => return Ok(matches!(end, Descent::Diverges)),
            }
        }
    }

    /// The components of a state, and then its node.
    pub fn numbers(&self, (share, index): Index) -> Vec<u32> {
        self.unpacked(self.shares[share].get(index))
    }

    fn unpacked(&self, state: &[u64]) -> Vec<u32> {
        let mut numbers = vec![0; self.network.width() + 1];
        self.packing.unpack(state, &mut numbers);
        numbers
    }

    /// A shortest way to a state of the present level: the [`Search::numbers`] of each state before it, and the label from there.
    pub fn path(
        &mut self,
        machine: &mut Machine<'_>,
        (share, index): Index,
    ) -> Result<Vec<(Vec<u32>, Label)>> {
        let (mut steps, mut room) = (Vec::new(), Stepping::default());
        self.stubborn = None;
        self.fit(&machine.eval.budget)?;
        let mut wanted = self.shares[share].get(index).to_vec();
        'levels: for level in (0..self.shares[0].levels()).rev() {
            for share in 0..self.shares.len() {
                for state in self.shares[share].level(level).chunks_exact(wanted.len()) {
                    let (mut found, is_wanted) =
                        (None, |next: &[u64]| next[0] == wanted[0] && next == wanted);
                    while product!(self)
                        .successors::<0>(state, &mut room, |label, next| {
                            found = found.or(next.is_some_and(is_wanted).then_some(label))
                        })
                        .is_none()
                    {
                        self.build(machine, &self.unpacked(state))?;
                    }
                    if let Some(label) = found {
                        steps.push((self.unpacked(state), label));
                        wanted.copy_from_slice(state);
                        continue 'levels;
                    }
                }
            }
        }
        steps.reverse();
        Ok(steps)
    }
}

fn sizes<'s>(
    network: &'s Network,
    normal: &Option<Normal<Untimed>>,
) -> impl Iterator<Item = (usize, bool)> + 's {
    network.sizes().chain([normal.as_ref().map_or((1, false), |normal| (normal.count(), true))])
}

fn pending(shares: &[Share], workers: &[Worker]) -> usize {
    shares.iter().zip(workers).map(|(share, worker)| worker.pending(share)).sum()
}

/// Up to `most` rounds, until the level ends or a worker needs help.
fn rounds<const W: usize>(
    product: &Product<'_>,
    shares: &mut [Share],
    workers: &mut [Worker],
    (most, is_parallel): (usize, bool),
    reserve: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    for _ in 0..most {
        let send_out = |(worker, share): (&mut Worker, &Share)| expand::<W>(worker, product, share);
        match is_parallel {
            true => workers.par_iter_mut().zip(&*shares).for_each(send_out),
            false => workers.iter_mut().zip(&*shares).for_each(send_out),
        }
        let incoming = |index: usize| workers.iter().map(move |worker| &worker.found[index]);
        reserve(
            shares
                .iter()
                .enumerate()
                .map(|(index, share)| share.bytes(incoming(index).map(Vec::len).sum()))
                .sum(),
        )?;
        let take_in = |(index, share): (usize, &mut Share)| {
            incoming(index).try_for_each(|states| add_all::<W>(share, states))
        };
        match is_parallel {
            true => shares.par_iter_mut().enumerate().try_for_each(take_in)?,
            false => shares.iter_mut().enumerate().try_for_each(take_in)?,
        }
        if pending(shares, workers) == 0 || workers.iter().any(Worker::needs_help) {
            break;
        }
    }
    Ok(())
}

// The two inner loops are compiled again for newer processors, and chosen at run time.

#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn expand<const W: usize>(worker: &mut Worker, product: &Product<'_>, share: &Share) {
    worker.round::<W>(product, share);
}

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512vl+avx512bw+bmi2+popcnt",
    "x86_64+avx2+bmi2+popcnt"
))]
fn add_all<const W: usize>(share: &mut Share, states: &[u64]) -> Result<()> {
    share.add_all::<W>(states)
}
