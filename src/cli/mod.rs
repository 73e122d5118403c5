//! Arguments, output and exit status. No other module prints or exits.

mod arguments;
mod aut;
mod check;
mod console;
mod convert;
mod explore;
mod interrupt;
mod keeping;
mod laws;
mod load;
mod model;
mod observing;
mod online;
mod progress;
mod prompt;
mod reporting;
mod run;
mod steering;
mod suites;
mod system;
mod watch;

use crate::report::printable;
use crate::verdict::Verdict;
use arguments::{Arguments, Command, Format};
use clap::{CommandFactory, Parser};
use console::Refused;
use progress::during;

/// Runs the program. `allocated` tells how many bytes are in use.
pub fn main(allocated: fn() -> usize) -> ! {
    let Arguments { command } = Arguments::try_parse().unwrap_or_else(|error| {
        // The message quotes the argument, and a pattern may have brought in any file name.
        if error.use_stderr()
            && std::env::args_os().any(|word| word.to_string_lossy().contains(char::is_control))
        {
            eprint!("{}", printable(&error.render().to_string()));
            std::process::exit(Verdict::Error.status());
        }
        error.exit()
    });
    crate::stack::on_deep_stack(|| {
        std::process::exit(obey(&command, allocated).unwrap_or_else(|refused| refused.0).status())
    })
}

fn obey(command: &Command, allocated: fn() -> usize) -> Result<Verdict, Refused> {
    match command {
        Command::Check(arguments) if arguments.watch => watch::watch(arguments),
        Command::Check(arguments) => during("checking", || check::check(arguments, allocated)),
        Command::Test(arguments) => during("testing", || online::test(arguments, allocated)),
        Command::Replay(arguments) => during("replaying", || online::replay(arguments, allocated)),
        Command::Monitor(arguments) => during("monitoring", || online::monitor(arguments, allocated)),
        Command::Export(arguments) => during("exporting", || convert::export(arguments, allocated)),
        Command::Import(arguments) => during("importing", || convert::import(arguments)),
        Command::Laws(arguments) => during("testing", || laws::laws(arguments, allocated)),
        Command::Gen(arguments) => during("generating", || suites::generate(arguments, allocated)),
        Command::Run(arguments) => during("running", || run::run(arguments, allocated)),
        Command::Mutate(arguments) => during("mutating", || suites::mutate(arguments, allocated)),
        Command::Serve(arguments) => online::serve(arguments, allocated),
        Command::Explore(arguments) => explore::explore(arguments, allocated),
        Command::Lsp { bounds, .. } => {
            let served = crate::lsp::serve(
                std::io::BufReader::new(std::io::stdin()),
                std::io::stdout(),
                bounds.limits(allocated),
            );
            // The protocol asks for status 1 after an exit without a shutdown.
            served
                .map(|was_shut_down| if was_shut_down { Verdict::Pass } else { Verdict::Fail })
                .map_err(|halt| console::give_up(&Default::default(), halt, Format::Text))
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "tcsp", &mut script);
            console::result(&String::from_utf8_lossy(&script));
            Ok(Verdict::Pass)
        }
    }
}
