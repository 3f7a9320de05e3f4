use super::*;

#[test]
fn a_file_may_use_comments_variables_and_any_quoting() {
    let source = r#"
"""What this file is for."""
GIT = ['git']  # a comment
prefix_rule(
    pattern = GIT + [["push", r'a\b'],],
    decision = "forbidden",
    justification = ("It's \"shared\" # \u00e9" + '''.'''),
    match = ["git 'push' -f", ["git", "a\\b"]],
    not_match = ["git", "git -C d push"],
)
host_executable(name = "git", paths = ["/usr/bin/git"])
network_rule(host = "a.test", protocol = "https", decision = "allow")
"#;
    let reason = "a rule forbids `git push|a\\b`: It's \"shared\" # é.".to_owned();
    for source in [source.to_owned(), source.replace('\n', "\r"), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        assert_eq!(load(&source, true).unwrap().judge("git push"), Verdict::Forbid { reason: reason.clone() });
    }
}

#[test]
fn an_error_gives_the_line() {
    for (source, expected) in [
        ("\nprefix_rule(\n  ['a'] 'b')", "3: expected `)`"),
        ("prefix_rule(['a])\n'", "1: the string is not closed"),
        ("\n\nprefix_rule([A])", "3: `A` is not defined"),
        ("for a in b:\n  pass", "1: `for` is not supported: only calls and assignments are"),
        ("load('a', 'b')", "1: `load` is not supported: use `prefix_rule`"),
        ("prefix_rule([])", "1: `pattern` must not be empty, nor hold an empty list"),
        (
            "prefix_rule(['rm -r'], 'forbidden')",
            "1: \"rm -r\" would never match: give each word a string of its own, without spaces",
        ),
        (
            "prefix_rule(['a', 'b '], 'prompt')",
            "1: \"b \" would never match: give each word a string of its own, without spaces",
        ),
        ("prefix_rule(['\u{fffd}'], 'prompt')", "1: `pattern` has bytes that are not UTF-8: save the file as UTF-8"),
        ("prefix_rule(['a', '–f'], 'prompt')", "1: \"–f\" starts with a typographic dash: write `-` or `--`"),
        ("prefix_rule('rm')", "1: `pattern` must be a list"),
        ("prefix_rule(['a'], pattern=['b'])", "1: `pattern` is given twice"),
        ("prefix_rule(['a'], 'deny')", "1: the decision must be allow, prompt or forbidden, not \"deny\""),
        (
            "prefix_rule(['a'], why='b')",
            "1: `prefix_rule` has no `why`, only pattern, decision, justification, match, not_match",
        ),
        ("#\nprefix_rule(['a'],\nmatch=['b c'])", "2: the pattern contradicts the `match` example `b c`"),
        ("prefix_rule(['a'], not_match=[['a', 'b']])", "1: the pattern contradicts the `not_match` example `a b`"),
        (
            "network_rule('a.test', 'https', 'deny')",
            "1: a `network_rule` that restricts cannot be enforced: deny the host in config.toml",
        ),
        (&format!("a = {}", "[".repeat(1 << 20)), "1: the lists are nested too deeply"),
        (&format!("a = []\n{}", "a = [a]\n".repeat(99)), "10: `a` has grown too large"),
        (&format!("a = 'x'\n{}", "a = a + a\n".repeat(99)), "24: `a` has grown too large"),
        (&" ".repeat(5 << 20), " it is larger than the limit of 4 MiB"),
    ] {
        assert_eq!(load(source, true).unwrap_err(), expected);
    }
}
