use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// `zz` and `ok` are no programs, and nothing here spells a path, so a script of these is safe to run.
const SHELL: &[&str] = &[
    "zz",
    "zz",
    " zz ",
    "ok ",
    "ok ",
    "z",
    " ",
    "\n",
    "\n",
    ";",
    "&&",
    "|",
    "'",
    "\"",
    "\\",
    "\\\n",
    "#",
    "`",
    "$",
    "$(",
    "(",
    ")",
    "${a:-",
    "{",
    "}",
    "a=",
    "<<E",
    "<<'E'",
    "\nE\n",
    "E",
    ">",
    "<",
    "2>&1",
    "\r",
    "\t",
    "é",
    "\u{10ffff}",
    "!",
    ",",
    "[",
    "]",
    "=",
    "-",
    "command ",
    "time ",
];
const STARLARK: &[&str] = &[
    "prefix_rule(",
    "match=",
    "a",
    "=",
    "+",
    "(",
    ")",
    "[",
    "]",
    ",",
    "'a'",
    "'",
    "\"\"\"",
    "r",
    "\\",
    "\\u",
    "é",
    "#",
    "\n",
];

fn soup(pieces: &'static [&str]) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 0..12).prop_map(|pieces| pieces.concat())
}

fn forbidding() -> Rules {
    load("prefix_rule(['zz'], 'forbidden')", true).unwrap()
}

fn bash_runs_zz(script: &str) -> bool {
    let directory = tempfile::tempdir().unwrap();
    let prelude = "PATH=/nonexistent; exec 9>&1; command_not_found_handle() { [[ $1 = zz ]] && echo ran >&9; :; }";
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("{prelude}\n{script}")]).env_remove("BASH_ENV").current_dir(&directory);
    bash.stdin(Stdio::null()).output().unwrap().stdout.windows(3).any(|bytes| bytes == b"ran")
}

#[test]
fn a_huge_or_deep_script_is_never_let_through() {
    let rules = forbidding();
    assert!(bash_runs_zz("ok; z''z"));
    for (open, close, times) in [
        ("ok; ", "", 4 << 20),
        ("(", " )", 20_000),
        ("ok \"$(", ")\"", 10_000),
        ("ok && ", "", 20_000),
        ("env ", "", 20_000),
        ("eval ", "", 2_000),
        ("ok <<E $(", "", 300),
        ("{\u{10ffff}", "", 1),
        ("cat <<.\n\u{e9}\n.\n", "", 1),
    ] {
        let script = format!("{}zz; zz{}", open.repeat(times), close.repeat(times));
        assert!(matches!(rules.judge(&script), Verdict::Ask { .. } | Verdict::Forbid { .. }), "{open}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn what_bash_would_run_is_never_missed(script in soup(SHELL)) {
        if forbidding().judge(&script) == Verdict::NoRule {
            prop_assert!(!bash_runs_zz(&script));
        }
    }

    #[test]
    fn no_script_is_both_harmless_and_a_writer(start in "git( (-C|-c|mv|tag|log|--))*", rest in soup(SHELL)) {
        let script = format!("{start} {rest}");
        prop_assert!(git_use(&script) == GitUse::None || !is_harmless(&script));
    }

    #[test]
    fn any_rule_file_loads_or_names_a_line(source in soup(STARLARK)) {
        if let Err(error) = load(&source, true) {
            let line: usize = error.split(':').next().unwrap().parse().unwrap();
            prop_assert!(line <= source.split('\n').count());
        }
    }
}
