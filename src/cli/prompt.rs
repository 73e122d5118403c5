//! Reads lines from a terminal, with history and completion, or from a pipe.

use crate::halt::Problem;
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper, highlight, hint, validate};
use std::io::{BufRead, IsTerminal, Read};
use std::path::PathBuf;

pub struct Prompt(Option<Editor<Words, DefaultHistory>>);

/// What Tab offers.
#[derive(Default)]
pub struct Words {
    /// For the start of a line.
    pub first: Vec<String>,
    pub names: Vec<String>,
    files: FilenameCompleter,
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("tcsp/history"))
}

fn unreadable(error: impl std::fmt::Display) -> Problem {
    Problem::new(format!("cannot read standard input: {error}"))
}

impl Prompt {
    pub fn new() -> Result<Prompt, Problem> {
        if !std::io::stdin().is_terminal() {
            return Ok(Prompt(None));
        }
        let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
        let mut editor = Editor::with_config(config).map_err(unreadable)?;
        editor.set_helper(Some(Words::default()));
        // Without the file, the history just starts empty and is not kept.
        history_file().iter().for_each(|file| drop(editor.load_history(file)));
        Ok(Prompt(Some(editor)))
    }

    /// `None` for a pipe.
    pub fn words(&mut self) -> Option<&mut Words> {
        self.0.as_mut()?.helper_mut()
    }

    /// `None` at the end.
    pub fn line(&mut self) -> Result<Option<String>, Problem> {
        let Some(editor) = &mut self.0 else {
            let (mut bytes, most) = (Vec::new(), crate::trace::LONGEST_LINE);
            return match std::io::stdin()
                .lock()
                .take(most as u64 + 1)
                .read_until(b'\n', &mut bytes)
                .map_err(unreadable)?
            {
                0 => Ok(None),
                length if length > most => Err(unreadable(format!("a line is longer than {most} bytes"))),
                _ => Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())),
            };
        };
        match editor.readline("> ") {
            Ok(line) => Ok(Some(line)),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(unreadable(error)),
        }
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        if let (Some(editor), Some(file)) = (&mut self.0, history_file()) {
            let _ = std::fs::create_dir_all(file.with_file_name(""));
            let _ = editor.append_history(&file);
        }
    }
}

impl Completer for Words {
    type Candidate = Pair;

    fn complete(&self, line: &str, end: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let typed = line[..end].trim_start().trim_start_matches(':');
        let (word, known) = match typed.split_once(' ') {
            Some(("load" | "save", _)) => return self.files.complete_path(line, end),
            Some(("eval", rest)) => (
                rest.rsplit(|letter: char| !letter.is_alphanumeric() && !"_':".contains(letter))
                    .next()
                    .unwrap_or(rest),
                &self.names,
            ),
            Some((_, rest)) => (rest.trim_start(), &self.first),
            None => (typed, &self.first),
        };
        let pair = |text: &String| Pair { display: text.clone(), replacement: text.clone() };
        Ok((end - word.len(), known.iter().filter(|text| text.starts_with(word)).map(pair).collect()))
    }
}

impl hint::Hinter for Words {
    type Hint = String;
}

impl highlight::Highlighter for Words {}
impl validate::Validator for Words {}
impl Helper for Words {}
