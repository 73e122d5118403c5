//! A process as components that move by synchronisation rules.
//!
//! A state is one number for each component. [`Network::prepare`] builds what a state needs; after
//! that, its moves come from flat tables, with no terms and no allocation.

use super::compress::FEW_STATES;
use super::fold::folded;
use super::priority::needs_no_delays;
use super::wiring::{JOINED, RESTING, Rule, Wiring};
use super::{Behaviour, Edge, Label, Machine};
use crate::eval::{Op, Term};
use crate::halt::{Halt, Result, Retry, Span};
use crate::typing::Compression;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::rc::Rc;

/// How far each component is explored on its own before a search, to size its field.
const SURVEY_STATES: usize = 2_048;
const SURVEY_ARCS: usize = 16_384;

/// One component's share in a move.
#[derive(Clone, Copy, Debug, Default)]
pub struct Part {
    pub component: u32,
    /// Its state after the move.
    pub target: u32,
    arc: u32,
}

#[derive(Clone, Copy)]
pub struct Layout {
    /// If not, the whole term is the one component.
    pub split: bool,
    /// Whether only timed traces need be kept, so that some timers can become guards.
    pub traces_only: bool,
}

/// Room for [`Network::for_each_move`] to work in.
#[derive(Default)]
pub struct Scratch {
    parts: Vec<Part>,
    /// Moves that wait to be ranked: each is a rule, and a stretch of `held`.
    moves: Vec<(u32, usize, usize)>,
    held: Vec<Part>,
    present: Vec<u32>,
}

pub struct Network {
    pub(super) components: Vec<Component>,
    pub(super) rules: Vec<Rule>,
    wiring: Wiring,
    ports: Vec<Port>,
    port_numbers: FxHashMap<(u32, Label), u32>,
    /// The members of each rule but its leader, as (component, port).
    followers: Vec<(u32, u32)>,
    joins: bool,
    rests: bool,
    traces_only: bool,
    timed: bool,
}

#[derive(Default)]
pub(super) struct Component {
    states: IndexSet<Term, FxBuildHasher>,
    pub rows: Vec<Row>,
    pub behaviours: Vec<Option<Rc<Behaviour>>>,
    pub arcs: Vec<Arc>,
    leads: Vec<Lead>,
    /// Rises when a port that some row already uses comes to lead another rule.
    version: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    /// `leads` is current where this is the component's version.
    version: u32,
    /// Sorted by port.
    pub arcs: (u32, u32),
    leads: (u32, u32),
}

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub port: u32,
    pub target: u32,
    /// Its place among the edges of the state's behaviour.
    pub edge: u32,
}

/// An arc with one of the rules that its port leads.
#[derive(Clone, Copy)]
struct Lead {
    label: Label,
    rule: u32,
    arc: u32,
    target: u32,
    followers: (u32, u32),
}

struct Port {
    component: u32,
    /// The arcs of the state that first offered it. The member with fewest leads a rule, so that
    /// one output meets a wide input by a single lookup.
    crowding: usize,
    led: Vec<(Label, u32, (u32, u32))>,
    in_use: bool,
}

impl Network {
    pub fn new(machine: &mut Machine<'_>, term: &Term, layout: Layout) -> Result<Network> {
        let (wiring, starts) = Wiring::new(term, layout.split);
        let (components, rules, ports, port_numbers, followers) = Default::default();
        let mut network = Network {
            joins: wiring.has_parallel(),
            rests: wiring.has_timed_parallel(),
            traces_only: layout.traces_only,
            timed: false,
            components,
            rules,
            wiring,
            ports,
            port_numbers,
            followers,
        };
        for start in &starts {
            let mut component = Component { version: 1, ..Component::default() };
            component.number(&match &start.op {
                Op::Priority(_) if layout.split && start.operands[0].op.is_static() => {
                    let written = machine
                        .eval
                        .term(Op::Compress(Compression::Explicate), std::slice::from_ref(start))?;
                    machine.compressed(&written, FEW_STATES)?
                }
                Op::Compress(_) => machine.compressed_steps(start)?,
                _ => start.clone(),
            });
            network.components.push(component);
        }
        (0..starts.len()).try_for_each(|component| network.survey(machine, component))?;
        Ok(network)
    }

    /// The number of components.
    pub fn width(&self) -> usize {
        self.components.len()
    }

    /// Whether any operator stands between the components and the outside.
    pub fn is_split(&self) -> bool {
        self.wiring.is_split()
    }

    pub fn start(&self) -> Vec<u32> {
        vec![0; self.width()]
    }

    /// Whether any component state built so far runs a timer.
    pub fn is_timed(&self) -> bool {
        self.timed
    }

    /// Whether every state of every component has been built.
    pub fn is_surveyed(&self) -> bool {
        self.components.iter().all(|component| component.behaviours.iter().all(Option::is_some))
    }

    /// What the rules found so far show. Some may never fire.
    pub fn labels(&self) -> impl Iterator<Item = Label> + '_ {
        self.rules.iter().map(|rule| rule.label)
    }

    /// How many states of each component have a number.
    pub fn sizes(&self) -> impl Iterator<Item = usize> + '_ {
        self.components.iter().map(|component| component.rows.len())
    }

    /// Names the component with most states, if that is more than a survey sees.
    pub fn growth(&self, machine: &Machine<'_>) -> Option<String> {
        let states =
            self.components.iter().map(|component| &component.states).max_by_key(|states| states.len())?;
        let latest = states.last().filter(|_| states.len() > SURVEY_STATES)?;
        Some(format!(
            "one process alone has {} states and may grow without end: {}",
            states.len(),
            machine.eval.name_state(latest)
        ))
    }

    #[inline]
    pub fn is_prepared(&self, state: &[u32]) -> bool {
        self.components
            .iter()
            .zip(state)
            .all(|(component, &local)| component.rows[local as usize].version == component.version)
    }

    pub fn prepare(&mut self, machine: &mut Machine<'_>, state: &[u32]) -> Result<()> {
        if self.is_prepared(state) {
            return Ok(());
        }
        for (component, &local) in state.iter().enumerate() {
            self.expand(machine, component, local as usize)?;
        }
        for (component, &local) in self.components.iter_mut().zip(state) {
            component.gather_leads(local as usize, &mut self.ports);
        }
        Ok(())
    }

    /// Calls `visit` with each move of a prepared state.
    #[inline]
    pub fn for_each_move(&self, state: &[u32], scratch: &mut Scratch, mut visit: impl FnMut(Label, &[Part])) {
        if self.wiring.rankings.is_empty() {
            return self.for_each_unranked(state, &mut scratch.parts, |lead, parts| visit(lead.label, parts));
        }
        self.rank(state, scratch);
        scratch.moves.iter().for_each(|&(rule, first, end)| {
            visit(self.rules[rule as usize].label, &scratch.held[first..end])
        });
    }

    fn rank(&self, state: &[u32], Scratch { parts, moves, held, present }: &mut Scratch) {
        moves.clear();
        held.clear();
        self.for_each_unranked(state, parts, |lead, parts| {
            moves.push((lead.rule, held.len(), held.len() + parts.len()));
            held.extend_from_slice(parts);
        });
        for (stage, ranking) in self.wiring.rankings.iter().enumerate() {
            let class = |rule: u32| self.rules[rule as usize].classes[stage];
            present.clear();
            moves
                .iter()
                .filter_map(|step| class(step.0))
                .for_each(|class| present.extend((!present.contains(&class)).then_some(class)));
            match moves.iter().find(|step| ranking.chases && class(step.0).is_some()) {
                Some(&first) => drop(moves.splice(.., [first])),
                None => moves.retain(|step| !ranking.yields(class(step.0), present)),
            }
        }
    }

    #[inline]
    fn for_each_unranked(&self, state: &[u32], parts: &mut Vec<Part>, mut visit: impl FnMut(&Lead, &[Part])) {
        for (index, (component, &local)) in self.components.iter().zip(state).enumerate() {
            let (first, end) = component.rows[local as usize].leads;
            for lead in &component.leads[first as usize..end as usize] {
                let leader = Part { component: index as u32, target: lead.target, arc: lead.arc };
                match self.followers[lead.followers.0 as usize..lead.followers.1 as usize] {
                    [] => visit(lead, &[leader]),
                    [only] => self.offers(state, only).for_each(|partner| visit(lead, &[leader, partner])),
                    ref several => {
                        parts.clear();
                        parts.push(leader);
                        self.join(state, several, parts, &mut |parts| visit(lead, parts));
                    }
                }
            }
        }
    }

    fn join(
        &self,
        state: &[u32],
        followers: &[(u32, u32)],
        parts: &mut Vec<Part>,
        visit: &mut impl FnMut(&[Part]),
    ) {
        let Some((&next, rest)) = followers.split_first() else { return visit(parts) };
        for part in self.offers(state, next) {
            parts.push(part);
            self.join(state, rest, parts, visit);
            parts.pop();
        }
    }

    #[inline]
    fn offers(&self, state: &[u32], (component, port): (u32, u32)) -> impl Iterator<Item = Part> + '_ {
        let table = &self.components[component as usize];
        let (first, end) = table.rows[state[component as usize] as usize].arcs;
        let arcs = &table.arcs[first as usize..end as usize];
        let before = arcs.partition_point(|arc| arc.port < port);
        let found = arcs[before..].iter().take_while(move |arc| arc.port == port);
        found.zip(first + before as u32..).map(move |(found, arc)| Part {
            component,
            target: found.target,
            arc,
        })
    }

    pub fn term(&self, state: &[u32], component: usize) -> &Term {
        &self.components[component].states[state[component] as usize]
    }

    /// That of one component in a prepared state.
    pub fn behaviour(&self, state: &[u32], component: usize) -> &Behaviour {
        self.components[component].behaviours[state[component] as usize]
            .as_ref()
            .expect("the state was prepared")
    }

    /// The edge that a part follows. The termination of the whole has none.
    pub fn edge(&self, state: &[u32], part: Part) -> Option<&Edge> {
        let arc = self.components[part.component as usize].arcs[part.arc as usize];
        self.behaviour(state, part.component as usize).edges.get(arc.edge as usize)
    }

    /// Where in the source a move's parts are.
    pub fn spans(&self, machine: &Machine<'_>, state: &[u32], parts: &[Part]) -> Vec<Span> {
        parts
            .iter()
            .filter_map(|&part| self.edge(state, part))
            .flat_map(|edge| machine.spans(edge.places))
            .collect()
    }

    /// Where in the source the components of a state stand.
    pub fn standing(&self, machine: &Machine<'_>, state: &[u32]) -> Vec<Span> {
        let edges = (0..self.width()).flat_map(|component| self.behaviour(state, component).edges.iter());
        edges.flat_map(|edge| machine.spans(edge.places)).collect()
    }

    /// States met here may be unreachable in the whole, so their errors wait for the search.
    fn survey(&mut self, machine: &mut Machine<'_>, component: usize) -> Result<()> {
        let mut local = 0;
        while local < self.components[component].rows.len().min(SURVEY_STATES)
            && self.components[component].arcs.len() < SURVEY_ARCS
        {
            match self.expand(machine, component, local) {
                Err(halt) if halt.retry().is_some() => return Err(halt),
                Err(halt) if halt.is_limit() => return machine.eval.budget.reserve(0),
                _ => local += 1,
            }
        }
        Ok(())
    }

    fn expand(&mut self, machine: &mut Machine<'_>, component: usize, local: usize) -> Result<()> {
        if self.components[component].behaviours[local].is_some() {
            return Ok(());
        }
        let term = self.components[component].states[local].clone();
        let behaviour = match self.wiring.is_split() {
            true => machine.listed(&term)?.ok_or_else(|| Halt::from(Retry::Unsplit))?,
            false => machine.listed_in_full(&term)?,
        };
        if behaviour.clocks.iter().any(|clock| clock.exact) {
            return Err(Retry::Unclocked.into());
        }
        self.timed |= behaviour.is_timed();
        if self.timed && !self.wiring.rankings.is_empty() {
            return Err(needs_no_delays());
        }
        let behaviour = self.fold(machine, component, &behaviour)?.map_or(behaviour, Rc::new);
        let joined =
            (self.joins && term.op == Op::Done).then(|| machine.eval.term(Op::Stop, &[])).transpose()?;
        let steps = behaviour
            .edges
            .iter()
            .map(|edge| (edge.label, &edge.target))
            .chain(joined.iter().map(|stop| (JOINED, stop)))
            .chain((self.rests && term.op == Op::Done).then_some((RESTING, &term)));
        let mut arcs = Vec::with_capacity(behaviour.edges.len());
        for (edge, (label, target)) in steps.enumerate() {
            let port = self.port(machine, component, label, behaviour.edges.len())?;
            arcs.push(Arc { port, target: self.components[component].number(target), edge: edge as u32 });
        }
        arcs.sort_by_key(|arc| arc.port);
        let table = &mut self.components[component];
        let end = u32::try_from(table.arcs.len() + arcs.len())
            .map_err(|_| Halt::limit("one process has more than 2^32 transitions"))?;
        table.rows[local].arcs = (table.arcs.len() as u32, end);
        table.arcs.extend(arcs);
        table.behaviours[local] = Some(behaviour);
        Ok(())
    }

    fn fold(
        &self,
        machine: &mut Machine<'_>,
        component: usize,
        before: &Behaviour,
    ) -> Result<Option<Behaviour>> {
        let ([timer], true) = (before.hidden(), self.traces_only) else { return Ok(None) };
        let after = match machine.behaviour(&timer.target) {
            Err(halt) if halt.problem().is_some() => return Ok(None),
            other => other?,
        };
        for label in after.offers() {
            if self.wiring.may_hide(machine, component, label)? {
                return Ok(None);
            }
        }
        Ok(folded(before, &after))
    }

    fn port(
        &mut self,
        machine: &mut Machine<'_>,
        component: usize,
        label: Label,
        crowding: usize,
    ) -> Result<u32> {
        if let Some(&known) = self.port_numbers.get(&(component as u32, label)) {
            return Ok(known);
        }
        let port = self.ports.len() as u32;
        self.ports.push(Port { component: component as u32, crowding, led: Vec::new(), in_use: false });
        for rule in self.wiring.connect(machine, component, label, port)? {
            let leader = rule
                .ports
                .iter()
                .copied()
                .min_by_key(|&member| self.ports[member as usize].crowding)
                .unwrap_or(port);
            let first = self.followers.len() as u32;
            let others = rule.ports.iter().filter(|&&member| member != leader);
            self.followers.extend(others.map(|&member| (self.ports[member as usize].component, member)));
            let leader = &mut self.ports[leader as usize];
            leader.led.push((rule.label, self.rules.len() as u32, (first, self.followers.len() as u32)));
            self.components[leader.component as usize].version += u32::from(leader.in_use);
            self.rules.push(rule);
        }
        self.port_numbers.insert((component as u32, label), port);
        Ok(port)
    }
}

impl Component {
    fn number(&mut self, term: &Term) -> u32 {
        let (local, new) = self.states.insert_full(term.clone());
        if new {
            self.rows.push(Row::default());
            self.behaviours.push(None);
        }
        local as u32
    }

    fn gather_leads(&mut self, local: usize, ports: &mut [Port]) {
        let row = &mut self.rows[local];
        if row.version == self.version {
            return;
        }
        let first = self.leads.len();
        for arc in row.arcs.0..row.arcs.1 {
            let Arc { port, target, .. } = self.arcs[arc as usize];
            ports[port as usize].in_use = true;
            self.leads.extend(ports[port as usize].led.iter().map(|&(label, rule, followers)| Lead {
                label,
                rule,
                arc,
                target,
                followers,
            }));
        }
        // Rules are only added, so a row with as many leads as before has the same ones.
        if self.leads.len() - first == (row.leads.1 - row.leads.0) as usize {
            self.leads.truncate(first);
        } else {
            row.leads = (first as u32, self.leads.len() as u32);
        }
        row.version = self.version;
    }
}
