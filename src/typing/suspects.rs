//! Finds text that is legal and seldom meant: events that can never happen, and names that a
//! pattern binds where a constant was meant.

use super::resolve::{Node, Use};
use super::{Builtin, Form, Meaning, Program, Tag};
use crate::halt::Problem;
use crate::syntax::{Collection, Expr, ExprId, Field, Operator, Process};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// A process that mentions more channels than this is taken to mention all.
const MOST_CHANNELS: usize = 64;
/// How many expressions of an operand are looked at.
const LARGEST_OPERAND: usize = 200;

/// `None` where any channel may be meant.
type Mentions = Option<Rc<Vec<Tag>>>;

pub(super) fn suspects(program: &Program, groups: &[Vec<Node>], uses: &[Use]) -> Vec<Problem> {
    let (mentions, mut warnings) = (mentions(program, groups, uses), shadowed_constants(program));
    for id in program.tree.ids().filter(|&id| !program.sources.is_built_in(program.tree.span(id))) {
        if let Expr::Process(Process::Compose(Operator::Shared(events), operands)) = &program.tree[id] {
            warnings.extend(lone_event(program, &mentions, *events, operands));
        }
    }
    warnings
}

fn mentions(program: &Program, groups: &[Vec<Node>], uses: &[Use]) -> FxHashMap<Node, Mentions> {
    let mut used = FxHashMap::<Node, Vec<Node>>::default();
    uses.iter().for_each(|one| used.entry(one.user).or_default().push(one.used));
    let mut known = FxHashMap::<Node, Mentions>::default();
    for group in groups {
        let mut channels = Some(Vec::new());
        for member in group {
            match member {
                Node::Tag(tag) if program.tag(*tag).is_channel => {
                    channels.iter_mut().for_each(|all| all.push(*tag))
                }
                Node::Definition(id) if program.uses_all_events.contains(id) => channels = None,
                _ => {}
            }
            for inner in used.get(member).into_iter().flatten().filter_map(|node| known.get(node)) {
                channels = channels.zip(inner.as_ref()).map(|(mut all, more)| {
                    all.extend(more.iter());
                    all.sort_unstable();
                    all.dedup();
                    all
                });
                channels.take_if(|all| all.len() > MOST_CHANNELS);
            }
        }
        let channels = channels.map(Rc::new);
        known.extend(group.iter().map(|&member| (member, channels.clone())));
    }
    known
}

/// `P [| {a} |] Q`, where only `P` knows of `a`.
fn lone_event(
    program: &Program,
    known: &FxHashMap<Node, Mentions>,
    events: ExprId,
    operands: &[ExprId],
) -> Option<Problem> {
    let of_operand = |&operand: &ExprId| {
        let (mut channels, mut waiting) = (FxHashSet::default(), vec![operand]);
        for _ in 0..LARGEST_OPERAND {
            let Some(id) = waiting.pop() else { return Some(channels) };
            match program.meaning(id) {
                Meaning::Tag(tag) => channels.extend(known.get(&Node::Tag(tag))?.as_ref()?.iter()),
                Meaning::Global(definition) => {
                    channels.extend(known.get(&Node::Definition(definition))?.as_ref()?.iter())
                }
                Meaning::Local(_) | Meaning::Builtin(Builtin::Events | Builtin::Inputs) => return None,
                _ => waiting.extend(program.tree.parts(id)),
            }
        }
        None
    };
    let Expr::Collect(Collection::Set | Collection::Closure, items, _) =
        &program.tree[program.tree.bare(events)]
    else {
        return None;
    };
    let sides: Vec<FxHashSet<Tag>> = operands.iter().map(of_operand).collect::<Option<_>>()?;
    // Beside a process with no events, blocking is the point.
    items.iter().filter(|_| sides.iter().all(|side| !side.is_empty())).find_map(|&item| {
        let head = program.tree.dot_parts(item)[0];
        let Meaning::Tag(channel) = program.meaning(head) else { return None };
        let lacking = sides
            .iter()
            .position(|side| !side.contains(&channel))
            .filter(|_| sides.iter().any(|side| side.contains(&channel)))?;
        let (name, side) = (&program.tag(channel).name, ["left", "right"][lacking.min(1)]);
        let message =
            format!("`{name}` can never happen here: it is shared, and the {side} side never mentions it");
        Some(
            Problem::at(program.tree.span(item), message)
                .help("take it out of the set to let one side do it alone"),
        )
    })
}

/// `c?Limit -> P` or `f(Red) = ..`, with a variable that is then never used.
fn shadowed_constants(program: &Program) -> Vec<Problem> {
    let used: FxHashSet<_> = program
        .tree
        .ids()
        .filter_map(|id| if let Meaning::Local(symbol) = program.meaning(id) { Some(symbol) } else { None })
        .collect();
    let is_value = |definition: &&super::Definition| {
        matches!(definition.form, Form::Constant(_))
            && !definition.is_process
            && !program.sources.is_built_in(definition.span)
    };
    let globals: FxHashSet<_> = program
        .tree
        .ids()
        .filter_map(|id| if let Meaning::Global(id) = program.meaning(id) { Some(id) } else { None })
        .collect();
    let constants: FxHashSet<&str> = globals
        .iter()
        .map(|&id| program.definition(id))
        .filter(is_value)
        .map(|definition| &*definition.name)
        .collect();
    let alternatives: FxHashMap<String, &str> = program
        .tags
        .iter()
        .filter(|tag| tag.datatype.is_some())
        .map(|tag| (tag.name.to_lowercase(), &*tag.name))
        .collect();
    let inputs = program.tree.ids().flat_map(|id| match &program.tree[id] {
        Expr::Process(Process::Prefix(prefix)) => &prefix.fields[..],
        _ => &[],
    });
    let inputs = inputs
        .filter_map(|field| if let Field::Input { pattern, .. } = field { Some(*pattern) } else { None });
    let clauses = program.definitions.iter().flat_map(|definition| match &definition.form {
        // Only before another clause does it matter that a pattern matches everything.
        Form::Function { clauses, .. } => &clauses[..clauses.len() - 1],
        _ => &[],
    });
    let suspect = |pattern: ExprId| {
        let Meaning::Binds(symbol) = program.meaning(pattern) else { return None };
        let name = Some(&*program.local(symbol).name).filter(|_| !used.contains(&symbol))?;
        let help = match alternatives.get(&name.to_lowercase()).filter(|_| name.len() > 1) {
            _ if constants.contains(name) => format!(
                "to mean the constant `{name}`, write `!{name}` or compare with `==`; to take any value, write `_`"
            ),
            alternative => format!("did you mean `{}`? To take any value, write `_`", alternative?),
        };
        Some(
            Problem::at(
                program.tree.span(pattern),
                format!("`{name}` is a new variable here, so it matches every value"),
            )
            .help(help),
        )
    };
    inputs.chain(clauses.flat_map(|clause| clause.patterns.iter().copied())).filter_map(suspect).collect()
}
