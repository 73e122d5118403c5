//! The four answers that any command can give.

/// Ordered so that the greatest of several is the answer for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Proved, or no fault was seen in a test.
    #[default]
    Pass,
    /// A limit was met first.
    Inconclusive,
    /// A fault was found.
    Fail,
    /// The model is at fault, or the means of reaching the system.
    Error,
}

impl Verdict {
    pub(crate) const ALL: [Verdict; 4] =
        [Verdict::Pass, Verdict::Inconclusive, Verdict::Fail, Verdict::Error];

    /// The program's exit status.
    pub(crate) fn status(self) -> i32 {
        [0, 3, 1, 2][self as usize]
    }

    /// As reports spell it.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Pass => "pass",
            Verdict::Inconclusive => "inconclusive",
            Verdict::Fail => "fail",
            Verdict::Error => "error",
        }
    }

    /// The verdict of `assert not`.
    pub(crate) fn negated(self) -> Verdict {
        match self {
            Verdict::Pass => Verdict::Fail,
            Verdict::Fail => Verdict::Pass,
            other => other,
        }
    }

    pub(crate) fn of(halt: &crate::halt::Halt) -> Verdict {
        if halt.problem().is_some() { Verdict::Error } else { Verdict::Inconclusive }
    }
}
