//! What the word at the cursor could become: a command, a file, or a skill.

use std::cmp::Reverse;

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
        let mut ranked: Vec<_> = (candidates.iter().enumerate())
            .filter_map(|(index, it)| Some((Reverse(score(&it.name, query, self.sigil == '@')?), index)))
            .collect();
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

/// Higher is better. A path matches if it has the query's letters in order, and a name only if it has them together.
fn score(name: &str, query: &str, is_path: bool) -> Option<i32> {
    let (name, query) = (name.as_bytes(), query.as_bytes());
    let mut letters = name.iter();
    if !query.iter().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(wanted))) {
        return None;
    }
    let find = |part: &[u8]| {
        if query.is_empty() { Some(0) } else { part.windows(query.len()).position(|it| it.eq_ignore_ascii_case(query)) }
    };
    let file_name = name.rsplit(|byte| *byte == b'/').next().unwrap_or(name);
    let rank = match find(file_name) {
        Some(0) if file_name.len() == query.len() => 4,
        Some(0) => 3,
        Some(_) => 2,
        None if find(name).is_some() => 1,
        None if is_path => 0,
        None => return None,
    };
    let is_hidden = name.starts_with(b".");
    Some(rank * 10_000 - if is_path { name.len().min(4096) as i32 + 100 * i32::from(is_hidden) } else { 0 })
}
