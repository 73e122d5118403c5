//! Which values a closure must keep.
//!
//! A process's state is its place in the text and these values, so a dead variable here would
//! multiply states. A function or process defined by `let` is not a value to keep: whatever it
//! needs is kept instead, which also spares closures from cycles.

use super::{DefinitionId, Form, Program, Symbol};
use crate::syntax::ExprId;
use rustc_hash::FxHashSet;

impl Program {
    pub fn captures(&self, expression: ExprId) -> &[Symbol] {
        let index = expression.0 as usize;
        self.captures[index].get_or_init(|| {
            let mut symbols = Vec::new();
            for &symbol in &self.free[index] {
                match self.lifted(symbol) {
                    Some(id) => symbols.extend(self.definition_captures(id)),
                    None => symbols.push(symbol),
                }
            }
            sorted(symbols)
        })
    }

    pub fn definition_captures(&self, id: DefinitionId) -> &[Symbol] {
        self.definition(id).captures.get_or_init(|| {
            let (mut seen, mut waiting, mut symbols) = (FxHashSet::default(), vec![id], Vec::new());
            while let Some(next) = waiting.pop() {
                for &symbol in self.definition(next).free.iter().filter(|&&symbol| seen.insert(symbol)) {
                    match self.lifted(symbol) {
                        Some(other) => waiting.push(other),
                        None => symbols.push(symbol),
                    }
                }
            }
            sorted(symbols)
        })
    }

    /// The definition of a local function or process.
    pub fn lifted(&self, symbol: Symbol) -> Option<DefinitionId> {
        self.local(symbol).definition.filter(|&id| {
            let definition = self.definition(id);
            definition.is_process || matches!(definition.form, Form::Function { .. })
        })
    }
}

pub(super) fn sorted(mut symbols: Vec<Symbol>) -> Box<[Symbol]> {
    symbols.sort_unstable();
    symbols.dedup();
    symbols.into()
}
