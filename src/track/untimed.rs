//! The states that a process may be in after some events, whenever they happened.

use super::{Config, Pool, Stepper};
use crate::eval::Term;
use crate::halt::{Cause, Result, Retry};
use crate::machine::{Label, Machine};
use crate::time::{Scale, Zone};

/// `None` where one step leads to more than `most` states.
pub fn states_after(
    machine: &mut Machine<'_>,
    start: &Term,
    events: &[Label],
    most: usize,
) -> Result<Option<Vec<Config>>> {
    let mut scale = Scale::SECONDS;
    loop {
        match follow(&mut Stepper { machine, scale, references: 0 }, start, events, most) {
            Err(halt) => match *halt.cause() {
                Cause::Retry(Retry::Scale(denominator)) => drop(scale.refine(denominator)?),
                _ => return Err(halt),
            },
            done => return done,
        }
    }
}

fn follow(
    stepper: &mut Stepper<'_, '_>,
    start: &Term,
    events: &[Label],
    most: usize,
) -> Result<Option<Vec<Config>>> {
    let mut arrived = vec![stepper.begin(start, &Zone::origin(0))?];
    let mut pool = Pool::default();
    let mut events = events.iter();
    loop {
        for mut config in arrived.drain(..) {
            if !config.behaviour.urgent {
                stepper.wait(&mut config)?;
            }
            pool.add(stepper, &(), config)?;
        }
        if pool.effort() > most {
            return Ok(None);
        }
        if let Some(((), config)) = pool.take() {
            for edge in config.behaviour.hidden() {
                arrived.extend(stepper.fire(&config.zone, edge)?);
            }
            continue;
        }
        let configs: Vec<Config> = pool.drain().map(|member| member.1).collect();
        let Some(&event) = events.next() else { return Ok(Some(configs)) };
        for config in configs {
            for edge in stepper.machine.edges_on(&config.term, event)?.iter() {
                arrived.extend(stepper.fire(&config.zone, edge)?);
            }
        }
    }
}
