//! Writes a diagram as one equation for each state.
//!
//! A box is its regions under a synchronising interrupt, whose right side holds every way out. An
//! inner transition that leaves is an event of its own, which both sides share; at the top it gets
//! its real name back.

use super::label::identifier;
use super::nesting::Nesting;
use super::waiting::{Signal, Waiting};
use super::{Chart, Kind, RegionId, StateId};
use crate::syntax::Direction;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::fmt::Write;

struct Writer<'w> {
    chart: &'w Chart,
    nesting: &'w Nesting,
    waiting: Waiting<'w>,
    names: Vec<String>,
    /// The private events that were used. A name of the diagram never has a `'`.
    private: BTreeSet<String>,
}

pub fn script(chart: &Chart, nesting: &Nesting) -> String {
    let mut writer = Writer {
        chart,
        nesting,
        waiting: Waiting::new(chart, nesting),
        names: names(chart),
        private: BTreeSet::new(),
    };
    let mut equations = String::new();
    for state in (0..chart.states.len())
        .filter(|&state| writer.process(state) == writer.names[state])
        .collect::<Vec<_>>()
    {
        let body = writer.body(state);
        let _ = writeln!(
            equations,
            "{} ={}{body}",
            writer.names[state],
            if body.contains('\n') { "\n  " } else { " " }
        );
    }
    let mut text = String::new();
    for (keyword, direction) in [
        ("input channel", Some(Direction::Input)),
        ("output channel", Some(Direction::Output)),
        ("channel", None),
    ] {
        let names: Vec<&str> =
            chart.events.iter().filter(|event| *event.1 == direction).map(|event| &**event.0).collect();
        text.extend((!names.is_empty()).then(|| format!("{keyword} {}\n", names.join(", "))));
    }
    text.extend((!writer.private.is_empty()).then(|| {
        format!(
            "channel {}  -- steps between states; nobody sees them\n",
            Vec::from_iter(writer.private.iter().cloned()).join(", ")
        )
    }));
    let renamed = nesting.exits.keys().filter_map(|&step| {
        Some(format!("{} <- {}", exit(step), writer.event(*chart.transitions[step].events.first()?)))
    });
    let renaming =
        renamed.reduce(|all, next| all + ", " + &next).map_or(String::new(), |pairs| format!(" [[{pairs}]]"));
    format!(
        "{text}{}Machine = {}{renaming}\n\n{equations}",
        if text.is_empty() { "" } else { "\n" },
        writer.entry(0)
    )
}

fn exit(step: usize) -> String {
    format!("exit'{}", step + 1)
}

/// They differ from each other and from the events.
fn names(chart: &Chart) -> Vec<String> {
    let mut taken: FxHashSet<String> = chart.events.keys().cloned().collect();
    let names = chart.states.iter().map(|state| {
        let owner = chart.regions[state.home].owner.map_or("Machine", |owner| &chart.states[owner].name);
        let plain = identifier(&match state.kind {
            Kind::Initial => format!("{owner} start"),
            Kind::Final => format!("{owner} end"),
            _ => state.name.clone(),
        });
        let others = (2..).map(|number| format!("{plain}_{number}"));
        [plain.clone(), format!("{plain}_state")]
            .into_iter()
            .chain(others)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    });
    names.collect()
}

impl Writer<'_> {
    fn event(&self, event: usize) -> &str {
        self.chart.events.get_index(event).map_or("", |event| event.0)
    }

    fn private(&mut self, name: String) -> String {
        self.private.insert(name.clone());
        name
    }

    fn signal(&mut self, signal: Signal) -> String {
        match signal {
            Signal::Event(event) => self.event(event).to_owned(),
            Signal::Exit(step) => self.private(exit(step)),
            Signal::Timer(owner) => self.private(format!("late'{}", self.names[owner])),
        }
    }

    /// `offers`, which may be empty, beside what the state passes over.
    fn at_rest(&mut self, state: StateId, offers: String) -> String {
        let passed =
            Vec::from_iter(self.waiting.passed_over(state).into_iter().map(|signal| self.signal(signal)));
        match (passed.join(", "), offers) {
            (passed, offers) if passed.is_empty() => {
                if offers.is_empty() {
                    "STOP".to_owned()
                } else {
                    offers
                }
            }
            (passed, offers) if offers.is_empty() => format!("RUN({{{passed}}})"),
            (passed, offers) => format!("RUN({{{passed}}}) /\\ ({offers})"),
        }
    }

    fn entry(&self, region: RegionId) -> String {
        self.nesting.entries[region].map_or("STOP".to_owned(), |state| self.process(state))
    }

    /// A start or an end that only leads on needs no name.
    fn process(&self, id: StateId) -> String {
        let state = &self.chart.states[id];
        match (state.kind, &state.leaving[..]) {
            (Kind::Final, _) if state.home == 0 => "SKIP".to_owned(),
            (Kind::Initial, &[only]) if self.leads_inward(only) => {
                self.process(self.chart.transitions[only].target)
            }
            _ => self.names[id].clone(),
        }
    }

    fn leads_inward(&self, step: usize) -> bool {
        let step = &self.chart.transitions[step];
        let home = self.chart.states[step.source].home;
        step.is_automatic() && self.chart.states[step.target].home == home
    }

    /// The events of a transition from the `skipped`th on, and then its target.
    fn sequel(&self, step: usize, skipped: usize) -> String {
        let step = &self.chart.transitions[step];
        step.events
            .iter()
            .skip(skipped)
            .map(|&event| format!("{} -> ", self.event(event)))
            .collect::<String>()
            + &self.process(step.target)
    }

    /// All of a transition but its delay.
    fn step(&mut self, step: usize) -> String {
        let transition = &self.chart.transitions[step];
        if !self.nesting.exits.contains_key(&step) {
            return self.sequel(step, 0);
        }
        // Two regions may be on their way out at one instant, and neither may wait for the other.
        let rivals =
            self.waiting.passed_over(transition.source).into_iter().filter_map(|signal| match signal {
                Signal::Exit(other) if transition.trigger().is_none() && other != step => Some(exit(other)),
                _ => None,
            });
        match (self.private(exit(step)), Vec::from_iter(rivals).join(", ")) {
            (own, rivals) if rivals.is_empty() => format!("{own} -> STOP"),
            (own, rivals) => format!("RUN({{{own}, {rivals}}})"),
        }
    }

    /// A private event that tells of the end of all the regions of a box, if some transition waits for that.
    fn ending(&mut self, state: StateId) -> Option<String> {
        let is_awaited =
            self.chart.states[state].leaving.iter().any(|&step| self.chart.transitions[step].is_automatic());
        is_awaited.then(|| self.private(format!("done'{}", self.names[state])))
    }

    fn body(&mut self, id: StateId) -> String {
        let (chart, state) = (self.chart, &self.chart.states[id]);
        let boxed =
            chart.regions[state.home].owner.filter(|&owner| state.kind == Kind::Final && chart.is_box(owner));
        match (&state.regions[..], boxed) {
            (_, Some(owner)) => {
                let offers = self.ending(owner).map_or(String::new(), |done| format!("{done} -> STOP"));
                self.at_rest(id, offers)
            }
            ([], _) => self.simple(id),
            (&[only], _) if !chart.is_box(id) => self.entry(only),
            _ => self.boxed(id),
        }
    }

    fn simple(&mut self, id: StateId) -> String {
        let (mut events, mut timers, mut unlabelled) = (Vec::new(), Vec::new(), Vec::new());
        for step in self.chart.offered(id) {
            match (&self.chart.transitions[step], self.step(step)) {
                (super::Transition { delay: Some(delay), .. }, text) => timers.push((delay, text)),
                (transition, text) if transition.is_automatic() => unlabelled.push(text),
                (_, text) => events.push(text),
            }
        }
        if let ([(delay, next)], [], true) =
            (&timers[..], &unlabelled[..], self.waiting.passed_over(id).is_empty())
        {
            return match events.join("\n   [] ") {
                offers if offers.is_empty() => format!("WAIT({delay}) ; {next}"),
                offers => format!("({offers})\n  [>[{delay}] {next}"),
            };
        }
        let has_timers = !timers.is_empty();
        events.extend(
            timers
                .into_iter()
                .map(|(delay, next)| {
                    format!("(WAIT({delay}) ; {} -> {next})", self.private("go'".to_owned()))
                })
                .collect::<Vec<_>>(),
        );
        let offers = events.join(if has_timers { "\n   [] " } else { "\n  [] " });
        let offers = if unlabelled.is_empty() { self.at_rest(id, offers) } else { offers };
        let offers = if has_timers { format!("({offers}) \\ {{go'}}") } else { offers };
        match (offers.is_empty(), &unlabelled[..]) {
            (_, []) => offers,
            // The hidden step keeps a ring of such states from being an equation with no solution.
            (true, [only]) => format!("SKIP ; {only}"),
            (true, _) => unlabelled.join(" |~| "),
            (false, _) => format!("({offers})\n  [> ({})", unlabelled.join(" |~| ")),
        }
    }

    fn boxed(&mut self, id: StateId) -> String {
        let (chart, done) = (self.chart, self.ending(id));
        let (mut signals, mut hidden, mut ways) =
            (Vec::from_iter(done.clone()), Vec::from_iter(done.clone()), Vec::new());
        for step in chart.offered(id) {
            let (transition, text) = (&chart.transitions[step], self.step(step));
            let signal = self.waiting.way_out(id, step).map(|signal| self.signal(signal));
            signals.extend(signal.clone().filter(|signal| !signals.contains(signal)));
            ways.push(
                match (&transition.delay, signal, done.as_ref().filter(|_| transition.is_automatic())) {
                    (Some(delay), Some(late), _) => {
                        hidden.extend(Some(late.clone()).filter(|late| !hidden.contains(late)));
                        format!("(WAIT({delay}) ; {late} -> go' -> {text})")
                    }
                    (Some(delay), None, _) => format!("(WAIT({delay}) ; go' -> {text})"),
                    (_, Some(_), _) => text.replacen(" -> ", " -> go' -> ", 1),
                    (_, _, Some(done)) => format!("{done} -> go' -> {text}"),
                    _ => text,
                },
            );
        }
        for (&step, _) in self.nesting.exits.iter().filter(|exit| *exit.1 == id) {
            signals.push(self.private(exit(step)));
            hidden.extend(chart.transitions[step].events.is_empty().then(|| exit(step)));
            ways.push(format!("{} -> go' -> {}", exit(step), self.sequel(step, 1)));
        }
        let shared = self.waiting.shared(id).into_iter().map(|signal| self.signal(signal));
        let shared: Vec<String> = shared.chain(done).collect();
        let between =
            if shared.is_empty() { " ||| ".to_owned() } else { format!(" [| {{{}}} |] ", shared.join(", ")) };
        let regions = chart.states[id]
            .regions
            .iter()
            .map(|&region| self.entry(region))
            .collect::<Vec<_>>()
            .join(&between);
        let (signals, ways) = (signals.join(", "), ways.join("\n      [] "));
        let whole = match (ways.is_empty(), signals.is_empty()) {
            (true, _) => regions,
            (_, true) => format!("({regions})\n  /\\ ({ways})"),
            _ => format!("(({regions}) [| {{{signals}}} |> STOP)\n  /+ {{{signals}}} +\\\n     ({ways})"),
        };
        hidden.extend(ways.contains("go' ->").then(|| self.private("go'".to_owned())));
        if hidden.is_empty() { whole } else { format!("({whole})\n  \\ {{{}}}", hidden.join(", ")) }
    }
}
