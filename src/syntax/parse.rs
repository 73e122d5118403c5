//! Runs the grammar, and words its errors.

use super::build::{Builder, Parsed};
use super::grammar::InputParser;
use super::layout::{self, Placed};
use super::token::Token;
use super::{Dialect, ExprId, Signature, Sources, Tree};
use crate::halt::{Problem, Span, excerpt};
use lalrpop_util::ParseError;

pub fn parse(
    sources: &Sources,
    file: u32,
    tree: &mut Tree,
    start: Token<'static>,
) -> Result<Parsed, Problem> {
    let source = sources.file(file);
    let tokens = layout::tokens(&source.text, file, source.dialect, start)?;
    let mut builder = Builder { tree, file, dialect: source.dialect, stray: Default::default() };
    let parsed = InputParser::new().parse(&mut builder, tokens.iter().copied().map(Ok));
    if let (Ok(_), Some(&stray)) = (&parsed, builder.stray.first()) {
        return Err(Problem::at(builder.tree.span(stray), "this can stand only in a pattern"));
    }
    parsed.map_err(|error| {
        let (at, expected) = match error {
            ParseError::User { error } => return error,
            ParseError::UnrecognizedToken { token, expected } => {
                (tokens.iter().position(|&t| t == token), expected)
            }
            ParseError::ExtraToken { token } => (tokens.iter().position(|&t| t == token), Vec::new()),
            ParseError::UnrecognizedEof { expected, .. } => (None, expected),
            ParseError::InvalidToken { .. } => (None, Vec::new()),
        };
        let (before, after) = tokens.split_at(at.unwrap_or(tokens.len()));
        let end = before.last().map_or(0, |placed| placed.2);
        let span = after.first().map_or(builder.span(end, end), |found| builder.span(found.0, found.2));
        let found = match after.first() {
            None => "end of the text".to_owned(),
            Some((_, Token::Break, _)) => "end of the line".to_owned(),
            Some(_) => format!("`{}`", excerpt(sources.text(span))),
        };
        let problem = Problem::at(span, format!("syntax error: unexpected {found}"));
        let help = hint(sources, span, before, after.first()).or_else(|| expectation(&expected));
        Problem { help, ..problem }
    })
}

/// Reads one expression that stands apart from any script, such as an event in a log.
pub fn parse_literal(text: &str) -> Option<(Tree, ExprId)> {
    let mut tree = Tree::default();
    let Parsed::Expression(root) = parse_apart(text, &mut tree, Token::StartExpression)? else { return None };
    Some((tree, root))
}

pub fn parse_signature(text: &str) -> Option<Signature> {
    let Parsed::Signature(signature) = parse_apart(text, &mut Tree::default(), Token::StartSignature)? else {
        return None;
    };
    Some(signature)
}

fn parse_apart(text: &str, tree: &mut Tree, start: Token<'static>) -> Option<Parsed> {
    let tokens = layout::tokens(text, 0, Dialect::Timed, start).ok()?;
    let mut builder = Builder { tree, file: 0, dialect: Dialect::Timed, stray: Default::default() };
    InputParser::new().parse(&mut builder, tokens.into_iter().map(Ok)).ok()
}

/// Advice for the slips that newcomers make.
fn hint(sources: &Sources, span: Span, before: &[Placed<'_>], found: Option<&Placed<'_>>) -> Option<String> {
    use Token::*;
    let last = before.last()?.1;
    let cspm = sources.file(span.file).dialect == Dialect::Cspm;
    let timed_operator = || {
        before
            .windows(2)
            .rev()
            .take(12)
            .any(|pair| matches!((pair[0].1, pair[1].1), (Arrow | Timeout | Interrupt, OpenSquare)))
    };
    let text = sources.text(span);
    Some(match (last, found.map(|placed| placed.1)) {
        (Name("WAIT"), Some(Number(_) | Name(_))) => format!("a delay goes in brackets: `WAIT({text})`"),
        (Name("mu"), Some(Name(_))) => "write recursion as a named equation, or with `let`".to_owned(),
        (Number(_), Some(Name(unit))) if crate::time::Time::unit(unit).is_some() && !cspm => {
            format!("a unit touches its number, as in `5{unit}`")
        }
        (Name("input" | "output"), Some(Channel)) if cspm => {
            "channels have directions only in `.tcsp` files".to_owned()
        }
        (Name(word @ ("input" | "output")), Some(Name(_))) => format!("write `{word} channel {text}`"),
        _ if cspm && timed_operator() => "timed operators belong in a `.tcsp` file".to_owned(),
        (_, None | Some(Name(_) | Equals | Assert | Channel | Datatype)) => {
            let (start, _, end) = unclosed(before)?;
            let open = Span { start: start as u32, end: end as u32, ..span };
            format!("the `{}` on line {} is still open", sources.text(open), sources.line(open))
        }
        _ => return None,
    })
}

fn unclosed<'a>(tokens: &[Placed<'a>]) -> Option<Placed<'a>> {
    use Token::*;
    let mut open = Vec::new();
    for &placed in tokens {
        match placed.1 {
            OpenRound | OpenCurly | OpenClosure | OpenSequence | OpenSection | OpenMap => open.push(placed),
            CloseRound | CloseCurly | CloseClosure | CloseSequence | CloseMap => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

fn expectation(expected: &[String]) -> Option<String> {
    let names: Vec<&str> = expected.iter().map(|name| name.trim_matches('"')).collect();
    if names.contains(&"number") {
        return Some("expected a value or a process".to_owned());
    }
    // After an operand nearly every operator fits, so name only what would end it.
    let enders = [
        ")",
        "}",
        "]",
        "|}",
        "|]",
        "]]",
        "then",
        "else",
        "within",
        "endmodule",
        "=",
        "@",
        "refinement",
        "property",
        "end of line",
    ];
    let shown: Vec<String> = names
        .iter()
        .filter(|name| names.len() <= 5 || enders.contains(name))
        .map(|&name| match name {
            "name" | "string" => format!("a {name}"),
            "refinement" => "a refinement such as `[TF=`".to_owned(),
            "property" => "a property such as `:[deadlock free]`".to_owned(),
            "end of line" => "the end of the line".to_owned(),
            _ => format!("`{name}`"),
        })
        .chain((names.len() > 5).then(|| "an operator".to_owned()))
        .collect();
    (!shown.is_empty()).then(|| format!("expected {}", shown.join(", or ")))
}
