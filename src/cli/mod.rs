//! Arguments, output and exit status. No other module prints or exits.

mod arguments;
mod check;
mod console;
mod convert;
mod keeping;
mod laws;
mod load;
mod model;
mod observing;
mod online;
mod progress;
mod run;
mod steering;
mod suites;
mod system;
mod systems;

use crate::verdict::Verdict;
use arguments::{Arguments, Command};
use clap::Parser;

/// Runs the program. `allocated` tells how many bytes are in use.
pub fn main(allocated: fn() -> usize) -> ! {
    let Arguments { command } = Arguments::parse();
    crate::on_deep_stack(|| {
        let verdict = match command {
            Command::Check(arguments) => check::check(&arguments, allocated),
            Command::Test(arguments) => online::test(&arguments, allocated),
            Command::Replay(arguments) => online::replay(&arguments, allocated),
            Command::Monitor(arguments) => online::monitor(&arguments, allocated),
            Command::Export(arguments) => convert::export(&arguments, allocated),
            Command::Import(arguments) => convert::import(&arguments),
            Command::Laws(arguments) => laws::laws(&arguments, allocated),
            Command::Gen(arguments) => suites::generate(&arguments, allocated),
            Command::Run(arguments) => run::run(&arguments, allocated),
            Command::Mutate(arguments) => suites::mutate(&arguments, allocated),
            Command::Serve(arguments) => online::serve(&arguments, allocated),
        };
        std::process::exit(match verdict.unwrap_or_else(|refused| refused.0) {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            Verdict::Error => 2,
            Verdict::Inconclusive => 3,
        })
    })
}
