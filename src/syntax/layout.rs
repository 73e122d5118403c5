//! The decisions about tokens that need context: line ends, `<`, `@`, numbers and the words that are
//! keywords only in place.

use super::Dialect;
use super::token::{Token, Unreadable};
use crate::halt::{Problem, Span};
use crate::time::Time;
use logos::Logos;

/// The longest function of a `Timed` section, in tokens.
const FARTHEST_LOOK: usize = 1_024;
const DEEPEST_BRACKETS: usize = 10_000;

pub type Placed<'a> = (usize, Token<'a>, usize);

/// What the text has opened and not yet closed.
#[derive(Clone, Copy, PartialEq)]
enum Open {
    Bracket,
    Sequence,
    Map,
    Let,
    Section,
    /// A replicated operator or a lambda, up to its `@`.
    Binder,
}

struct Layout<'a> {
    text: &'a str,
    file: u32,
    dialect: Dialect,
    lexer: logos::SpannedIter<'a, Token<'a>>,
    raw: Vec<Placed<'a>>,
    /// The index in `raw` of the token after the current one.
    next: usize,
    open: Vec<Open>,
    modules: usize,
    /// Whether the present declaration is a law.
    is_in_law: bool,
    /// The index in `raw` of the `{` of the latest `Timed`.
    section: Option<usize>,
    out: Vec<Placed<'a>>,
}

pub fn tokens<'a>(
    text: &'a str,
    file: u32,
    dialect: Dialect,
    start: Token<'a>,
) -> Result<Vec<Placed<'a>>, Problem> {
    let mut layout = Layout {
        text,
        file,
        dialect,
        lexer: Token::lexer(text).spanned(),
        raw: Vec::new(),
        next: 0,
        open: Vec::new(),
        modules: 0,
        is_in_law: false,
        section: None,
        out: vec![(0, start, 0)],
    };
    while let Some(&placed) = layout.read_ahead()? {
        layout.next += 1;
        let placed = (placed.0, layout.closing_word(placed.1), placed.2);
        if start == Token::StartScript && layout.breaks_before(placed) {
            let end = layout.last().2;
            layout.out.push((end, Token::Break, end));
            layout.is_in_law &= !layout.open.is_empty();
        }
        layout.place(placed)?;
    }
    Ok(layout.out)
}

impl<'a> Layout<'a> {
    fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    /// The next raw token. Those after it are kept in sight, as far as any decision looks.
    fn read_ahead(&mut self) -> Result<Option<&Placed<'a>>, Problem> {
        if self.raw.len() - self.next < FARTHEST_LOOK && !self.lexer.remainder().is_empty() {
            self.raw.drain(..self.next);
            (self.section, self.next) = (self.section.and_then(|at| at.checked_sub(self.next)), 0);
            for (token, range) in self.lexer.by_ref().take(4 * FARTHEST_LOOK) {
                let span = Span { file: self.file, start: range.start as u32, end: range.end as u32 };
                self.raw.push((
                    range.start,
                    token.map_err(|why| unreadable(why, &self.text[range.start..], span))?,
                    range.end,
                ));
            }
        }
        Ok(self.raw.get(self.next))
    }

    fn last(&self) -> Placed<'a> {
        self.out[self.out.len() - 1]
    }

    /// The raw token `ahead` places on, if it starts at `at`.
    fn touching(&self, ahead: usize, at: usize) -> Option<(Token<'a>, usize)> {
        self.raw.get(self.next + ahead).filter(|next| next.0 == at).map(|next| (next.1, next.2))
    }

    fn next_on_line(&self, end: usize) -> Option<Token<'a>> {
        self.raw.get(self.next).filter(|next| !self.text[end..next.0].contains('\n')).map(|next| next.1)
    }

    fn breaks_before(&self, (start, token, _): Placed<'a>) -> bool {
        let (_, last, end) = self.last();
        matches!(self.open.last(), None | Some(Open::Let | Open::Section))
            && ends_operand(last)
            && starts_declaration(token)
            && self.text[end..start].contains('\n')
    }

    /// The tokens that never start a declaration, though their spelling could.
    fn closing_word(&mut self, token: Token<'a>) -> Token<'a> {
        match token {
            Token::Name("exports") if self.modules > 0 => Token::Exports,
            Token::Name("endmodule") if self.modules > 0 => {
                self.modules -= 1;
                Token::EndModule
            }
            Token::Name("when")
                if self.is_in_law
                    && self.open.is_empty()
                    && ends_operand(self.last().1)
                    && !matches!(self.raw.get(self.next), Some((_, Token::Equals, _))) =>
            {
                Token::When
            }
            Token::OpenCurly if self.section == Some(self.next - 1) => Token::OpenSection,
            other => other,
        }
    }

    /// A word at the start of a declaration, where what follows shows that it is no name.
    fn opening_word(&mut self, word: &'a str) -> Token<'a> {
        use Token::*;
        let before_name = matches!(self.raw.get(self.next), Some((_, Name(_), _)));
        match word {
            "module" if before_name => {
                self.modules += 1;
                Module
            }
            "instance" if before_name => Instance,
            "external" | "transparent" if before_name => Import,
            "inputs" if before_name && self.dialect == Dialect::Timed => Inputs,
            "outputs" if before_name && self.dialect == Dialect::Timed => Outputs,
            "observer" if before_name && self.dialect == Dialect::Timed => Observer,
            "law" if before_name && self.dialect == Dialect::Timed => {
                self.is_in_law = true;
                Law
            }
            "Timed" => {
                let mut depth = 0;
                let outside = self.raw[self.next..].iter().position(|&(_, token, _)| {
                    let is_outside = depth == 0 && token != OpenRound;
                    depth += i32::from(token == OpenRound) - i32::from(token == CloseRound);
                    is_outside
                });
                self.section =
                    outside.map(|ahead| self.next + ahead).filter(|&at| self.raw[at].1 == OpenCurly);
                if self.section.is_some() { Timed } else { Name(word) }
            }
            _ => Name(word),
        }
    }

    fn place(&mut self, (start, token, mut end): Placed<'a>) -> Result<(), Problem> {
        use Token::*;
        let last = self.last().1;
        let (infix, timed) = (ends_operand(last), self.dialect == Dialect::Timed);
        let innermost = self.open.last().copied();
        let token = match token {
            Digits(_) => Number(self.number(start, &mut end)?),
            Name("input") if timed && self.next_on_line(end) == Some(Channel) => Input,
            Name("output") if timed && self.next_on_line(end) == Some(Channel) => Output,
            Name(word) if matches!(last, StartScript | Break | Let | Exports | OpenSection) => {
                self.opening_word(word)
            }
            Property(text) => match text.trim_start_matches([':', '[']).trim_start().get(..3) {
                Some("has") => HasTrace(text),
                Some("tau") => TauPriority,
                Some("par") => PartialOrder,
                _ => token,
            },
            OpenRound if self.touching(0, end).is_some_and(|next| next.0 == Bar) => {
                (self.next, end) = (self.next + 1, end + 1);
                OpenMap
            }
            OpenRound
                if self.touching(0, end) == Some((Parallel, end + 2))
                    && self.touching(1, end + 2) == Some((CloseRound, end + 3)) =>
            {
                self.next += 2;
                self.out.extend([(start, OpenMap, end + 1), (end + 1, CloseMap, end + 3)]);
                return Ok(());
            }
            Bar if innermost == Some(Open::Map) && self.touching(0, end) == Some((CloseRound, end + 1)) => {
                (self.next, end) = (self.next + 1, end + 1);
                CloseMap
            }
            OpenSquare if timed && matches!(last, Arrow | Timeout | Interrupt) => OpenWindow,
            Within if timed && innermost != Some(Open::Let) => Patience,
            Not if matches!(last, Assert | StartAssertion) => Deny,
            Less if !infix => OpenSequence,
            From if !infix => {
                self.open.push(Open::Sequence);
                self.out.extend([(start, OpenSequence, start + 1), (start + 1, Minus, end)]);
                return Ok(());
            }
            Greater if innermost == Some(Open::Sequence) => match self.next_on_line(end) {
                Some(Name("when")) if self.is_in_law => CloseSequence,
                // No operand can follow a sequence, so this one compares.
                Some(Name(_) | Digits(_)) => Greater,
                _ => CloseSequence,
            },
            AtLeast
                if innermost == Some(Open::Sequence) && self.touching(0, end) == Some((Equals, end + 1)) =>
            {
                self.next += 1;
                self.open.pop();
                self.out.extend([(start, CloseSequence, start + 1), (start + 1, Same, end + 1)]);
                return Ok(());
            }
            AtLeast
                if innermost == Some(Open::Sequence) && self.touching(0, end) == Some((Greater, end + 1)) =>
            {
                self.next += 1;
                self.open.pop();
                self.out.extend([(start, CloseSequence, start + 1), (start + 1, Wants, end + 1)]);
                return Ok(());
            }
            At if innermost != Some(Open::Binder) && timed => Stamp,
            other => other,
        };
        self.nest(token, infix);
        if self.open.len() > DEEPEST_BRACKETS {
            let message = format!("brackets nest more than {DEEPEST_BRACKETS} deep");
            return Err(Problem::at(self.span(start, end), message));
        }
        self.out.push((start, token, end));
        Ok(())
    }

    fn nest(&mut self, token: Token<'a>, infix: bool) {
        use Token::*;
        let replicates = match token {
            External | Internal | Interleave | Parallel | Semicolon | Backslash | OpenShared | OpenChoice => {
                !infix
            }
            // After `@`, a bracket holds the alphabet of a replicated `||`.
            OpenSquare => !infix && self.last().1 != At,
            _ => false,
        };
        if replicates {
            self.open.push(Open::Binder);
        }
        let innermost = self.open.last().copied();
        match token {
            OpenRound | OpenCurly | OpenSquare | OpenWindow | OpenClosure | OpenRename | OpenShared
            | OpenChoice | OpenInterrupt => {
                self.open.push(Open::Bracket);
            }
            OpenSequence => self.open.push(Open::Sequence),
            OpenMap => self.open.push(Open::Map),
            Let => self.open.push(Open::Let),
            OpenSection => self.open.push(Open::Section),
            CloseRound | CloseCurly | CloseSquare | CloseClosure | CloseRename | CloseShared
            | CloseException | CloseSequence | CloseChoice | CloseInterrupt | CloseMap => {
                self.open.pop();
            }
            Within if innermost == Some(Open::Let) => drop(self.open.pop()),
            At if innermost == Some(Open::Binder) => drop(self.open.pop()),
            _ => {}
        }
    }

    /// Joins digits with the decimal part and the unit that touch them.
    fn number(&mut self, start: usize, end: &mut usize) -> Result<Time, Problem> {
        let timed = self.dialect == Dialect::Timed;
        if timed
            && !self.in_field()
            && let Some((Token::Dot, point)) = self.touching(0, *end)
            && let Some((Token::Digits(_), last)) = self.touching(1, point)
        {
            (self.next, *end) = (self.next + 2, last);
        }
        let digits = &self.text[start..*end];
        let mut unit = Time::ONE;
        if timed && let Some((Token::Name(name), last)) = self.touching(0, *end) {
            unit = Time::unit(name).ok_or_else(|| {
                Problem::at(self.span(*end, last), format!("unknown unit `{name}`"))
                    .help("the units are ns, us, ms, s, min and h")
            })?;
            (self.next, *end) = (self.next + 1, last);
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let exact = || {
            let numer = format!("{whole}{fraction}").parse().ok()?;
            Time::new(numer, 10i64.checked_pow(fraction.len() as u32)?).times(unit).ok()
        };
        exact().ok_or_else(|| Problem::at(self.span(start, *end), "this number does not fit in 64 bits"))
    }

    /// After `.`, `!`, `?` or `$`, digits are fields, also with a minus sign between.
    fn in_field(&self) -> bool {
        let mut before =
            self.out.iter().rev().map(|placed| placed.1).skip_while(|&token| token == Token::Minus);
        matches!(before.next(), Some(Token::Dot | Token::Bang | Token::Query | Token::Dollar))
    }
}

fn ends_operand(token: Token<'_>) -> bool {
    use Token::*;
    matches!(
        token,
        Name(_)
            | Number(_)
            | Text(_)
            | Char(_)
            | Bool(_)
            | Wildcard
            | Property(_)
            | PartialOrder
            | EndModule
            | CloseMap
            | CloseRound
            | CloseCurly
            | CloseClosure
            | CloseRename
            | CloseSequence
    )
}

fn starts_declaration(token: Token<'_>) -> bool {
    use Token::*;
    matches!(
        token,
        Name(_)
            | Digits(_)
            | Text(_)
            | Char(_)
            | Bool(_)
            | Wildcard
            | OpenRound
            | OpenCurly
            | Less
            | Minus
            | Assert
            | Channel
            | Datatype
            | Include
            | Nametype
            | Print
            | Subtype
    )
}

fn unreadable(why: Unreadable, rest: &str, span: Span) -> Problem {
    let first = rest.chars().next().unwrap_or(' ');
    match (why, first) {
        (Unreadable::OpenComment, _) => {
            Problem::at(Span { end: span.start + 2, ..span }, "this comment is never closed").help(
                "`{-` always opens a comment; write a set of negative numbers with a space, as in `{ -5..5}`",
            )
        }
        (_, '"') => Problem::at(span, "this string is never closed"),
        _ => {
            let span = Span { end: span.start + first.len_utf8() as u32, ..span };
            Problem::at(span, format!("unexpected character `{}`", first.escape_debug()))
        }
    }
}
