//! Why a computation stopped short of an answer.

/// A stretch of one source file, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }
}

/// A mistake in what the user gave us.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Problem {
        Problem { message: message.into(), span: None, help: None }
    }

    pub fn at(span: Span, message: impl Into<String>) -> Problem {
        Problem { span: Some(span), ..Problem::new(message) }
    }

    pub fn help(self, help: impl Into<String>) -> Problem {
        Problem { help: Some(help.into()), ..self }
    }
}

pub type Result<T, E = Halt> = std::result::Result<T, E>;

/// Boxed, so that a `Result` stays small on hot paths.
#[derive(Clone, Debug)]
pub struct Halt(Box<Cause>);

#[derive(Clone, Debug)]
pub enum Cause {
    /// The verdict is `error`.
    Problem(Problem),
    /// The verdict is `inconclusive`.
    Limit(String),
    /// The caller that owns the named resource adjusts it and tries again.
    Retry(Retry),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// A time with this denominator does not fit the current scale.
    Scale(i64),
    /// A comparison of measured times could go either way. The evaluator holds the question.
    Undecided,
    /// A measured time is used in a way that no clock can stand for.
    Unclocked,
    /// A component offers endless events, so it must stay joined to its partners.
    Unsplit,
    /// A law needs an answer from the system. The evaluator holds the question.
    Unanswered,
    /// A search that has no clocks met a timer.
    Timed,
}

impl Halt {
    pub fn error(message: impl Into<String>) -> Halt {
        Problem::new(message).into()
    }

    pub fn limit(reason: impl Into<String>) -> Halt {
        Halt(Box::new(Cause::Limit(reason.into())))
    }

    pub fn cause(&self) -> &Cause {
        &self.0
    }

    pub fn retry(&self) -> Option<Retry> {
        match *self.0 {
            Cause::Retry(retry) => Some(retry),
            _ => None,
        }
    }

    pub fn is_limit(&self) -> bool {
        matches!(*self.0, Cause::Limit(_))
    }

    pub fn problem(&self) -> Option<&Problem> {
        match &*self.0 {
            Cause::Problem(problem) => Some(problem),
            _ => None,
        }
    }

    /// For a caller that can only give up.
    pub fn into_problem(self) -> Problem {
        self.problem().cloned().unwrap_or_else(|| Problem::new(self.message()))
    }

    /// Gives a place to a problem that has none yet.
    pub fn located(mut self, span: Span) -> Halt {
        if let Cause::Problem(problem) = &mut *self.0 {
            problem.span.get_or_insert(span);
        }
        self
    }

    pub fn message(&self) -> &str {
        match &*self.0 {
            Cause::Problem(problem) => &problem.message,
            Cause::Limit(reason) => reason,
            Cause::Retry(Retry::Scale(_)) => "the times have no common unit",
            Cause::Retry(Retry::Undecided | Retry::Unclocked) => {
                "the model computes with a measured time (`a@u`) that is not known exactly"
            }
            Cause::Retry(Retry::Unanswered) => {
                "`reply` and `same` need a system, so only `tcsp laws` can work them out"
            }
            Cause::Retry(Retry::Timed) => "the process has delays",
            Cause::Retry(Retry::Unsplit) => "the process offers endlessly many events at once",
        }
    }
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Halt {
        Halt(Box::new(Cause::Problem(problem)))
    }
}

impl From<Retry> for Halt {
    fn from(retry: Retry) -> Halt {
        Halt(Box::new(Cause::Retry(retry)))
    }
}

/// Shortens text that came from outside, for quoting in a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 160;
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

/// The end of a sentence about an unknown name.
pub fn suggestion(near: Option<&str>) -> String {
    near.map_or(String::new(), |other| format!("; did you mean `{other}`?"))
}

/// Quotes the first few names. `last` stands before the last one.
pub fn list(names: &[String], last: &str) -> String {
    const MOST: usize = 6;
    let mut quoted: Vec<String> = names.iter().take(MOST).map(|name| format!("`{name}`")).collect();
    quoted.extend((names.len() > MOST).then(|| format!("{} more", names.len() - MOST)));
    match quoted.split_last() {
        Some((end, start)) if !start.is_empty() => format!("{}{last} {end}", start.join(", ")),
        _ => quoted.concat(),
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = name.to_lowercase();
    candidates
        .into_iter()
        .map(|other| (strsim::osa_distance(&lower, &other.to_lowercase()), other))
        .filter(|(distance, _)| *distance <= (name.len() + 1) / 3)
        .min()
        .map(|(_, other)| other)
}
