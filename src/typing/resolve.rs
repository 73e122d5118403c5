//! Gives each name in an expression its meaning, and notes what each expression uses from outside.

use super::builtin::Reach;
use super::captures::sorted;
use super::declare::{Functions, PRELUDE_SCOPE};
use super::scopes::{Context, Missing, Scopes, Target};
use super::*;
use crate::halt::{Problem, Span, nearest};
use crate::syntax::*;
use rustc_hash::FxHashMap;

const DEEPEST_EXPRESSION: usize = 50_000;
const MOST_SUGGESTIONS: usize = 20;
/// The names that a `Timed` section gives a meaning, and the prelude's functions for them.
const TIMED_NAMES: [(&str, &str); 4] =
    [("STOP", "stopped'"), ("SKIP", "skipping'"), ("WAIT", "waiting'"), ("timed_priority", "urgent'")];

/// Something outside every `let` that has a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Tag(Tag),
    Definition(DefinitionId),
}

pub(super) struct Use {
    pub user: Node,
    pub used: Node,
    pub name: ExprId,
    pub enters_instance: bool,
}

pub(super) struct Resolver<'s> {
    pub tree: &'s Tree,
    pub sources: &'s Sources,
    pub program: Program,
    /// Also holds the problems.
    pub scopes: Scopes,
    pub context: Context,
    /// Where the text of each definition is read.
    pub contexts: Vec<Context>,
    /// Whose text is being read.
    pub node: Option<Node>,
    pub uses: Vec<Use>,
    /// The local names in reach, innermost last.
    pub scope: Vec<(Name, Meaning)>,
    /// The local names used by the expressions that are being walked.
    used: Vec<Symbol>,
    /// Variables of inputs whose scope ended at a `;` of the current definition.
    cut_off: Vec<Name>,
    depth: usize,
}

impl<'s> Resolver<'s> {
    pub fn new(tree: &'s Tree, sources: &'s Sources, scopes: Scopes) -> Resolver<'s> {
        let program = Program {
            tags: vec![TagInfo { name: "link".into(), ..TagInfo::default() }],
            meanings: vec![Meaning::None; tree.size()],
            free: vec![Box::default(); tree.size()],
            captures: vec![Default::default(); tree.size()],
            ..Program::default()
        };
        let (context, contexts, node, uses, scope, used, cut_off) = Default::default();
        Resolver {
            tree,
            sources,
            program,
            scopes,
            context,
            contexts,
            node,
            uses,
            scope,
            used,
            cut_off,
            depth: 0,
        }
    }

    pub fn report(&mut self, place: ExprId, message: impl Into<String>) {
        self.scopes.problems.push(Problem::at(self.tree.span(place), message));
    }

    fn dialect(&self, id: ExprId) -> Dialect {
        self.sources.file(self.tree.span(id).file).dialect
    }

    pub fn definition(&mut self, id: DefinitionId) {
        let clauses: Vec<(Vec<ExprId>, ExprId)> = match &self.program.definition(id).form {
            Form::Function { clauses, .. } => clauses.iter().map(|c| (c.patterns.clone(), c.body)).collect(),
            other => other.bodies().into_iter().map(|body| (Vec::new(), body)).collect(),
        };
        let outer = std::mem::replace(&mut self.context, self.contexts[id.0 as usize]);
        self.program.definitions[id.0 as usize].free = self.enclosed(|this| {
            for (patterns, body) in clauses {
                let outside = this.scope.len();
                this.patterns(&patterns);
                this.expression(body);
                this.scope.truncate(outside);
            }
        });
        self.context = outer;
    }

    /// Adds a `Timed` section to the program's list.
    pub fn section(&mut self, keyword: Span, function: Option<ExprId>) {
        let tock = match self.scopes.find(self.context.scope, "tock").map(|found| found.target) {
            Ok(&Target::Value(Meaning::Tag(tag), _))
                if self.program.tag(tag).datatype.is_none() && self.program.tag(tag).fields.is_none() =>
            {
                tag
            }
            _ => {
                self.scopes.problems.push(
                    Problem::at(keyword, "a `Timed` section needs the event `tock`")
                        .help("declare it with `channel tock`"),
                );
                Tag::LINK
            }
        };
        self.program.sections.push(Section { tock, function, is_local: self.depth > 0 });
    }

    pub fn datatypes_in(&self, written: &Type) -> Vec<(Name, DefinitionId)> {
        let datatype = |named: &Named| match self.scopes.find(self.context.scope, &named.name).ok()?.target {
            &Target::Value(Meaning::Global(id), _)
                if matches!(self.program.definition(id).form, Form::Datatype(_)) =>
            {
                Some((named.name.clone(), id))
            }
            _ => None,
        };
        written.names().into_iter().filter_map(datatype).collect()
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
        if let Some(section) = self.context.section {
            self.time(id, process, section);
        }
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
            Process::Guard(..) | Process::Hide(..) | Process::Project(..) | Process::Delayed(..) => {
                self.all(self.tree.parts(id))
            }
        }
    }

    fn time(&mut self, id: ExprId, process: &Process, section: u32) {
        self.program.timed.insert(id, section);
        match process {
            Process::Prefix(prefix)
                if prefix.fields.iter().any(|field| matches!(field, Field::Input { chosen: true, .. })) =>
            {
                self.report(prefix.event, "`$` has no meaning in a `Timed` section")
            }
            Process::Prefix(_) => {
                let function =
                    self.program.sections.get(section as usize).and_then(|section| section.function);
                self.used.extend(function.iter().flat_map(|function| &self.program.free[function.0 as usize]))
            }
            Process::Compose(Operator::Linked(_), _) | Process::Replicate(Operator::Linked(_), ..) => {
                self.report(id, "linked parallel has no meaning in a `Timed` section")
            }
            _ => {}
        }
    }

    /// FDR lets one prefix, or one list of statements, bind a name only once.
    fn bind_once(&mut self, pattern: ExprId, outside: usize) {
        let first = self.scope.len();
        self.patterns(&[pattern]);
        let is_repeated =
            |new: &&(Name, Meaning)| self.scope[outside..first].iter().any(|old| old.0 == new.0);
        if let Some((name, _)) =
            self.scope[first..].iter().find(is_repeated).filter(|_| self.dialect(pattern) == Dialect::Cspm)
        {
            self.report(pattern, format!("`{name}` is bound twice here"));
        }
    }

    fn prefix(&mut self, prefix: &Prefix) {
        let (outside, mut has_input, mut received) = (self.scope.len(), false, Vec::new());
        self.expression(prefix.event);
        for field in &prefix.fields {
            match *field {
                Field::Output(value) => self.expression(value),
                Field::Input { pattern, among, chosen } => {
                    if chosen && has_input && self.dialect(pattern) == Dialect::Cspm {
                        self.report(pattern, "every `$` field stands before the first `?`");
                    }
                    has_input |= !chosen;
                    self.all(among);
                    let free = among.iter().flat_map(|among| &self.program.free[among.0 as usize]);
                    if chosen && free.into_iter().any(|&symbol| received.contains(&Meaning::Local(symbol))) {
                        self.report(
                            pattern,
                            "a `$` field is chosen first, so its set cannot use a `?` field",
                        );
                    }
                    let first = self.scope.len();
                    self.bind_once(pattern, outside);
                    received.extend(self.scope[first..].iter().filter(|_| !chosen).map(|bound| bound.1));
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
        let outside = self.scope.len();
        for statement in statements {
            match *statement {
                Statement::Condition(condition) => self.expression(condition),
                Statement::Generator { pattern, source } => {
                    self.expression(source);
                    self.bind_once(pattern, outside);
                }
            }
        }
    }

    fn let_definitions(&mut self, id: ExprId, block: &[Declaration]) {
        let (first, mut sections, mut others) =
            (self.program.definitions.len() as u32, Vec::new(), Vec::new());
        self.let_equations(block, &mut Functions::default(), &mut sections, &mut others);
        let ids = (first..self.program.definitions.len() as u32).map(DefinitionId);
        let (mut by_name, mut symbols) = (FxHashMap::default(), Vec::new());
        for id in ids.clone() {
            let Definition { name, span, .. } = self.program.definition(id);
            if let Some(other) = by_name.insert(name.clone(), id) {
                let help = format!(
                    "the other definition is at {}",
                    self.sources.place(self.program.definition(other).span)
                );
                self.scopes
                    .problems
                    .push(Problem::at(*span, format!("`{name}` is defined twice")).help(help));
            }
            symbols.push(self.bind(name.clone(), Some(id)));
        }
        self.program.lets.insert(id, symbols);
        for declaration in others {
            match declaration {
                Declaration::Annotation(names, signature) => names
                    .iter()
                    .filter_map(|named| by_name.get(&named.name))
                    .for_each(|&id| self.annotate(Meaning::Global(id), signature)),
                Declaration::Import(names) => {
                    let imported: Vec<_> = names
                        .iter()
                        .filter_map(|named| Some((named.name.clone(), self.import(named)?)))
                        .collect();
                    self.scope.extend(imported)
                }
                _ => {}
            }
        }
        for (keyword, function, members) in sections {
            let section = Some(self.program.sections.len() as u32);
            self.section(keyword, function);
            self.all(function);
            self.program.local_sections.entry(id).or_default().extend(function);
            self.contexts[members].iter_mut().for_each(|context| context.section = section);
        }
        ids.for_each(|id| self.definition(id));
    }

    /// `sections` gets each `Timed` section with its definitions, an outer one before an inner.
    fn let_equations<'b>(
        &mut self,
        block: &'b [Declaration],
        functions: &mut Functions,
        sections: &mut Vec<(Span, Option<ExprId>, std::ops::Range<usize>)>,
        others: &mut Vec<&'b Declaration>,
    ) {
        for declaration in block {
            match declaration {
                Declaration::Equation(equation) => self.equation(*equation, functions),
                Declaration::Timed { keyword, function, block } => {
                    let (place, first) = (sections.len(), self.contexts.len());
                    self.let_equations(block, functions, sections, others);
                    sections.insert(place, (*keyword, *function, first..self.contexts.len()));
                }
                other => others.push(other),
            }
        }
    }

    fn bind(&mut self, name: Name, definition: Option<DefinitionId>) -> Symbol {
        let symbol = Symbol(self.program.locals.len() as u32);
        self.scope.push((name.clone(), Meaning::Local(symbol)));
        self.program.locals.push(Local { name, definition });
        symbol
    }

    /// Brings the variables of patterns that match together into scope.
    pub fn patterns(&mut self, patterns: &[ExprId]) {
        let outside = self.scope.len();
        let mut waiting: Vec<(ExprId, usize)> =
            patterns.iter().rev().map(|&pattern| (pattern, self.depth)).collect();
        while let Some((id, depth)) = waiting.pop() {
            let Expr::Name(name) = &self.tree[id] else {
                match self.tree[id] {
                    _ if depth == DEEPEST_EXPRESSION => {
                        return self
                            .report(id, format!("expressions nest more than {DEEPEST_EXPRESSION} deep"));
                    }
                    Expr::Binary(_, front, back)
                        if self
                            .tree
                            .fixed_length(back)
                            .or_else(|| self.tree.fixed_length(front))
                            .is_none() =>
                    {
                        self.report(id, "only one part of a `^` pattern can have any length")
                    }
                    _ => {}
                }
                waiting.extend(self.tree.parts(id).into_iter().rev().map(|part| (part, depth + 1)));
                continue;
            };
            let is_bound = |names: &[(Name, Meaning)]| names.iter().any(|(other, _)| other == name);
            let is_tag = matches!(
                self.scopes.find(self.context.scope, name).map(|found| found.target),
                Ok(Target::Value(Meaning::Tag(_) | Meaning::Builtin(Builtin::True | Builtin::False), _))
            );
            if is_tag && !is_bound(&self.scope[..outside]) {
                self.name(id, name);
            } else if name.contains("::") {
                self.report(
                    id,
                    format!("`{name}` is no channel or constructor, so it cannot stand in a pattern"),
                );
            } else if is_bound(&self.scope[outside..]) {
                self.report(id, format!("`{name}` is bound twice in one pattern"));
            } else {
                self.program.meanings[id.0 as usize] = Meaning::Binds(self.bind(name.clone(), None));
            }
        }
    }

    fn name(&mut self, id: ExprId, name: &Name) {
        let local = self.scope.iter().rev().find(|(other, _)| other == name).map(|found| (found.1, false));
        let (meaning, enters_instance) = match local.map_or_else(|| self.global(id, name), Ok) {
            Ok(found) => found,
            Err(problem) => return self.scopes.problems.push(problem),
        };
        let used = match meaning {
            Meaning::Global(definition) => Some(Node::Definition(definition)),
            Meaning::Tag(tag) | Meaning::Timed(_, tag) => Some(Node::Tag(tag)),
            _ => None,
        };
        match (meaning, self.node) {
            (Meaning::Local(symbol), _) => self.used.push(symbol),
            (Meaning::Builtin(Builtin::Events | Builtin::Inputs), Some(Node::Definition(user))) => {
                _ = self.program.uses_all_events.insert(user)
            }
            _ => self.uses.extend(self.node.zip(used).map(|(user, used)| Use {
                user,
                used,
                name: id,
                enters_instance,
            })),
        }
        self.program.has_normal_forms |= matches!(
            meaning,
            Meaning::Builtin(Builtin::Compress(Compression::Diamond | Compression::Normal))
        );
        self.program.meanings[id.0 as usize] = meaning;
    }

    /// The meaning, and whether it lies inside an instance.
    fn global(&self, id: ExprId, name: &Name) -> Result<(Meaning, bool), Problem> {
        let (span, found) = (self.tree.span(id), self.scopes.find(self.context.scope, name));
        let section = self.context.section.and_then(|section| self.program.sections.get(section as usize));
        let timed = TIMED_NAMES.iter().find(|timed| *timed.0 == **name);
        if let (Some(section), Some(timed), Err(_) | Ok(Target::Value(Meaning::Builtin(_), _))) =
            (section, timed, found.as_ref().map(|found| found.target))
        {
            return Ok((Meaning::Timed(self.program.given(timed.1), section.tock), false));
        }
        let refusal = |message: String| Err(Problem::at(span, message));
        match found.as_ref().map(|found| (found.target, found.enters_instance)) {
            Ok((&Target::Value(meaning, reach), enters))
                if reach.covers(self.dialect(id)) || self.context.scope == PRELUDE_SCOPE =>
            {
                Ok((meaning, enters))
            }
            _ if timed.is_some() => refusal(format!(
                "`{name}` is built in only inside a `Timed` section{}",
                if &**name == "WAIT" { ", or for `.tcsp` files" } else { "" }
            )),
            Ok((Target::Value(_, Reach::Timed), _)) => {
                refusal(format!("`{name}` is built in only for `.tcsp` files"))
            }
            Ok((Target::Value(_, Reach::Imported), _)) => {
                Err(Problem::at(span, format!("unknown name `{name}`"))
                    .help(format!("declare it first, with `external {name}` or `transparent {name}`")))
            }
            Ok((Target::Module(..) | Target::Instance(_), _)) => {
                refusal(format!("`{name}` is a module; name one of its members, as in `{name}::x`"))
            }
            Err(Missing::Other(fault)) => refusal(fault.clone()),
            _ => Err(self.unknown(span, name)),
        }
    }

    fn unknown(&self, span: Span, name: &Name) -> Problem {
        let globals =
            self.scopes.outward(self.context.scope).flat_map(|scope| self.scopes.all[scope].entries.keys());
        let known = self
            .scope
            .iter()
            .map(|(name, _)| name)
            .chain(globals)
            .map(|name| &**name)
            .filter(|other| **other != **name);
        let help = if self.cut_off.contains(name) {
            Some(format!(
                "`;` ends the scope of `{name}`. Write a delay as `c?{name} ->[1] P`, or put all that follows the arrow in brackets"
            ))
        } else if self.scopes.problems.len() >= MOST_SUGGESTIONS {
            None
        } else if library_defines(name) {
            Some("it is in the library: add `include \"requirements\"`".to_owned())
        } else {
            nearest(name, known).map(|other| format!("did you mean `{other}`?"))
        };
        Problem { help, ..Problem::at(span, format!("unknown name `{name}`")) }
    }
}
