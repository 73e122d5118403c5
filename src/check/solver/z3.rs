//! Linear real arithmetic, by the `z3` program.

use crate::eval::{Condition, Linear, Variable};
use crate::halt::{Halt, Result};
use crate::time::Time;
use easy_smt::{Context, ContextBuilder, Response, SExpr, SExprData};

/// For one question, in milliseconds.
const PATIENCE: u32 = 2_000;

pub struct Z3 {
    context: Context,
    unknowns: u32,
    declared: u32,
    pub questions: usize,
}

fn broken(error: std::io::Error) -> Halt {
    Halt::limit(format!("Z3 stopped answering: {error}"))
}

impl Z3 {
    pub fn start() -> Result<Z3> {
        let context = ContextBuilder::new()
            .solver("z3")
            .solver_args(["-smt2", "-in", &format!("-t:{PATIENCE}")])
            .build();
        let context = context.map_err(|error| {
            Halt::limit(format!("cannot run `z3` ({error}); install it with `apt install z3`, `brew install z3` or `conda install z3`"))
        })?;
        Ok(Z3 { context, unknowns: 0, declared: 0, questions: 0 })
    }

    pub fn unknown(&mut self) -> u32 {
        self.unknowns += 1;
        self.unknowns - 1
    }

    /// False only where the conditions surely cannot all hold.
    pub fn may_hold<'c>(&mut self, conditions: impl Iterator<Item = &'c Condition>) -> Result<bool> {
        let formula = self.all(conditions);
        self.ask(formula, false, |_, response| Ok(response != Response::Unsat))
    }

    /// Values for `wanted` under which `conditions` hold, and no rival's conditions do, whatever its
    /// own unknowns are.
    pub fn solve(
        &mut self,
        conditions: &[Condition],
        rivals: &[(&[u32], &[Condition])],
        wanted: &[&Linear],
    ) -> Result<Option<Vec<Time>>> {
        let context = &self.context;
        let excluded =
            rivals.iter().map(|&(unknowns, conditions)| match context.not(self.all(conditions.iter())) {
                never if unknowns.is_empty() => never,
                never => context
                    .forall(unknowns.iter().map(|&unknown| (name(unknown), context.real_sort())), never),
            });
        let formula =
            context.and_many([self.all(conditions.iter()), context.true_()].into_iter().chain(excluded));
        let terms: Vec<SExpr> = wanted.iter().map(|sum| self.sum(sum)).collect();
        self.ask(
            formula,
            rivals.iter().any(|rival| !rival.0.is_empty()),
            |context, response| match response {
                Response::Sat => Ok(context
                    .get_value(terms)?
                    .into_iter()
                    .map(|(_, value)| rational(context, value))
                    .collect()),
                _ => Ok(None),
            },
        )
    }

    fn ask<T>(
        &mut self,
        formula: SExpr,
        quantified: bool,
        read: impl FnOnce(&mut Context, Response) -> std::io::Result<T>,
    ) -> Result<T> {
        self.questions += 1;
        let Z3 { context, unknowns, declared, .. } = self;
        let exchange = || {
            for unknown in std::mem::replace(declared, *unknowns)..*unknowns {
                context.declare_const(name(unknown), context.real_sort())?;
            }
            context.push()?;
            context.assert(formula)?;
            let response = if quantified { check_quantified(context)? } else { context.check()? };
            let answer = read(context, response)?;
            context.pop().map(|()| answer)
        };
        exchange().map_err(broken)
    }

    fn all<'c>(&self, conditions: impl Iterator<Item = &'c Condition>) -> SExpr {
        let (context, zero) = (&self.context, self.number(Time::ZERO));
        let each = conditions.map(|Condition { sum, strict }| {
            if *strict { context.lt(self.sum(sum), zero) } else { context.lte(self.sum(sum), zero) }
        });
        context.and_many([context.true_(); 2].into_iter().chain(each))
    }

    fn sum(&self, sum: &Linear) -> SExpr {
        let terms = sum.terms.iter().map(|&(variable, factor)| {
            let Variable::Unknown(unknown) = variable else {
                unreachable!("this machine measures every time exactly")
            };
            self.context.times(self.number(factor), self.context.atom(name(unknown)))
        });
        self.context.plus_many([self.number(sum.constant), self.number(Time::ZERO)].into_iter().chain(terms))
    }

    fn number(&self, time: Time) -> SExpr {
        let context = &self.context;
        let real = |whole: u64| context.atom(format!("{whole}.0"));
        let size = context.list(vec![
            context.atom("/"),
            real(time.numer().unsigned_abs()),
            real(time.denom().unsigned_abs()),
        ]);
        if time.is_negative() { context.negate(size) } else { size }
    }
}

/// Z3's usual tactic gives up on quantifiers that elimination decides.
fn check_quantified(context: &mut Context) -> std::io::Result<Response> {
    let tactic = context.list(["then", "qe", "smt"].map(|word| context.atom(word)).to_vec());
    context.raw_send(context.list(vec![context.atom("check-sat-using"), tactic]))?;
    let answer = context.raw_recv()?;
    Ok(if context.get_atom(answer) == Some("sat") { Response::Sat } else { Response::Unknown })
}

fn name(unknown: u32) -> String {
    format!("t{unknown}")
}

/// Reads `2.0` or `(/ 1.0 3.0)`. No instant is negative.
fn rational(context: &Context, value: SExpr) -> Option<Time> {
    match context.get(value) {
        SExprData::Atom(text) => Time::parse(text),
        SExprData::List(&[operator, above, below]) if context.get_atom(operator) == Some("/") => {
            rational(context, above)?.over(rational(context, below)?).ok()
        }
        _ => None,
    }
}
