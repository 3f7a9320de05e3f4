//! Programs that run a command which is written among their arguments.

use crate::word::{Word, abbreviates, base_name, has_option};

pub enum Inner {
    Command(Vec<Word>),
    Script(String),
    Unknown,
}

/// A program, the short and long options of it that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, &[&str], usize)] = &[
    ("builtin", "", &[], 0),
    ("busybox", "", &[], 0),
    ("chroot", "", &["groups", "userspec"], 1),
    ("chrt", "DPT", &["sched-deadline", "sched-period", "sched-runtime"], 1),
    ("command", "", &[], 0),
    ("doas", "Cu", &[], 0),
    ("env", "aCu", &["argv0", "chdir", "unset"], 0),
    ("exec", "a", &[], 0),
    ("flock", "Ew", &["conflict-exit-code", "timeout", "wait"], 1),
    ("ionice", "cn", &["classdata"], 0),
    ("nice", "n", &["adjustment"], 0),
    ("nohup", "", &[], 0),
    ("setsid", "", &[], 0),
    ("stdbuf", "eio", &["error", "input", "output"], 0),
    ("strace", "abeEIoOpPsSuUX", &["output"], 0),
    ("sudo", "CDgpRrTtUu", &["chdir", "chroot", "close-from", "command-timeout", "group", "prompt", "role", "user"], 0),
    ("taskset", "", &[], 1),
    ("time", "fo", &["format", "output"], 0),
    ("timeout", "ks", &["kill-after", "signal"], 1),
    ("watch", "nq", &["equexit", "interval"], 0),
    ("xargs", "adEILnPs", &["arg-file", "delimiter", "max-args", "max-chars", "max-procs", "process-slot-var"], 0),
];
const SHELLS: [&str; 7] = ["ash", "bash", "dash", "fish", "ksh", "sh", "zsh"];
pub const FIND_RUNS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];

/// What the command runs in its turn, each with the index of the word where it starts.
pub fn inner(words: &[Word]) -> Vec<(usize, Inner)> {
    match base_name(words[0].prefix()) {
        "alias" => vec![(1, Inner::Unknown)],
        "eval" => vec![(1, Inner::Unknown), (1, script(&words[1..]))],
        "find" => find(words),
        "source" | "." => file(words, 1).into_iter().collect(),
        "su" | "runuser" | "script" => {
            let at = words.iter().position(|word| word.may_be_option("c", &["command"])).map_or(0, |at| at + 1);
            vec![(at, words.get(at).filter(|_| at > 0).map_or(Inner::Unknown, one_script))]
        }
        "trap" => {
            let at = skip_options(words, "", &[]);
            words.get(at).map(|action| (at, one_script(action))).into_iter().collect()
        }
        name if SHELLS.contains(&name) => shell(words).into_iter().collect(),
        name => wrapped(name, words).into_iter().collect(),
    }
}

fn wrapped(name: &str, words: &[Word]) -> Option<(usize, Inner)> {
    let &(_, letters, names, operands) = WRAPPERS.iter().find(|wrapper| wrapper.0 == name)?;
    let options = &words[1..skip_options(words, letters, names)];
    let mut at = 1 + options.len() + operands;
    if matches!(name, "env" | "sudo" | "time") {
        at += words[at..].iter().take_while(|word| word.prefix().contains('=')).count();
    }
    let has = |letters, names| options.iter().any(|word| word.exact().is_some() && word.may_be_option(letters, names));
    let inner = match (name, words.get(at..)?) {
        ("env", _) if has("S", &["split-string"]) => Inner::Unknown,
        ("sudo" | "doas", []) if has("is", &["login", "shell"]) => Inner::Unknown,
        ("command", _) if has("vV", &[]) => return None,
        (_, []) => return None,
        ("flock", [flag, command]) if flag.may_be_option("c", &["command"]) => one_script(command),
        ("watch", command) => script(command),
        ("xargs", command) => match placeholder(options) {
            Some(placeholder) => filled(command, placeholder),
            None => Inner::Command([command, &[Word::UNKNOWN]].concat()),
        },
        (_, command) => Inner::Command(command.to_vec()),
    };
    Some((at, inner))
}

/// The index of the first word after the options and their values.
fn skip_options(words: &[Word], letters: &str, names: &[&str]) -> usize {
    let mut at = 1;
    while let Some(word) = words.get(at).filter(|word| word.prefix().starts_with(['-', '+'])) {
        let takes_next = word.exact().is_some_and(|option| match option.strip_prefix("--") {
            Some(long) => abbreviates(long, names),
            None => option.find(|letter| letters.contains(letter)) == Some(option.len() - 1),
        });
        at += 1 + usize::from(takes_next);
        if word.is("--") {
            break;
        }
    }
    at.min(words.len())
}

fn shell(words: &[Word]) -> Option<(usize, Inner)> {
    let at = skip_options(words, "oO", &["init-file", "rcfile"]);
    let options = &words[1..at];
    if has_option(options, "c", &[]) {
        words.get(at).map(|source| (at, one_script(source)))
    } else if has_option(options, "", &["help", "version"]) {
        None
    } else if has_option(options, "s", &[]) {
        Some((at, Inner::Unknown))
    } else {
        file(words, at)
    }
}

/// A script in a file is a program like any other, but one that comes from a stream could say anything.
fn file(words: &[Word], at: usize) -> Option<(usize, Inner)> {
    let path = words.get(at).and_then(Word::exact);
    path.is_none_or(|path| path.starts_with("/dev/") || path.starts_with("/proc/")).then_some((at, Inner::Unknown))
}

fn find(words: &[Word]) -> Vec<(usize, Inner)> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(action) = words[at..].iter().position(|word| FIND_RUNS.iter().any(|action| word.is(action))) {
        let start = at + action + 1;
        let is_end = |&at: &usize| words[at].is(";") || words[at].is("+") && words[at - 1].is("{}");
        at = (start..words.len()).find(is_end).unwrap_or(words.len());
        found.push((start, filled(&words[start..at], "{}")));
    }
    found
}

/// The text that `xargs` replaces with its input, if it does not append that.
fn placeholder(options: &[Word]) -> Option<&str> {
    let at = options.iter().rposition(|word| word.may_be_option("Ii", &["replace"]))?;
    let option = options[at].prefix();
    let attached = option.split_once(if option.starts_with("--") { &['='][..] } else { &['I', 'i'] });
    Some(match attached {
        Some((_, text)) if !text.is_empty() => text,
        _ if option.ends_with('I') => options.get(at + 1).map_or("", Word::prefix),
        _ => "{}",
    })
}

fn filled(command: &[Word], placeholder: &str) -> Inner {
    let fill = |word: &Word| match word.prefix().split_once(placeholder) {
        Some((prefix, _)) => Word::Pattern { prefix: prefix.to_owned(), suffix: String::new() },
        None => word.clone(),
    };
    Inner::Command(command.iter().map(fill).collect())
}

fn script(words: &[Word]) -> Inner {
    let parts: Option<Vec<_>> = words.iter().map(Word::exact).collect();
    parts.map_or(Inner::Unknown, |parts| Inner::Script(parts.join(" ")))
}

fn one_script(word: &Word) -> Inner {
    script(std::slice::from_ref(word))
}
