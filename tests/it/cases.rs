//! Where test cases come from. The property tests share this file.

use std::path::PathBuf;

/// How many random cases to try. `TCSP_CASES` and `TCSP_FIRST_SEED` ask for more, or others.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let first = setting("TCSP_FIRST_SEED").unwrap_or(0);
    first..first + setting("TCSP_CASES").unwrap_or(usual)
}

pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The models in a folder of the project, as (path, text).
pub fn models_in(folder: &str) -> Vec<(String, String)> {
    let entries = std::fs::read_dir(project(folder)).expect("the folder exists");
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("it is readable").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "tcsp" || extension == "csp"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
        .iter()
        .map(|path| (path.display().to_string(), std::fs::read_to_string(path).expect("it is text")))
        .collect()
}
