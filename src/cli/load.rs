//! Reads a model, with the expressions that the command line adds to it.

use super::arguments::Format;
use super::console::{Refused, diagnose, refuse};
use crate::generate::Suite;
use crate::halt::Problem;
use crate::report::Severity;
use crate::syntax::{Bundled, Script, Sources, read_text};
use crate::typing::{Program, resolve};
use std::path::Path;

pub fn script(
    format: Format,
    read: impl FnOnce(&mut Script) -> Result<(), Problem>,
) -> Result<Script, Refused> {
    let mut script = Script::default();
    read(&mut script).map_err(|problem| refuse(&script.sources, &[problem], format))?;
    Ok(script)
}

/// Without its warnings.
pub fn quietly(script: Script, format: Format) -> Result<Program, Refused> {
    resolve(script).map_err(|(sources, problems)| refuse(&sources, &problems, format))
}

pub fn program(script: Script, format: Format) -> Result<Program, Refused> {
    let program = quietly(script, format)?;
    diagnose(&program.sources, &program.warnings, Severity::Warning);
    Ok(program)
}

pub fn suite(path: &Path, format: Format) -> Result<Suite, Refused> {
    let suite = read_text(path).and_then(|text| Suite::from_json(&path.display().to_string(), &text));
    suite.map_err(|problem| refuse(&Sources::default(), &[problem], format))
}

/// A model that was read before, whose warnings are not repeated. Each expression comes with the name
/// of its argument.
pub fn bundle(files: &[Bundled], expressions: &[(&str, &str)], format: Format) -> Result<Program, Refused> {
    let script =
        script(format, |script| script.read_bundle(files).and_then(|()| extend(script, expressions)))?;
    quietly(script, format)
}

pub fn model(path: &Path, expressions: &[(&str, &str)], format: Format) -> Result<Program, Refused> {
    let read =
        |script: &mut Script| script.read(path, &read_text(path)?).and_then(|()| extend(script, expressions));
    program(script(format, read)?, format)
}

fn extend(script: &mut Script, expressions: &[(&str, &str)]) -> Result<(), Problem> {
    expressions.iter().try_for_each(|(origin, text)| script.add_expression(origin, text))
}
