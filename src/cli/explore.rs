//! `tcsp explore`.

use super::arguments::{Bounds, Format, RelationName};
use super::console::{self, Refused};
use super::load;
use super::model::Model;
use super::prompt::Prompt;
use crate::budget::{Budget, Limits};
use crate::explore::{Explorer, Obstacle, Situation};
use crate::halt::{Halt, Problem, Result, excerpt, nearest};
use crate::machine::Machine;
use crate::report::{Severity, explorer, printable};
use crate::syntax::{TimedRelation, read_text};
use crate::time::Time;
use crate::trace::{Action, Entry, Fact, read_entries, strip_comment};
use crate::track::Offered;
use crate::verdict::Verdict;
use clap::Args;
use std::path::{Path, PathBuf};

const MOST_LISTED: usize = 30;
const COMMANDS: [(&str, &str, &str); 12] = [
    ("wait", "[D]", "let this much time pass, or else up to the next change"),
    ("undo", "[N]", "take steps back"),
    ("reset", "", "go back to the start"),
    ("show", "", "what is possible, and when"),
    ("all", "", "the same, however many events there are"),
    ("where", "", "the lines of the model that are in force"),
    ("trace", "", "the steps so far"),
    ("load", "FILE", "start afresh, and follow a trace as far as it fits"),
    ("save", "FILE", "write the trace"),
    ("eval", "EXPR", "work out an expression"),
    ("help", "", ""),
    ("quit", "", ""),
];
const STEPS: &str = "   EVENT       do it now
   NUMBER      do that event of the list, as soon as it is possible
   TIME EVENT  any line of a trace, such as `1.5 reply`
";

#[derive(Args)]
pub struct Explore {
    #[command(flatten)]
    model: Model,
    /// A process expression
    process: String,
    /// Start by following this trace
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Under ioco and tfo, an output on offer stops time
    #[arg(long, value_enum, default_value = "tfo", ignore_case = true)]
    relation: RelationName,
    #[command(flatten)]
    bounds: Bounds,
}

struct Dialogue<'p> {
    explorer: Explorer<'p>,
    situation: Situation,
    limits: Limits,
}

/// From a pipe, the verdict is `fail` if a step was impossible.
pub fn explore(arguments: &Explore, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    let (program, limits) = (
        arguments.model.load(&[("PROCESS", Some(&arguments.process))], Format::Text)?,
        arguments.bounds.limits(allocated),
    );
    let give_up = |halt| console::give_up(&program.sources, halt, Format::Text);
    let (machine, outputs_are_due) = (
        Machine::new(&program, Budget::new(limits)),
        TimedRelation::from(arguments.relation).outputs_are_due(),
    );
    let mut explorer = Explorer::new(machine, program.expressions[0], outputs_are_due).map_err(give_up)?;
    let mut dialogue = Dialogue { situation: explorer.situation().map_err(give_up)?, explorer, limits };
    let mut prompt = Prompt::new().map_err(|problem| give_up(problem.into()))?;
    if let Some(words) = prompt.words() {
        words.names = program.known_near(1, 0).iter().map(|known| known.name.to_owned()).collect();
        console::result("Type an event or its number, `wait 1s`, `undo` or `help`.\n");
    }
    let mut worst = match &arguments.trace {
        Some(path) => dialogue.load(path),
        None => dialogue.show(MOST_LISTED),
    }
    .map_err(give_up)?;
    for number in 1.. {
        let is_terminal = prompt.words().map(|words| words.first = dialogue.words()).is_some();
        let line = prompt.line().map_err(|problem| give_up(problem.into()))?;
        let Some(line) = line
            .as_deref()
            .map(strip_comment)
            .filter(|line| !matches!(dialogue.command(line), Some(("quit" | "exit", _))))
        else {
            return Ok(if is_terminal { Verdict::Pass } else { worst });
        };
        if !is_terminal && !line.is_empty() {
            console::result(&printable(&format!("> {line}\n")));
        }
        dialogue.explorer.machine.eval.budget = Budget::new(limits);
        worst = worst.max(dialogue.obey(line).unwrap_or_else(|halt| {
            let (verdict, problem) = (Verdict::of(&halt), halt.into_problem());
            let message = if is_terminal {
                problem.message.clone()
            } else {
                format!("line {number}: {}", problem.message)
            };
            console::diagnose(&program.sources, [&Problem { message, ..problem }], Severity::Error);
            verdict
        }));
    }
    Ok(worst)
}

impl Dialogue<'_> {
    fn words(&self) -> Vec<String> {
        let events = self
            .situation
            .prospect
            .offers
            .iter()
            .map(|offer| printable(&offer.0.show(&self.explorer.machine).replace("?_", ".")));
        events.chain(COMMANDS.map(|command| command.0.to_owned())).collect()
    }

    /// A name that is an event too means the event, unless it follows a colon.
    fn command<'l>(&self, line: &'l str) -> Option<(&'l str, &'l str)> {
        let program = self.explorer.machine.program();
        let is_event = program
            .tag_named(line)
            .is_some_and(|tag| program.tag(tag).is_channel && program.tag(tag).fields.is_none());
        let bare = line.trim_start_matches(':');
        (!is_event).then(|| {
            bare.split_once(char::is_whitespace).map_or((bare, ""), |(word, rest)| (word, rest.trim()))
        })
    }

    fn obey(&mut self, line: &str) -> Result<Verdict> {
        let say = |text: &str| {
            console::result(&printable(text));
            Ok(Verdict::Pass)
        };
        match self.command(line) {
            Some(("", _)) => Ok(Verdict::Pass),
            Some(("wait", delay)) => self.wait(delay),
            Some(("undo", "")) => self.undo(1),
            Some(("undo", count)) => {
                self.undo(count.parse().map_err(|_| Halt::error("expected a number of steps after `undo`"))?)
            }
            Some(("reset", "")) => self.undo(usize::MAX),
            Some(("show", "")) => self.show(MOST_LISTED),
            Some(("all", "")) => self.show(usize::MAX),
            Some(("where", "")) => say(&explorer::places(&self.explorer.machine, &self.situation)),
            Some(("trace", "")) => say(&self.trace()),
            Some((word @ ("load" | "save"), "")) => {
                Err(Halt::error(format!("expected a file after `{word}`")))
            }
            Some(("load", path)) => self.load(&file(path)),
            Some(("save", path)) => {
                Ok(console::write_file(&file(path), &self.trace()).map(|()| Verdict::Pass)?)
            }
            Some(("eval" | "print", expression)) => {
                Ok(self.evaluate(expression).unwrap_or_else(|refused| refused.0))
            }
            Some(("help" | "?", "")) => {
                let commands = COMMANDS.map(|(name, argument, effect)| {
                    format!("   {:11} {effect}", format!("{name} {argument}")).trim_end().to_owned()
                });
                say(&format!(
                    "{STEPS}{}\n   Where an event has the name of a command, write the command as `:reset`.\n",
                    commands.join("\n")
                ))
            }
            _ => self.entries(line).and_then(|entries| self.take(entries)),
        }
    }

    fn entries(&mut self, line: &str) -> Result<Vec<Entry>> {
        let Ok(number) = line.parse::<usize>() else {
            let stamped = if line.starts_with(|first: char| first.is_ascii_digit()) {
                line.to_owned()
            } else {
                format!("{} {line}", self.situation.now)
            };
            let command = nearest(line.split(' ').next().unwrap_or(line), COMMANDS.map(|command| command.0));
            let advise = |halt: Halt| {
                command.map_or(halt.clone(), |command| {
                    halt.into_problem().help(format!("there is a command `{command}`; see `help`")).into()
                })
            };
            return read_entries(&mut self.explorer.machine.eval, &stamped).map_err(advise);
        };
        let (offers, machine) = (&self.situation.prospect.offers, &self.explorer.machine);
        let (offer, stays) = offers
            .get(number.wrapping_sub(1))
            .ok_or_else(|| Halt::error(format!("the list has no event {number}")))?;
        let &Offered::Listed(label) = offer else {
            return Err(Halt::error(format!(
                "`{}` needs a value: type the whole event",
                offer.show(machine)
            )));
        };
        let time = match (stays[0].low, stays[0].high) {
            ((low, false), _) => low,
            ((low, true), None) => low.plus(Time::ONE)?,
            ((low, true), Some((high, _))) => low.plus(high)?.over(Time::whole(2))?,
        };
        Ok(vec![Entry::at(time.max(self.situation.now), Fact::Action(Action::of(machine, label)))])
    }

    fn wait(&mut self, delay: &str) -> Result<Verdict> {
        let Situation { now, prospect, .. } = &self.situation;
        let ends = prospect
            .offers
            .iter()
            .flat_map(|offer| &offer.1)
            .flat_map(|stay| stay.high.into_iter().chain([stay.low]));
        let until =
            match delay {
                "" => ends.map(|end| end.0).filter(|end| end > now).min().ok_or_else(|| {
                    Halt::error("waiting would change nothing; give a time, as in `wait 1s`")
                })?,
                _ => now.plus(
                    super::arguments::duration(delay)
                        .map_err(|expected| Halt::error(format!("{expected} after `wait`")))?,
                )?,
            };
        self.take(vec![Entry::at(until, Fact::End)])
    }

    fn take(&mut self, entries: Vec<Entry>) -> Result<Verdict> {
        let obstacle = self.explorer.take(entries);
        self.arrive(obstacle, false)
    }

    fn undo(&mut self, count: usize) -> Result<Verdict> {
        if self.explorer.undo(count)? == 0 && count == 1 {
            return Err(Halt::error("there is nothing to undo"));
        }
        self.arrive(Ok(None), true)
    }

    fn load(&mut self, path: &Path) -> Result<Verdict> {
        let locate = |halt: Halt| Halt::error(format!("{}: {}", path.display(), halt.message()));
        let trace = read_entries(&mut self.explorer.machine.eval, &read_text(path)?).map_err(locate)?;
        let obstacle = self.explorer.load(trace);
        self.arrive(obstacle, true)
    }

    fn arrive(&mut self, obstacle: Result<Option<Obstacle>>, has_moved: bool) -> Result<Verdict> {
        // Even a step that was not taken may have numbered the events anew.
        self.situation.prospect = Default::default();
        self.situation = self.explorer.situation()?;
        let Some(Obstacle { entry, reason }) = obstacle? else { return self.show(MOST_LISTED) };
        let line = if has_moved {
            format!(" at `{}`", excerpt(&entry.show(&self.explorer.machine.eval)))
        } else {
            String::new()
        };
        console::result(&printable(&format!("not possible{line}: {reason}\n")));
        if has_moved {
            self.show(MOST_LISTED)?;
        }
        Ok(Verdict::Fail)
    }

    fn show(&self, most: usize) -> Result<Verdict> {
        console::result(&explorer::situation(&self.explorer.machine, &self.situation, most)?);
        Ok(Verdict::Pass)
    }

    fn trace(&self) -> String {
        self.explorer.trace().map(|entry| entry.show(&self.explorer.machine.eval) + "\n").collect()
    }

    /// The expression is typed with the model, so the model is read again.
    fn evaluate(&self, expression: &str) -> Result<Verdict, Refused> {
        let bundle = &self.explorer.machine.program().bundle;
        let script = load::script(Format::Text, |script| {
            script.read_bundle(bundle).and_then(|()| script.add_print("eval", expression))
        })?;
        let program = load::quietly(script, Format::Text)?;
        let value = Machine::new(&program, Budget::new(self.limits))
            .eval
            .printed(program.prints[program.prints.len() - 1]);
        console::result(&printable(
            &(value.map_err(|halt| console::give_up(&program.sources, halt, Format::Text))? + "\n"),
        ));
        Ok(Verdict::Pass)
    }
}

/// Completion escapes a name as a shell does.
fn file(typed: &str) -> PathBuf {
    shlex::split(typed).map_or(typed.to_owned(), |words| words.join(" ")).into()
}
