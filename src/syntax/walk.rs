//! The parts of each expression, for passes that treat most forms alike.

use super::*;

impl Tree {
    /// The direct parts of an expression, patterns included.
    pub fn parts(&self, id: ExprId) -> Vec<ExprId> {
        match &self[id] {
            Expr::Number(_)
            | Expr::Bool(_)
            | Expr::Char(_)
            | Expr::Text(_)
            | Expr::Name(_)
            | Expr::Wildcard => Vec::new(),
            Expr::Brackets(inner) | Expr::Unary(_, inner) => vec![*inner],
            Expr::Binary(_, left, right) | Expr::Both(left, right) => vec![*left, *right],
            Expr::Apply(one, many) | Expr::Lambda(many, one) => [&[*one], many.as_slice()].concat(),
            Expr::Dot(items) | Expr::Tuple(items) => items.clone(),
            Expr::Collect(_, items, statements) => [statement_parts(statements), items.clone()].concat(),
            Expr::Range(_, from, to) => [*from].into_iter().chain(*to).collect(),
            Expr::If(condition, yes, no) => vec![*condition, *yes, *no],
            Expr::Let(equations, body) => {
                equations.iter().flat_map(|e| [e.left, e.right]).chain([*body]).collect()
            }
            Expr::Process(process) => process.parts(),
        }
    }

    /// The expression inside any brackets.
    pub fn bare(&self, mut id: ExprId) -> ExprId {
        while let Expr::Brackets(inner) = self[id] {
            id = inner;
        }
        id
    }
}

impl Process {
    fn parts(&self) -> Vec<ExprId> {
        match self {
            Process::Prefix(Prefix { event, fields, stamp, next }) => {
                let fields = fields.iter().flat_map(|field| match *field {
                    Field::Output(value) => [Some(value), None],
                    Field::Input { pattern, among, .. } => [Some(pattern), among],
                });
                [*event].into_iter().chain(fields.flatten()).chain(*stamp).chain([*next]).collect()
            }
            Process::Guard(first, second) | Process::Hide(first, second) => vec![*first, *second],
            Process::Compose(operator, operands) => [operator.parts(), operands.clone()].concat(),
            Process::Rename(process, pairs) => [vec![*process], pairs.parts()].concat(),
            Process::Replicate(operator, over, body) => {
                [operator.parts(), statement_parts(over), vec![*body]].concat()
            }
            Process::ReplicateAlphabetised(over, alphabet, body) => {
                [statement_parts(over), vec![*alphabet, *body]].concat()
            }
            Process::Delayed(window, next) => window.parts().chain([*next]).collect(),
        }
    }
}

impl Operator {
    pub fn parts(&self) -> Vec<ExprId> {
        match self {
            Operator::Sequence | Operator::External | Operator::Internal | Operator::Interleave => Vec::new(),
            Operator::Timeout(window) | Operator::Interrupt(window) => {
                window.iter().flat_map(|w| w.parts()).collect()
            }
            Operator::Exception(events) | Operator::Shared(events) => vec![*events],
            Operator::Alphabetised(left, right) => vec![*left, *right],
            Operator::Linked(pairs) => pairs.parts(),
        }
    }
}

impl Window {
    pub fn parts(self) -> impl Iterator<Item = ExprId> {
        [self.from].into_iter().chain(self.to)
    }
}

impl Pairs {
    fn parts(&self) -> Vec<ExprId> {
        let sides = self.pairs.iter().flat_map(|&(left, right)| [left, right]);
        statement_parts(&self.statements).into_iter().chain(sides).collect()
    }
}

fn statement_parts(statements: &[Statement]) -> Vec<ExprId> {
    let parts = statements.iter().flat_map(|statement| match *statement {
        Statement::Generator { pattern, source } => [Some(pattern), Some(source)],
        Statement::Condition(condition) => [Some(condition), None],
    });
    parts.flatten().collect()
}
