//! Scripts that only read.

use crate::git;
use crate::script::{Script, Shape};
use crate::word::{Word, has_option};
use crate::wrapper::FIND_RUNS;

/// No argument makes these write a file or run a program.
const READERS: &str = "basename cat cd cmp comm cut df diff dirname du echo egrep false fgrep grep head id jq ls nl od \
    paste pwd readlink realpath rev seq stat tac tail tr true uname wc which whoami";
const FIND_WRITES: [&str; 5] = ["-delete", "-fls", "-fprint", "-fprint0", "-fprintf"];

/// Whether the script is a chain or pipeline of well-known commands that write nothing and run nothing else.
pub fn is_harmless(script: &str) -> bool {
    let script = Script::parse(script);
    script.shape <= Shape::Piped
        && !script.commands.is_empty()
        && script.commands.iter().all(|command| only_reads(command.words[0].prefix(), &command.words[1..]))
}

fn only_reads(program: &str, arguments: &[Word]) -> bool {
    match program {
        "find" => !arguments.iter().any(|word| FIND_RUNS.iter().chain(&FIND_WRITES).any(|action| word.may_be(action))),
        "git" => git::only_reads(arguments),
        "rg" => !has_option(arguments, "z", &["hostname-bin", "pre", "search-zip"]),
        "sed" => matches!(arguments, [quiet, Word::Exact(program), files @ ..]
            if quiet.is("-n") && prints_lines(program) && files.iter().all(is_file)),
        "sort" => !has_option(arguments, "oT", &["compress-program", "output", "temporary-directory"]),
        // Its second operand is written to.
        "uniq" => arguments.iter().rev().skip(1).all(is_flag) && arguments.iter().all(|word| word.exact().is_some()),
        _ => READERS.split(' ').any(|reader| reader == program),
    }
}

/// `5p`, `1,5p` or `10,$p`, or several of them.
fn prints_lines(program: &str) -> bool {
    let is_range = |range: &str| range.bytes().all(|byte| byte.is_ascii_digit() || b" ,$".contains(&byte));
    program.split(';').all(|command| command.strip_suffix('p').is_some_and(is_range))
}

fn is_file(word: &Word) -> bool {
    word.prefix().starts_with(|first| first != '-')
}

fn is_flag(word: &Word) -> bool {
    word.prefix().starts_with('-') && !word.is("-") && !word.is("--")
}
