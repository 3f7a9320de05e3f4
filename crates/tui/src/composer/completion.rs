//! What the word at the cursor could become: a command, a file, or a skill.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use protocol::UserInput;

const MOST_MATCHES: usize = 50;

pub struct Candidate {
    pub name: String,
    pub detail: String,
    /// What goes to the model with the name.
    pub input: Option<Box<UserInput>>,
}

pub struct Completion {
    pub sigil: char,
    /// Where the sigil is in the draft.
    pub start: usize,
    /// None until they have been fetched.
    pub candidates: Option<Vec<Candidate>>,
    pub matches: Vec<usize>,
    pub selected: usize,
    pub is_dismissed: bool,
    query: Option<String>,
}

impl Completion {
    pub fn new(sigil: char, start: usize) -> Self {
        Self { sigil, start, candidates: None, matches: Vec::new(), selected: 0, is_dismissed: false, query: None }
    }

    pub fn narrow(&mut self, query: &str) {
        let Some(candidates) = self.candidates.as_ref().filter(|_| self.query.as_deref() != Some(query)) else {
            return;
        };
        // A path matches if it has the query's letters in order, and a name only if it has them together.
        let is_path = self.sigil == '@';
        let kind = if is_path { AtomKind::Fuzzy } else { AtomKind::Substring };
        let pattern = Atom::new(query, CaseMatching::Ignore, Normalization::Smart, kind, false);
        let (mut matcher, mut letters) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let rank = |(index, Candidate { name, .. }): (usize, &Candidate)| {
            let score = pattern.score(Utf32Str::new(name, &mut letters), &mut matcher)?;
            let tie = if is_path { (name.starts_with('.'), name.len()) } else { (name != query, 0) };
            Some(((Reverse(score), tie), index))
        };
        let mut ranked: Vec<_> = candidates.iter().enumerate().filter_map(rank).collect();
        if ranked.len() > MOST_MATCHES {
            ranked.select_nth_unstable(MOST_MATCHES);
            ranked.truncate(MOST_MATCHES);
        }
        ranked.sort_unstable();
        self.matches = ranked.into_iter().map(|(_, index)| index).collect();
        (self.selected, self.query) = (0, Some(query.into()));
    }

    pub fn candidate(&self, place: usize) -> Option<&Candidate> {
        self.candidates.as_ref()?.get(*self.matches.get(place)?).filter(|_| !self.is_dismissed)
    }
}

/// The sigil and the start of the word that ends at the cursor, if it can be completed.
pub fn word_at_end(before_cursor: &str) -> Option<(char, usize)> {
    let start = before_cursor.trim_end_matches(|it: char| !it.is_whitespace()).len();
    let sigil = before_cursor[start..].chars().next()?;
    let is_shell = before_cursor.starts_with('!');
    (sigil == '@' || (sigil == '$' && !is_shell) || (sigil == '/' && start == 0)).then_some((sigil, start))
}
