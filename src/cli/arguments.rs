//! The command line.

use crate::budget::Limits;
use crate::syntax::TimedRelation;
use crate::time::Time;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::ffi::OsString;
use std::path::PathBuf;

const USUAL_MEMORY: u64 = 4 << 30;

/// A Timed CSP conformance checker.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 pass, 1 fail, 2 error, 3 inconclusive.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Check the assertions of a model
    #[command(
        after_help = "Examples:\n  tcsp check model.tcsp\n  tcsp check model.tcsp --assert 'Spec [IOCO= Design'"
    )]
    Check(Check),
    /// Test a program or a model against a specification
    #[command(
        after_help = "Examples:\n  tcsp test model.tcsp Spec -- ./adapter.py\n  tcsp test model.tcsp Spec --against Design --seed 7"
    )]
    Test(Test),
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
}

#[derive(Args)]
pub struct Check {
    pub file: PathBuf,
    /// Check only these assertions, counted from 1
    #[arg(long, value_name = "2,5", value_delimiter = ',')]
    pub only: Vec<usize>,
    /// Check this assertion instead of the file's
    #[arg(long, value_name = "ASSERTION")]
    pub assert: Vec<String>,
    /// How many steps Z3 searches, for a model that computes with measured times
    #[arg(long, value_name = "N", default_value_t = Limits::default().depth)]
    pub depth: usize,
    /// Stop after reading the file
    #[arg(long)]
    pub syntax_only: bool,
    /// Stop after resolving names and the types of channels
    #[arg(long)]
    pub types_only: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("system").required(true))]
pub struct Test {
    pub file: PathBuf,
    /// The specification: a process expression
    pub spec: String,
    /// A program that speaks the line protocol on its standard streams
    #[arg(last = true, group = "system")]
    pub command: Vec<OsString>,
    /// Test this process of the model, in virtual time
    #[arg(long, value_name = "PROCESS", group = "system")]
    pub against: Option<String>,
    #[arg(long, value_enum, default_value = "ioco", ignore_case = true)]
    pub relation: RelationName,
    /// How many steps to take [default: 1000 on a virtual clock, 100 on a real one]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub steps: Option<u64>,
    /// Stop after this much real time
    #[arg(long, value_name = "D", value_parser = duration)]
    pub duration: Option<Time>,
    /// The same seed gives the same run on a virtual clock [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// On a real clock: the longest that a message may be on its way
    #[arg(long, value_name = "D", value_parser = duration, default_value = "20ms")]
    pub latency: Time,
    /// On a real clock: the furthest bound that is waited for
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s")]
    pub longest_wait: Time,
    /// How long the adapter may take to answer
    #[arg(long, value_name = "D", value_parser = duration, default_value = "10s")]
    pub adapter_timeout: Time,
    /// Write the trace here [default: tcsp-SEED.trace, on a failure]
    #[arg(long, value_name = "TRACE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Monitor {
    pub file: PathBuf,
    /// The specification: a process expression
    pub spec: String,
    /// A log in the trace format, or - for standard input
    pub log: PathBuf,
    #[arg(long, value_enum, default_value = "ioco", ignore_case = true)]
    pub relation: RelationName,
    /// How much later than its stamp an input may take effect, and how much earlier an output
    #[arg(long, value_name = "D", value_parser = duration, default_value = "0")]
    pub latency: Time,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Serve {
    pub file: PathBuf,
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
    pub file: PathBuf,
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
}

#[derive(Args)]
pub struct Common {
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Give up after this long; `check` counts each assertion apart
    #[arg(long, value_name = "D", value_parser = duration)]
    timeout: Option<Time>,
    /// Give up at this much memory [default: 4GiB, or half of what there is]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// Use at most this many threads for searching
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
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
        let memory = self
            .memory
            .unwrap_or_else(|| available_memory().map_or(USUAL_MEMORY, |all| USUAL_MEMORY.min(all / 2)));
        Limits {
            timeout: self.timeout.map(Time::duration),
            memory: memory.try_into().unwrap_or(usize::MAX),
            allocated,
            ..Limits::default()
        }
    }
}

fn available_memory() -> Option<u64> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let total = Some(system.total_memory()).filter(|&total| total > 0)?;
    Some(system.cgroup_limits().map_or(total, |limits| limits.total_memory.min(total)))
}

fn duration(text: &str) -> Result<Time, &'static str> {
    Time::parse_duration(text)
        .ok_or("expected seconds, or a number with one of the units ns, us, ms, s, min and h")
}

fn size(text: &str) -> Result<u64, &'static str> {
    parse_size::Config::new()
        .with_binary()
        .parse_size(text)
        .map_err(|_| "expected a size such as 512M or 2GiB")
}
