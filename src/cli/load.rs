//! Reads a model, with the expressions that the command line adds to it.

use super::arguments::Format;
use super::console::{Refused, diagnose, refuse};
use crate::generate::Suite;
use crate::halt::Problem;
use crate::report::Severity;
use crate::syntax::{Bundled, Script, Sources, read_text};
use crate::typing::{Program, resolve};
use std::path::Path;

/// `extend` adds the command line's own text.
pub fn script(
    path: &Path,
    format: Format,
    extend: impl FnOnce(&mut Script) -> Result<(), Problem>,
) -> Result<Script, Refused> {
    let mut script = Script::default();
    match read_text(path).and_then(|text| script.read(path, &text)).and_then(|()| extend(&mut script)) {
        Ok(()) => Ok(script),
        Err(problem) => Err(refuse(&script.sources, &[problem], format)),
    }
}

pub fn program(script: Script, format: Format) -> Result<Program, Refused> {
    let program = resolve(script).map_err(|(sources, problems)| refuse(&sources, &problems, format))?;
    diagnose(&program.sources, &program.warnings, Severity::Warning);
    Ok(program)
}

pub fn suite(path: &Path, format: Format) -> Result<Suite, Refused> {
    let suite = read_text(path).and_then(|text| Suite::from_json(&path.display().to_string(), &text));
    suite.map_err(|problem| refuse(&Sources::default(), &[problem], format))
}

/// As [`model`], for one that was read before. Its warnings are not repeated.
pub fn bundle(files: &[Bundled], expressions: &[(&str, &str)], format: Format) -> Result<Program, Refused> {
    let mut script = Script::default();
    let read = script
        .read_bundle(files)
        .and_then(|()| expressions.iter().try_for_each(|(origin, text)| script.add_expression(origin, text)));
    read.map_err(|problem| refuse(&script.sources, &[problem], format))?;
    resolve(script).map_err(|(sources, problems)| refuse(&sources, &problems, format))
}

/// Each expression comes with the name of its argument. They end up in [`Program::expressions`].
pub fn model(path: &Path, expressions: &[(&str, &str)], format: Format) -> Result<Program, Refused> {
    let extend = |script: &mut Script| {
        expressions.iter().try_for_each(|(origin, text)| script.add_expression(origin, text))
    };
    program(script(path, format, extend)?, format)
}
