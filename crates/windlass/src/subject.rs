//! The words of `exec`: which thread it works in, and its prompt.
//!
//! `resume`, `fork` and `review` are words and not subcommands, so that every flag counts on either side of them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::Args;
use headless::{Opening, Which};

#[derive(Args)]
pub struct Subject {
    /// The task. Without it, or with `-`, stdin is the task; with it, piped input is added
    #[arg(value_name = "PROMPT")]
    words: Vec<OsString>,
    #[arg(last = true, hide = true)]
    literal_words: Vec<OsString>,
    /// In place of THREAD: the thread last used, of those that began in this folder
    #[arg(long)]
    last: bool,
    /// With --last: of those that began in any folder
    #[arg(long)]
    all: bool,
    /// Make a retry safe: start this thread, or finish it, or print its result again
    #[arg(long, value_name = "UUID", value_parser = headless::thread_id, conflicts_with = "ephemeral")]
    thread_id: Option<String>,
}

impl Subject {
    pub fn is_review(&self) -> bool {
        self.words.first().is_some_and(|word| word == "review")
    }

    pub fn make_review(&mut self) {
        self.words.insert(0, "review".into());
    }

    /// The thread and the prompt, or what is wrong with the usage.
    pub fn read(&self, folder: PathBuf) -> Result<(Opening, Option<&OsStr>), &'static str> {
        let mut words =
            self.words.iter().chain(&self.literal_words).map(OsString::as_os_str).skip(self.is_review().into());
        let verb = self.words.first().filter(|word| *word == "resume" || *word == "fork").and_then(|_| words.next());
        let opening = match (verb, &self.thread_id) {
            (None, _) if self.last || self.all => return Err("--last and --all need `resume` or `fork`"),
            (None, None) => Opening::Start,
            (None, Some(_)) if self.is_review() => return Err("--thread-id cannot be used with `review`"),
            (None, Some(id)) => Opening::Retry(id.clone()),
            (Some(_), Some(_)) => return Err("--thread-id cannot be used with `resume` or `fork`"),
            (Some(verb), None) => {
                let which = match self.last {
                    true => Which::Last((!self.all).then_some(folder)),
                    false => {
                        let word = words.next().ok_or("which thread? Give its id or its name, or --last")?;
                        Which::Called(word.to_string_lossy().into())
                    }
                };
                if verb == "fork" { Opening::Fork(which) } else { Opening::Resume(which) }
            }
        };
        match (words.next(), words.next()) {
            (prompt, None) => Ok((opening, prompt)),
            (_, Some(_)) => Err("unexpected argument after the prompt. Put the whole prompt in quotes"),
        }
    }
}
