//! Turns declarations into definitions, and runs the passes over them in order.

use super::builtin::Reach;
use super::resolve::{Node, Resolver};
use super::scopes::{Context, Placed, Scopes, Target};
use super::*;
use crate::halt::{Problem, Span};
use crate::syntax::{
    Declaration, Dialect, Direction, Equation, Expr, ExprId, Layer, Name, Named, Script, Signature, Sources,
};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const LAYERS: [Layer; 4] = [Layer::Prelude, Layer::Library, Layer::User, Layer::Variant];
pub(super) const PRELUDE_SCOPE: usize = 1;

/// On failure the sources come back, for showing the problems.
pub fn resolve(script: Script) -> Result<Program, (Sources, Vec<Problem>)> {
    let (program, errors) = analyse(script);
    if errors.is_empty() { Ok(program) } else { Err((program.sources, errors)) }
}

/// A program with errors has only what was found before them. It serves an editor, and cannot run.
pub fn analyse(script: Script) -> (Program, Vec<Problem>) {
    let Script { sources, mut tree, declarations, expressions, assertions, bundle, .. } = script;
    let mut scopes = Scopes::default();
    let root = Context { scope: scopes.add(None), ..Context::default() };
    for &(name, builtin, reach, _) in Builtin::ALL {
        let named = Named { name: name.into(), span: Span::default() };
        scopes.enter(&sources, &named, Target::Value(Meaning::Builtin(builtin), reach), root);
    }
    // Each layer is a scope inside the one before.
    let layers = LAYERS.map(|layer| Context { scope: scopes.add(Some(layer as usize)), ..root });
    for (layer, declaration) in declarations {
        scopes.place(&sources, &mut tree, vec![declaration], layers[layer as usize]);
    }
    scopes.make_instances(&sources, &mut tree);
    if !scopes.problems.is_empty() {
        return (Program { sources, bundle, ..Program::default() }, in_order(scopes.problems));
    }
    let is_variant = |scopes: &Scopes, placed: &Placed| {
        scopes.outward(placed.context.scope).any(|scope| scope == layers[Layer::Variant as usize].scope)
    };
    let (shared, placed): (Vec<_>, Vec<_>) = std::mem::take(&mut scopes.placed)
        .into_iter()
        .partition(|placed| !tag_names(&placed.declaration).is_empty() && is_variant(&scopes, placed));
    let mut resolver = Resolver::new(&tree, &sources, scopes);
    placed.iter().for_each(|placed| resolver.declare_tags(&placed.declaration, placed.context));
    for Placed { declaration, context, .. } in shared {
        tag_names(&declaration).into_iter().for_each(|named| resolver.scopes.share(&sources, named, context));
    }
    resolver.declare(&placed);
    expressions
        .iter()
        .for_each(|&(layer, expression)| resolver.outside(layers[layer as usize], [expression]));
    if !assertions.is_empty() {
        assertions
            .iter()
            .for_each(|assertion| resolver.outside(layers[Layer::User as usize], assertion.parts()));
        (resolver.program.assertions, resolver.program.prints) = (assertions, Vec::new());
    }
    let Resolver { program, scopes, uses, .. } = resolver;
    let expressions = expressions.into_iter().map(|(_, expression)| expression).collect();
    let mut program = Program { sources, tree, expressions, bundle, ..program };
    if !scopes.problems.is_empty() {
        return (program, in_order(scopes.problems));
    }
    let (groups, mut errors) = order::groups(&mut program, &uses);
    errors.extend(infer::infer(&mut program, &groups));
    errors.extend(lint::impossible_delays(&program));
    if !errors.is_empty() {
        return (program, in_order(errors));
    }
    program.warnings =
        in_order([lint::slips(&program), suspects::suspects(&program, &groups, &uses)].concat());
    (program, Vec::new())
}

/// The names of a channel or a datatype, which a variant shares with its original.
fn tag_names(declaration: &Declaration) -> Vec<&Named> {
    match declaration {
        Declaration::Channel { names, .. } => names.iter().collect(),
        Declaration::Datatype(name, alternatives) => {
            alternatives.iter().map(|alternative| &alternative.0).chain([name]).collect()
        }
        _ => Vec::new(),
    }
}

/// The copies of a module have their problems at the same places.
fn in_order(mut problems: Vec<Problem>) -> Vec<Problem> {
    problems.sort_by_key(|problem| problem.span);
    problems.dedup_by(|one, other| one.span == other.span);
    problems
}

/// The definitions of one scope or one `let`, while its declarations are read.
#[derive(Default)]
pub(super) struct Functions {
    by_name: FxHashMap<(usize, Name), DefinitionId>,
    /// The definition that the last equation went to.
    latest: Option<DefinitionId>,
}

impl Resolver<'_> {
    fn declare(&mut self, placed: &[Placed]) {
        let mut functions = Functions::default();
        for Placed { declaration, context, reader } in placed {
            let first = self.program.definitions.len();
            self.context = *context;
            match declaration {
                Declaration::Equation(equation) => self.equation(*equation, &mut functions),
                Declaration::Subtype(named, parts) => _ = self.define(named, Form::Subtype(parts.clone())),
                Declaration::Nametype(named, body) => _ = self.define(named, Form::Nametype(*body)),
                _ => {}
            }
            for index in first..self.program.definitions.len() {
                self.contexts[index] = *reader;
                self.publish(DefinitionId(index as u32), *context);
            }
        }
        let count = self.program.definitions.len() as u32;
        for Placed { declaration, context, .. } in placed {
            self.context = *context;
            self.attach(declaration);
        }
        for (keyword, function, context) in self.scopes.sections.clone() {
            self.context = context;
            self.section(keyword, function);
        }
        self.scopes
            .sections
            .clone()
            .into_iter()
            .for_each(|(_, function, context)| self.outside(context, function));
        for id in (0..count).map(DefinitionId) {
            self.node = Some(Node::Definition(id));
            self.definition(id);
        }
        placed.iter().for_each(|placed| self.operands(&placed.declaration, placed.context));
    }

    fn declare_tags(&mut self, declaration: &Declaration, context: Context) {
        self.context = context;
        match declaration {
            Declaration::Channel { names, direction, fields, within } => {
                if let (Some(bound), false) = (within, *direction == Some(Direction::Output)) {
                    self.report(*bound, "only an `output channel` can have `within`");
                }
                for named in names {
                    let tag = self.tag(named, *fields, None);
                    let info = &mut self.program.tags[tag.0 as usize];
                    (info.is_channel, info.direction, info.within) = (!info.is_phantom, *direction, *within);
                }
            }
            Declaration::Datatype(named, alternatives) => {
                let id = DefinitionId(self.program.definitions.len() as u32);
                let tags =
                    alternatives.iter().map(|(name, fields)| self.tag(name, *fields, Some(id))).collect();
                self.define(named, Form::Datatype(tags));
                self.publish(id, context);
            }
            _ => {}
        }
    }

    fn tag(&mut self, named: &Named, fields: Option<ExprId>, datatype: Option<DefinitionId>) -> Tag {
        let (tag, scope) = (Tag(self.program.tags.len() as u32), &self.scopes.all[self.context.scope]);
        let (name, is_phantom): (Name, _) =
            (format!("{}{}", scope.prefix, named.name).into(), scope.is_phantom);
        self.program.tags_by_name.extend((!is_phantom).then(|| (name.clone(), tag)));
        self.program.tags.push(TagInfo {
            name,
            span: named.span,
            fields,
            datatype,
            is_phantom,
            ..TagInfo::default()
        });
        self.scopes.enter(
            self.sources,
            named,
            Target::Value(Meaning::Tag(tag), Reach::Everywhere),
            self.context,
        );
        tag
    }

    /// Enters a definition in its scope, and qualifies its name.
    fn publish(&mut self, id: DefinitionId, context: Context) {
        let definition = &mut self.program.definitions[id.0 as usize];
        let named = Named { name: definition.name.clone(), span: definition.span };
        let prefix = &self.scopes.all[context.scope].prefix;
        if !prefix.is_empty() {
            definition.name = format!("{prefix}{}", named.name).into();
        }
        let mut reach = Reach::Everywhere;
        if context.scope == PRELUDE_SCOPE {
            reach = Reach::of(&named.name);
            self.program.prelude.insert(named.name.clone(), id);
        }
        self.scopes.enter(self.sources, &named, Target::Value(Meaning::Global(id), reach), context);
    }

    /// For the declarations that add to other ones.
    fn attach(&mut self, declaration: &Declaration) {
        let own = |this: &Self, named: &Named| match this.scopes.all[this.context.scope]
            .entries
            .get(&named.name)?
            .target
        {
            Target::Value(meaning, _) => Some(meaning),
            _ => None,
        };
        match declaration {
            Declaration::Import(names) => {
                for named in names {
                    if let (Some(meaning), None) = (self.import(named), own(self, named)) {
                        self.scopes.enter(
                            self.sources,
                            named,
                            Target::Value(meaning, Reach::Everywhere),
                            self.context,
                        );
                    }
                }
            }
            Declaration::Annotation(names, signature) => names
                .iter()
                .filter_map(|named| own(self, named))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|meaning| self.annotate(meaning, signature)),
            Declaration::Observers(names) => {
                for named in names {
                    if let Some(channel) = self.direct(named, Direction::Input) {
                        self.program.tags[channel.0 as usize].is_observer = true;
                    }
                }
            }
            Declaration::Directions(direction, names) => {
                names.iter().for_each(|named| _ = self.direct(named, *direction))
            }
            _ => {}
        }
    }

    fn direct(&mut self, named: &Named, direction: Direction) -> Option<Tag> {
        let channel = match self.scopes.find(self.context.scope, &named.name).map(|found| found.target) {
            Ok(&Target::Value(Meaning::Tag(tag), _)) if self.program.tag(tag).is_channel => Ok(tag),
            _ => self.program.channel_named(&named.name),
        };
        let no_channel = |near: Option<&str>| Problem {
            help: near.map(|other| format!("did you mean `{other}`?")),
            ..Problem::at(named.span, format!("`{}` is no channel of the model", named.name))
        };
        let channel = channel.map_err(|near| self.scopes.problems.push(no_channel(near))).ok()?;
        if self.program.tags[channel.0 as usize]
            .direction
            .replace(direction)
            .is_some_and(|before| before != direction)
        {
            self.scopes.problems.push(Problem::at(
                named.span,
                format!("`{}` cannot be both an input and an output", named.name),
            ));
        }
        Some(channel)
    }

    pub(super) fn import(&mut self, named: &Named) -> Option<Meaning> {
        let importable = || {
            self.scopes.all[..=PRELUDE_SCOPE].iter().flat_map(|scope| &scope.entries).filter_map(
                |(name, entry)| match entry.target {
                    Target::Value(meaning, Reach::Imported) => Some((&**name, meaning)),
                    _ => None,
                },
            )
        };
        let found = importable().find(|found| *found.0 == *named.name).map(|found| found.1);
        if found.is_none() {
            let help = crate::halt::nearest(&named.name, importable().map(|found| found.0))
                .map(|other| format!("did you mean `{other}`?"));
            let message = format!("`{}` is no external or transparent function", named.name);
            self.scopes.problems.push(Problem { help, ..Problem::at(named.span, message) });
        }
        found
    }

    pub(super) fn annotate(&mut self, meaning: Meaning, signature: &Rc<Signature>) {
        let annotation =
            Some(Annotation { signature: signature.clone(), datatypes: self.datatypes_in(&signature.body) });
        match meaning {
            Meaning::Global(id) => self.program.definitions[id.0 as usize].annotation = annotation,
            Meaning::Tag(tag) => self.program.tags[tag.0 as usize].annotation = annotation,
            _ => {}
        }
    }

    /// Resolves the expressions of a declaration that belong to no definition.
    fn operands(&mut self, declaration: &Declaration, context: Context) {
        let mut of_tag = |named: &Named, parts: &mut dyn Iterator<Item = ExprId>| {
            if let Some(Target::Value(Meaning::Tag(tag), _)) =
                self.scopes.all[context.scope].entries.get(&named.name).map(|entry| &entry.target)
            {
                (self.node, self.context) = (Some(Node::Tag(*tag)), context);
                parts.for_each(|part| self.expression(part));
            }
        };
        match declaration {
            Declaration::Channel { names, fields, within, .. } => {
                names.iter().for_each(|named| of_tag(named, &mut fields.iter().chain(within).copied()))
            }
            Declaration::Datatype(_, alternatives) => {
                alternatives.iter().for_each(|(named, fields)| of_tag(named, &mut fields.iter().copied()))
            }
            Declaration::Assert(assertion) => {
                self.program.assertions.push(*assertion);
                self.outside(context, assertion.parts());
            }
            Declaration::Law(named, law) => {
                self.program.laws.push((named.clone(), *law));
                self.outside(context, [*law]);
            }
            Declaration::Print(expression) => {
                self.program.prints.push(*expression);
                self.outside(context, [*expression]);
            }
            _ => {}
        }
    }

    fn outside(&mut self, context: Context, expressions: impl IntoIterator<Item = ExprId>) {
        (self.node, self.context) = (None, context);
        expressions.into_iter().for_each(|expression| self.expression(expression));
    }

    fn define(&mut self, named: &Named, form: Form) -> DefinitionId {
        let Named { name, span } = named.clone();
        let (annotation, free, captures) = Default::default();
        self.program.definitions.push(Definition {
            name,
            span,
            form,
            is_process: false,
            is_recursive: false,
            annotation,
            free,
            captures,
        });
        self.contexts.push(self.context);
        DefinitionId(self.program.definitions.len() as u32 - 1)
    }

    /// Adds a definition for each name that an equation defines, or a clause to a function.
    pub(super) fn equation(&mut self, Equation { left, right: body }: Equation, functions: &mut Functions) {
        let (mut head, mut groups, mut patterns) = (left, Vec::new(), Vec::new());
        while let Expr::Apply(function, arguments) = &self.tree[head] {
            groups.insert(0, arguments.len());
            patterns.splice(0..0, arguments.iter().copied());
            head = *function;
        }
        let latest = functions.latest.take();
        let Expr::Name(name) = &self.tree[head] else {
            return if groups.is_empty() {
                self.parts(left, body)
            } else {
                self.report(head, "only a name can take arguments here")
            };
        };
        let (named, clause) =
            (Named { name: name.clone(), span: self.tree.span(head) }, Clause { patterns, body });
        if groups.is_empty() {
            self.define(&named, Form::Constant(body));
            return;
        }
        let key = (self.context.scope, name.clone());
        let Some(&id) = functions.by_name.get(&key) else {
            functions.latest = Some(self.define(&named, Form::Function { groups, clauses: vec![clause] }));
            return functions.by_name.extend(functions.latest.map(|id| (key, id)));
        };
        let definition = &mut self.program.definitions[id.0 as usize];
        let is_apart = (latest != Some(id) || definition.span.file != named.span.file)
            && self.sources.file(named.span.file).dialect == Dialect::Cspm;
        match &mut definition.form {
            _ if is_apart => {
                let help = format!(
                    "the clauses of a function stand together; the first is at {}",
                    self.sources.place(definition.span)
                );
                self.scopes
                    .problems
                    .push(Problem::at(named.span, format!("`{name}` is defined twice")).help(help))
            }
            Form::Function { groups: first, clauses } if *first == groups => clauses.push(clause),
            _ => self.report(
                left,
                format!("this clause of `{name}` has a different number of arguments from the first"),
            ),
        }
        functions.latest = Some(id);
    }

    fn parts(&mut self, pattern: ExprId, body: ExprId) {
        let outside = self.scope.len();
        self.patterns(&[pattern]);
        for (name, meaning) in self.scope.split_off(outside) {
            let Meaning::Local(variable) = meaning else { continue };
            self.define(
                &Named { name, span: self.tree.span(pattern) },
                Form::Part { pattern, variable, body },
            );
        }
    }
}
