//! Turns declarations into definitions, layer by layer.

use super::resolve::Resolver;
use super::*;
use crate::halt::{Problem, Span};
use crate::syntax::{Claim, Declaration, Equation, Expr, ExprId, Layer, Name, Named, Script, Sources};
use rustc_hash::FxHashMap;

/// On failure the sources come back, for showing the problems.
pub fn resolve(script: Script) -> Result<Program, (Sources, Vec<Problem>)> {
    let Script { sources, tree, declarations, expressions, assertions, bundle, .. } = script;
    let mut resolver = Resolver::new(&tree, &sources);
    for layer in [Layer::Prelude, Layer::Library, Layer::User, Layer::Variant] {
        let own: Vec<_> =
            declarations.iter().filter(|(of, _)| *of == layer).map(|(_, declaration)| declaration).collect();
        resolver.layer(&own);
        expressions
            .iter()
            .filter(|(sees, _)| *sees == layer)
            .for_each(|&(_, expression)| resolver.expression(expression));
    }
    if !assertions.is_empty() {
        resolver.program.assertions = assertions;
        resolver.program.prints.clear();
        resolver.program.assertions.clone().iter().for_each(|assertion| resolver.claim(assertion.claim));
    }
    let Resolver { program, mut problems, .. } = resolver;
    if !problems.is_empty() {
        problems.sort_by_key(|problem| problem.span);
        problems.dedup();
        return Err((sources, problems));
    }
    let expressions = expressions.into_iter().map(|(_, expression)| expression).collect();
    let mut program = Program { sources, tree, expressions, bundle, ..program };
    processes::mark(&mut program);
    let errors = lint::impossible_delays(&program);
    if !errors.is_empty() {
        return Err((program.sources, errors));
    }
    program.warnings = lint::slips(&program);
    Ok(program)
}

impl Resolver<'_> {
    fn layer(&mut self, declarations: &[&Declaration]) {
        let mut taken = FxHashMap::default();
        let first = self.program.definitions.len();
        let mut equations = Vec::new();
        for declaration in declarations {
            match declaration {
                Declaration::Equation(equation) => equations.push(*equation),
                Declaration::Channel { names, direction, fields, within } => {
                    if let (Some(bound), false) =
                        (within, *direction == Some(crate::syntax::Direction::Output))
                    {
                        self.report(*bound, "only an `output channel` can have `within`");
                    }
                    for named in names {
                        let tag = self.tag(named, *fields, &mut taken);
                        let info = &mut self.program.tags[tag.0 as usize];
                        (info.is_channel, info.direction, info.within) = (true, *direction, *within);
                    }
                }
                Declaration::Datatype(named, alternatives) => {
                    let tags = alternatives
                        .iter()
                        .map(|(name, fields)| self.tag(name, *fields, &mut taken))
                        .collect();
                    self.define(named, Form::Datatype(tags));
                }
                Declaration::Subtype(named, parts) => drop(self.define(named, Form::Subtype(parts.clone()))),
                Declaration::Nametype(named, body) => drop(self.define(named, Form::Nametype(*body))),
                Declaration::Assert(assertion) => self.program.assertions.push(*assertion),
                Declaration::Print(expression) => self.program.prints.push(*expression),
                Declaration::Include(_) => {}
            }
        }
        self.equations(&equations);
        let ids = (first as u32..self.program.definitions.len() as u32).map(DefinitionId);
        for id in ids.clone() {
            let name = self.claim_name(id, &mut taken);
            self.globals.insert(name, Meaning::Global(id));
        }
        ids.for_each(|id| self.definition(id));
        declarations.iter().for_each(|declaration| self.operands(declaration));
    }

    /// Resolves the expressions of a declaration that belong to no definition.
    fn operands(&mut self, declaration: &Declaration) {
        match declaration {
            Declaration::Channel { fields, within, .. } => {
                fields.iter().chain(within).for_each(|&e| self.expression(e))
            }
            Declaration::Datatype(_, alternatives) => {
                alternatives.iter().filter_map(|(_, fields)| *fields).for_each(|e| self.expression(e));
            }
            Declaration::Assert(assertion) => self.claim(assertion.claim),
            Declaration::Print(expression) => self.expression(*expression),
            _ => {}
        }
    }

    fn claim(&mut self, claim: Claim) {
        match claim {
            Claim::Refines { spec, design, .. } => {
                [spec, design].into_iter().for_each(|e| self.expression(e))
            }
            Claim::Has(process, _) => self.expression(process),
        }
    }

    fn tag(&mut self, named: &Named, fields: Option<ExprId>, taken: &mut FxHashMap<Name, Span>) -> Tag {
        let tag = Tag(self.program.tags.len() as u32);
        let Named { name, span } = named.clone();
        self.take(&name, span, taken);
        self.globals.insert(name.clone(), Meaning::Tag(tag));
        self.program.tags_by_name.insert(name.clone(), tag);
        self.program.tags.push(TagInfo {
            name,
            span,
            fields,
            is_channel: false,
            direction: None,
            within: None,
        });
        tag
    }

    pub(super) fn claim_name(&mut self, id: DefinitionId, taken: &mut FxHashMap<Name, Span>) -> Name {
        let Definition { name, span, .. } = self.program.definition(id);
        let (name, span) = (name.clone(), *span);
        self.take(&name, span, taken);
        name
    }

    fn take(&mut self, name: &Name, span: Span, taken: &mut FxHashMap<Name, Span>) {
        if let Some(other) = taken.insert(name.clone(), span) {
            let help = format!("the other definition is at {}", self.sources.place(span.min(other)));
            self.problems.push(Problem::at(span.max(other), format!("`{name}` is defined twice")).help(help));
        }
    }

    fn define(&mut self, named: &Named, form: Form) -> DefinitionId {
        let Named { name, span } = named.clone();
        let definition = Definition {
            name,
            span,
            form,
            is_process: false,
            free: Box::default(),
            captures: Default::default(),
        };
        self.program.definitions.push(definition);
        DefinitionId(self.program.definitions.len() as u32 - 1)
    }

    /// Adds a definition for each name that the equations define, joining the clauses of a function.
    pub(super) fn equations(&mut self, equations: &[Equation]) {
        let mut functions: FxHashMap<Name, DefinitionId> = FxHashMap::default();
        for &Equation { left, right: body } in equations {
            let (mut head, mut groups, mut patterns) = (left, Vec::new(), Vec::new());
            while let Expr::Apply(function, arguments) = &self.tree[head] {
                groups.insert(0, arguments.len());
                patterns.splice(0..0, arguments.iter().copied());
                head = *function;
            }
            let Expr::Name(name) = &self.tree[head] else {
                self.parts(left, body);
                continue;
            };
            let named = Named { name: name.clone(), span: self.tree.span(head) };
            let clause = Clause { patterns, body };
            if groups.is_empty() {
                self.define(&named, Form::Constant(body));
            } else if let Some(id) = functions.get(name) {
                match &mut self.program.definitions[id.0 as usize].form {
                    Form::Function { groups: first, clauses } if *first == groups => clauses.push(clause),
                    _ => self.report(
                        left,
                        format!("this clause of `{name}` has a different number of arguments from the first"),
                    ),
                }
            } else {
                functions.insert(
                    name.clone(),
                    self.define(&named, Form::Function { groups, clauses: vec![clause] }),
                );
            }
        }
    }

    fn parts(&mut self, pattern: ExprId, body: ExprId) {
        let outside = self.scope.len();
        self.patterns(&[pattern]);
        for (name, variable) in self.scope.split_off(outside) {
            self.define(
                &Named { name, span: self.tree.span(pattern) },
                Form::Part { pattern, variable, body },
            );
        }
    }
}
