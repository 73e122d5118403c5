//! What the user says of single channels: how slow they are, and which to pass over.

use crate::halt::{Halt, Problem, Result, suggestion};
use crate::machine::Machine;
use crate::syntax::ExprId;
use crate::time::Time;
use crate::track::Latency;
use rustc_hash::FxHashSet;

#[derive(Clone, Default)]
pub struct Channels {
    pub latencies: Vec<(String, Time)>,
    pub ignored: Vec<String>,
    /// Whether every channel that the specification does not mention is ignored.
    pub ignores_others: bool,
}

/// Tells which events are passed over. They need not be events of the model.
#[derive(Default)]
pub(super) struct Sieve {
    ignored: Vec<String>,
    kept: Option<FxHashSet<String>>,
}

impl Channels {
    pub(super) fn latency(&self, machine: &Machine<'_>, usual: Time) -> Result<Latency> {
        let program = machine.program();
        let exception = |(name, latency): &(String, Time)| match program.channel_named(name) {
            Ok(channel) => Ok((channel, *latency)),
            Err(near) => Err(Halt::error(format!(
                "--latency names `{name}`, which is no channel of the model{}",
                suggestion(near)
            ))),
        };
        Ok(Latency { usual, exceptions: self.latencies.iter().map(exception).collect::<Result<_>>()? })
    }

    pub(super) fn sieve(&self, machine: &mut Machine<'_>, spec: ExprId) -> Result<Sieve> {
        let whole = machine.eval.closure_of(spec)?;
        let mentioned: FxHashSet<String> = machine
            .eval
            .mentions(&whole)
            .into_iter()
            .map(|tag| machine.program().tag(tag).name.to_string())
            .collect();
        if let Some(name) = self.ignored.iter().find(|&name| mentioned.contains(name)) {
            let problem = Problem::new(format!("--ignore names `{name}`, which the specification is about"));
            return Err(problem.help("hide it in the specification instead").into());
        }
        Ok(Sieve { ignored: self.ignored.clone(), kept: self.ignores_others.then_some(mentioned) })
    }
}

impl Sieve {
    pub fn drops(&self, event: &str) -> bool {
        if (self.ignored.is_empty() && self.kept.is_none()) || event.starts_with('@') {
            return false;
        }
        let name = crate::eval::channel_name(event);
        self.ignored.iter().any(|ignored| ignored == name)
            || self.kept.as_ref().is_some_and(|kept| !kept.contains(name))
    }
}
