//! Reads the edges of a DOT graph.

use crate::halt::{Problem, Span};
use lalrpop_util::ParseError;
use logos::{Lexer, Logos};

lalrpop_util::lalrpop_mod!(grammar, "/dot.rs");

#[derive(Logos, Clone, Debug, PartialEq)]
#[logos(skip r"\s+")]
#[logos(skip(r"(//|#)[^\n]*", allow_greedy = true))]
#[logos(skip r"/\*([^*]|\*+[^*/])*\*+/")]
#[rustfmt::skip]
pub enum Token {
    /// An HTML label keeps its outer `<` and `>`.
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*|-?(\.[0-9]+|[0-9]+(\.[0-9]*)?)", |lexer| lexer.slice().to_owned(), priority = 1)]
    #[regex(r#""([^"\\]|\\(.|\n))*""#, unquoted)]
    #[token("<", html)]
    Name(String),
    #[token("strict", ignore(case))] Strict,
    #[token("graph", ignore(case))] #[token("digraph", ignore(case))] Graph,
    #[token("subgraph", ignore(case))] Subgraph,
    #[token("node", ignore(case))] #[token("edge", ignore(case))] Defaults,
    #[token("->")] Arrow,
    #[token("{")] OpenCurly,
    #[token("}")] CloseCurly,
    #[token("[")] OpenSquare,
    #[token("]")] CloseSquare,
    #[token("=")] Equals,
    #[token(":")] Colon,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
}

fn unquoted(lexer: &mut Lexer<'_, Token>) -> String {
    let quoted = lexer.slice();
    quoted[1..quoted.len() - 1].replace("\\\n", "").replace("\\\"", "\"")
}

fn html(lexer: &mut Lexer<'_, Token>) -> Option<String> {
    let mut depth = 1;
    let end = lexer.remainder().find(|letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0
    })?;
    lexer.bump(end + 1);
    Some(lexer.slice().to_owned())
}

#[derive(Clone, Debug)]
pub struct Edge {
    /// Where it starts in the text.
    pub at: usize,
    pub from: String,
    pub to: String,
    pub label: String,
}

impl Edge {
    pub(super) fn chain(
        at: usize,
        first: String,
        rest: Vec<String>,
        attributes: Vec<(String, String)>,
    ) -> Vec<Edge> {
        let label = attributes
            .into_iter()
            .rfind(|(name, _)| name == "label")
            .map(|(_, label)| label)
            .unwrap_or_default();
        let nodes: Vec<String> = [first].into_iter().chain(rest).collect();
        nodes
            .windows(2)
            .map(|pair| Edge { at, from: pair[0].clone(), to: pair[1].clone(), label: label.clone() })
            .collect()
    }
}

pub fn place(file: u32, at: usize) -> Span {
    Span { file, start: at as u32, end: at as u32 }
}

pub fn edges(text: &str, file: u32) -> Result<Vec<Edge>, Problem> {
    let tokens = Token::lexer(text)
        .spanned()
        .map(|(token, range)| token.map(|token| (range.start, token, range.end)).map_err(|()| range.start));
    grammar::GraphParser::new().parse(tokens).map_err(|error| {
        let at = match error {
            ParseError::InvalidToken { location }
            | ParseError::UnrecognizedEof { location, .. }
            | ParseError::User { error: location } => location,
            ParseError::UnrecognizedToken { token, .. } | ParseError::ExtraToken { token } => token.0,
        };
        Problem::at(place(file, at), "this is not a directed graph in DOT")
    })
}
