mod files;
mod fuzz;
mod git;
mod harmless;
mod hostile;
mod verdicts;

use super::*;

/// Loads `source` as a file of its own. An error comes without the file's path.
fn load(source: &str, is_from_home: bool) -> Result<Rules, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, source).unwrap();
    let path = format!("{}:", file.path().display());
    Rules::load(&[(file.path().into(), is_from_home)]).map_err(|e| e.to_string().strip_prefix(&path).unwrap().into())
}

/// Asserts that `classify` gives `expected` for all the scripts, and names every one for which it does not.
#[track_caller]
fn assert_all<T: PartialEq + std::fmt::Debug>(classify: impl Fn(&str) -> T, expected: T, scripts: &[&str]) {
    let wrong: Vec<_> = scripts.iter().map(|s| (s, classify(s))).filter(|(_, found)| *found != expected).collect();
    assert!(wrong.is_empty(), "not {expected:?}: {wrong:#?}");
}
