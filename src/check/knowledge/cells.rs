//! Cuts the readings of the observed clocks into cells that each have one shape.

use super::closure::{Member, Reach};
use crate::budget::Budget;
use crate::halt::Result;
use crate::time::{Bound, Constraint, Zone};
use crate::track::{Config, Pool};
use smallvec::SmallVec;

pub struct Cell {
    pub zone: Zone,
    /// Each exists at every reading of the cell. `None` where some requirement has none.
    pub configs: Option<Vec<Member>>,
}

pub fn divide(budget: &mut Budget, reach: &Reach, requirements: usize) -> Result<Vec<Cell>> {
    let observed = reach.span.clocks();
    let judged = reach.unjudged.iter().fold(vec![reach.span.clone()], |parts, gone| {
        parts.iter().flat_map(|part| part.subtract(gone)).collect()
    });
    let mut parts: Vec<(Zone, Vec<usize>)> = judged.into_iter().map(|zone| (zone, Vec::new())).collect();
    for (index, (_, config)) in reach.configs.iter().enumerate() {
        let exists = config.zone.project(observed);
        for place in 0..parts.len() {
            budget.tick()?;
            let mut inside = parts[place].0.clone();
            if inside.intersect(&exists) {
                let (whole, present) =
                    (std::mem::replace(&mut parts[place].0, inside), parts[place].1.clone());
                parts[place].1.push(index);
                parts.extend(whole.subtract(&exists).into_iter().map(|outside| (outside, present.clone())));
            }
        }
    }
    let mut cells = Vec::new();
    for (zone, present) in parts {
        let configs: Vec<Member> = present.into_iter().map(|index| reach.configs[index].clone()).collect();
        match (0..requirements).all(|wanted| configs.iter().any(|(index, _)| *index == wanted)) {
            true => sharpen(budget, zone, &configs, &mut cells)?,
            false => cells.push(Cell { zone, configs: None }),
        }
    }
    Ok(cells)
}

/// Cuts `zone` until one observed clock bounds each end of each own clock.
fn sharpen(budget: &mut Budget, zone: Zone, configs: &[Member], cells: &mut Vec<Cell>) -> Result<()> {
    budget.tick()?;
    let mut pool = Pool::default();
    for (index, config) in configs {
        let mut part = config.zone.clone();
        if part.intersect(&zone) {
            pool.insert(*index, Config { zone: part, ..config.clone() });
        }
    }
    let configs: Vec<Member> = pool.drain().collect();
    let observed = zone.clocks();
    let contest = configs.iter().find_map(|(_, config)| {
        let mut ends =
            (observed + 1..=config.zone.clocks()).flat_map(|clock| [(clock, true), (clock, false)]);
        ends.find_map(|(clock, upper)| match tightest(&config.zone, observed, clock, upper)[..] {
            [(first, own), (second, other), ..] => {
                let first_wins =
                    Bound::new(other.ticks() - own.ticks(), other.is_strict() && !own.is_strict());
                Some(if upper {
                    Constraint::new(first, second, first_wins)
                } else {
                    Constraint::new(second, first, first_wins)
                })
            }
            _ => None,
        })
    });
    let Some(cut) = contest else {
        cells.push(Cell { zone, configs: Some(configs) });
        return Ok(());
    };
    [cut, cut.negated()]
        .into_iter()
        .filter_map(|side| zone.with(side))
        .try_for_each(|half| sharpen(budget, half, &configs, cells))
}

/// The observed clocks whose bounds on one end of `clock` imply those of all the others.
pub fn tightest(zone: &Zone, observed: usize, clock: usize, upper: bool) -> SmallVec<[(usize, Bound); 4]> {
    let get = |left, right| if upper { zone.get(left, right) } else { zone.get(right, left) };
    // A clock that keeps a fixed distance to an observed one is always told by that one.
    if let Some(twin) =
        (1..=observed).rev().find(|&other| zone.get(clock, other) + zone.get(other, clock) == Bound::ZERO)
    {
        return [(twin, get(clock, twin))].into_iter().collect();
    }
    // Clock 0 is tried last, so a constant wins a tie.
    let mut kept: SmallVec<[(usize, Bound); 4]> = (1..=observed)
        .chain([0])
        .map(|other| (other, get(clock, other)))
        .filter(|end| end.1.is_finite())
        .collect();
    let mut place = 0;
    while let Some(&(other, bound)) = kept.get(place) {
        if kept.iter().any(|&(via, own)| via != other && own + get(via, other) <= bound) {
            kept.remove(place);
        } else {
            place += 1;
        }
    }
    kept
}
