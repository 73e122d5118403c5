//! Modules and their instances, as a tree of scopes.
//!
//! An instance is a copy of its module's text, with an equation for each argument. A module with
//! parameters also gets a phantom instance, which nothing can name, so that its text is always checked.

use super::Meaning;
use super::builtin::Reach;
use crate::halt::{Problem, Span};
use crate::syntax::{Declaration, Equation, Expr, ExprId, Module, Name, Named, Sources, Tree};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const MOST_EXPRESSIONS: usize = 10_000_000;
const DEEPEST_MODULES: usize = 200;

pub(super) type ScopeId = usize;

#[derive(Clone)]
pub(super) enum Target {
    Value(Meaning, Reach),
    /// It has a scope unless it has parameters.
    Module(Rc<(Module, Context)>, Option<ScopeId>),
    /// It has no scope until its module is found.
    Instance(Option<ScopeId>),
}

pub(super) struct Entry {
    pub target: Target,
    pub span: Span,
    pub is_exported: bool,
}

#[derive(Default)]
pub(super) struct Scope {
    parent: Option<ScopeId>,
    /// Qualifies its names from the top level.
    pub prefix: String,
    pub entries: FxHashMap<Name, Entry>,
    pub is_phantom: bool,
    is_copy: bool,
    /// The names of the modules that were being opened when this was.
    openers: Vec<Span>,
}

/// Where a declaration stands.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    pub scope: ScopeId,
    pub is_exported: bool,
    /// The place of its `Timed` section among all.
    pub section: Option<u32>,
}

pub(super) struct Placed {
    pub declaration: Declaration,
    pub context: Context,
    /// Where the right side of an equation is read. That differs for the argument of an instance.
    pub reader: Context,
}

pub(super) struct Found<'s> {
    pub target: &'s Target,
    /// Whether the name leads into an instance.
    pub enters_instance: bool,
}

pub(super) enum Missing {
    Unknown,
    /// An instance on the way has no scope yet.
    Pending,
    Other(String),
}

#[derive(Default)]
pub(super) struct Scopes {
    pub all: Vec<Scope>,
    pub placed: Vec<Placed>,
    /// Each `Timed` keyword, with its function.
    pub sections: Vec<(Span, Option<ExprId>, Context)>,
    pub problems: Vec<Problem>,
    instances: Vec<(Named, Named, Vec<ExprId>, Context)>,
}

impl Scopes {
    pub fn add(&mut self, parent: Option<ScopeId>) -> ScopeId {
        self.all.push(Scope { parent, ..Scope::default() });
        self.all.len() - 1
    }

    pub fn enter(&mut self, sources: &Sources, named: &Named, target: Target, context: Context) {
        let entry = Entry { target, span: named.span, is_exported: context.is_exported };
        if named.name.contains("::") {
            self.problems.push(Problem::at(named.span, "a name with `::` cannot be defined here"));
        } else if let Some(other) = self.all[context.scope].entries.insert(named.name.clone(), entry) {
            let help = format!("the other definition is at {}", sources.place(named.span.min(other.span)));
            let message = format!("`{}` is defined twice", named.name);
            self.problems.push(Problem::at(named.span.max(other.span), message).help(help));
        }
    }

    /// Gives a name in a variant's module the meaning that it has in the original module. Outside
    /// every module, the original is in reach already.
    pub fn share(&mut self, sources: &Sources, named: &Named, context: Context) {
        let prefix = &self.all[context.scope].prefix;
        let mut alike = self.all.iter().filter(|other| !prefix.is_empty() && other.prefix == *prefix);
        if let Some(target) = alike.find_map(|other| Some(other.entries.get(&named.name)?.target.clone())) {
            self.enter(sources, named, target, context);
        }
    }

    pub fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + Clone {
        std::iter::successors(Some(scope), |&scope| self.all[scope].parent)
    }

    pub fn find(&self, from: ScopeId, name: &str) -> Result<Found<'_>, Missing> {
        let mut parts = name.split("::");
        let mut holder = parts.next().unwrap_or(name);
        let first = self
            .outward(from)
            .find_map(|scope| self.all[scope].entries.get(holder))
            .ok_or(Missing::Unknown)?;
        let mut found = Found { target: &first.target, enters_instance: false };
        for part in parts {
            let scope = match found.target {
                Target::Module(_, Some(scope)) | Target::Instance(Some(scope)) => *scope,
                Target::Instance(None) => return Err(Missing::Pending),
                Target::Module(..) => {
                    return Err(Missing::Other(format!(
                        "`{holder}` has parameters, so only an `instance` of it has members"
                    )));
                }
                Target::Value(..) => return Err(Missing::Other(format!("`{holder}` is not a module"))),
            };
            let entry = self.all[scope]
                .entries
                .get(part)
                .ok_or_else(|| Missing::Other(format!("`{holder}` has no member `{part}`")))?;
            if !entry.is_exported && self.outward(from).all(|outer| outer != scope) {
                return Err(Missing::Other(format!(
                    "`{part}` is private to `{holder}`; put it after `exports`"
                )));
            }
            found = Found {
                target: &entry.target,
                enters_instance: found.enters_instance || matches!(found.target, Target::Instance(_)),
            };
            holder = part;
        }
        Ok(found)
    }

    pub fn place(&mut self, sources: &Sources, tree: &mut Tree, block: Vec<Declaration>, context: Context) {
        for declaration in block {
            match declaration {
                Declaration::Timed { keyword, function, block } => {
                    self.sections.push((keyword, function, context));
                    self.place(
                        sources,
                        tree,
                        block,
                        Context { section: Some(self.sections.len() as u32 - 1), ..context },
                    );
                }
                Declaration::Module(module) => {
                    let (name, is_plain) = (module.name.clone(), module.parameters.is_empty());
                    let mut scope = None;
                    if is_plain || !self.all[context.scope].is_copy {
                        let unknown = module
                            .parameters
                            .iter()
                            .map(|&pattern| tree.add(Expr::Wildcard, tree.span(pattern)))
                            .collect();
                        let phantom = self.open(
                            sources,
                            tree,
                            (module.clone(), context),
                            (&name, unknown, context),
                            false,
                        );
                        scope = phantom.filter(|_| is_plain);
                    }
                    self.enter(sources, &name, Target::Module(Rc::new((module, context)), scope), context);
                }
                Declaration::Instance { name, module, arguments } => {
                    self.enter(sources, &name, Target::Instance(None), context);
                    self.instances.push((name, module, arguments, context));
                }
                // The parser cannot see that a file is included in a module.
                declaration => {
                    match declaration.job(tree).filter(|_| !self.all[context.scope].prefix.is_empty()) {
                        Some((span, what)) => {
                            self.problems.push(Problem::at(span, format!("{what} cannot stand in a module")))
                        }
                        None => self.placed.push(Placed { declaration, context, reader: context }),
                    }
                }
            }
        }
    }

    /// Gives a module's text a scope, under the name and with the arguments that `user` has.
    fn open(
        &mut self,
        sources: &Sources,
        tree: &mut Tree,
        (module, home): (Module, Context),
        (name, arguments, user): (&Named, Vec<ExprId>, Context),
        is_instance: bool,
    ) -> Option<ScopeId> {
        let outer = &self.all[user.scope];
        let fault = match outer.openers.contains(&module.name.span) {
            true => Some(format!("`{}` contains an instance of itself", module.name.name)),
            false if outer.openers.len() > DEEPEST_MODULES => {
                Some(format!("modules nest more than {DEEPEST_MODULES} deep"))
            }
            false => (tree.size() > MOST_EXPRESSIONS)
                .then(|| format!("the instances of modules have more than {MOST_EXPRESSIONS} expressions")),
        };
        if let Some(fault) = fault {
            self.problems.push(Problem::at(name.span, fault));
            return None;
        }
        self.all.push(Scope {
            parent: Some(home.scope),
            prefix: format!("{}{}::", outer.prefix, name.name),
            entries: FxHashMap::default(),
            is_phantom: outer.is_phantom || (!is_instance && !arguments.is_empty()),
            is_copy: outer.is_copy || is_instance,
            openers: [&outer.openers[..], &[module.name.span]].concat(),
        });
        let context = Context { scope: self.all.len() - 1, is_exported: false, ..home };
        // Even an empty module counts toward the limit.
        tree.add(Expr::Wildcard, name.span);
        for (&left, right) in module.parameters.iter().zip(arguments) {
            self.placed.push(Placed {
                declaration: Declaration::Equation(Equation { left, right }),
                context,
                reader: user,
            });
        }
        self.place(sources, tree, module.private, context);
        self.place(sources, tree, module.exported, Context { is_exported: true, ..context });
        Some(context.scope)
    }

    /// An instance may be of a module inside another instance, so they are made in rounds.
    pub fn make_instances(&mut self, sources: &Sources, tree: &mut Tree) {
        while !self.instances.is_empty() && self.problems.is_empty() {
            let (mut waiting, mut has_made) = (Vec::new(), false);
            for (name, module, arguments, context) in std::mem::take(&mut self.instances) {
                let fault = match self.find(context.scope, &module.name).map(|found| found.target.clone()) {
                    Ok(Target::Module(template, _)) if template.0.parameters.len() == arguments.len() => {
                        let copy = (tree.copy_module(&template.0), template.1);
                        let scope = self.open(sources, tree, copy, (&name, arguments, context), true);
                        self.all[context.scope]
                            .entries
                            .entry(name.name)
                            .and_modify(|entry| entry.target = Target::Instance(scope));
                        has_made = true;
                        continue;
                    }
                    Err(Missing::Pending) => {
                        waiting.push((name, module, arguments, context));
                        continue;
                    }
                    Ok(Target::Module(template, _)) => {
                        format!(
                            "`{}` has {} parameters, not {}",
                            module.name,
                            template.0.parameters.len(),
                            arguments.len()
                        )
                    }
                    Ok(_) => format!("`{}` is not a module", module.name),
                    Err(Missing::Unknown) => format!("unknown module `{}`", module.name),
                    Err(Missing::Other(fault)) => fault,
                };
                self.problems.push(Problem::at(module.span, fault));
            }
            if let Some((name, ..)) = waiting.first().filter(|_| !has_made) {
                self.problems
                    .push(Problem::at(name.span, format!("the instance `{}` depends on itself", name.name)));
            }
            self.instances.extend(waiting);
        }
    }
}
