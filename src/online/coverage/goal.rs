//! A level of coverage at which a run stops.

use super::{Coverage, Measure, Tally};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Goal {
    pub measure: Measure,
    pub percent: u8,
}

impl Goal {
    /// `lines`, or `lines=90%`.
    pub fn parse(text: &str) -> Result<Goal, String> {
        let (name, share) = text.split_once(['=', ':']).unwrap_or((text, "100"));
        let measure =
            Measure::ALL.into_iter().find(|measure| measure.name().eq_ignore_ascii_case(name.trim()));
        let measure = measure
            .ok_or_else(|| format!("expected one of {}", Measure::ALL.map(Measure::name).join(", ")))?;
        let percent =
            share.trim().trim_end_matches('%').parse().ok().filter(|percent| (1..=100).contains(percent));
        Ok(Goal { measure, percent: percent.ok_or("expected a share from 1% to 100%")? })
    }

    pub fn is_met(self, tally: &Tally) -> bool {
        tally.covered * 100 >= tally.total * usize::from(self.percent)
    }

    /// Why going on would not help, if that is known.
    pub fn obstacle(self, coverage: &Coverage, tally: &Tally) -> Option<String> {
        let name = self.measure.name();
        if coverage.is_full()
            && matches!(self.measure, Measure::Pairs | Measure::Transitions | Measure::Bounds)
        {
            return Some(format!("the specification has too many {name} to count"));
        }
        (!self.is_met(tally) && tally.covered + tally.unreachable == tally.total).then(|| {
            format!(
                "no run of the specification comes to {} of its {} {name}",
                tally.unreachable, tally.total
            )
        })
    }
}

impl std::fmt::Display for Goal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}={}%", self.measure.name(), self.percent)
    }
}
