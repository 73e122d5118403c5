//! The Aldebaran format, as CADP and mCRL2 read it.

use crate::machine::{Label, Machine};
use std::fmt::Write;

pub fn aut(machine: &Machine<'_>, rows: &[Vec<(Label, u32)>]) -> String {
    let mut text = format!("des (0, {}, {})\n", rows.iter().map(Vec::len).sum::<usize>(), rows.len());
    for (source, row) in rows.iter().enumerate() {
        for &(label, target) in row {
            // The format has no escapes, and its readers take `tau` and `i` for hidden steps.
            let mut name = machine.show(label).replace('%', "%25").replace('"', "%22");
            if label.is_event() && matches!(name.as_str(), "tau" | "i") {
                name.push('%');
            }
            let _ = writeln!(text, "({source}, \"{name}\", {target})");
        }
    }
    text
}
