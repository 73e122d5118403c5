//! The parts of each expression, for passes that treat most forms alike.

use super::*;

/// Defines functions that show `visit` each direct part. With `mut`, it may change them.
macro_rules! visitors {
    ($module:ident $(, $mutable:tt)?) => {
        pub(super) mod $module {
            use super::*;

            type Visit<'v> = &'v mut dyn FnMut(&$($mutable)? ExprId);

            pub fn expression(expr: &$($mutable)? Expr, visit: Visit<'_>) {
                match expr {
                    Expr::Number(_) | Expr::Bool(_) | Expr::Char(_) | Expr::Text(_) | Expr::Name(_) | Expr::Wildcard => {}
                    Expr::Brackets(inner) | Expr::Unary(_, inner) => visit(inner),
                    Expr::Binary(_, left, right) | Expr::Both(left, right) => [left, right].into_iter().for_each(visit),
                    Expr::Apply(one, many) | Expr::Lambda(many, one) => [one].into_iter().chain(many).for_each(visit),
                    Expr::Dot(items) | Expr::Tuple(items) | Expr::Map(items) => IntoIterator::into_iter(items).for_each(visit),
                    Expr::Collect(_, items, over) => {
                        statements(over, visit);
                        IntoIterator::into_iter(items).for_each(visit);
                    }
                    Expr::Range(_, from, to) => [from].into_iter().chain(to).for_each(visit),
                    Expr::If(condition, yes, no) => [condition, yes, no].into_iter().for_each(visit),
                    Expr::Let(block, body) => {
                        declarations(block, visit);
                        visit(body);
                    }
                    Expr::Process(inner) => process(inner, visit),
                }
            }

            fn process(process: &$($mutable)? Process, visit: Visit<'_>) {
                match process {
                    Process::Prefix(Prefix { event, fields, stamp, next }) => {
                        visit(event);
                        for field in fields {
                            match field {
                                Field::Output(value) => visit(value),
                                Field::Input { pattern, among, .. } => [pattern].into_iter().chain(among).for_each(&mut *visit),
                            }
                        }
                        IntoIterator::into_iter(stamp).chain([next]).for_each(visit);
                    }
                    Process::Guard(first, second) | Process::Hide(first, second) | Process::Project(first, second) => {
                        [first, second].into_iter().for_each(visit)
                    }
                    Process::Compose(between, operands) => {
                        operator(between, visit);
                        IntoIterator::into_iter(operands).for_each(visit);
                    }
                    Process::Rename(inner, renamed) => {
                        visit(inner);
                        pairs(renamed, visit);
                    }
                    Process::Replicate(between, over, body) => {
                        operator(between, visit);
                        statements(over, visit);
                        visit(body);
                    }
                    Process::ReplicateAlphabetised(over, alphabet, body) => {
                        statements(over, visit);
                        [alphabet, body].into_iter().for_each(visit);
                    }
                    Process::Delayed(Window { from, to }, next) => [from].into_iter().chain(to).chain([next]).for_each(visit),
                }
            }

            pub fn operator(operator: &$($mutable)? Operator, visit: Visit<'_>) {
                match operator {
                    Operator::Timeout(Some(Window { from, to })) | Operator::Interrupt(Some(Window { from, to })) => {
                        [from].into_iter().chain(to).for_each(visit)
                    }
                    Operator::Exception(events)
                    | Operator::Shared(events)
                    | Operator::SharedChoice(events)
                    | Operator::SharedInterrupt(events) => visit(events),
                    Operator::Alphabetised(left, right) => [left, right].into_iter().for_each(visit),
                    Operator::Linked(linked) => pairs(linked, visit),
                    _ => {}
                }
            }

            fn pairs(Pairs { pairs, statements: over }: &$($mutable)? Pairs, visit: Visit<'_>) {
                statements(over, visit);
                IntoIterator::into_iter(pairs).for_each(|(left, right)| [left, right].into_iter().for_each(&mut *visit));
            }

            fn statements(statements: &$($mutable)? [Statement], visit: Visit<'_>) {
                for statement in statements {
                    match statement {
                        Statement::Generator { pattern, source } => [pattern, source].into_iter().for_each(&mut *visit),
                        Statement::Condition(condition) => visit(condition),
                    }
                }
            }

            /// It leaves out assertions and prints, which stand in no `let` or module.
            pub fn declarations(block: &$($mutable)? [Declaration], visit: Visit<'_>) {
                for declaration in block {
                    match declaration {
                        Declaration::Equation(Equation { left, right }) => [left, right].into_iter().for_each(&mut *visit),
                        Declaration::Channel { fields, within, .. } => IntoIterator::into_iter(fields).chain(within).for_each(&mut *visit),
                        Declaration::Datatype(_, alternatives) => {
                            IntoIterator::into_iter(alternatives).flat_map(|(_, fields)| fields).for_each(&mut *visit)
                        }
                        Declaration::Subtype(_, items) | Declaration::Instance { arguments: items, .. } => {
                            IntoIterator::into_iter(items).for_each(&mut *visit)
                        }
                        Declaration::Nametype(_, body) => visit(body),
                        Declaration::Timed { function, block, .. } => {
                            IntoIterator::into_iter(function).for_each(&mut *visit);
                            declarations(block, visit);
                        }
                        Declaration::Module(Module { parameters, private, exported, .. }) => {
                            IntoIterator::into_iter(parameters).for_each(&mut *visit);
                            declarations(private, visit);
                            declarations(exported, visit);
                        }
                        _ => {}
                    }
                }
            }
        }
    };
}

visitors!(shared);
visitors!(changing, mut);

impl Tree {
    /// The direct parts of an expression, patterns included.
    pub fn parts(&self, id: ExprId) -> Vec<ExprId> {
        let mut parts = Vec::new();
        shared::expression(&self[id], &mut |part| parts.push(*part));
        parts
    }

    /// The parts of a dotted expression, or else itself.
    pub fn dot_parts(&self, id: ExprId) -> Vec<ExprId> {
        if let Expr::Dot(parts) = &self[id] { parts.clone() } else { vec![id] }
    }

    /// The expression inside any brackets.
    pub fn bare(&self, mut id: ExprId) -> ExprId {
        while let Expr::Brackets(inner) = self[id] {
            id = inner;
        }
        id
    }

    /// The length of the sequences that a pattern matches, if it has just one.
    pub fn fixed_length(&self, pattern: ExprId) -> Option<usize> {
        match &self[self.bare(pattern)] {
            Expr::Collect(_, items, _) => Some(items.len()),
            Expr::Text(text) => Some(text.chars().count()),
            Expr::Binary(_, front, back) => Some(self.fixed_length(*back)? + self.fixed_length(*front)?),
            Expr::Both(first, second) => self.fixed_length(*first).or_else(|| self.fixed_length(*second)),
            _ => None,
        }
    }

    /// The same text as new expressions, whose names can have other meanings.
    pub fn copy_module(&mut self, module: &Module) -> Module {
        let (mut copy, mut next) = (module.clone(), self.size());
        let duplicate = |tree: &mut Tree, id: &mut ExprId| *id = tree.add(tree[*id].clone(), tree.span(*id));
        copy.parameters.iter_mut().for_each(|id| duplicate(self, id));
        changing::declarations(&mut copy.private, &mut |id| duplicate(self, id));
        changing::declarations(&mut copy.exported, &mut |id| duplicate(self, id));
        while next < self.size() {
            let mut expr = std::mem::replace(&mut self.exprs[next], Expr::Wildcard);
            changing::expression(&mut expr, &mut |id| duplicate(self, id));
            self.exprs[next] = expr;
            next += 1;
        }
        copy
    }
}

impl Window {
    pub fn span(self, tree: &Tree) -> crate::halt::Span {
        tree.span(self.from).to(tree.span(self.to.unwrap_or(self.from)))
    }

    pub fn parts(self) -> impl Iterator<Item = ExprId> {
        [self.from].into_iter().chain(self.to)
    }
}

impl Type {
    /// In the order of the text.
    pub fn names(&self) -> Vec<&Named> {
        match self {
            Type::Name(named) | Type::Constraint(_, named) => vec![named],
            Type::Set(inner) | Type::Sequence(inner) => inner.names(),
            Type::Map(one, other)
            | Type::Dot(one, other)
            | Type::Wants(one, other)
            | Type::Extends(one, other) => [one.names(), other.names()].concat(),
            Type::Tuple(items) => items.iter().flat_map(Type::names).collect(),
            Type::Function(arguments, result) => {
                arguments.iter().chain([&**result]).flat_map(Type::names).collect()
            }
        }
    }
}

impl Operator {
    pub fn parts(&self) -> Vec<ExprId> {
        let mut parts = Vec::new();
        shared::operator(self, &mut |part| parts.push(*part));
        parts
    }
}
