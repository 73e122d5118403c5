//! Runs tcsp beside whichever of `spin`, `tck-reach` and `merc-refines` are on the PATH.
//!
//! `cargo bench --bench peers -- [spin | tchecker | merc | shapes | online | large | agreement]...`

mod agreement;
mod measure;
mod own;
mod speed;

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |part: &str| wanted.is_empty() || wanted.iter().any(|name| name == part);
    let folder = tempfile::tempdir().expect("a temporary folder");
    let parts: [fn(&Path); 6] =
        [speed::spin, speed::tchecker, speed::merc, own::shapes, own::online, own::large];
    for (name, part) in ["spin", "tchecker", "merc", "shapes", "online", "large"].into_iter().zip(parts) {
        if is_wanted(name) {
            part(folder.path());
        }
    }
    if is_wanted("agreement") && !agreement::agreement(folder.path()) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
