//! The parts of a text that an editor colours without knowing what its names mean.

use super::token::Token;
use logos::Logos;
use std::ops::Range;

/// Some are keywords only in certain places, and names elsewhere.
pub const KEYWORDS: [&str; 30] = [
    "and",
    "assert",
    "channel",
    "datatype",
    "else",
    "endmodule",
    "exports",
    "external",
    "false",
    "if",
    "include",
    "input",
    "inputs",
    "instance",
    "law",
    "let",
    "module",
    "nametype",
    "not",
    "observer",
    "or",
    "output",
    "outputs",
    "print",
    "subtype",
    "then",
    "transparent",
    "true",
    "when",
    "within",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shade {
    Comment,
    Keyword,
    Number,
    Text,
    Operator,
}

/// In order. It works on a text with errors.
pub fn shades(text: &str) -> Vec<(Range<usize>, Shade)> {
    let (mut found, mut end, mut last) = (Vec::new(), 0, None);
    let tokens = Token::lexer(text).spanned().chain([(Ok(Token::Break), text.len()..text.len())]);
    for (token, range) in tokens {
        // The lexer skips nothing but white space and comments.
        let gap = &text[end..range.start];
        found.extend(
            gap.find(['-', '{']).map(|start| (end + start..end + gap.trim_end().len(), Shade::Comment)),
        );
        last = match token {
            _ if KEYWORDS.contains(&&text[range.clone()]) => Some(Shade::Keyword),
            Ok(Token::Digits(_)) => Some(Shade::Number),
            Ok(Token::Name(_)) => last.filter(|&shade| shade == Shade::Number && gap.is_empty()),
            Ok(Token::Text(_) | Token::Char(_)) => Some(Shade::Text),
            Ok(Token::Refines(_) | Token::Property(_)) => Some(Shade::Keyword),
            Err(_) => None,
            Ok(_) => (!"(){}[],.".contains(&text[range.clone()])).then_some(Shade::Operator),
        };
        end = range.end;
        found.extend(last.map(|shade| (range, shade)));
    }
    found
}
