//! Timed traces and their text form, shared by counterexamples, saved runs and logs.

mod read;
mod template;

pub use read::{Stamped, TraceReader, first_word, read_entries, strip_comment};
pub use template::{Datum, EventTemplate};

use crate::eval::{Evaluator, Set, Value};
use crate::machine::{Label, Machine};
use crate::time::Time;
use crate::typing::Tag;

/// In bytes, for logs and for adapters.
pub const LONGEST_LINE: usize = 1 << 20;

/// One line of a trace. It happened at some time from `from` to `to`.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub from: Time,
    pub to: Time,
    pub fact: Fact,
    /// Lines whose times are in doubt keep their order only within a connection.
    pub connection: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// The system started. Without this line, it did so at time 0.
    Start,
    Action(Action),
    /// Without `until`, for some positive time.
    Refused {
        actions: Vec<Action>,
        until: Option<Time>,
    },
    /// Nothing else happened up to here.
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Event(Value),
    /// Termination.
    Done,
    /// An output whose fields do not fit its channel, which no specification allows.
    Misfit(Box<Misfit>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Misfit {
    pub channel: Tag,
    pub text: String,
    pub fault: String,
}

impl Action {
    /// `label` must be visible.
    pub fn of(machine: &Machine<'_>, label: Label) -> Action {
        machine.event(label).cloned().map_or(Action::Done, Action::Event)
    }

    pub fn is_input(&self, machine: &Machine<'_>) -> bool {
        self.channel().and_then(|channel| machine.channel_direction(channel))
            == Some(crate::syntax::Direction::Input)
    }

    pub fn label(&self, machine: &mut Machine<'_>) -> Option<Label> {
        match self {
            Action::Event(event) => Some(machine.label(event)),
            Action::Done => Some(Label::DONE),
            Action::Misfit(_) => None,
        }
    }

    pub fn show(&self, eval: &Evaluator<'_>) -> String {
        let mut text = String::with_capacity(24);
        self.write(eval, &mut text);
        text
    }

    pub fn write(&self, eval: &Evaluator<'_>, text: &mut String) {
        match self {
            Action::Event(event) => eval.write(text, event),
            Action::Done => text.push_str("@done"),
            Action::Misfit(misfit) => text.push_str(&misfit.text),
        }
    }

    pub fn channel(&self) -> Option<Tag> {
        match self {
            Action::Event(event) => event.head(),
            Action::Done => None,
            Action::Misfit(misfit) => Some(misfit.channel),
        }
    }
}

impl Entry {
    pub fn at(time: Time, fact: Fact) -> Entry {
        Entry { from: time, to: time, fact, connection: 0 }
    }

    pub fn is_exact(&self) -> bool {
        self.from == self.to
    }

    pub fn show(&self, eval: &Evaluator<'_>) -> String {
        let stamp =
            if self.is_exact() { self.from.to_string() } else { format!("{}..{}", self.from, self.to) };
        let stamp = if self.connection == 0 { stamp } else { format!("{stamp} @via {}", self.connection) };
        match &self.fact {
            Fact::Start => format!("{stamp} @start"),
            Fact::Action(action) => format!("{stamp} {}", action.show(eval)),
            Fact::End => format!("{stamp} @end"),
            Fact::Refused { actions, until } => {
                let until = until.map_or(String::new(), |until| format!(" until {until}"));
                format!("{stamp} @refused {}{until}", show_set(eval, actions))
            }
        }
    }
}

/// For each entry, the earliest start from there on. Where times are in doubt, a later line may have
/// happened before an earlier one.
pub fn horizons(entries: &[Entry]) -> Vec<Time> {
    let mut horizons: Vec<Time> = entries.iter().map(|entry| entry.from).collect();
    (1..horizons.len())
        .rev()
        .for_each(|later| horizons[later - 1] = horizons[later - 1].min(horizons[later]));
    horizons
}

pub fn show_set(eval: &Evaluator<'_>, actions: &[Action]) -> String {
    let events = actions
        .iter()
        .filter_map(|action| if let Action::Event(event) = action { Some(event.clone()) } else { None });
    let listed = eval.show(&Value::Set(Set::listed(events.collect())));
    match (actions.contains(&Action::Done), listed.trim_end_matches('}')) {
        (false, _) => listed,
        (true, "{") => "{@done}".to_owned(),
        (true, _) => format!("{}, @done}}", &listed[..listed.len() - 1]),
    }
}
