//! Changes to files, with line numbers and colours.

use std::path::Path;

use protocol::{ChangeKind, PathChange};

use crate::line::{BAD, BOLD, DIM, GOOD, Line, LineExt, PLAIN, line};

/// A heading, and at most `limit` lines of the change.
pub fn change(change: &PathChange, workspace: &Path, is_done: bool, limit: usize, width: usize) -> Vec<Line> {
    let relative = |path: &Path| super::cells::relative(path, workspace);
    let whole = |sign: char| change.diff.lines().map(|text| format!("{sign}{text}\n")).collect::<String>();
    let path = relative(&change.path);
    let (verbs, names, hunks) = match &change.kind {
        ChangeKind::Add => (["Add ", "Added "], path, whole('+')),
        ChangeKind::Delete => (["Delete ", "Deleted "], path, whole('-')),
        ChangeKind::Update { move_path: None } => (["Edit ", "Edited "], path, change.diff.clone()),
        ChangeKind::Update { move_path: Some(to) } => {
            (["Move ", "Moved "], format!("{path} → {}", relative(to)), change.diff.clone())
        }
    };
    file(line(BOLD, verbs[usize::from(is_done)]).and(PLAIN, &names), &hunks, limit, width)
}

/// A diff as git writes it.
pub fn of_git(diff: &str, width: usize) -> Vec<Line> {
    let mut rows = Vec::new();
    for part in format!("\n{diff}").split("\ndiff --git ").skip(1) {
        let (header, hunks) = part.split_at(part.find("\n@@").map_or(part.len(), |at| at + 1));
        let names = header.lines().next().unwrap_or_default();
        let name = names.rsplit_once(" b/").map_or(names, |(_, name)| name);
        let traits = [("\nnew file", " new"), ("\ndeleted file", " deleted"), ("\nGIT binary", " binary")];
        let notes: String = traits.iter().filter(|(sign, _)| header.contains(sign)).map(|(_, note)| *note).collect();
        rows.extend((!rows.is_empty()).then(Line::default));
        rows.extend(file(line(BOLD, name).and(DIM, &notes), hunks, usize::MAX, width));
    }
    rows
}

fn file(mut heading: Line, hunks: &str, limit: usize, width: usize) -> Vec<Line> {
    for (sign, style) in [('+', GOOD), ('-', BAD)] {
        let lines = hunks.lines().filter(|text| text.starts_with(sign)).count();
        if lines > 0 {
            heading.push(style, &format!(" {sign}{lines}"));
        }
    }
    let mut rows = heading.marked(width, DIM, "• ");
    let lines = numbered(hunks);
    let digits = lines.iter().filter_map(|(number, _)| *number).max().unwrap_or(0).to_string().len();
    for (number, text) in lines.iter().take(limit) {
        let margin = line(DIM, &format!("  {:>digits$} ", number.map(|it| it.to_string()).unwrap_or_default()));
        let (sign, text) = text.split_at_checked(1).filter(|_| number.is_some()).unwrap_or(("", text));
        let style = match sign {
            "+" => GOOD,
            "-" => BAD,
            _ => DIM,
        };
        let first = margin.and(style, &format!("{sign:1} "));
        rows.extend(line(style, text).folded(width, &first, &Line::default().padded(first.width())));
    }
    if lines.len() > limit {
        rows.push(line(DIM, &format!("  … {} (/diff)", text::count(lines.len() - limit, "more line"))));
    }
    rows
}

/// Each line with its number in the old file if it is removed, and else in the new one.
fn numbered(hunks: &str) -> Vec<(Option<usize>, &str)> {
    let (mut old, mut new, mut lines) = (1, 1, Vec::new());
    let advance = |number: &mut usize| Some(std::mem::replace(number, number.saturating_add(1)));
    for text in hunks.lines() {
        match text.chars().next() {
            Some('@') => {
                let mut starts = text.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
                (old, new) = (starts.next().flatten().unwrap_or(1), starts.next().flatten().unwrap_or(1));
                lines.extend((!lines.is_empty()).then_some((None, "⋮")));
            }
            Some('-') => lines.push((advance(&mut old), text)),
            Some('+') => lines.push((advance(&mut new), text)),
            Some(' ') => lines.push((advance(&mut old).and(advance(&mut new)), text)),
            _ => lines.push((None, text)),
        }
    }
    lines
}
