//! The evaluator's state: frames, definitions and calls.

use super::laws::Consultation;
use super::linear::Enquiry;
use super::term::Terms;
use super::value::Code;
use super::{Closure, Set, Term, Value};
use crate::budget::Budget;
use crate::halt::{Halt, Problem, Result};
use crate::syntax::{Expr, ExprId};
use crate::time::Time;
use crate::typing::{Clause, DefinitionId, Form, Program, Symbol, Tag};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Half of what [`crate::stack::on_deep_stack`] provides.
const STACK_ALLOWANCE: usize = crate::stack::STACK_BYTES / 2;
const DEEPEST_CALLS: u32 = 100_000;

#[derive(Clone, Debug)]
pub(super) enum Memo<T> {
    Unknown,
    /// Being worked out, so asking for it now is a cycle.
    Working,
    Known(T),
}

pub struct Evaluator<'p> {
    pub program: &'p Program,
    pub budget: Budget,
    pub enquiry: Enquiry,
    pub consultation: Consultation,
    /// Erases times: a delay, or an output without `within`, may take anything up to this.
    pub quiescence: Option<Time>,
    /// Processes that were read from elsewhere, each for the body of a definition.
    pub stand_ins: FxHashMap<ExprId, Term>,
    pub(super) terms: Terms,
    /// The local names of every running call. Those of the current one start at `frame`.
    pub(super) bindings: Vec<(Symbol, Memo<Value>)>,
    frame: usize,
    depth: u32,
    stack_start: usize,
    /// Whether a recursion has run out of room, and is still being left.
    has_overflowed: bool,
    /// How many lazy sequences there have been.
    pub(super) streams: u64,
    globals: Vec<Memo<Value>>,
    pub(super) fields: Vec<Memo<Rc<[Set]>>>,
    /// What each `{| .. |}` came to.
    pub(super) listings: FxHashMap<Set, Set>,
    /// `None` while the process is being unfolded.
    pub(super) unfolded: FxHashMap<Rc<Closure>, Option<Term>>,
}

impl<'p> Evaluator<'p> {
    pub fn new(program: &'p Program, budget: Budget) -> Evaluator<'p> {
        let mut fields = vec![Memo::Unknown; program.tags.len()];
        let any_event = Set::starting_with(program.channels().map(Value::Tag).collect(), None);
        fields[Tag::LINK.0 as usize] = Memo::Known([any_event].into());
        Evaluator {
            program,
            budget,
            enquiry: Enquiry::default(),
            consultation: Consultation::default(),
            quiescence: None,
            stand_ins: FxHashMap::default(),
            terms: Terms::default(),
            bindings: Vec::new(),
            frame: 0,
            depth: 0,
            has_overflowed: false,
            streams: 0,
            stack_start: stack_position(),
            globals: vec![Memo::Unknown; program.definitions.len()],
            fields,
            listings: FxHashMap::default(),
            unfolded: FxHashMap::default(),
        }
    }

    /// The value of an expression that stands outside every definition.
    pub fn evaluate(&mut self, expression: ExprId) -> Result<Value> {
        self.in_frame(&[], &[], |this| this.eval(expression))
    }

    /// Frees every term that nothing outside the evaluator holds.
    pub fn collect(&mut self) {
        self.unfolded = FxHashMap::default();
        self.listings = FxHashMap::default();
        self.terms.sweep();
    }

    /// Also forgets the constants, which may have used them.
    pub fn forget_answers(&mut self) {
        self.consultation.answers.clear();
        let constants = self
            .program
            .definitions
            .iter()
            .zip(&mut self.globals)
            .filter(|constant| matches!(constant.0.form, Form::Constant(_) | Form::Part { .. }));
        constants.for_each(|constant| *constant.1 = Memo::Unknown);
    }

    pub fn term_count(&self) -> usize {
        self.terms.count()
    }

    /// Runs `work` with only these names in reach.
    pub(super) fn in_frame<T>(
        &mut self,
        symbols: &[Symbol],
        values: &[Value],
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.depth == DEEPEST_CALLS || self.stack_start.abs_diff(stack_position()) > STACK_ALLOWANCE {
            self.has_overflowed = true;
            return Err(Problem::new(format!("this recursion is still going after {} nested calls", self.depth))
                .help("a function needs a case that ends it; a process needs an event or a delay before it recurses")
                .into());
        }
        self.budget.tick()?;
        self.has_overflowed &= self.depth > 0;
        let outer = std::mem::replace(&mut self.frame, self.bindings.len());
        self.bindings
            .extend(symbols.iter().zip(values).map(|(&symbol, value)| (symbol, Memo::Known(value.clone()))));
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.bindings.truncate(self.frame);
        self.frame = outer;
        result
    }

    /// Runs `work`, then forgets the names that it bound.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outside = self.bindings.len();
        let result = work(self);
        self.bindings.truncate(outside);
        result
    }

    pub(super) fn bind(&mut self, symbol: Symbol, value: Value) {
        self.bindings.push((symbol, Memo::Known(value)));
    }

    /// Makes room for the values of a `let`, each of which is worked out when first used.
    pub(super) fn enter_let(&mut self, expression: ExprId) {
        let program = self.program;
        let values =
            program.defined_by(expression).iter().filter(|&&symbol| program.lifted(symbol).is_none());
        self.bindings.extend(values.map(|&symbol| (symbol, Memo::Unknown)));
    }

    pub(super) fn local(&mut self, symbol: Symbol) -> Result<Value> {
        let Some(offset) = self.bindings[self.frame..].iter().rposition(|(bound, _)| *bound == symbol) else {
            let lifted = self.program.lifted(symbol).expect("a closure captures every value that it uses");
            return self.definition(lifted);
        };
        match &self.bindings[self.frame + offset].1 {
            Memo::Known(Value::Failed(problem)) => Err(Problem::clone(problem).into()),
            Memo::Known(value) => Ok(value.clone()),
            _ => {
                let (slot, id) = (self.frame + offset, self.program.local(symbol).definition);
                let id = id.expect("only a `let` binds a name without a value");
                self.memoise(id, move |this| &mut this.bindings[slot].1, |this| this.definition(id))
            }
        }
    }

    pub(super) fn global(&mut self, id: DefinitionId) -> Result<Value> {
        match (&self.globals[id.0 as usize], &self.program.definition(id).form) {
            (Memo::Known(value), _) => Ok(value.clone()),
            (Memo::Working, Form::Datatype(tags)) => {
                Ok(Value::Set(Set::starting_with(tags.iter().copied().map(Value::Tag).collect(), None)))
            }
            _ => self.memoise(
                id,
                move |this| &mut this.globals[id.0 as usize],
                |this| this.in_frame(&[], &[], |this| this.definition(id)),
            ),
        }
    }

    fn memoise(
        &mut self,
        id: DefinitionId,
        slot: impl Fn(&mut Self) -> &mut Memo<Value>,
        work: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        if matches!(std::mem::replace(slot(self), Memo::Working), Memo::Working) {
            let definition = self.program.definition(id);
            let message = format!("unguarded recursion: `{}` is defined in terms of itself", definition.name);
            return Err(Problem::at(definition.span, message).into());
        }
        let value = work(self);
        *slot(self) = value.clone().map_or(Memo::Unknown, Memo::Known);
        value
    }

    fn definition(&mut self, id: DefinitionId) -> Result<Value> {
        let definition = self.program.definition(id);
        let value = match &definition.form {
            Form::Constant(body) => return self.result(id, *body),
            Form::Function { .. } => {
                let captured = self.captured(self.program.definition_captures(id))?;
                Ok(Value::Function(Closure::new(Code::Defined { id, groups_given: 0 }, captured)))
            }
            Form::Part { pattern, variable, body } => self.scoped(|this| {
                let tree = &this.program.tree;
                let whole = match (&tree[tree.bare(*pattern)], &tree[tree.bare(*body)]) {
                    (Expr::Tuple(_), Expr::Tuple(items)) => Value::Tuple(this.eval_lazily(items)?.into()),
                    _ => this.eval(*body)?,
                };
                match this.matches(*pattern, &whole)? {
                    true => this.local(*variable),
                    false => Err(Halt::error(format!("{} does not match this pattern", this.quote(&whole)))),
                }
            }),
            Form::Datatype(tags) => {
                self.completions(tags.iter().copied().map(Value::Tag).collect()).map(Value::Set)
            }
            Form::Subtype(alternatives) => self.subtype(alternatives).map(Value::Set),
            Form::Nametype(body) => self.eval(*body).and_then(|value| self.type_set(&value)).map(Value::Set),
        };
        value.map_err(|halt| halt.located(definition.span))
    }

    fn subtype(&mut self, alternatives: &[ExprId]) -> Result<Set> {
        let mut members = Vec::new();
        for &alternative in alternatives {
            let parts = self.program.tree.dot_parts(alternative);
            let mut rows = vec![self.eval(parts[0])?.atoms().to_vec()];
            for &part in &parts[1..] {
                let declared = self.eval(part)?;
                let column = self.type_set(&declared).and_then(|set| self.members(&set))?;
                self.reserve_list((rows.len() * column.len()) as u64)?;
                rows = rows
                    .iter()
                    .flat_map(|row| column.iter().map(|value| [row, value.atoms()].concat()))
                    .collect();
            }
            for row in rows {
                self.validate(&row)?;
                members.push(Value::dotted(&row));
            }
        }
        self.completions(members)
    }

    /// The body of a process stays folded until something needs its first steps.
    fn result(&mut self, id: DefinitionId, body: ExprId) -> Result<Value> {
        if self.program.definition(id).is_process {
            self.close(body).map(Value::Process)
        } else {
            self.eval(body)
        }
    }

    pub(super) fn close(&mut self, expression: ExprId) -> Result<Rc<Closure>> {
        let mut values = self.captured(self.program.captures(expression))?;
        if self.streams > 0 && !matches!(self.program.tree[expression], Expr::Lambda(..)) {
            values = values.into_iter().map(|value| self.settled(value)).collect::<Result<_>>()?;
        }
        let closure = Closure::new(Code::Expr(expression), values);
        if closure.depth > DEEPEST_CALLS {
            return Err(Halt::limit(format!(
                "{} wraps its arguments deeper without end",
                self.name_at(expression)
            )));
        }
        Ok(closure)
    }

    pub(super) fn captured(&mut self, symbols: &[Symbol]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(symbols.len());
        for &symbol in symbols {
            let value = self.local(symbol);
            values.push(self.put_off(value)?);
        }
        Ok(values)
    }

    /// Turns an error into a value that raises it when it is used.
    pub(super) fn put_off(&self, value: Result<Value>) -> Result<Value> {
        value.or_else(|halt| match halt.problem() {
            Some(problem) if !self.has_overflowed => Ok(Value::Failed(Rc::new(problem.clone()))),
            _ => Err(halt),
        })
    }

    /// The local names in reach, for work that is put off.
    pub(super) fn frame_copy(&self) -> Vec<(Symbol, Memo<Value>)> {
        let copy = |(symbol, memo): &(Symbol, Memo<Value>)| {
            (*symbol, if let Memo::Working = memo { Memo::Unknown } else { memo.clone() })
        };
        self.bindings[self.frame..].iter().map(copy).collect()
    }

    pub(super) fn call(&mut self, function: &Value, arguments: Vec<Value>) -> Result<Value> {
        let Value::Function(closure) = function else { return Err(self.mismatch("a function", function)) };
        let program = self.program;
        match closure.code {
            Code::Builtin(builtin) => self.call_builtin(builtin, arguments),
            Code::Defined { id, groups_given } => {
                let definition = program.definition(id);
                let Form::Function { groups, clauses } = &definition.form else {
                    unreachable!("only functions have this code")
                };
                let values = if closure.values.is_empty() {
                    arguments
                } else {
                    [&closure.values[..], &arguments].concat()
                };
                if groups_given as usize + 1 < groups.len() {
                    return Ok(Value::Function(Closure::new(
                        Code::Defined { id, groups_given: groups_given + 1 },
                        values,
                    )));
                }
                let symbols = program.definition_captures(id);
                let (captured, arguments) = values.split_at(symbols.len());
                self.in_frame(symbols, captured, |this| this.first_clause(id, clauses, arguments))
            }
            Code::Expr(lambda) => {
                let Expr::Lambda(patterns, body) = &program.tree[lambda] else {
                    unreachable!("only lambdas have this code")
                };
                self.in_frame(program.captures(lambda), &closure.values, |this| {
                    match this.all_match(patterns, &arguments)? {
                        true => this.eval(*body),
                        false => Err(Halt::error(format!(
                            "this function does not match ({})",
                            this.show_all(&arguments)
                        ))),
                    }
                })
            }
            Code::Chosen(_) | Code::Chain => unreachable!("only processes have this code"),
        }
    }

    fn first_clause(&mut self, id: DefinitionId, clauses: &[Clause], arguments: &[Value]) -> Result<Value> {
        for clause in clauses {
            let outside = self.bindings.len();
            if self.all_match(&clause.patterns, arguments)? {
                return self.result(id, clause.body);
            }
            self.bindings.truncate(outside);
        }
        let name = &self.program.definition(id).name;
        Err(Halt::error(format!("no clause matches `{name}({})`", self.show_all(arguments))))
    }
}

fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)) as usize
}
