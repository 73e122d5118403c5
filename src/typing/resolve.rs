//! Gives each name in an expression its meaning, and notes what each expression uses from outside.

use super::captures::sorted;
use super::*;
use crate::halt::{Problem, nearest};
use crate::syntax::*;
use rustc_hash::FxHashMap;

const DEEPEST_EXPRESSION: usize = 50_000;
const MOST_SUGGESTIONS: usize = 20;

pub(super) struct Resolver<'s> {
    pub tree: &'s Tree,
    pub sources: &'s Sources,
    pub program: Program,
    pub problems: Vec<Problem>,
    pub globals: FxHashMap<Name, Meaning>,
    /// The local names in reach, innermost last.
    pub scope: Vec<(Name, Symbol)>,
    /// The local names used by the expressions that are being walked.
    used: Vec<Symbol>,
    /// Variables of inputs whose scope ended at a `;` of the current definition.
    cut_off: Vec<Name>,
    depth: usize,
}

impl<'s> Resolver<'s> {
    pub fn new(tree: &'s Tree, sources: &'s Sources) -> Resolver<'s> {
        let link = TagInfo {
            name: "link".into(),
            span: Default::default(),
            fields: None,
            is_channel: false,
            direction: None,
            within: None,
        };
        let program = Program {
            tags: vec![link],
            meanings: vec![Meaning::None; tree.size()],
            free: vec![Box::default(); tree.size()],
            captures: vec![Default::default(); tree.size()],
            ..Program::default()
        };
        let globals =
            Builtin::ALL.iter().map(|&builtin| (builtin.name().into(), Meaning::Builtin(builtin))).collect();
        let (problems, scope, used, cut_off) = Default::default();
        Resolver { tree, sources, program, problems, globals, scope, used, cut_off, depth: 0 }
    }

    pub fn report(&mut self, place: ExprId, message: impl Into<String>) {
        self.problems.push(Problem::at(self.tree.span(place), message));
    }

    pub fn definition(&mut self, id: DefinitionId) {
        let clauses: Vec<(Vec<ExprId>, ExprId)> = match &self.program.definition(id).form {
            Form::Function { clauses, .. } => clauses.iter().map(|c| (c.patterns.clone(), c.body)).collect(),
            other => other.bodies().into_iter().map(|body| (Vec::new(), body)).collect(),
        };
        self.program.definitions[id.0 as usize].free = self.enclosed(|this| {
            for (patterns, body) in clauses {
                let outside = this.scope.len();
                this.patterns(&patterns);
                this.expression(body);
                this.scope.truncate(outside);
            }
        });
    }

    pub fn expression(&mut self, id: ExprId) {
        if self.depth == DEEPEST_EXPRESSION {
            return self.report(id, format!("expressions nest more than {DEEPEST_EXPRESSION} deep"));
        }
        self.depth += 1;
        self.program.free[id.0 as usize] = self.enclosed(|this| this.form(id));
        self.depth -= 1;
    }

    /// Runs `walk` in a scope of its own, and returns the outer names that it used.
    fn enclosed(&mut self, walk: impl FnOnce(&mut Self)) -> Box<[Symbol]> {
        let (outside, mark, first_inner) = (self.scope.len(), self.used.len(), self.program.locals.len());
        walk(self);
        self.scope.truncate(outside);
        let free =
            sorted(self.used.drain(mark..).filter(|symbol| (symbol.0 as usize) < first_inner).collect());
        self.used.extend(&free);
        free
    }

    fn all(&mut self, expressions: impl IntoIterator<Item = ExprId>) {
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn form(&mut self, id: ExprId) {
        match &self.tree[id] {
            Expr::Name(name) => self.name(id, name),
            Expr::Wildcard | Expr::Both(..) => self.report(id, "this can stand only in a pattern"),
            Expr::Collect(_, items, statements) => {
                self.statements(statements);
                self.all(items.iter().copied());
            }
            Expr::Let(equations, body) => {
                self.let_definitions(id, equations);
                self.expression(*body);
            }
            Expr::Lambda(patterns, body) => {
                self.patterns(patterns);
                self.expression(*body);
            }
            Expr::Process(process) => self.process(id, process),
            _ => self.all(self.tree.parts(id)),
        }
    }

    fn process(&mut self, id: ExprId, process: &Process) {
        match process {
            Process::Prefix(prefix) => self.prefix(prefix),
            Process::Compose(Operator::Sequence, operands) => {
                let before = self.cut_off.len();
                for &operand in operands {
                    let first = self.program.locals.len();
                    self.expression(operand);
                    if matches!(self.tree[operand], Expr::Process(Process::Prefix(_) | Process::Guard(..))) {
                        self.cut_off
                            .extend(self.program.locals[first..].iter().map(|local| local.name.clone()));
                    }
                }
                self.cut_off.truncate(before);
            }
            Process::Compose(operator, operands) => {
                self.operator(operator);
                self.all(operands.iter().copied());
            }
            Process::Rename(process, pairs) => {
                self.expression(*process);
                self.pairs(pairs);
            }
            Process::Replicate(operator, over, body) => {
                // The links of a chain may depend on the place in it; a shared set may not.
                if matches!(operator, Operator::Linked(_)) {
                    self.statements(over);
                    self.operator(operator);
                } else {
                    self.operator(operator);
                    self.statements(over);
                }
                self.expression(*body);
            }
            Process::ReplicateAlphabetised(over, alphabet, body) => {
                self.statements(over);
                self.all([*alphabet, *body]);
            }
            Process::Guard(..) | Process::Hide(..) | Process::Delayed(..) => self.all(self.tree.parts(id)),
        }
    }

    fn prefix(&mut self, prefix: &Prefix) {
        self.expression(prefix.event);
        for field in &prefix.fields {
            match *field {
                Field::Output(value) => self.expression(value),
                Field::Input { pattern, among, .. } => {
                    self.all(among);
                    self.patterns(&[pattern]);
                }
            }
        }
        if let Some(stamp) = prefix.stamp {
            self.patterns(&[stamp]);
            if !matches!(self.program.meaning(stamp), Meaning::Binds(_)) {
                self.report(stamp, "this name is a constant, so it cannot hold a time");
            }
        }
        self.expression(prefix.next);
    }

    fn operator(&mut self, operator: &Operator) {
        match operator {
            Operator::Linked(pairs) => self.pairs(pairs),
            other => self.all(other.parts()),
        }
    }

    fn pairs(&mut self, pairs: &Pairs) {
        let outside = self.scope.len();
        self.statements(&pairs.statements);
        self.all(pairs.pairs.iter().flat_map(|&(left, right)| [left, right]));
        self.scope.truncate(outside);
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match *statement {
                Statement::Condition(condition) => self.expression(condition),
                Statement::Generator { pattern, source } => {
                    self.expression(source);
                    self.patterns(&[pattern]);
                }
            }
        }
    }

    fn let_definitions(&mut self, id: ExprId, equations: &[Equation]) {
        let first = self.program.definitions.len() as u32;
        self.equations(equations);
        let ids = (first..self.program.definitions.len() as u32).map(DefinitionId);
        let mut taken = FxHashMap::default();
        let symbols = ids.clone().map(|id| {
            let name = self.claim_name(id, &mut taken);
            self.bind(name, Some(id))
        });
        let symbols = symbols.collect();
        self.program.lets.insert(id, symbols);
        ids.for_each(|id| self.definition(id));
    }

    fn bind(&mut self, name: Name, definition: Option<DefinitionId>) -> Symbol {
        let symbol = Symbol(self.program.locals.len() as u32);
        self.scope.push((name.clone(), symbol));
        self.program.locals.push(Local { name, definition });
        symbol
    }

    /// Brings the variables of patterns that match together into scope.
    pub fn patterns(&mut self, patterns: &[ExprId]) {
        let outside = self.scope.len();
        let mut waiting: Vec<ExprId> = patterns.iter().rev().copied().collect();
        while let Some(id) = waiting.pop() {
            match &self.tree[id] {
                Expr::Name(name) => {
                    self.program.meanings[id.0 as usize] = match self.globals.get(name) {
                        Some(&Meaning::Tag(tag))
                            if !self.scope[..outside].iter().any(|(other, _)| other == name) =>
                        {
                            Meaning::Tag(tag)
                        }
                        _ if self.scope[outside..].iter().any(|(other, _)| other == name) => {
                            self.report(id, format!("`{name}` is bound twice in one pattern"));
                            Meaning::None
                        }
                        _ => Meaning::Binds(self.bind(name.clone(), None)),
                    };
                }
                Expr::Number(_) | Expr::Bool(_) | Expr::Char(_) | Expr::Text(_) | Expr::Wildcard => {}
                Expr::Unary(Unary::Negate, inner) if matches!(self.tree[*inner], Expr::Number(_)) => {}
                Expr::Collect(Collection::Set, items, statements)
                    if items.len() < 2 && statements.is_empty() =>
                {
                    waiting.extend(items)
                }
                Expr::Collect(Collection::Sequence, items, statements) if statements.is_empty() => {
                    waiting.extend(items.iter().rev())
                }
                Expr::Brackets(_)
                | Expr::Dot(_)
                | Expr::Tuple(_)
                | Expr::Both(..)
                | Expr::Binary(Binary::Concat, ..) => {
                    waiting.extend(self.tree.parts(id).into_iter().rev());
                }
                _ => self.report(id, "this is not a pattern"),
            }
        }
    }

    fn name(&mut self, id: ExprId, name: &Name) {
        let dialect = self.sources.file(self.tree.span(id).file).dialect;
        let meaning = match self.scope.iter().rev().find(|(other, _)| other == name) {
            Some(&(_, symbol)) => {
                self.used.push(symbol);
                Meaning::Local(symbol)
            }
            None => match self.globals.get(name) {
                Some(Meaning::Builtin(builtin)) if !builtin.exists_in(dialect) => {
                    return self.report(id, format!("`{name}` is built in only for `.tcsp` files"));
                }
                Some(&meaning) => meaning,
                None => return self.unknown(id, name),
            },
        };
        self.program.meanings[id.0 as usize] = meaning;
    }

    fn unknown(&mut self, id: ExprId, name: &Name) {
        let known = self.scope.iter().map(|(name, _)| &**name).chain(self.globals.keys().map(|name| &**name));
        let help = if self.cut_off.contains(name) {
            Some(format!(
                "`;` ends the scope of `{name}`. Write a delay as `c?{name} ->[1] P`, or put all that follows the arrow in brackets"
            ))
        } else if self.problems.len() >= MOST_SUGGESTIONS {
            None
        } else if library_defines(name) {
            Some("it is in the library: add `include \"requirements\"`".to_owned())
        } else {
            nearest(name, known).map(|other| format!("did you mean `{other}`?"))
        };
        self.problems
            .push(Problem { help, ..Problem::at(self.tree.span(id), format!("unknown name `{name}`")) });
    }
}
