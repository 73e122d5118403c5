//! A failure as a test of a suite, or as a C program that needs nothing else.

use crate::eval::Evaluator;
use crate::generate::{Branch, Purpose, Step, Test};
use crate::halt::Result;
use crate::online::{Cue, Run};
use crate::time::Time;
use crate::track::Symptom;
use std::fmt::Write;

const REPLAYER: &str = include_str!("replay.c");

/// The last line of the failure is left to the specification, so that a mended system passes.
pub fn test(eval: &Evaluator<'_>, run: &Run, cues: &[Cue]) -> Result<Test> {
    let (mut steps, mut silence) = (Vec::new(), Time::ZERO);
    for (place, cue) in cues.iter().enumerate() {
        let is_last = cues[place + 1..].iter().all(|later| matches!(later, Cue::End(_)));
        match cue {
            Cue::End(delay) => silence = silence.plus(*delay)?,
            Cue::Output(delay, _) if is_last && run.blamed.is_some() => silence = *delay,
            Cue::Output(after, output) => {
                let patience = after.times(Time::whole(2))?;
                steps.push(Step::Expect(vec![Branch {
                    output: output.show(eval),
                    after: *after,
                    patience,
                    then: Vec::new(),
                }]))
            }
            Cue::Input(delay, input) | Cue::Refused(delay, input) => {
                steps.extend((!delay.is_zero()).then_some(Step::Wait { delay: *delay, since: Some(place) }));
                steps.push(match (cue, input.show(eval)) {
                    (Cue::Refused(..), input) if is_last && run.symptom == Some(Symptom::Refusal) => {
                        Step::Offer(vec![input])
                    }
                    (Cue::Refused(..), input) => Step::Refuse(input),
                    (_, input) if is_last && run.blamed == Some(place) => Step::Refuse(input),
                    (_, input) => Step::Send(input),
                });
            }
        }
    }
    steps.push(Step::Listen(silence));
    let text = format!("does not fail again: {}", run.reason.as_deref().unwrap_or_default());
    Ok(Test { purposes: vec![Purpose { text, ..Purpose::default() }], steps })
}

/// `slack` is how far a time on a real clock may differ and still be the same.
pub fn c_program(eval: &Evaluator<'_>, run: &Run, cues: &[Cue], slack: Time) -> String {
    let nanoseconds = |time: Time| time.duration().as_nanos().min(i64::MAX as u128);
    let mut steps = String::new();
    for cue in cues {
        let (kind, delay, action) = match cue {
            Cue::Input(delay, input) => ("ACCEPTS", delay, Some(input)),
            Cue::Refused(delay, input) => ("REFUSES", delay, Some(input)),
            Cue::Output(delay, output) => ("OUTPUTS", delay, Some(output)),
            Cue::End(delay) => ("IS_SILENT", delay, None),
        };
        let event = c_string(&action.map(|action| action.show(eval)).unwrap_or_default());
        let _ = writeln!(steps, "    {{{kind}, {}LL, {event}}},", nanoseconds(*delay));
    }
    if run.symptom == Some(Symptom::Exit) {
        steps = steps.replace("{IS_SILENT,", "{EXITS,")
            + if steps.contains("{IS_SILENT,") { "" } else { "    {EXITS, 0LL, \"\"},\n" };
    }
    let reason = c_string(run.reason.as_deref().unwrap_or_default());
    let data = format!(
        "static const char reason[] = {reason};\nstatic const long long slack = {}LL;\nstatic const struct step steps[] = {{\n{steps}}};\n",
        nanoseconds(slack)
    );
    let (head, rest) = REPLAYER.split_once("/* The failure. */\n").expect("the program has this line");
    let tail = rest.split_once("};\n").expect("the program has a table").1;
    format!("{head}/* The failure. */\n{data}{tail}")
}

/// Every byte that could end the string, or start a trigraph or a step, is written in octal.
fn c_string(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' | b'{' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        plain => char::from(plain).to_string(),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}
