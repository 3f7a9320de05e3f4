//! Models wrap JSON in a Markdown fence even when told not to.

/// What is inside, if the whole text is one fenced block, and else the text. Either is trimmed.
pub fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    inside.map_or(text, |(_language, inside)| inside).trim()
}

#[test]
fn only_a_fence_around_all_of_it_is_taken_off() {
    assert_eq!(unfenced(" ```json\r\n{}\r\n```\n"), "{}");
    assert_eq!(unfenced("Here:\n```\n{}\n```"), "Here:\n```\n{}\n```");
}
