//! Makes foreign text safe to show.

use std::borrow::Cow;

/// Spells out every character that could drive a terminal or reorder what it shows. Tabs and line ends stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        if is_active(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

fn is_active(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_codes_are_spelled_out() {
        assert_eq!(
            super::printable("a\x1b]2;x\x07\r\n\tb\rc\u{9b}\u{202e}"),
            "a\\u{1b}]2;x\\u{7}\n\tb\\rc\\u{9b}\\u{202e}"
        );
    }
}
