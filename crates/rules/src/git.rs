//! What a script does to `.git`.

use crate::script::{Script, Shape};
use crate::word::{Word, base_name, has_option};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GitUse {
    /// No git command writes to `.git`.
    None,
    /// Plain git commands that only read, stage, commit or start a branch: what `--allow-git` permits.
    Routine,
    /// Plain git commands that do more. An approval opens `.git` for them; `init` if one makes a repository.
    Plain { init: bool, advice: String },
    /// A git command writes to `.git`, but the script could run or write something else as well.
    Mixed { advice: String },
}

const ROUTINE_ADVICE: &str = "`--allow-git` covers only `git add`, `git rm`, `git mv`, `git commit` without `--amend`, \
    and `git switch -c NAME`, run in the repository without `-C`. Any other git command that writes needs approval.";
const MIXED_ADVICE: &str = "`.git` is writable only for a call that runs nothing but git. Run git in a call of its own, \
    without `cd`, `-c`, variables, pipes, substitutions or redirections, for example `git add -A && git commit -m '…'`.";

const READERS: &str = "annotate blame cat-file check-attr check-ignore check-ref-format cherry count-objects describe \
    diff diff-files diff-index diff-tree for-each-ref grep log ls-files ls-tree merge-base name-rev range-diff \
    rev-list rev-parse shortlog show show-branch show-ref status var version whatchanged";
/// These leave `.git` alone, but write elsewhere or run other programs.
const BYSTANDERS: &str = "archive bundle clean difftool format-patch fsck help ls-remote verify-commit verify-tag";
const INERT_OPTIONS: [&str; 5] = ["--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs", "--version"];
const OPTIONS_WITH_VALUE: [&str; 7] =
    ["-C", "-c", "--attr-source", "--config-env", "--git-dir", "--namespace", "--work-tree"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Reads,
    /// Does not write to `.git` unless pointed at it, as `git diff --output` can be.
    Elsewhere,
    Routine,
    Writes,
    Creates,
}

pub fn git_use(script: &str) -> GitUse {
    if !script.contains("git") {
        return GitUse::None;
    }
    let script = Script::parse(script);
    let (mut effects, mut is_plain, mut is_here) = (Vec::new(), script.shape == Shape::Chain, true);
    for command in &script.commands {
        is_plain &= command.words[0].is("git");
        if base_name(command.words[0].prefix()) == "git" {
            let (options, subcommand) = split_options(&command.words[1..]);
            let options: Vec<_> = options.iter().filter(|option| !is_inert(option)).collect();
            // Another directory may hold a repository whose configuration a command wrote.
            is_here &= options.is_empty();
            is_plain &=
                options.chunks(2).all(|option| option[0].is("-C") && option.iter().all(|w| w.exact().is_some()));
            effects.push(effect(subcommand));
        }
    }
    if effects.iter().all(|effect| matches!(effect, Effect::Reads | Effect::Elsewhere)) {
        GitUse::None
    } else if !is_plain {
        GitUse::Mixed { advice: MIXED_ADVICE.into() }
    } else if is_here && effects.iter().all(|effect| matches!(effect, Effect::Reads | Effect::Routine)) {
        GitUse::Routine
    } else {
        GitUse::Plain { init: effects.contains(&Effect::Creates), advice: ROUTINE_ADVICE.into() }
    }
}

/// Whether git, given these arguments, writes nothing and runs nothing.
pub fn only_reads(arguments: &[Word]) -> bool {
    let (options, subcommand) = split_options(arguments);
    options.iter().all(is_inert) && effect(subcommand) == Effect::Reads
}

/// Git's own options, and the subcommand with its arguments.
pub fn split_options(arguments: &[Word]) -> (&[Word], &[Word]) {
    let mut at = 0;
    while let Some(option) = arguments.get(at).filter(|word| word.prefix().starts_with('-')) {
        at += 1 + usize::from(is_any(option, &OPTIONS_WITH_VALUE));
    }
    arguments.split_at(at.min(arguments.len()))
}

fn is_inert(option: &Word) -> bool {
    is_any(option, &INERT_OPTIONS)
}

fn is_any(word: &Word, texts: &[&str]) -> bool {
    texts.iter().any(|text| word.is(text))
}

fn effect(subcommand: &[Word]) -> Effect {
    let Some((name, arguments)) = subcommand.split_first() else { return Effect::Reads };
    let name = name.exact().unwrap_or_default();
    let is_in = |list: &str| list.split(' ').any(|listed| listed == name);
    let has = |letters, names| has_option(arguments, letters, names);
    if arguments.first().is_some_and(|first| is_any(first, &["--help", "-h"])) || is_in(BYSTANDERS) {
        return Effect::Elsewhere;
    }
    if is_in(READERS) || is_listing(name, arguments) {
        let reaches_out = has("", &["output"]) || name == "grep" && has("O", &["open-files-in-pager"]);
        return if reaches_out { Effect::Elsewhere } else { Effect::Reads };
    }
    match name {
        "add" | "rm" => Effect::Routine,
        "mv" if !arguments.iter().any(may_reach_git_directory) => Effect::Routine,
        "commit" if !has("", &["amend"]) => Effect::Routine,
        "switch" if only_creates_branch(arguments) => Effect::Routine,
        "init" => Effect::Creates,
        "clone" if arguments.last().is_some_and(|directory| is_any(directory, &[".", "./"])) => Effect::Creates,
        "clone" => Effect::Elsewhere,
        "apply" if !has("3N", &["3way", "cached", "index", "intent-to-add"]) => Effect::Elsewhere,
        _ => Effect::Writes,
    }
}

/// `git mv` renames a file before it checks the new name, so it could plant a hook.
fn may_reach_git_directory(path: &Word) -> bool {
    path.exact().is_none_or(|path| path.split('/').any(|part| part.eq_ignore_ascii_case(".git")))
}

fn only_creates_branch(arguments: &[Word]) -> bool {
    let creates = |word: &Word| is_any(word, &["-c", "-qc", "--create"]) || word.prefix().starts_with("--create=");
    let is_operand = |word: &Word| word.exact().is_some_and(|text| !text.starts_with('-'));
    let is_mild = |word: &Word| is_any(word, &["-q", "--quiet", "-t", "--track", "--no-track"]);
    arguments.iter().any(creates) && arguments.iter().all(|word| creates(word) || is_operand(word) || is_mild(word))
}

/// Whether a subcommand that can write is here used to show something.
fn is_listing(name: &str, arguments: &[Word]) -> bool {
    let starts_with = |verbs: &[&str]| arguments.first().is_some_and(|first| is_any(first, verbs));
    let operands = arguments.iter().filter(|word| !word.prefix().starts_with('-')).count();
    let has_any = |flags: &[&str]| arguments.iter().any(|word| is_any(word, flags));
    // An option that this cannot rule out, such as a glob, counts as present.
    let has = |letters, names: &[&str]| has_option(arguments, letters, names);
    let filters = ["-l", "--list", "--contains", "--no-contains", "--merged", "--no-merged", "--points-at"];
    match name {
        "branch" => {
            let changes =
                ["copy", "delete", "edit-description", "move", "no-list", "set-upstream-to", "unset-upstream"];
            !has("cCdDmMu", &changes) && (operands == 0 || has_any(&filters))
        }
        "tag" => !has("dv", &["delete", "verify"]) && (operands == 0 || has_any(&filters)),
        "config" => {
            let changes = ["add", "edit", "remove-section", "rename-section", "replace-all", "unset-all"];
            let gets =
                has_any(&["-l", "--list", "--get", "--get-all", "--get-regexp"]) || starts_with(&["get", "list"]);
            !has("e", &changes) && (gets || operands == 1 && !has_any(&["edit"]))
        }
        "symbolic-ref" => operands == 1 && !has("d", &["delete"]),
        "remote" => operands == 0 || starts_with(&["get-url"]),
        "reflog" => !has_any(&["delete", "drop", "expire", "write"]),
        "notes" | "stash" | "worktree" => starts_with(&["list", "show"]),
        "submodule" => arguments.is_empty() || starts_with(&["status", "summary"]),
        _ => false,
    }
}
