//! What the static operators do to one event. Terms and networks both route events through here.

use super::{Label, Machine};
use crate::eval::{Alphabet, Open, Renaming, Sharing, Value};
use crate::halt::Result;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

pub(super) type Labels = SmallVec<[Label; 2]>;

/// Answers already given.
#[derive(Default)]
pub(super) struct Routes {
    members: FxHashMap<(Alphabet, Label), bool>,
    images: FxHashMap<(Renaming, Label), Labels>,
    owners: FxHashMap<(*const Alphabet, Label), Rc<[usize]>>,
    /// Keeps the addresses in `owners` from being used again.
    lists: Vec<Rc<[Alphabet]>>,
}

/// What a parallel does when one operand offers an event.
pub(super) enum Route {
    Alone,
    Blocked,
    /// These operands, in order, must all take part.
    Together(Rc<[usize]>),
}

impl Machine<'_> {
    pub(super) fn is_in(&mut self, alphabet: &Alphabet, label: Label) -> Result<bool> {
        let Some(event) = self.event(label).filter(|_| alphabet.0.size() != Some(0)).cloned() else {
            return Ok(false);
        };
        let key = (alphabet.clone(), label);
        if let Some(&known) = self.routes.members.get(&key) {
            return Ok(known);
        }
        let member = self.eval.contains(&alphabet.0, event.atoms())?;
        self.routes.members.insert(key, member);
        Ok(member)
    }

    pub(super) fn after_hiding(&mut self, hidden: &Alphabet, label: Label) -> Result<Label> {
        Ok(if self.is_in(hidden, label)? { Label::HIDDEN } else { label })
    }

    pub(super) fn is_tock(&self, sharing: &Sharing, label: Label) -> bool {
        matches!(sharing, Sharing::Timed(_, tock) if self.channel(label) == Some(*tock))
    }

    pub(super) fn route(
        &mut self,
        sharing: &Sharing,
        operands: usize,
        from: usize,
        label: Label,
    ) -> Result<Route> {
        match sharing {
            _ if self.is_tock(sharing, label) => Ok(Route::Together((0..operands).collect())),
            Sharing::Timed(inner, _) => self.route(inner, operands, from, label),
            Sharing::Common(shared) if self.is_in(shared, label)? => {
                Ok(Route::Together((0..operands).collect()))
            }
            Sharing::Each(alphabets) if label.is_event() => Ok(match self.owners(alphabets, label)? {
                owners if owners.binary_search(&from).is_err() => Route::Blocked,
                owners if owners.len() == 1 => Route::Alone,
                owners => Route::Together(owners),
            }),
            _ => Ok(Route::Alone),
        }
    }

    fn owners(&mut self, alphabets: &Rc<[Alphabet]>, label: Label) -> Result<Rc<[usize]>> {
        let key = (alphabets.as_ptr(), label);
        if let (None, Some(event)) = (self.routes.owners.get(&key), self.event(label).cloned()) {
            let mut owners = Vec::new();
            for (index, alphabet) in alphabets.iter().enumerate() {
                owners.extend(self.eval.contains(&alphabet.0, event.atoms())?.then_some(index));
            }
            self.routes.lists.push(alphabets.clone());
            self.routes.owners.insert(key, owners.into());
        }
        Ok(self.routes.owners[&key].clone())
    }

    pub(super) fn images(&mut self, renaming: &Renaming, label: Label) -> Result<Labels> {
        let Some(event) = self.event(label).cloned() else { return Ok(smallvec![label]) };
        let key = (renaming.clone(), label);
        if let Some(known) = self.routes.images.get(&key) {
            return Ok(known.clone());
        }
        let mut images = Labels::new();
        for image in rename(renaming, &event) {
            self.eval.validate_event(image.atoms()).map_err(|halt| halt.located(renaming.span))?;
            images.push(self.label(&image));
        }
        if images.is_empty() {
            images.push(label);
        }
        self.routes.images.insert(key, images.clone());
        Ok(images)
    }

    pub(super) fn preimages(&mut self, renaming: &Renaming, label: Label) -> Result<Labels> {
        let Some(event) = self.event(label).cloned() else { return Ok(smallvec![label]) };
        let mut sources = Labels::new();
        sources.extend(rename(renaming, &event).next().is_none().then_some(label));
        for source in renaming.pairs.iter().filter_map(|(from, to)| swap_start(&event, to, from)) {
            if self.eval.validate_event(source.atoms()).is_ok() {
                sources.push(self.label(&source));
            }
        }
        Ok(sources)
    }
}

/// What becomes of the events that start with `value`, under each pair that applies to them all.
fn rename<'r>(renaming: &'r Renaming, value: &'r Value) -> impl Iterator<Item = Value> + 'r {
    (1..=value.atoms().len()).flat_map(move |length| {
        let start = &value.atoms()[..length];
        let first = renaming.pairs.partition_point(|(from, _)| from.atoms() < start);
        let pairs = renaming.pairs[first..].iter().take_while(move |(from, _)| from.atoms() == start);
        pairs.filter_map(|(from, to)| swap_start(value, from, to))
    })
}

pub(super) fn open_images(renaming: &Renaming, open: &Open) -> Vec<Open> {
    let mut images: Vec<Open> =
        rename(renaming, &open.start).map(|start| Open { start, among: open.among.clone() }).collect();
    if images.is_empty() {
        images.push(open.clone());
    }
    let narrower = renaming
        .pairs
        .iter()
        .filter(|(from, _)| from.atoms().starts_with(open.start.atoms()) && *from != open.start);
    images.extend(narrower.map(|(_, to)| Open { start: to.clone(), among: None }));
    images
}

fn swap_start(value: &Value, old: &Value, new: &Value) -> Option<Value> {
    value.atoms().strip_prefix(old.atoms()).map(|rest| Value::dotted(&[new.atoms(), rest].concat()))
}

/// Calls `visit` with each way of picking one item from every list.
pub(super) fn for_each_combination<'l, T, E>(
    lists: &[&'l [T]],
    mut visit: impl FnMut(&[&'l T]) -> Result<(), E>,
) -> Result<(), E> {
    let Some(mut picks) = lists.iter().map(|list| list.first()).collect::<Option<SmallVec<[&T; 8]>>>() else {
        return Ok(());
    };
    let mut positions: SmallVec<[usize; 8]> = smallvec![0; lists.len()];
    loop {
        visit(&picks)?;
        let Some(wheel) = (0..lists.len()).find(|&wheel| positions[wheel] + 1 < lists[wheel].len()) else {
            return Ok(());
        };
        for turned in 0..=wheel {
            positions[turned] = if turned == wheel { positions[wheel] + 1 } else { 0 };
            picks[turned] = &lists[turned][positions[turned]];
        }
    }
}
