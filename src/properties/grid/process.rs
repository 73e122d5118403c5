//! Processes as trees, and as `.tcsp` text.

use std::fmt;
use std::rc::Rc;

/// `z` is declared `within 1`, and `h` is always hidden.
pub const CHANNELS: &str = "input channel a, b\noutput channel x, y\noutput channel z within 1\nchannel h\n";
pub const PATIENCE: Halves = 2;

/// One letter, or [`DONE`].
pub type Event = char;
pub const DONE: Event = '!';
pub const VISIBLE: [Event; 6] = ['a', 'b', 'x', 'y', 'z', DONE];

pub fn is_input(event: Event) -> bool {
    matches!(event, 'a' | 'b')
}

/// Delays are written in half seconds.
pub type Halves = u32;

/// With no end, it may last for ever.
pub type Window = (Halves, Option<Halves>);

pub type P = Rc<Process>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Process {
    Stop,
    Skip,
    Named(usize),
    Prefix(Event, P),
    Stamped(Event, Usage, P, P),
    Wait(Window),
    External(P, P),
    Internal(P, P),
    Sequence(P, P),
    Slide(P, P),
    Interrupt(P, P),
    Timeout(P, Window, P),
    TimedInterrupt(P, Window, P),
    Exception(P, Event, P),
    Parallel(P, Vec<Event>, P),
    Hide(P, Event),
    Rename(P, Event, Event),
    Ignoring(Event, P),
}

/// How `e@u` goes on with its two processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Usage {
    /// `if u < c then P else Q`
    Below(Halves),
    /// `x -> if u <= c then P else Q`
    Later(Halves),
    /// `if u <= c then WAIT(c - u) ; P else Q`
    Remainder(Halves),
    /// `if u <= c then (SKIP ; WAIT(0, c - u) ; P) else Q`
    Deadline(Halves),
    /// `if u <= c then WAIT(2 * u) ; P else Q`
    Doubled(Halves),
}

impl Usage {
    pub fn bound(self) -> Halves {
        let (Usage::Below(c)
        | Usage::Later(c)
        | Usage::Remainder(c)
        | Usage::Deadline(c)
        | Usage::Doubled(c)) = self;
        c
    }
}

fn window((from, to): Window) -> String {
    match to {
        Some(to) if to == from => format!("{from}/2"),
        Some(to) => format!("{from}/2, {to}/2"),
        None => format!("{from}/2, inf"),
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Process::*;
        match self {
            Stop => write!(f, "STOP"),
            Skip => write!(f, "SKIP"),
            Named(index) => write!(f, "P{index}"),
            Prefix(event, next) => write!(f, "({event} -> {next})"),
            Stamped(event, usage, p, q) => match usage {
                Usage::Below(c) => write!(f, "({event}@u -> if u < {c}/2 then {p} else {q})"),
                Usage::Later(c) => write!(f, "({event}@u -> x -> if u <= {c}/2 then {p} else {q})"),
                Usage::Remainder(c) => {
                    write!(f, "({event}@u -> if u <= {c}/2 then WAIT({c}/2 - u) ; {p} else {q})")
                }
                Usage::Deadline(c) => {
                    write!(f, "({event}@u -> if u <= {c}/2 then SKIP ; WAIT(0, {c}/2 - u) ; {p} else {q})")
                }
                Usage::Doubled(c) => {
                    write!(f, "({event}@u -> if u <= {c}/2 then WAIT(2 * u) ; {p} else {q})")
                }
            },
            Wait(delay) => write!(f, "WAIT({})", window(*delay)),
            External(p, q) => write!(f, "({p} [] {q})"),
            Internal(p, q) => write!(f, "({p} |~| {q})"),
            Sequence(p, q) => write!(f, "({p} ; {q})"),
            Slide(p, q) => write!(f, "({p} [> {q})"),
            Interrupt(p, q) => write!(f, "({p} /\\ {q})"),
            Timeout(p, delay, q) => write!(f, "({p} [>[{}] {q})", window(*delay)),
            TimedInterrupt(p, delay, q) => write!(f, "({p} /\\[{}] {q})", window(*delay)),
            Exception(p, event, q) => write!(f, "({p} [| {{{event}}} |> {q})"),
            Parallel(p, shared, q) => {
                let shared: Vec<String> = shared.iter().map(Event::to_string).collect();
                write!(f, "({p} [| {{{}}} |] {q})", shared.join(", "))
            }
            Hide(p, event) => write!(f, "({p} \\ {{{event}}})"),
            Rename(p, from, to) => write!(f, "({p} [[{from} <- {to}]])"),
            Ignoring(event, p) => write!(f, "ignoring({{{event}}}, {p})"),
        }
    }
}

/// A script in which `definitions[i]` is named `Pi`.
pub fn script(definitions: &[P]) -> String {
    definitions
        .iter()
        .enumerate()
        .fold(CHANNELS.to_owned(), |text, (index, body)| format!("{text}P{index} = {body}\n"))
}
