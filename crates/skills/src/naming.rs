//! Which skills a prompt names.

use crate::Skill;

/// Each skill that `text` names as `$name`. Of several with one name, the first counts.
pub fn named_in<'a>(text: &str, skills: &[&'a Skill]) -> Vec<&'a Skill> {
    let is_in_word = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let named = text.match_indices('$').filter_map(|(at, _)| {
        if text[..at].ends_with(|before: char| before.is_ascii_alphanumeric() || "\\$".contains(before)) {
            return None;
        }
        let is_named = |skill: &&&Skill| {
            text[at + 1..].strip_prefix(&skill.name).is_some_and(|rest| {
                let rest = rest.strip_prefix([':', '.']).unwrap_or(rest);
                // Scripts without spaces go on right after a name.
                !rest.starts_with(|next: char| next.is_ascii() && is_in_word(next))
            })
        };
        skills.iter().rev().filter(is_named).max_by_key(|skill| skill.name.len()).copied()
    });
    named.collect()
}

#[test]
fn a_name_is_a_whole_word() {
    let skill = |name: &str| {
        let (description, path, root) = Default::default();
        Skill { name: name.into(), description, path, root, is_unlisted: false }
    };
    let skills = ["kit", "kit:ship", "ship-it", "a.b"].map(skill);
    for (text, expected) in [
        ("$kit, then $ship-it.", "kit ship-it"),
        ("($kit:ship) $kit: go", "kit:ship kit"),
        ("用$a.b吧", "a.b"),
        ("$kits $kit-x $kit:other $kit.txt x$kit \\$kit $KIT $", ""),
    ] {
        let names: Vec<_> = named_in(text, &skills.each_ref()).iter().map(|it| it.name.as_str()).collect();
        assert_eq!(names.join(" "), expected);
    }
}
