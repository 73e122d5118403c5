//! Reads the lines of a diagram. The two notations share nearly all their syntax.

use super::label::{identifier, label};
use super::{Chart, Kind, Region, RegionId, State, StateId, Transition};
use crate::halt::{Problem, Span};
use regex::Regex;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

const DEEPEST: usize = 100;
const NAME: &str = r#"(?:\[\*\]|[\w.]*\[H\*?\]|"[^"]+"|[\w.]+(?:-\w+)*)"#;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("^(?:{})$", text.replace("NAME", NAME))).expect("the pattern is valid")
}

static ARROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?<left>NAME)\s*(?<back><)?-+(?:\[[^\]]*\])?(?:(?i:left|right|up|down|le|ri|do|[lrud])?(?:\[[^\]]*\])?-+)?(?<on>>)?\s*(?<right>NAME)\s*(?<kind><<\w+\*?>>)?\s*(?::(?<label>.*))?",
    )
});
static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?i:state)\s+)?(?:"[^"]*"\s+as\s+)?(?<name>NAME)(?:\s+as\s+"[^"]*")?\s*(?<kind><<\w+\*?>>|\[\[\w+\]\])?(?:\s*#[^\s{]+)*\s*(?:(?<open>\{)\s*(?<close>\})?|:(?<text>.*))?"#,
    )
});
/// The first line of something that is only for the eye, and that may go on for more lines.
static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)(?<note>note\s+[^:"]*)|(?<braces>(?:skinparam|accDescr)\b[^}:]*\{[^}]*)|(?<style><style>)|(?:(?:left|right|center)\s+)?(?<text>legend[\w ]*|title|header|footer)"#,
    )
});
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:note|direction|classDef|class|style|click|hide|show|scale|skinparam|title|caption|header|footer|!theme|!pragma)\s+[^\s:].*|acc(?:Title|Descr)\s*[:{].*|\w+ to \w+ direction",
    )
});
static BEHAVIOUR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\s*(?:(?:entry|exit|do)\s*/|\w+(?:\(.*\))?\s*(?:\[.*\])?\s+/\s|[?!]\w|after\s*\().*")
});
static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^'.*|/'.*?'/").expect("the pattern is valid"));
static CLASS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r":::[\w-]+").expect("the pattern is valid"));

#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Mermaid,
    PlantUml,
}

impl Notation {
    pub fn of_heading(line: &str) -> Option<Notation> {
        match line.split_whitespace().next()?.trim_end_matches(';') {
            "stateDiagram" | "stateDiagram-v2" => Some(Notation::Mermaid),
            word => word.starts_with("@startuml").then_some(Notation::PlantUml),
        }
    }
}

struct Reader {
    chart: Chart,
    notation: Notation,
    names: FxHashMap<String, StateId>,
    /// How each event was first spelt, but for spaces and `_`.
    spellings: FxHashMap<String, String>,
    /// The regions that are open, the innermost last.
    open: Vec<RegionId>,
    span: Span,
}

/// The first diagram of the text, which may stand in a Markdown file.
pub fn chart(text: &str, file: u32) -> Result<Chart, Problem> {
    let mut lines = text.split('\n').scan(0, |start, line| {
        let first = std::mem::replace(start, *start + line.len() + 1) + line.len() - line.trim_start().len();
        Some((line.trim(), Span { file, start: first as u32, end: (first + line.trim().len()) as u32 }))
    });
    let (notation, heading) = lines
        .by_ref()
        .find_map(|(line, span)| Some((Notation::of_heading(line)?, span)))
        .ok_or_else(|| Problem::new("this is no state diagram"))?;
    let chart = Chart { regions: vec![Region::default()], ..Chart::default() };
    let mut reader = Reader {
        chart,
        notation,
        names: FxHashMap::default(),
        spellings: FxHashMap::default(),
        open: vec![0],
        span: heading,
    };
    while let Some((line, span)) =
        lines.next().filter(|line| !["@enduml", "```", "~~~"].iter().any(|end| line.0.starts_with(end)))
    {
        reader.span = span;
        let line = match notation {
            Notation::Mermaid => CLASS.replace_all(line.split("%%").next().unwrap_or(""), ""),
            Notation::PlantUml => COMMENT.replace_all(line, ""),
        };
        let line = line.trim().trim_end_matches(';');
        match block_end(line) {
            Some(is_end) => {
                _ = lines
                    .by_ref()
                    .find(|later| is_end(&later.0.to_lowercase()))
                    .ok_or_else(|| Problem::at(span, "this is never closed"))?
            }
            None => reader.line(line).map_err(|fault| Problem::at(span, fault))?,
        }
    }
    let Chart { states, transitions, .. } = &mut reader.chart;
    transitions.iter_mut().for_each(|step| step.awaits_end &= !states[step.source].regions.is_empty());
    match reader.chart.regions[reader.region()].owner {
        Some(owner) => {
            Err(Problem::at(reader.chart.states[owner].span, "the `{` of this state is never closed"))
        }
        None if reader.chart.states.is_empty() => Err(Problem::at(heading, "this diagram has no states")),
        None => Ok(reader.chart),
    }
}

fn block_end(line: &str) -> Option<fn(&str) -> bool> {
    if line.starts_with("/'") && !line.ends_with("'/") {
        return Some(|line| line.ends_with("'/"));
    }
    let found = BLOCK.captures(line).filter(|_| !ARROW.is_match(line))?;
    Some(match (found.name("braces"), found.name("style")) {
        (Some(_), _) => |line| line.ends_with('}'),
        (_, Some(_)) => |line| line.ends_with("</style>"),
        _ => |line| {
            ["endnote", "endlegend", "endtitle", "endheader", "endfooter"].contains(&&*line.replace(' ', ""))
        },
    })
}

impl Reader {
    fn region(&self) -> RegionId {
        self.open[self.open.len() - 1]
    }

    fn line(&mut self, line: &str) -> Result<(), String> {
        if let Some(found) =
            ARROW.captures(line).filter(|found| found.name("back").is_some() != found.name("on").is_some())
        {
            let (source, target) = if found.name("on").is_some() {
                (&found["left"], &found["right"])
            } else {
                (&found["right"], &found["left"])
            };
            let (source, target) = (self.state(source, Kind::Initial)?, self.state(target, Kind::Final)?);
            found.name("kind").map_or(Ok(()), |kind| self.mark(target, kind.as_str()))?;
            return self.transition(source, target, found.name("label").map_or("", |label| label.as_str()));
        }
        match line {
            "" => Ok(()),
            "}" | "end state" if self.open.len() > 1 => Ok(_ = self.open.pop()),
            "--" | "||" | "---" => {
                let owner = self.chart.regions[self.region()]
                    .owner
                    .ok_or("concurrent regions stand inside a state: put `state Name { }` around them")?;
                self.open.pop();
                self.enter(owner)
            }
            _ if DECORATION.is_match(line) => Ok(()),
            _ => self.declaration(line),
        }
    }

    fn declaration(&mut self, line: &str) -> Result<(), String> {
        let found = DECLARATION
            .captures(line)
            .filter(|found| &found["name"] != "[*]")
            .ok_or("this line is no state, transition or note that tcsp knows")?;
        let state = self.state(&found["name"], Kind::Plain)?;
        if found.name("text").is_some_and(|text| BEHAVIOUR.is_match(text.as_str())) {
            return Err(
                "actions inside a state cannot be carried over: put the event on the transitions".to_owned()
            );
        }
        found.name("kind").map_or(Ok(()), |kind| self.mark(state, kind.as_str()))?;
        if found.name("open").is_none() || found.name("close").is_some() {
            return Ok(());
        }
        self.chart.states[state].span = self.span;
        match self.chart.states[state].regions.last() {
            _ if self.open.iter().any(|&region| self.chart.regions[region].owner == Some(state)) => {
                Err("a state cannot contain itself".to_owned())
            }
            Some(&region) => {
                self.open.push(region);
                Ok(())
            }
            None => self.enter(state),
        }
    }

    fn enter(&mut self, owner: StateId) -> Result<(), String> {
        self.open.push(self.chart.regions.len());
        self.chart.states[owner].regions.push(self.chart.regions.len());
        self.chart.regions.push(Region { owner: Some(owner), ..Region::default() });
        if self.open.len() > DEEPEST { Err(format!("states nest more than {DEEPEST} deep")) } else { Ok(()) }
    }

    fn mark(&mut self, state: StateId, stereotype: &str) -> Result<(), String> {
        match &*stereotype.trim_matches(['<', '>', '[', ']']).to_lowercase() {
            "choice" => {
self.chart.states[state].kind = Kind::Choice;
Ok(())
}
            "fork" | "join" => Err("a fork or a join cannot be carried over: draw the branches as regions of one state, with `--` between".to_owned()),
            "history" | "history*" => Err("history cannot be carried over".to_owned()),
            "start" | "end" => Err(format!("write `[*]` instead of a state with {stereotype}")),
            "entrypoint" | "exitpoint" | "inputpin" | "outputpin" | "expansioninput" | "expansionoutput" | "sdlreceive" => Err(format!("{stereotype} cannot be carried over")),
            _ => Ok(()),
        }
    }

    /// `star` is what `[*]` means here. As the tools draw it, a state stands where it is first named,
    /// except that Mermaid moves it into any composite state that names it.
    fn state(&mut self, name: &str, star: Kind) -> Result<StateId, String> {
        let (home, new) = (self.region(), self.chart.states.len());
        let region = &mut self.chart.regions[home];
        let (state, kind) = match name {
            "[*]" => (
                *if star == Kind::Final { &mut region.end } else { &mut region.initial }.get_or_insert(new),
                star,
            ),
            _ if name.ends_with(']') => return Err("history cannot be carried over".to_owned()),
            _ if self.notation == Notation::PlantUml
                && name.split_once('.').is_some_and(|parts| self.names.contains_key(parts.0)) =>
            {
                return Err("write the state's own name, without that of the state around it".to_owned());
            }
            _ => (*self.names.entry(name.trim_matches('"').to_owned()).or_insert(new), Kind::Plain),
        };
        if state == new {
            self.chart.states.push(State {
                name: name.to_owned(),
                span: self.span,
                kind,
                home,
                regions: Vec::new(),
                leaving: Vec::new(),
            });
        } else if self.notation == Notation::Mermaid
            && self.chart.states[state].home != home
            && !self.chart.outward(home).any(|owner| owner == state)
        {
            let known = self.chart.states[state].home;
            let is_around = |outer: RegionId, inner| {
                outer == 0 || self.chart.outward(inner).any(|owner| self.chart.states[owner].home == outer)
            };
            match (is_around(known, home), is_around(home, known)) {
                (true, _) => self.chart.states[state].home = home,
                (_, true) => {}
                _ => {
                    return Err(format!(
                        "`{name}` stands in two composite states or regions: give each its own name"
                    ));
                }
            }
        }
        Ok(state)
    }

    fn transition(&mut self, source: StateId, target: StateId, text: &str) -> Result<(), String> {
        let label = label(text)?;
        if self.chart.states[source].kind == Kind::Choice
            && label.events.first().is_some_and(|event| event.1.is_none())
        {
            return Err("the condition of a choice cannot be carried over: leave the label out, or make it an event with `?` or `!`".to_owned());
        }
        let mut events = Vec::new();
        for (spelling, direction) in label.events {
            let name = identifier(&spelling.replace(".-", ".m"));
            let signs: String =
                spelling.chars().filter(|&letter| !letter.is_whitespace() && letter != '_').collect();
            let first = self.spellings.entry(name.clone()).or_insert_with(|| signs.clone());
            if *first != signs {
                return Err(format!(
                    "`{signs}` and `{first}` would both be the event `{name}`: tell them apart by letters or digits"
                ));
            }
            let entry = self.chart.events.entry(name.clone());
            events.push(entry.index());
            let known = entry.or_default();
            if known.zip(direction).is_some_and(|(one, other)| one != other) {
                return Err(format!("`{name}` is both an input and an output"));
            }
            *known = known.or(direction);
        }
        self.chart.states[source].leaving.push(self.chart.transitions.len());
        self.chart.transitions.push(Transition {
            source,
            target,
            span: self.span,
            delay: label.delay,
            awaits_end: label.is_effect,
            events,
        });
        Ok(())
    }
}
