//! Reads transition systems in the Aldebaran format. Each visible label becomes a string field of
//! the channel `action`, so that it is the same event in every file.

use crate::budget::Budget;
use crate::eval::{Value, quoted};
use crate::halt::{Halt, Problem, Result, excerpt};
use crate::machine::{Label, Lts, Machine};
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::io::{BufRead, Read};
use std::path::Path;

const LONGEST_LINE: u64 = 1 << 20;

pub fn is_aut(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("aut"))
}

pub struct Aut {
    /// Label 0 is hidden, and label `n + 1` is `names[n]`.
    lts: Lts,
    names: Vec<String>,
}

#[derive(Default)]
struct Reader {
    /// The first state, the transitions and the states.
    header: Option<[u64; 3]>,
    labels: FxHashMap<Box<[u8]>, Label>,
    names: Vec<String>,
    sources: Vec<u32>,
    arcs: Vec<(Label, u32)>,
}

fn number(text: &[u8]) -> Option<u64> {
    let digits = Some(text.trim_ascii()).filter(|digits| (1..19).contains(&digits.len()))?;
    digits.iter().try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| sum * 10 + u64::from(digit - b'0')))
}

/// What stands before the first comma of `(a, b, c)`, between the two, and after the last.
#[inline]
fn triple(text: &[u8]) -> Option<[&[u8]; 3]> {
    let inner = text.strip_prefix(b"(")?.strip_suffix(b")")?;
    let (first, last) =
        (inner.iter().position(|&byte| byte == b',')?, inner.iter().rposition(|&byte| byte == b',')?);
    Some([&inner[..first], inner.get(first + 1..last)?.trim_ascii(), &inner[last + 1..]])
}

impl Reader {
    #[inline]
    fn line(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let line = line.trim_ascii();
        let Some([_, _, states]) = self.header.filter(|_| !line.is_empty()) else {
            return if line.is_empty() { Ok(()) } else { self.header(line) };
        };
        let parts =
            triple(line).and_then(|[source, label, target]| Some((number(source)?, label, number(target)?)));
        let (source, label, target) = parts.ok_or("expected `(SOURCE, \"LABEL\", TARGET)`")?;
        if source.max(target) >= states {
            return Err("this state is beyond the number of states in the first line");
        }
        let name = label.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(label);
        let label = self.labels.get(name).copied().unwrap_or_else(|| {
            self.names.push(String::from_utf8_lossy(name).into_owned());
            *self.labels.entry(name.into()).or_insert(Label(self.names.len() as u32))
        });
        self.sources.push(source as u32);
        self.arcs.push((label, target as u32));
        Ok(())
    }

    fn header(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let rest = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).strip_prefix(b"des");
        let numbers = rest
            .and_then(|rest| triple(rest.trim_ascii()))
            .and_then(|[a, b, c]| Some([number(a)?, number(b)?, number(c)?]));
        let header @ [first, _, states] = numbers.ok_or("expected `des (FIRST, TRANSITIONS, STATES)`")?;
        self.header = Some(header);
        self.labels.extend([&b"tau"[..], b"i"].map(|name| (name.into(), Label::HIDDEN)));
        if first < states && states <= u32::MAX.into() {
            Ok(())
        } else {
            Err("the first state must be below the number of states, and that below 2^32")
        }
    }

    fn finish(self, first: u32, budget: &Budget) -> Result<Aut> {
        let Reader { names, sources, mut arcs, .. } = self;
        let count =
            sources.iter().chain(arcs.iter().map(|arc| &arc.1)).fold(first, |most, &state| most.max(state))
                as usize
                + 1;
        budget.reserve(count * 16 + arcs.len() * 8)?;
        let mut ends = vec![0; count];
        sources.iter().for_each(|&source| ends[source as usize] += 1);
        (1..count).for_each(|state| ends[state] += ends[state - 1]);
        if !sources.is_sorted() {
            let (mut free, given) = (ends.clone(), arcs.clone());
            for (&source, arc) in sources.iter().zip(given).rev() {
                free[source as usize] -= 1;
                arcs[free[source as usize]] = arc;
            }
        }
        Ok(Aut { lts: Lts { start: first, ends, arcs }, names })
    }
}

impl Aut {
    pub fn read(path: &Path, budget: &Budget) -> Result<Aut> {
        let unreadable = |error| Halt::error(format!("cannot read {}: {error}", path.display()));
        let mut file =
            std::io::BufReader::with_capacity(1 << 17, std::fs::File::open(path).map_err(unreadable)?);
        let (mut reader, mut count, mut straddling) = (Reader::default(), 0, Vec::new());
        let mut take = |line: &[u8]| {
            count += 1;
            reader.line(line).map_err(|fault| {
                Problem::new(format!("{}:{count}: {fault}", path.display()))
                    .help(format!("the line is `{}`", excerpt(String::from_utf8_lossy(line).trim())))
            })
        };
        while let block @ [_, ..] = file.fill_buf().map_err(unreadable)? {
            budget.reserve(0)?;
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', block) {
                if block[end] == b'\n' || block.get(end + 1).is_some_and(|&next| next != b'\n') {
                    take(&block[std::mem::replace(&mut start, end + 1)..end])?;
                }
            }
            file.consume(start);
            if start == 0 {
                straddling.clear();
                file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut straddling).map_err(unreadable)?;
                straddling.trim_ascii_end().split(|&byte| byte == b'\r').try_for_each(&mut take)?;
            }
        }
        let [first, transitions, _] =
            reader.header.ok_or_else(|| Halt::error(format!("{} is empty", path.display())))?;
        if transitions != reader.arcs.len() as u64 {
            return Err(Halt::error(format!(
                "{}:1: this promises {transitions} transitions, and the file has {}",
                path.display(),
                reader.arcs.len()
            )));
        }
        reader.finish(first as u32, budget)
    }

    /// With the labels of a machine whose model declares `action`.
    pub fn labelled(mut self, machine: &mut Machine<'_>) -> Lts {
        let action = Value::Tag(machine.program().tag_named("action").expect("the model declares it"));
        let visible =
            self.names.iter().map(|name| machine.label(&Value::dotted(&[action.clone(), Value::text(name)])));
        let labels: Vec<Label> = [Label::HIDDEN].into_iter().chain(visible).collect();
        self.lts.arcs.iter_mut().for_each(|arc| arc.0 = labels[arc.0.0 as usize]);
        self.lts
    }

    pub fn to_script(&self) -> String {
        let names: Vec<String> = self.names.iter().map(|name| quoted(name)).collect();
        let mut text = format!(
            "channel action : Action\nchannel hidden\n\nAction =\n  {{{}}}\n\nMachine = State_{} \\ {{hidden}}\n",
            names.join(",\n   "),
            self.lts.start
        );
        for state in self.lts.states() {
            let steps = self.lts.row(state).iter().map(|&(label, target)| match label.0.checked_sub(1) {
                Some(name) => format!("action.{} -> State_{target}", names[name as usize]),
                None => format!("hidden -> State_{target}"),
            });
            let body = steps.reduce(|all, next| all + "\n  [] " + &next);
            let _ = writeln!(text, "\nState_{state} =\n  {}", body.as_deref().unwrap_or("STOP"));
        }
        text
    }
}
