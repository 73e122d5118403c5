//! The arguments that steer an online test.

use crate::online::{Goal, StrategyName};
use clap::{Args, ValueEnum};

#[derive(Args)]
pub struct Steering {
    /// How to choose the next step
    #[arg(long, value_enum, value_name = "NAME", default_value = "default", ignore_case = true)]
    pub strategy: Strategy,
    /// Send only the inputs that this process offers
    #[arg(long, value_name = "PROCESS")]
    pub environment: Option<String>,
    /// Stop at this coverage, such as `lines` or `transitions=90%`, of events, pairs, lines,
    /// definitions, transitions or bounds
    #[arg(long, value_name = "GOAL", value_parser = Goal::parse, value_delimiter = ',')]
    pub until: Vec<Goal>,
    /// List all that was not covered
    #[arg(long)]
    pub coverage: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Strategy {
    /// Plan toward what is not covered, aim at time bounds, and repeat short loops
    Default,
    /// Take any edge of the present state
    Random,
    /// Take an edge that has not been taken, if there is one
    Greedy,
    /// Look five steps ahead for untested events
    Player,
}

impl From<Strategy> for StrategyName {
    fn from(name: Strategy) -> StrategyName {
        match name {
            Strategy::Default => StrategyName::Guided,
            Strategy::Random => StrategyName::Random,
            Strategy::Greedy => StrategyName::Greedy,
            Strategy::Player => StrategyName::Player,
        }
    }
}
