//! `tcsp check` on transition systems in `.aut` files, which get a script of their own.

use crate::convert::{Aut, is_aut};
use crate::eval::Op;
use crate::halt::{Problem, Result};
use crate::machine::Machine;
use crate::syntax::Script;
use std::path::Path;

const ALONE: &str = "Machine = STOP
assert Machine :[deadlock free [F]]
assert Machine :[divergence free]";
const PAIR: &str = "Spec = STOP
Design = STOP
assert Spec [T= Design
assert Spec [F= Design
assert Spec [FD= Design";

/// Each file with the name of its process.
pub struct Systems<'p>(Vec<(&'static str, &'p Path)>);

impl<'p> Systems<'p> {
    /// `None` for a model.
    pub fn named(first: &'p Path, second: Option<&'p Path>) -> Result<Option<Systems<'p>>, Problem> {
        match second {
            None => Ok(is_aut(first).then(|| Systems(vec![("Machine", first)]))),
            Some(second) if is_aut(first) && is_aut(second) => {
                Ok(Some(Systems(vec![("Spec", first), ("Design", second)])))
            }
            Some(_) => Err(Problem::new("`check` takes one model, or two .aut files")
                .help("to check several models, run it once for each")),
        }
    }

    pub fn declare(&self, script: &mut Script) -> Result<(), Problem> {
        script.read(
            Path::new("<aut>"),
            &format!("channel action : Seq(Char)\n{}\n", if self.0.len() == 1 { ALONE } else { PAIR }),
        )
    }

    /// Puts each system in the place of its `STOP`.
    pub fn load(&self, machine: &mut Machine<'_>) -> Result<()> {
        let budget = &machine.eval.budget;
        let systems: Vec<Result<Aut>> = std::thread::scope(|scope| {
            let other = self
                .0
                .get(1)
                .filter(|_| budget.limits().threads > 1)
                .map(|file| scope.spawn(|| Aut::read(file.1, budget)));
            let own: Vec<_> = self.0[..self.0.len() - usize::from(other.is_some())]
                .iter()
                .map(|file| Aut::read(file.1, budget))
                .collect();
            own.into_iter()
                .chain(
                    other
                        .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                )
                .collect()
        });
        for (&(name, _), system) in self.0.iter().zip(systems) {
            let (lts, stop) = (system?.labelled(machine), machine.eval.term(Op::Stop, &[])?);
            let first = machine.first_state(lts, &stop)?;
            let definition =
                machine.program().definitions.iter().rfind(|definition| *definition.name == *name);
            machine.eval.stand_ins.extend(definition.map(|definition| (definition.form.bodies()[0], first)));
        }
        Ok(())
    }
}
