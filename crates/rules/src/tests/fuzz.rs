//! Damaged copies of valid rules and scripts. None of them is run.

use super::*;

const RULES: &str = r#""""What this file is for."""
GIT = ['git']  # a comment
prefix_rule(
    pattern = GIT + [["push", r'a\b'],],
    decision = "forbidden",
    justification = ("It's \"shared\" \u00e9\x41" + '''.'''),
    match = ["git 'push' -f", ["git", "a\\b"]],
    not_match = ["git"],
)
prefix_rule(["ls"], "allow")
host_executable(name = "git", paths = ["/usr/bin/git"])
network_rule(host = "a.test", protocol = "https", decision = "allow")
"#;
const SCRIPTS: [&str; 4] = [
    "cd a && git -C b -c x=y commit -m \"$(cat <<'E'\nwords\nE\n)\" | tee >(cat) 2>&1",
    "env -u A B=1 timeout -s 9 5 nice -n1 bash -lc 'eval \"git pu\"sh'\nxargs -I{} sh -c 'ls {}' &",
    "for a in {1..3} $'\\x41' ${b:-`ls`}; do\n  if [[ -e $a ]]; then sudo -- /usr/bin/git add \\\n \"$a\"; fi\ndone",
    "ls -la; rg 'a|b' src | head -n 5\nsed -n 1,5p a; find . -name '*.rs'; git log --oneline",
];

#[test]
fn fuzzed_rules_load_or_name_a_line() {
    testkit::fuzz(&[RULES], |input| {
        let source = String::from_utf8_lossy(input);
        let names_a_line = |error: String| {
            let line: usize = error.split(':').next().unwrap().parse().unwrap();
            assert!(line <= source.split(['\n', '\r']).count(), "{error}");
        };
        load(&source, true).map(|rules| rules.judge("git push")).map_err(names_a_line).is_ok()
    });
}

#[test]
fn fuzzed_scripts_never_hide_a_forbidden_command_before_them() {
    let rules = load(RULES, true).unwrap();
    testkit::fuzz(&SCRIPTS, |input| {
        let script = String::from_utf8_lossy(input);
        assert!(git_use(&script) == GitUse::None || !is_harmless(&script));
        let verdict = rules.judge(&format!("git push\n{script}"));
        assert!(matches!(verdict, Verdict::Forbid { .. } | Verdict::Ask { .. }), "{verdict:?}");
        rules.judge(&script) == Verdict::NoRule
    });
}
