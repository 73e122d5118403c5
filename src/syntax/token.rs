//! Tokens. Those without a spelling here are made from the others by `layout`.

use super::{Model, Relation, TimedRelation};
use crate::time::Time;
use logos::{FilterResult, Lexer, Logos};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unreadable {
    #[default]
    Character,
    OpenComment,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(error = Unreadable)]
#[logos(skip r"[ \t\n\x0c\u{a0}\u{feff}]+")]
#[logos(skip(r"--[^\n]*", allow_greedy = true))]
#[rustfmt::skip]
pub enum Token<'a> {
    #[token("{-", skip_comment)]
    Comment,
    #[regex(r"(\p{XID_Start}[\p{XID_Continue}']*::)*(\p{XID_Start}[\p{XID_Continue}']*|_[\p{XID_Continue}']+)")]
    Name(&'a str),
    #[regex("[0-9]+")]
    Digits(&'a str),
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    Text(&'a str),
    #[regex(r"'([^'\\\n]|\\[^\n])'")]
    Char(&'a str),
    #[regex(r":\[[a-z \t\n\-]+(\[[A-Za-z \t]*\][ \t\n]*)?\]")]
    Property(&'a str),
    #[token("[T=", |_| Relation::Untimed(Model::Traces))]
    #[token("[F=", |_| Relation::Untimed(Model::Failures))]
    #[token("[FD=", |_| Relation::Untimed(Model::FailuresDivergences))]
    #[token("[V=", |_| Relation::Refusals { throughout: false, divergence: false })]
    #[token("[VD=", |_| Relation::Refusals { throughout: false, divergence: true })]
    #[token("[R=", |_| Relation::Refusals { throughout: true, divergence: false })]
    #[token("[RD=", |_| Relation::Refusals { throughout: true, divergence: true })]
    #[token("[TT=", |_| Relation::Timed(TimedRelation::Traces))]
    #[token("[TF=", |_| Relation::Timed(TimedRelation::Failures))]
    #[token("[TFO=", |_| Relation::Timed(TimedRelation::FailuresOutputs))]
    #[token("[IOCO=", |_| Relation::Timed(TimedRelation::Ioco))]
    Refines(Relation),
    #[token("true", |_| true)] #[token("false", |_| false)]
    
    Bool(bool),

    #[token("and")] And,
    #[token("assert")] Assert,
    #[token("channel")] Channel,
    #[token("datatype")] Datatype,
    #[token("else")] Else,
    #[token("if")] If,
    #[token("include")] Include,
    #[token("let")] Let,
    #[token("nametype")] Nametype,
    #[token("not")] Not,
    #[token("or")] Or,
    #[token("print")] Print,
    #[token("subtype")] Subtype,
    #[token("then")] Then,
    #[token("within")] Within,

    #[token("(")] OpenRound,
    #[token(")")] CloseRound,
    #[token("{")] OpenCurly,
    #[token("}")] CloseCurly,
    #[token("[")] OpenSquare,
    #[token("]")] CloseSquare,
    #[token("{|")] OpenClosure,
    #[token("|}")] CloseClosure,
    #[token("[[")] OpenRename,
    #[token("]]")] CloseRename,
    #[token("[|")] OpenShared,
    #[token("|]")] CloseShared,
    #[token("|>")] CloseException,
    #[token("[+")] OpenChoice,
    #[token("+]")] CloseChoice,
    #[token("/+")] OpenInterrupt,
    #[token("+\\")] CloseInterrupt,

    #[token("_")] Wildcard,
    #[token(",")] Comma,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token(":")] Colon,
    #[token("::")] HasType,
    #[token("=")] Equals,
    #[token("=>")] Wants,
    #[token("=>*")] Extends,
    #[token("|")] Bar,
    #[token("@")] At,
    #[token("@@")] AtAt,
    #[token("<-")] From,
    #[token("<->")] Link,
    #[token("+")] Plus,
    #[token("-")] Minus,
    #[token("*")] Star,
    #[token("/")] Slash,
    #[token("%")] Percent,
    #[token("^")] Caret,
    #[token("#")] Hash,
    #[token("==")] Same,
    #[token("!=")] Differs,
    #[token("<")] Less,
    #[token("<=")] AtMost,
    #[token(">")] Greater,
    #[token(">=")] AtLeast,
    #[token("?")] Query,
    #[token("!")] Bang,
    #[token("$")] Dollar,
    #[token("&")] Ampersand,
    #[token("->")] Arrow,
    #[token(";")] Semicolon,
    #[token("[>")] Timeout,
    #[token("/\\")] Interrupt,
    #[token("[]")] External,
    #[token("|~|")] Internal,
    #[token("||")] Parallel,
    #[token("|||")] Interleave,
    #[token("\\")] Backslash,
    #[token("|\\")] Project,

    Number(Time),
    Input,
    Output,
    Inputs, Outputs, Observer, Law, When,
    Module,
    Exports,
    EndModule,
    Instance,
    Import,
    Timed,
    /// The `{` of a `Timed` section.
    OpenSection,
    OpenMap,
    CloseMap,
    HasTrace(&'a str),
    TauPriority,
    PartialOrder,
    OpenSequence,
    CloseSequence,
    /// The `within` of a channel.
    Patience,
    /// The `not` of `assert not`.
    Deny,
    /// The `@` of `a@u`.
    Stamp,
    /// The `[` of a timed operator.
    OpenWindow,
    /// A line end that ends a declaration.
    Break,
    /// The first token of each input tells the grammar what to read.
    StartScript,
    StartExpression,
    StartAssertion,
    StartSignature,
}

fn skip_comment<'a>(lexer: &mut Lexer<'a, Token<'a>>) -> FilterResult<(), Unreadable> {
    let rest = lexer.remainder().as_bytes();
    let (mut depth, mut at) = (1, 0);
    while depth > 0 {
        match rest.get(at..at + 2) {
            Some(b"{-") => (depth, at) = (depth + 1, at + 2),
            Some(b"-}") => (depth, at) = (depth - 1, at + 2),
            Some(_) => at += 1,
            None => return FilterResult::Error(Unreadable::OpenComment),
        }
    }
    lexer.bump(at);
    FilterResult::Skip
}

pub fn compact(text: &str) -> String {
    let (mut result, mut end) = (String::new(), 0);
    for (_, range) in Token::lexer(text).spanned() {
        if range.start > end && !result.is_empty() {
            result.push(' ');
        }
        end = range.end;
        result.push_str(&text[range]);
    }
    result
}

/// The content of a string or character literal, quotes and escapes removed.
pub fn unquote(literal: &str) -> String {
    let mut rest = literal[1..literal.len() - 1].chars();
    let mut text = String::new();
    while let Some(next) = rest.next() {
        text.push(match next {
            '\\' => match rest.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                other => other.unwrap_or('\\'),
            },
            plain => plain,
        });
    }
    text
}
