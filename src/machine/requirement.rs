//! A specification as a list of requirements, all of which must hold.

use super::{Label, Machine};
use crate::eval::{Alphabet, Closure, Op, Set, Sharing, Term, Value};
use crate::halt::{Halt, Result, Span};
use crate::syntax::{Expr, ExprId, TimedRelation};
use crate::typing::{Builtin, Meaning, Program, Tag};
use std::collections::BTreeSet;
use std::rc::Rc;

const MOST_REQUIREMENTS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Requirement {
    pub start: Term,
    /// Set for a member of `ALL`.
    pub name: Option<Rc<str>>,
    /// The channels that a member of `ALL` sees. A whole specification sees all.
    pub channels: Option<Rc<BTreeSet<Tag>>>,
    /// Where a member of `ALL` is written.
    pub span: Option<Span>,
}

impl Requirement {
    pub fn whole(start: Term) -> Requirement {
        Requirement { start, name: None, channels: None, span: None }
    }

    /// Its first state without the counts for `within`.
    pub fn impatient_start(&self) -> Term {
        if let Op::Patient(_) = self.start.op { &self.start.operands[0] } else { &self.start }.clone()
    }

    /// Every requirement sees termination.
    pub fn sees(&self, machine: &Machine<'_>, label: Label) -> bool {
        self.sees_channel(machine.channel(label))
    }

    pub fn sees_channel(&self, channel: Option<Tag>) -> bool {
        self.channels.as_ref().zip(channel).is_none_or(|(seen, channel)| seen.contains(&channel))
    }
}

impl Machine<'_> {
    /// `within` applies where the relation makes outputs due.
    pub fn specification(&mut self, expression: ExprId, relation: TimedRelation) -> Result<Vec<Requirement>> {
        let mut requirements = Vec::new();
        let closure = self.eval.closure_of(expression)?;
        let gathered = self.gather(&closure, None, 0, &mut requirements);
        self.eval.at(expression, gathered)?;
        if relation.outputs_are_due() {
            for requirement in &mut requirements {
                requirement.start = self.patient(requirement.start.clone())?;
            }
        }
        Ok(requirements)
    }

    /// A process that does just what all the requirements allow.
    pub fn conjunction(&mut self, requirements: &[Requirement]) -> Result<Term> {
        if let [Requirement { start, channels: None, .. }] = requirements {
            return Ok(start.clone());
        }
        let alphabet = |requirement: &Requirement| {
            let channels =
                requirement.channels.iter().flat_map(|channels| channels.iter().copied().map(Value::Tag));
            Alphabet(Set::starting_with(channels.collect(), None))
        };
        let members: Vec<Term> = requirements.iter().map(|requirement| requirement.start.clone()).collect();
        let together = self
            .eval
            .term(Op::Parallel(Sharing::Each(requirements.iter().map(alphabet).collect())), &members)?;
        self.eval.term(Op::Joint, &[together])
    }

    /// `enclosing` counts the `ALL`s that led here.
    fn gather(
        &mut self,
        closure: &Rc<Closure>,
        name: Option<String>,
        enclosing: usize,
        found: &mut Vec<Requirement>,
    ) -> Result<()> {
        let start = self.eval.unfold(closure)?;
        let Op::All(members) = &start.op else {
            let channels = name.is_some().then(|| Rc::new(self.eval.mentions(closure)));
            found.push(Requirement { start, name: name.map(Rc::from), channels, span: None });
            return Ok(());
        };
        if found.len().max(enclosing) > MOST_REQUIREMENTS {
            return Err(Halt::error(format!(
                "`ALL` contains itself, or more than {MOST_REQUIREMENTS} requirements"
            )));
        }
        let program = self.program();
        let written = closure.expression().map_or(&[][..], |expression| written_members(program, expression));
        for (index, member) in members.iter().enumerate() {
            let name = match written.get(index) {
                Some(&text) if program.captures(text).is_empty() => {
                    program.sources.compact(program.tree.span(text))
                }
                _ => self.eval.name_process(member),
            };
            let first = found.len();
            let gathered = self.gather(member, Some(name), enclosing + 1, found);
            written.get(index).map_or(gathered.clone(), |&text| self.eval.at(text, gathered))?;
            let span = written.get(index).map(|&text| program.tree.span(text));
            found[first..].iter_mut().for_each(|requirement| requirement.span = requirement.span.or(span));
        }
        Ok(())
    }
}

/// The arguments of the `ALL` that an expression plainly comes to.
fn written_members(program: &Program, expression: ExprId) -> &[ExprId] {
    let (callee, arguments) = match &program.tree[program.tree.bare(expression)] {
        Expr::Let(_, body) => return written_members(program, *body),
        Expr::Apply(callee, arguments) => (*callee, arguments.as_slice()),
        _ => (program.tree.bare(expression), &[][..]),
    };
    match program.referent(callee).map(|id| program.definition(id).form.bodies()).as_deref() {
        Some(&[body]) => written_members(program, body),
        _ if program.meaning(callee) == Meaning::Builtin(Builtin::All) => arguments,
        _ => &[],
    }
}
