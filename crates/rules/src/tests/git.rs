use super::*;

fn kind(script: &str) -> &'static str {
    match git_use(script) {
        GitUse::None => "none",
        GitUse::Routine => "routine",
        GitUse::Plain { init: false, .. } => "plain",
        GitUse::Plain { init: true, .. } => "init",
        GitUse::Mixed { .. } => "mixed",
    }
}

#[test]
fn reading_needs_nothing() {
    let readers = ["ls", "echo git commit", "git", "git log $x | head", "git -c a=b -C d status", "git commit --help"];
    let listings = ["git branch -avv", "git tag -l 'v*'", "git stash list", "git config user.name", "git remote -v"];
    let elsewhere = ["git apply p.diff", "git clone url d", "git diff --output=f"];
    assert_all(kind, "none", &[&readers[..], &listings, &elsewhere].concat());
}

#[test]
fn staging_committing_and_branching_are_routine() {
    let commits = ["git add -A && git commit -am 'a; $(b)\n\nc' && git --no-pager log -1", "git commit -m $'a\\nb'"];
    let others = ["git add *.rs\ngit status;", "git rm -r d; git mv a .github/b", "git switch -c topic main"];
    assert_all(kind, "routine", &[&commits[..], &others].concat());
}

#[test]
fn other_writers_need_approval() {
    let amends = ["git commit --amend", "git commit --amen", "git commit -m -- --am''end", "git commit --{amend,all}"];
    let switches =
        ["git switch main", "git switch -C b", "git switch -fc b", "git switch -c b --disc", "git checkout -b b"];
    let changes = ["git branch b", "git branch -l -D b", "git tag v1", "git config a.b c", "git stash", "git alias"];
    let planted = ["git mv f .git/hooks/x", "git add f; git diff --outp=.git/config", "git add f; git grep -Osh x"];
    let others = ["git -C d commit", "git add f && git reset --hard", "git apply --cach p", "git remote -v add a b"];
    assert_all(kind, "plain", &[&amends[..], &switches, &changes, &planted, &others].concat());
    assert_all(kind, "init", &["git init && git add .", "git clone url ."]);
}

#[test]
fn a_writer_in_company_is_mixed() {
    let programs = ["cd d && git add .", "git add . | cat", "./git add .", "env git add .", "sh -c 'git add .'"];
    let syntax = ["git commit -m \"$(id)\"", "git add $x", "git add . 2>&1", "git add . &", "git commit -F- <<E\na\nE"];
    let options =
        ["git -c a=b commit", "git --git-dir d add", "git --exec-path=. add", "A=b git add", "git -C {d,-c,a=b} add"];
    assert_all(kind, "mixed", &[&programs[..], &syntax, &options].concat());
}
