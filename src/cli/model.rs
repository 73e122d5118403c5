//! The arguments that name a model, and that give a CSPm script the time and the directions it lacks.

use super::arguments::{Format, duration};
use super::console::Refused;
use super::load;
use crate::eval::quoted;
use crate::halt::Problem;
use crate::syntax::{Script, read_text};
use crate::time::Time;
use crate::typing::Program;
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
pub struct Model {
    pub file: PathBuf,
    /// Let each `tock` of the model take this long
    #[arg(long, value_name = "D", value_parser = period, help_heading = "For CSPm")]
    tock: Option<Time>,
    /// The channels that the environment decides
    #[arg(long, value_name = "CHANNELS", value_delimiter = ',', value_parser = channel, help_heading = "For CSPm")]
    inputs: Vec<String>,
    /// The channels that the system decides
    #[arg(long, value_name = "CHANNELS", value_delimiter = ',', value_parser = channel, help_heading = "For CSPm")]
    outputs: Vec<String>,
}

impl Model {
    /// Each process comes with the name of its argument. They end up in [`Program::expressions`].
    pub fn load(&self, processes: &[(&str, Option<&str>)], format: Format) -> Result<Program, Refused> {
        let read = |script: &mut Script| {
            self.read(script)?;
            let mut given = processes.iter().filter_map(|&(origin, text)| Some((origin, text?)));
            given.try_for_each(|(origin, text)| match self.tock {
                Some(period) => script.add_expression(origin, &format!("ticking(tock, {period}, {text})")),
                None => script.add_expression(origin, text),
            })
        };
        load::program(load::script(format, read)?, format)
    }

    /// The options become a `.tcsp` file that includes the model, so that a suite can hold them.
    fn read(&self, script: &mut Script) -> Result<(), Problem> {
        let text = read_text(&self.file)?;
        if self.tock.is_none() && self.inputs.is_empty() && self.outputs.is_empty() {
            return script.read(&self.file, &text);
        }
        let mut options =
            format!("include {}\n", quoted(&self.file.file_name().unwrap_or_default().to_string_lossy()));
        for (word, channels) in [("inputs", &self.inputs), ("outputs", &self.outputs)] {
            options.extend((!channels.is_empty()).then(|| format!("{word} {}\n", channels.join(", "))));
        }
        script.read(&self.file.with_file_name("(options)"), &options)
    }
}

fn period(text: &str) -> Result<Time, &'static str> {
    Some(duration(text)?).filter(|period| !period.is_zero()).ok_or("a tock must take some time")
}

fn channel(text: &str) -> Result<String, &'static str> {
    let name = text.trim();
    let is_name = name.starts_with(char::is_alphabetic)
        && name.chars().all(|letter| letter.is_alphanumeric() || "_':".contains(letter));
    is_name.then(|| name.to_owned()).ok_or("expected the name of a channel, without fields")
}
