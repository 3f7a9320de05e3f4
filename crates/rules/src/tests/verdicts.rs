use super::*;

const RULES: &str = r#"
prefix_rule(["rm"], "forbidden", "Use trash.")
prefix_rule(["git", ["push", "fetch"]], "prompt")
prefix_rule([["ls", "git", "env"]])
prefix_rule(["sudo", "apt"])
"#;

#[track_caller]
fn assert_verdict(expected: Verdict, scripts: &[&str]) {
    let rules = load(RULES, true).unwrap();
    assert_all(|script| rules.judge(script), expected, scripts);
}

#[test]
fn a_forbidden_command_is_found_wherever_it_stands() {
    let forbid = Verdict::Forbid { reason: "a rule forbids `rm`: Use trash.".into() };
    let placed =
        ["ls && rm f", "git push; rm f", "ls | rm f &", "(rm f)", "for f in *; do rm $f; done", "f() { rm f; }"];
    let substituted = ["echo \"$(rm f)\"", "x=`rm f`", "cat <(rm f)", "cat <<E\nx $(rm f)\nE", "cat <<E && rm f\nx\nE"];
    let spelled = ["/bin/rm f", "r''m f", "\"r\"m", "ls\n\\rm f", "r\\\nm f", "$'rm' f", "A=1 rm", ">f rm", "~/bin/rm"];
    let uncommented = ["echo \\ #; rm f", "echo a\r#; rm f", "echo \u{3000}#; rm f", "ls # \\\nrm f"];
    let scripted = ["bash -lc 'ls; rm f'", "sh -eo pipefail -c \"sh -c 'rm f'\"", "eval rm f", "trap 'rm f' EXIT"];
    let wrapped = ["env -u X A=1 rm", "sudo --user x -- rm", "timeout -k1 5 nice -n 3 rm", "command rm", "time rm f"];
    let fed = ["ls | xargs -0n 1 rm", "xargs -I % rm %", r"find . -exec ls {} + -exec rm {} \;", "flock f -c 'rm f'"];
    assert_verdict(forbid, &[&placed[..], &substituted, &spelled, &uncommented, &scripted, &wrapped, &fed].concat());
}

#[test]
fn a_mention_is_no_command() {
    let arguments = ["echo rm f", "echo 'a; rm f' # ; rm f", "command -v rm", "timeout 5 grep rm f", "sudo -u rm id"];
    let documents = ["cat <<'E'\n$(rm f) `rm f` é\nE", "cat > f <<-E\n\trm $f \\`\n\tE\n", "cat <<\\E | wc\nrm f\nE"];
    let ordinary =
        ["", "rmdir d", ". venv/bin/activate", "bash build.sh", "env A=\"$b\" make", "[[ -f a ]] && echo $((1+2))"];
    assert_verdict(Verdict::NoRule, &[&arguments[..], &documents, &ordinary].concat());
}

#[test]
fn a_prompt_beats_an_allowance() {
    let ask = |finding| Verdict::Ask { reason: format!("{finding} for `git push|fetch`") };
    assert_verdict(ask("a rule requires approval"), &["git push", "ls; git 'fetch' $x", "git -C d --no-pager push"]);
    let unknown = ["git $x", "git pu*", "git {push,x}", "git $'\\x70ush'", "xargs git", "xargs -i git {}"];
    assert_verdict(ask("an argument is not written out, and might fall under the rule"), &unknown);
}

#[test]
fn what_cannot_be_known_is_asked_about_only_if_a_rule_restricts() {
    let names =
        ["$x f", "$(echo rm) f", "/bin/r? f", "{rm,f}", "env $x", "env -S 'rm f'", "xargs -I{} {}", "alias x=y"];
    let scripts = ["eval ls", "sh -c \"$x\"", "echo ls | sh", "bash -s x", ". <(ls)", "ls 'a", "time { rm f; }"];
    let misread = ["git >f push", "ls `ls \\`rm f\\``", "cat <<E\n`rm f`\nE", "cat <<E\"O\"F\nEOF\nrm f\nE\"O\"F"];
    let scripts = [&names[..], &scripts, &misread].concat();
    let reason = "the rules cannot be checked, because it is not clear what the script runs: write each command out";
    assert_verdict(Verdict::Ask { reason: reason.into() }, &scripts);
    let lenient = load("prefix_rule([['ls', 'git', 'eval']])", true).unwrap();
    assert_all(|script| lenient.judge(script), Verdict::NoRule, &scripts);
}

#[test]
fn only_one_plain_command_under_a_rule_from_the_home_leaves_the_sandbox() {
    let plain = ["ls", "ls -l 'a b' \"c$\"; # d", "git show HEAD@{1}", "sudo apt update"];
    assert_verdict(Verdict::Allow { leaves_sandbox: true }, &plain);
    let confined = ["ls; ls", "ls | ls", "ls 2>&1", "(ls)", "ls &", "ls $x", "ls *", "ls $(ls)", "env ls"];
    assert_verdict(Verdict::Allow { leaves_sandbox: false }, &confined);
    assert_verdict(Verdict::NoRule, &["ls; id", "ls $(id)", "./ls", "env id", "sudo ls", "PATH=. ls", "ls > f"]);
    let project = load(RULES, false).unwrap();
    assert_all(|script| project.judge(script), Verdict::Allow { leaves_sandbox: false }, &plain);
}
