//! The command line.

use super::keeping::Keeping;
use super::model::Model;
use super::observing::{Erasing, Layout, Observing};
use super::reporting::Reporting;
use super::steering::Steering;
use crate::budget::{Limits, MOST_THREADS};
use crate::online::Timing;
use crate::syntax::TimedRelation;
use crate::time::Time;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::ffi::OsString;
use std::path::PathBuf;

pub const USUAL_VISITS: usize = 5_000;

/// A Timed CSP conformance checker.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:\n  tcsp check model.tcsp\n  tcsp test model.tcsp Spec --report run.html -- ./program\n  tcsp explore model.tcsp Spec\n\nExit status: 0 pass, 1 fail, 2 error, 3 inconclusive."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check the assertions of a model
    #[command(
        after_help = "Examples:\n  tcsp check model.tcsp\n  tcsp check model.tcsp --assert 'Spec [IOCO= Design'\n  tcsp check model.tcsp --watch --report check.html"
    )]
    Check(Check),
    /// Test a program or a model against a specification
    #[command(
        after_help = "Examples:\n  tcsp test model.tcsp Spec -- ./adapter.py\n  tcsp test model.tcsp Spec --against Design --seed 7"
    )]
    Test(Test),
    /// Repeat a failure, and make it short
    #[command(
        after_help = "Examples:\n  tcsp replay model.tcsp Spec tcsp-7.trace -- ./adapter.py\n  tcsp replay model.tcsp Spec long.trace --shrink --save short.trace -- ./adapter.py"
    )]
    Replay(Replay),
    /// Write a test suite
    #[command(
        after_help = "Examples:\n  tcsp gen model.tcsp Spec -o suite.json\n  tcsp gen model.tcsp Spec --complete 1 -o suite.json"
    )]
    Gen(Gen),
    /// Run a test suite
    #[command(
        after_help = "Examples:\n  tcsp run suite.json -- ./adapter.py\n  tcsp run suite.json --shard 1/4 --junit report.xml -- ./adapter.py"
    )]
    Run(Run),
    /// Score a suite against faulty variants of the specification
    #[command(after_help = "Example:\n  tcsp mutate model.tcsp Spec --suite suite.json")]
    Mutate(Mutate),
    /// Judge a log against a specification
    #[command(
        after_help = "Examples:\n  tcsp monitor model.tcsp Spec run.trace\n  tail -f run.trace | tcsp monitor model.tcsp Spec - --latency 5ms"
    )]
    Monitor(Monitor),
    /// Play a model as a system under test, on the line protocol
    #[command(after_help = "Example:\n  tcsp test model.tcsp Spec -- tcsp serve model.tcsp Design")]
    Serve(Serve),
    /// Write a process out for another tool
    #[command(after_help = "Example:\n  tcsp export model.tcsp Design --to dot | dot -Tsvg > design.svg")]
    Export(Export),
    /// Turn a state diagram, a Mealy machine or a transition system into a model
    #[command(
        after_help = "Examples:\n  tcsp import door.mmd -o door.tcsp\n  tcsp import learned.dot -o learned.tcsp"
    )]
    Import(Import),
    /// Test a program against algebraic laws
    #[command(after_help = "Example:\n  tcsp laws stack.tcsp --adapter stack.toml")]
    Laws(super::laws::Laws),
    /// Step through a process by hand
    #[command(
        after_help = "Examples:\n  tcsp explore model.tcsp Spec\n  tcsp explore model.tcsp Spec --trace tcsp-7.trace\n  printf 'request\\nwait 50ms\\n' | tcsp explore model.tcsp Spec"
    )]
    Explore(super::explore::Explore),
    /// Serve an editor, with the Language Server Protocol on the standard streams
    #[command(after_help = "Example:\n  tcsp lsp --timeout 1min")]
    Lsp {
        /// Changes nothing; many editors pass it
        #[arg(long)]
        stdio: bool,
        #[command(flatten)]
        bounds: Bounds,
    },
    /// Print the completions for a shell
    #[command(
        after_help = "Examples:\n  source <(tcsp completions bash)\n  tcsp completions fish > ~/.config/fish/completions/tcsp.fish"
    )]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Check {
    /// A model, or a transition system in an .aut file
    pub file: PathBuf,
    /// A second .aut file, to check as a refinement of the first
    pub design: Option<PathBuf>,
    /// Check only these assertions, counted from 1
    #[arg(long, value_name = "2,5", value_delimiter = ',')]
    pub only: Vec<usize>,
    /// Check this assertion instead of the file's
    #[arg(long, value_name = "ASSERTION")]
    pub assert: Vec<String>,
    /// How many steps Z3 searches, for a model that computes with measured times
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth)]
    pub depth: usize,
    /// Split each counterexample by component, with its hidden events
    #[arg(long)]
    pub components: bool,
    /// Search every state, even those that cannot change the verdict
    #[arg(long)]
    pub no_reduce: bool,
    /// Stop after reading the file
    #[arg(long)]
    pub syntax_only: bool,
    /// Stop after checking names and types
    #[arg(long)]
    pub types_only: bool,
    /// Check again whenever the model or one of its includes changes
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("system").required(true))]
pub struct SystemArguments {
    /// A program that speaks the line protocol on its standard streams
    #[arg(last = true, group = "system")]
    pub command: Vec<OsString>,
    /// Test this process of the model, in virtual time
    #[arg(long, value_name = "PROCESS", group = "system")]
    pub against: Option<String>,
    /// Reach the system as this file says: on its standard streams, over TCP or over HTTP
    #[arg(long, value_name = "FILE.toml", group = "system")]
    pub adapter: Option<PathBuf>,
    /// Give a variable of the adapter file another value
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting, requires = "adapter")]
    pub set: Vec<(String, String)>,
    /// The same seed gives the same run on a virtual clock [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    pub observing: Observing,
    /// On a real clock: the furthest bound that is waited for
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s")]
    longest_wait: Time,
    /// How long the adapter may take to answer
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s")]
    pub adapter_timeout: Time,
}

impl SystemArguments {
    /// A new one each time, unless it was given.
    pub fn seed(&self) -> u64 {
        self.seed_or(None)
    }

    pub fn seed_or(&self, saved: Option<u64>) -> u64 {
        self.seed.or(saved).unwrap_or_else(|| fastrand::u64(..1_000_000_000))
    }

    /// `planned` is the latency that a suite allows for.
    pub fn timing(&self, planned: Option<Time>) -> Timing {
        Timing {
            latency: self.observing.latency().or(planned).unwrap_or(Timing::usual().latency),
            longest_wait: self.longest_wait,
        }
    }
}

#[derive(Args)]
pub struct Test {
    #[command(flatten)]
    pub model: Model,
    /// The specification: a process expression
    pub spec: String,
    #[command(flatten)]
    pub system: SystemArguments,
    #[arg(long, value_enum, default_value = "ioco", ignore_case = true)]
    pub relation: RelationName,
    /// How many steps to take [default: 1000 on a virtual clock, 100 on a real one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub steps: Option<u64>,
    /// Stop after this much real time
    #[arg(long, value_name = "D", value_parser = duration)]
    pub duration: Option<Time>,
    /// After a failure, reset the system and go on
    #[arg(long)]
    pub keep_going: bool,
    /// Write a JUnit report here
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    #[command(flatten)]
    pub steering: Steering,
    #[command(flatten)]
    pub erasing: Erasing,
    /// Report a failure as it was found
    #[arg(long, conflicts_with = "shrink_time")]
    pub no_shrink: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub keeping: Keeping,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    pub model: Model,
    /// The specification: a process expression
    pub spec: String,
    /// A saved run, or a counterexample
    pub trace: PathBuf,
    #[command(flatten)]
    pub system: SystemArguments,
    /// [default: the one that a saved run names, or ioco]
    #[arg(long, value_enum, ignore_case = true)]
    pub relation: Option<RelationName>,
    /// Play only the direct path and the last N-1 cycles
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub path: Option<u32>,
    /// How often to play it [default: 10 times, or as often as fits in 3 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub plays: Option<u32>,
    /// Make the failure short
    #[arg(long)]
    pub shrink: bool,
    /// Send only the inputs that this process offers
    #[arg(long, value_name = "PROCESS")]
    pub environment: Option<String>,
    #[command(flatten)]
    pub erasing: Erasing,
    #[command(flatten)]
    pub keeping: Keeping,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Gen {
    #[command(flatten)]
    pub model: Model,
    /// The specification: a process expression
    pub spec: String,
    /// Write the suite here; without this it is only listed
    #[arg(short, long, value_name = "SUITE")]
    pub output: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "ioco", ignore_case = true)]
    pub relation: RelationName,
    /// Catch every faulty system with up to this many more states than the specification
    #[arg(long, value_name = "K", conflicts_with = "goal")]
    pub complete: Option<usize>,
    /// List the independent paths with their derivations, and make a test of each
    #[arg(long, conflicts_with_all = ["goal", "complete", "kill_mutants"])]
    pub scenarios: bool,
    /// Follow only this scenario, up to where it ends
    #[arg(long, value_name = "PROCESS")]
    pub goal: Option<String>,
    /// Keep times far enough from the bounds for a real clock with this latency
    #[arg(long, value_name = "D", value_parser = duration, default_value = "0")]
    pub latency: Time,
    /// Add a test for each mutant that would survive
    #[arg(long)]
    pub kill_mutants: bool,
    /// Cover at most about this many classes and transitions
    #[arg(long, value_name = "N", default_value_t = USUAL_VISITS)]
    pub max_visits: usize,
    /// Do not list the tests
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Run {
    /// A file that `gen` wrote
    pub suite: PathBuf,
    #[command(flatten)]
    pub system: SystemArguments,
    /// The model that --against is from [default: the suite's own]
    #[arg(long, value_name = "FILE", requires = "against")]
    pub model: Option<PathBuf>,
    /// Run only these tests, counted from 1
    #[arg(long, value_name = "2,5", value_delimiter = ',')]
    pub only: Vec<usize>,
    /// How often to try an inconclusive test again
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub retries: usize,
    /// How many systems to run at once
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: u16,
    /// Run only the Ith of N equal shares
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "1/1")]
    pub shard: (usize, usize),
    #[command(flatten)]
    pub reporting: Reporting,
    /// Write a JUnit report here
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Mutate {
    #[command(flatten)]
    pub model: Model,
    /// The specification: a process expression
    pub spec: String,
    /// The suite to score [default: the one that `gen` would write]
    #[arg(long, value_name = "SUITE")]
    pub suite: Option<PathBuf>,
    /// [default: the suite's, or ioco]
    #[arg(long, value_enum, ignore_case = true)]
    pub relation: Option<RelationName>,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Import {
    /// A state diagram in Mermaid or PlantUML, a Mealy machine in DOT, or an .aut file
    pub file: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Monitor {
    #[command(flatten)]
    pub model: Model,
    /// The specification: a process expression
    pub spec: String,
    /// A trace, a CSV or JSON Lines file, or - for standard input
    pub log: PathBuf,
    #[arg(long, value_enum, default_value = "ioco", ignore_case = true)]
    pub relation: RelationName,
    #[command(flatten)]
    pub observing: Observing,
    #[command(flatten)]
    pub erasing: Erasing,
    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub model: Model,
    /// A process expression
    pub process: String,
    #[arg(long, value_enum, default_value = "virtual")]
    pub clock: ClockName,
    /// Decides the model's own choices [default: $TCSP_SEED, or random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    pub model: Model,
    /// A process expression
    pub process: String,
    #[arg(long, value_enum, value_name = "FORMAT", ignore_case = true)]
    pub to: Target,
    /// Under ioco and tfo, an output on offer stops time
    #[arg(long, value_enum, default_value = "tf", ignore_case = true)]
    pub relation: RelationName,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    /// A timed automaton for TChecker
    Tchecker,
    /// A timed automaton for UPPAAL, as XML
    Uppaal,
    /// A picture for Graphviz
    Dot,
    /// An Aldebaran transition system, with the times erased
    Aut,
    /// A state diagram for Mermaid
    Mermaid,
    /// A regular grammar of its traces, with the times erased
    Grammar,
}

#[derive(Args)]
pub struct Common {
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    bounds: Bounds,
}

#[derive(Args)]
pub struct Bounds {
    /// Give up after this long; `check` counts each assertion apart
    #[arg(long, value_name = "D", value_parser = duration, help_heading = "Limits")]
    timeout: Option<Time>,
    /// Give up at this much memory [default: 4GiB, or half of what there is]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    memory: Option<u64>,
    /// Use at most this many threads for searching [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = "Limits")]
    threads: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ClockName {
    Virtual,
    Real,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum RelationName {
    /// Outputs and deadlines, after specified inputs
    Ioco,
    /// Also which inputs are accepted and refused
    Tfo,
    /// Timed failures, where no output is due
    Tf,
    /// Only what must not happen
    Tt,
}

impl From<RelationName> for TimedRelation {
    fn from(name: RelationName) -> TimedRelation {
        match name {
            RelationName::Ioco => TimedRelation::Ioco,
            RelationName::Tfo => TimedRelation::FailuresOutputs,
            RelationName::Tf => TimedRelation::Failures,
            RelationName::Tt => TimedRelation::Traces,
        }
    }
}

impl Common {
    pub fn limits(&self, allocated: fn() -> usize) -> Limits {
        self.bounds.limits(allocated)
    }
}

impl Bounds {
    pub fn limits(&self, allocated: fn() -> usize) -> Limits {
        let usual = Limits::usual();
        Limits {
            timeout: self.timeout.map(Time::duration),
            memory: self.memory.map_or(usual.memory, |memory| memory.try_into().unwrap_or(usize::MAX)),
            allocated,
            threads: self.threads.map_or(usual.threads, |threads| (threads as usize).min(MOST_THREADS)),
            progress: super::progress::note_states,
            ..usual
        }
    }
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("expected NAME=VALUE")
}

pub(super) fn duration(text: &str) -> Result<Time, &'static str> {
    Time::parse_duration(text)
        .ok_or("expected seconds, or a number with one of the units ns, us, ms, s, min and h")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let parts = text.split_once('/').and_then(|(shard, shards)| shard.parse().ok().zip(shards.parse().ok()));
    parts.filter(|&(shard, shards)| (1..=shards).contains(&shard)).ok_or("expected I/N, with I from 1 to N")
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size::Config::new()
        .with_binary()
        .parse_size(text)
        .map_err(|_| "expected a size such as 512M or 2GiB")
}
