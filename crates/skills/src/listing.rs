//! The list of skills that a model is shown.

use std::fmt::Write;

use crate::Skill;
use crate::front_matter::LONGEST_DESCRIPTION;

const PREAMBLE: &str = "A skill is a file of instructions. When a task fits one, read that file first and follow it. \
    Paths in a skill start at its folder.";
/// Less than this says nothing.
const SHORTEST_DESCRIPTION: usize = 16;

#[derive(Default)]
pub struct Listing {
    pub text: String,
    pub left_out: usize,
}

/// Within `budget` bytes. First the longest descriptions are cut, and only when all have gone are skills left out.
pub fn list(skills: &[&Skill], budget: usize) -> Listing {
    let skills: Vec<_> = skills.iter().copied().filter(|skill| !skill.is_unlisted).collect();
    if skills.is_empty() {
        return Listing::default();
    }
    let fits = |count, length| render(&skills, count, length).len() <= budget;
    let count = largest(skills.len(), |count| fits(count, 0));
    let length = largest(LONGEST_DESCRIPTION * 4, |length| fits(count, length));
    let text = if count == 0 { String::new() } else { render(&skills, count, length) };
    Listing { text, left_out: skills.len() - count }
}

fn largest(most: usize, fits: impl Fn(usize) -> bool) -> usize {
    if fits(most) { most } else { (1..most).collect::<Vec<_>>().partition_point(|size| fits(*size)) }
}

fn render(skills: &[&Skill], count: usize, longest_description: usize) -> String {
    let (mut text, mut heading) = (PREAMBLE.to_owned(), None);
    for Skill { name, description, path, root, .. } in skills.iter().take(count) {
        if heading.replace(root) != Some(root) {
            let _ = write!(text, "\nIn {}:", root.display());
        }
        let _ = write!(text, "\n- {name} ({})", path.strip_prefix(root).unwrap_or(path).display());
        let kept = &description[..description.floor_char_boundary(longest_description)];
        if longest_description >= SHORTEST_DESCRIPTION {
            text.extend([": ", kept, if kept.len() < description.len() { "…" } else { "" }]);
        }
    }
    if count < skills.len() {
        let _ = write!(text, "\n{} more are not listed.", skills.len() - count);
    }
    text
}
