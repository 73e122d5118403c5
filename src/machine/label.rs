//! What a step shows: a numbered event, termination, or nothing.

use crate::eval::Value;
use crate::syntax::Direction;
use crate::typing::Tag;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

impl Label {
    pub const HIDDEN: Label = Label(0);
    pub const DONE: Label = Label(1);
    const FIRST_EVENT: u32 = 2;

    pub fn is_event(self) -> bool {
        self.0 >= Label::FIRST_EVENT
    }
}

/// Events are numbered as they turn up.
#[derive(Default)]
pub(super) struct Events(IndexMap<Value, (Tag, Option<Direction>), FxBuildHasher>);

impl Events {
    pub fn label(&mut self, event: &Value, direction: impl Fn(Tag) -> Option<Direction>) -> Label {
        let index = self.0.get_index_of(event).unwrap_or_else(|| {
            let channel = event.head().expect("an event starts with its channel");
            self.0.insert_full(event.clone(), (channel, direction(channel))).0
        });
        Label(index as u32 + Label::FIRST_EVENT)
    }

    pub fn get(&self, label: Label) -> Option<(&Value, &(Tag, Option<Direction>))> {
        self.0.get_index(label.0.checked_sub(Label::FIRST_EVENT)? as usize)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
