//! Infers the type of every definition, after Hindley and Milner, with the dotted types of CSPm.
//!
//! A `.tcsp` file is given more room than FDR gives CSPm: a `let` is polymorphic, a generator takes a
//! set or a sequence, and any value can be in a set.

mod dots;
mod expression;
mod mismatch;
mod process;
mod types;
mod unify;
mod written;

use super::order::cycles;
use super::resolve::Node;
use super::{Builtin, DefinitionId, Form, Meaning, Program, Tag};
use crate::halt::{Problem, Span};
use crate::syntax::{Claim, Dialect, ExprId, Name};
use rustc_hash::{FxHashMap, FxHashSet};
use types::{Class, Kind, Ty, Types};
use unify::Fit;

/// The steps that the types of one clause may take, besides some for each of its expressions.
const FUEL: u64 = 2_000_000;
const FUEL_OF_AN_EXPRESSION: u64 = 500;

/// The first problem ends the checking of a clause, since it would cause others.
type Checked<T = ()> = Result<T, Box<Problem>>;

struct Checker<'p> {
    program: &'p Program,
    types: Types,
    /// Each with whether it has generic variables.
    definitions: Vec<(Ty, bool)>,
    tags: Vec<Ty>,
    locals: Vec<Ty>,
    builtins: FxHashMap<Builtin, Ty>,
    /// The variables of the annotations in reach.
    variables: Vec<(Name, Ty)>,
    /// The dotted values of the present group, whose fields may not be known yet.
    dotted: Vec<(ExprId, Ty)>,
    /// Each datatype that is compared, and the first place.
    compared: FxHashMap<DefinitionId, Span>,
    /// The local definitions that use themselves.
    recursive: Vec<DefinitionId>,
    problems: Vec<Problem>,
}

/// The types of a program's names.
pub(super) struct Inferred {
    types: Types,
    definitions: Vec<(Ty, bool)>,
    tags: Vec<Ty>,
    locals: Vec<Ty>,
}

impl Inferred {
    /// `None` where an error kept it from being found.
    pub fn show(&self, program: &Program, meaning: Meaning) -> Option<String> {
        let ty = match meaning {
            Meaning::Global(id) => self.definitions[id.0 as usize].0,
            Meaning::Tag(tag) => self.tags[tag.0 as usize],
            Meaning::Local(symbol) | Meaning::Binds(symbol) => self.locals[symbol.0 as usize],
            _ => return None,
        };
        let [text] = self.types.show(program, [ty]);
        (ty != Ty::END).then_some(text)
    }
}

/// Also marks the definitions that are processes, which are unfolded only on demand.
pub(super) fn infer(program: &mut Program, groups: &[Vec<Node>]) -> Vec<Problem> {
    let (builtins, variables, dotted, compared, recursive, problems) = Default::default();
    let (definitions, tags, locals) = (
        vec![(Ty::END, false); program.definitions.len()],
        vec![Ty::END; program.tags.len()],
        vec![Ty::END; program.locals.len()],
    );
    let mut checker = Checker {
        program,
        types: Types::new(),
        definitions,
        tags,
        locals,
        builtins,
        variables,
        dotted,
        compared,
        recursive,
        problems,
    };
    // The sections of every file use the prelude without naming it.
    let is_prelude = |group: &&Vec<Node>| matches!(group[0], Node::Definition(id) if program.definition(id).span.file == 0);
    for group in groups.iter().filter(is_prelude).chain(groups.iter().filter(|group| !is_prelude(group))) {
        checker.group(group);
    }
    checker.loose_ends();
    let processes: Vec<bool> = (0..program.definitions.len())
        .map(|index| checker.gives_process(DefinitionId(index as u32)))
        .collect();
    let Checker { recursive, problems, types, definitions, tags, locals, .. } = checker;
    program.types = Some(Inferred { types, definitions, tags, locals });
    program
        .definitions
        .iter_mut()
        .zip(processes)
        .for_each(|(definition, is_process)| definition.is_process = is_process);
    recursive.into_iter().for_each(|id| program.definitions[id.0 as usize].is_recursive = true);
    problems
}

impl Checker<'_> {
    fn dialect(&self, span: Span) -> Dialect {
        self.program.sources.file(span.file).dialect
    }

    /// Runs `work` with fresh fuel, and notes its problem.
    fn attempt(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Checked) {
        let (level, variables) = (self.types.level, self.variables.len());
        (self.types.fuel, self.types.orders_truths) = (FUEL, self.dialect(span) == Dialect::Timed);
        if let Err(problem) = work(self) {
            self.problems.push(*problem);
            self.types.level = level;
            self.variables.truncate(variables);
            self.dotted.clear();
        }
    }

    fn span(&self, node: Node) -> Span {
        match node {
            Node::Definition(id) => self.program.definition(id).span,
            Node::Tag(tag) => self.program.tag(tag).span,
        }
    }

    fn group(&mut self, group: &[Node]) {
        let before = self.problems.len();
        self.types.level = 1;
        for &node in group {
            self.attempt(self.span(node), |this| match node {
                Node::Definition(id) => this.introduce(id),
                Node::Tag(tag) => {
                    this.introduce_tag(tag);
                    Ok(())
                }
            });
        }
        for &node in group {
            self.attempt(self.span(node), |this| match node {
                Node::Definition(id) => this.definition(id),
                Node::Tag(tag) => this.tag(tag),
            });
        }
        self.attempt(self.span(group[0]), Self::settle_dots);
        self.types.level = 0;
        for &node in group {
            let has_failed = self.problems.len() > before;
            self.attempt(self.span(node), |this| match node {
                // Its users should not fail for its fault.
                Node::Definition(id) if has_failed && this.program.definition(id).annotation.is_none() => {
                    this.definitions[id.0 as usize] = (
                        this.types.add(types::Node::Variable {
                            level: types::GENERIC,
                            classes: 0,
                            rigid: None,
                        }),
                        true,
                    );
                    Ok(())
                }
                Node::Definition(id) => this.generalise(id),
                Node::Tag(_) if has_failed => Ok(()),
                Node::Tag(tag) => this.require_known(tag),
            });
        }
    }

    fn settle_dots(&mut self) -> Checked {
        for (id, ty) in std::mem::take(&mut self.dotted) {
            self.types.fuel += FUEL_OF_AN_EXPRESSION;
            self.types.view(ty).map_err(|clash| self.field_problem(self.program.tree.span(id), clash))?;
        }
        Ok(())
    }

    /// The expressions outside every definition.
    fn loose_ends(&mut self) {
        let program = self.program;
        let (events, trace) = (self.set_of(Ty::EVENT), self.types.build(Kind::Sequence, &[Ty::EVENT]));
        let mut expected: Vec<(ExprId, Ty)> =
            program.expressions.iter().map(|&process| (process, Ty::PROC)).collect();
        for assertion in &program.assertions {
            expected.extend(assertion.processes().into_iter().map(|process| (process, Ty::PROC)));
            expected.extend(assertion.priority.map(|set| (set, events)));
            expected.extend(if let Claim::HasTrace { trace: given, .. } = assertion.claim {
                Some((given, trace))
            } else {
                None
            });
        }
        expected.extend(
            program
                .prints
                .iter()
                .chain(program.laws.iter().map(|law| &law.1))
                .map(|&value| (value, self.types.fresh())),
        );
        expected.extend(program.tags.iter().filter_map(|tag| Some((tag.within?, Ty::INT))));
        let tocks = self.types.build(Kind::Function, &[Ty::EVENT, Ty::INT]);
        expected.extend(
            program
                .sections
                .iter()
                .filter(|section| !section.is_local)
                .filter_map(|section| Some((section.function?, tocks))),
        );
        for (id, ty) in expected {
            self.attempt(program.tree.span(id), |this| this.check(id, ty).and_then(|()| this.settle_dots()));
        }
        for (id, span) in std::mem::take(&mut self.compared) {
            let datatype = self.types.build(Kind::Data(id), &[]);
            if self.holds_code(datatype, &mut FxHashSet::default()) {
                let message = format!(
                    "values of `{}` cannot be compared, because they can hold a process",
                    program.definition(id).name
                );
                self.problems.push(Problem::at(span, message));
            }
        }
    }

    fn holds_code(&self, ty: Ty, seen: &mut FxHashSet<Ty>) -> bool {
        let tags = match self.types.kind(ty) {
            Some(Kind::Proc | Kind::Function) => return true,
            Some(Kind::Data(id)) => {
                if let Form::Datatype(tags) = &self.program.definition(id).form {
                    &tags[..]
                } else {
                    &[]
                }
            }
            _ => &[],
        };
        let inner = self.types.parts(ty).into_iter().chain(tags.iter().map(|tag| self.tags[tag.0 as usize]));
        inner.into_iter().any(|part| seen.insert(part) && self.holds_code(part, seen))
    }

    fn gives_process(&self, id: DefinitionId) -> bool {
        let groups = match &self.program.definition(id).form {
            Form::Constant(_) => 0,
            Form::Function { groups, .. } => groups.len(),
            _ => return false,
        };
        let result = (0..groups)
            .try_fold(self.definitions[id.0 as usize].0, |ty, _| self.types.parts(ty).last().copied());
        result.is_some_and(|result| self.types.kind(result) == Some(Kind::Proc))
    }

    /// Gives a definition the type that the others of its group see.
    fn introduce(&mut self, id: DefinitionId) -> Checked {
        self.definitions[id.0 as usize] = (self.types.fresh(), false);
        if let Some(annotation) = &self.program.definition(id).annotation {
            self.definitions[id.0 as usize] = (self.scheme(annotation)?, true);
        }
        Ok(())
    }

    fn generalise(&mut self, id: DefinitionId) -> Checked {
        let (ty, was_generic) = self.definitions[id.0 as usize];
        let is_generic = self
            .types
            .generalise(ty)
            .map_err(|clash| self.field_problem(self.program.definition(id).span, clash))?;
        self.definitions[id.0 as usize].1 = is_generic || was_generic;
        Ok(())
    }

    fn definition(&mut self, id: DefinitionId) -> Checked {
        let (definition, outside) = (self.program.definition(id), self.variables.len());
        let own = match &definition.annotation {
            Some(annotation) => self.rigid(annotation)?,
            None => self.definitions[id.0 as usize].0,
        };
        let found = match &definition.form {
            Form::Constant(body) => self.check(*body, own).map(|()| own)?,
            Form::Function { groups, clauses } => {
                let (mut arguments, mut result) = (Vec::new(), own);
                for &count in groups {
                    let parts: Vec<Ty> = (0..=count).map(|_| self.types.fresh()).collect();
                    let function = self.types.build(Kind::Function, &parts);
                    self.agree(definition.span, result, function)?;
                    arguments.extend_from_slice(&parts[..count]);
                    result = parts[count];
                }
                for clause in clauses {
                    clause
                        .patterns
                        .iter()
                        .zip(&arguments)
                        .try_for_each(|(&pattern, &ty)| self.pattern(pattern, ty))?;
                    self.check(clause.body, result)?;
                }
                own
            }
            Form::Part { pattern, variable, body } => {
                let whole = self.infer(*body)?;
                self.pattern(*pattern, whole)?;
                self.locals[variable.0 as usize]
            }
            Form::Datatype(_) => {
                let member = self.types.build(Kind::Data(id), &[]);
                self.set_of(member)
            }
            Form::Nametype(body) => self.member_type(*body).map(|member| self.set_of(member))?,
            Form::Subtype(alternatives) => self.subtype(alternatives)?,
        };
        self.variables.truncate(outside);
        self.agree(definition.span, own, found)
    }

    /// The definitions of a `let`.
    fn block(&mut self, id: ExprId) -> Checked {
        let (program, symbols) = (self.program, self.program.defined_by(id));
        let ids: Vec<DefinitionId> =
            symbols.iter().filter_map(|&symbol| program.local(symbol).definition).collect();
        let uses = |(user, id): (usize, &DefinitionId)| {
            program
                .definition(*id)
                .free
                .iter()
                .filter_map(move |used| Some((user, symbols.binary_search(used).ok()?)))
        };
        let is_polymorphic = u32::from(self.dialect(program.tree.span(id)) == Dialect::Timed);
        for group in cycles(ids.len(), ids.iter().enumerate().flat_map(uses)) {
            if group.len() > 1 || uses((0, &ids[group[0]])).any(|edge| edge.1 == group[0]) {
                self.recursive.extend(group.iter().map(|&place| ids[place]));
            }
            self.types.level += is_polymorphic;
            group.iter().try_for_each(|&place| self.introduce(ids[place]))?;
            group.iter().try_for_each(|&place| self.definition(ids[place]))?;
            self.types.level -= is_polymorphic;
            group.iter().filter(|_| is_polymorphic > 0).try_for_each(|&place| self.generalise(ids[place]))?;
        }
        let tocks = self.types.build(Kind::Function, &[Ty::EVENT, Ty::INT]);
        program
            .local_sections
            .get(&id)
            .into_iter()
            .flatten()
            .try_for_each(|&function| self.check(function, tocks))
    }

    fn introduce_tag(&mut self, tag: Tag) {
        let info = self.program.tag(tag);
        let result = info.datatype.map_or(Ty::EVENT, |id| self.types.build(Kind::Data(id), &[]));
        let count = info.fields.map_or(0, |fields| self.program.tree.dot_parts(fields).len());
        let fields: Vec<Ty> = (0..count).map(|_| self.types.fresh()).collect();
        self.tags[tag.0 as usize] = self.types.wanting(&fields, result);
    }

    fn tag(&mut self, tag: Tag) -> Checked {
        let info = self.program.tag(tag);
        let (mut members, parts) =
            (Vec::new(), info.fields.map(|fields| self.program.tree.dot_parts(fields)).unwrap_or_default());
        for &part in &parts {
            members.push(self.member_type(part)?);
            if info.datatype.is_none() {
                self.demand(self.program.tree.span(part), Class::Eq, members[members.len() - 1])?;
            }
        }
        let result = info.datatype.map_or(Ty::EVENT, |id| self.types.build(Kind::Data(id), &[]));
        let (own, found) = (self.tags[tag.0 as usize], self.types.wanting(&members, result));
        self.agree(info.span, own, found)?;
        let outside = self.variables.len();
        let written = info.annotation.as_ref().map(|annotation| self.rigid(annotation)).transpose()?;
        self.variables.truncate(outside);
        written.map_or(Ok(()), |written| self.agree(info.span, written, own))
    }

    fn require_known(&mut self, tag: Tag) -> Checked {
        let info = self.program.tag(tag);
        if info.is_phantom
            || self.dialect(info.span) == Dialect::Timed
            || matches!(self.types.generalise(self.tags[tag.0 as usize]), Ok(false))
        {
            return Ok(());
        }
        let problem = Problem::at(info.span, format!("the type of a field of `{}` is not known", info.name));
        Err(problem.help("an empty set does not show it; annotate the set, as in `None :: {Int}`").into())
    }

    /// The type of the members of a set such as `A.(B, C)`.
    fn member_type(&mut self, id: ExprId) -> Checked<Ty> {
        let (written, span) = (self.infer(id)?, self.program.tree.span(id));
        let member = self.members_of(written).map_err(|clash| self.field_problem(span, clash))?;
        self.demand(span, Class::Complete, member).map(|()| member)
    }

    fn members_of(&mut self, written: Ty) -> Fit<Ty> {
        let written = self.types.view(written)?;
        if let Some(kind @ (Kind::Dot | Kind::Tuple)) = self.types.kind(written) {
            let members = self
                .types
                .parts(written)
                .into_iter()
                .map(|part| self.members_of(part))
                .collect::<Fit<Vec<_>>>()?;
            return Ok(self.types.build(kind, &members));
        }
        let member = self.types.fresh();
        let set = self.set_of(member);
        self.types.unify(set, written).map(|()| member)
    }

    fn subtype(&mut self, alternatives: &[ExprId]) -> Checked<Ty> {
        let whole = self.types.fresh();
        for &alternative in alternatives {
            let parts = self.program.tree.dot_parts(alternative);
            let mut items = vec![self.infer(parts[0])?];
            parts[1..]
                .iter()
                .try_for_each(|&part| self.member_type(part).map(|member| items.push(member)))?;
            let (start, value) = (self.extending(whole), self.types.dots(&items));
            self.agree(self.program.tree.span(alternative), start, value)?;
        }
        Ok(self.set_of(whole))
    }

    fn set_of(&mut self, member: Ty) -> Ty {
        self.types.build(Kind::Set, &[member])
    }

    /// The type of what becomes a `whole` after any number of fields.
    fn extending(&mut self, whole: Ty) -> Ty {
        let row = self.types.fresh();
        self.types.build(Kind::Extends, &[row, whole])
    }
}
