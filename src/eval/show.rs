//! Values as CSPm literals, and processes by name.

use super::set::Shape;
use super::value::Code;
use super::{Closure, Evaluator, Set, Term, Value};
use crate::halt::{Result, excerpt};
use crate::syntax::ExprId;
use std::fmt::Write;
use std::rc::Rc;

impl Evaluator<'_> {
    pub fn show(&self, value: &Value) -> String {
        let mut text = String::with_capacity(24);
        self.write(&mut text, value);
        text
    }

    /// What `print` shows: every finite set is written out.
    pub fn printed(&mut self, expression: ExprId) -> Result<String> {
        let value = self.evaluate(expression).and_then(|value| match &value {
            // So that a fault in its arguments shows.
            Value::Process(closure) => self.unfold(closure).map(|_| value.clone()),
            _ => self.canonical(value),
        });
        self.at(expression, value).map(|value| self.show(&value))
    }

    /// For messages: short, and in back quotes.
    pub fn quote(&self, value: &Value) -> String {
        format!("`{}`", excerpt(&self.show(value)))
    }

    pub(super) fn show_all(&self, values: &[Value]) -> String {
        let mut text = String::new();
        self.write_all(&mut text, "", values, "");
        excerpt(&text)
    }

    /// The definition in which `expression` stands.
    pub(super) fn name_at(&self, expression: ExprId) -> String {
        let span = self.program.tree.span(expression);
        let name = self
            .program
            .owner(expression)
            .map_or_else(|| excerpt(&self.program.sources.compact(span)), |owner| owner.name.to_string());
        format!("`{name}` ({})", self.program.sources.place(span))
    }

    /// Names a state by the definition that it is in, and the values that it holds.
    pub fn name_state(&self, term: &Term) -> String {
        let Some((closure, expression)) =
            term.first_closure().and_then(|closure| Some((closure, closure.expression()?)))
        else {
            return "the process".to_owned();
        };
        let names = self.program.captures(expression).iter().map(|&symbol| &self.program.local(symbol).name);
        let values: Vec<String> = names
            .zip(&closure.values)
            .map(|(name, value)| format!("{name} = {}", self.show(value)))
            .collect();
        match values.is_empty() {
            true => self.name_at(expression),
            false => format!("{} with {}", self.name_at(expression), excerpt(&values.join(", "))),
        }
    }

    /// The definition that a state is in, with the values that it holds.
    pub fn name_component(&self, term: &Term) -> String {
        let is_users = |closure: &&Rc<Closure>| {
            closure
                .expression()
                .is_some_and(|id| !self.program.sources.is_built_in(self.program.tree.span(id)))
        };
        let closure = term.closures().into_iter().find(is_users).or(term.first_closure());
        match closure.and_then(|closure| Some((self.program.owner(closure.expression()?)?, closure))) {
            Some((owner, closure)) if closure.values.is_empty() => owner.name.to_string(),
            Some((owner, closure)) => format!("{}({})", owner.name, self.show_all(&closure.values)),
            None => "a process".to_owned(),
        }
    }

    /// A process as its author wrote it, with the values of its variables.
    pub fn name_process(&self, closure: &Closure) -> String {
        match closure.code {
            Code::Builtin(builtin) if closure.values.is_empty() => builtin.name().to_owned(),
            Code::Builtin(builtin) => format!("{}({})", builtin.name(), self.show_all(&closure.values)),
            Code::Defined { id, .. } => self.program.definition(id).name.to_string(),
            Code::Chain => "a sequence of processes".to_owned(),
            Code::Expr(expression) | Code::Chosen(expression) => match self.program.owner(expression) {
                Some(owner) if owner.form.bodies().contains(&expression) => match closure.values.is_empty() {
                    true => owner.name.to_string(),
                    false => format!("{}({})", owner.name, self.show_all(&closure.values)),
                },
                _ => excerpt(&self.program.sources.compact(self.program.tree.span(expression))),
            },
        }
    }

    pub fn write(&self, text: &mut String, value: &Value) {
        match value {
            Value::Number(number) => drop(write!(text, "{number}")),
            Value::Infinity => text.push_str("inf"),
            Value::Bool(truth) => drop(write!(text, "{truth}")),
            Value::Char(letter) => write_quoted(text, '\'', [*letter].into_iter()),
            Value::Tag(tag) => text.push_str(&self.program.tag(*tag).name),
            Value::Dot(atoms) => {
                for (index, atom) in atoms.iter().enumerate() {
                    text.push_str(if index == 0 { "" } else { "." });
                    match atom {
                        Value::Number(number) if number.denom() != 1 => drop(write!(text, "({number})")),
                        _ => self.write(text, atom),
                    }
                }
            }
            Value::Tuple(items) => self.write_all(text, "(", items, ")"),
            Value::Sequence(items) if matches!(items.first(), Some(Value::Char(_))) => {
                write_quoted(
                    text,
                    '"',
                    items
                        .iter()
                        .filter_map(|item| if let Value::Char(letter) = item { Some(*letter) } else { None }),
                );
            }
            Value::Sequence(items) => self.write_all(text, "<", items, ">"),
            Value::Stream(_) => text.push_str("<..>"),
            Value::Set(set) => self.write_set(text, set),
            Value::Map(pairs) => {
                text.push_str("(|");
                for (index, pair) in pairs.iter().enumerate() {
                    self.write_all(text, if index == 0 { " " } else { ", " }, &pair.contents()[..1], " => ");
                    self.write(text, &pair.contents()[1]);
                }
                text.push_str(" |)");
            }
            Value::Function(closure) | Value::Process(closure) => text.push_str(&self.name_process(closure)),
            Value::Linear(_) => text.push_str("a measured time"),
            Value::Failed(_) => text.push('_'),
        }
    }

    fn write_set(&self, text: &mut String, set: &Set) {
        let values = |sets: &[&Set]| sets.iter().map(|&set| Value::Set(set.clone())).collect::<Vec<_>>();
        match set.shape() {
            // `{-` would open a comment.
            Shape::Listed(members)
                if members.first().is_some_and(|first| first.atoms()[0] < Value::whole(0)) =>
            {
                self.write_all(text, "{ ", members, "}");
            }
            Shape::Listed(members) => self.write_all(text, "{", members, "}"),
            Shape::Range(None, _) => text.push_str("Int"),
            Shape::Range(Some(from), to) => {
                let (space, to) =
                    (if *from < 0 { " " } else { "" }, to.map_or(String::new(), |to| to.to_string()));
                let _ = write!(text, "{{{space}{from}..{to}}}");
            }
            Shape::Processes => text.push_str("Proc"),
            Shape::Maps(keys, images) => self.write_all(text, "Map(", &values(&[keys, images]), ")"),
            Shape::Characters => text.push_str("Char"),
            Shape::Completions(prefixes) => self.write_all(text, "{| ", prefixes, " |}"),
            Shape::Dotted(fields) => {
                self.write(text, &Value::Dot(fields.iter().cloned().map(Value::Set).collect()))
            }
            Shape::Tuples(sets) => self.write_all(text, "(", &values(&sets.iter().collect::<Vec<_>>()), ")"),
            Shape::Sequences(of) => self.write_all(text, "Seq(", &values(&[of]), ")"),
            Shape::Subsets(of) => self.write_all(text, "Set(", &values(&[of]), ")"),
            Shape::Union(left, right) => self.write_all(text, "union(", &values(&[left, right]), ")"),
            Shape::Intersection(left, right) => self.write_all(text, "inter(", &values(&[left, right]), ")"),
            Shape::Difference(left, right) => self.write_all(text, "diff(", &values(&[left, right]), ")"),
        }
    }

    fn write_all(&self, text: &mut String, open: &str, values: &[Value], close: &str) {
        text.push_str(open);
        for (index, value) in values.iter().enumerate() {
            text.push_str(if index == 0 { "" } else { ", " });
            self.write(text, value);
        }
        text.push_str(close);
    }
}

/// As a string literal.
pub fn quoted(text: &str) -> String {
    let mut literal = String::new();
    write_quoted(&mut literal, '"', text.chars());
    literal
}

fn write_quoted(text: &mut String, quote: char, letters: impl Iterator<Item = char>) {
    text.push(quote);
    for letter in letters {
        match letter {
            '\n' => text.push_str("\\n"),
            '\r' => text.push_str("\\r"),
            '\t' => text.push_str("\\t"),
            _ if letter == quote || letter == '\\' => text.extend(['\\', letter]),
            _ => text.push(letter),
        }
    }
    text.push(quote);
}
