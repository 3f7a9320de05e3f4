//! Guards against the places where the grammar reads a script otherwise than bash does.

use tree_sitter::{Node, Tree};

use crate::word::Word;

/// A copy for the parser, of the same length, with a plain letter's stand-in for each byte that it mishandles: it
/// takes control characters and escaped blanks for white space, joins a line that starts with an escape to the one
/// before, and indexes a C table with characters beyond ASCII.
pub fn mask(source: &str) -> Vec<u8> {
    let is_safe = |byte: u8| byte.is_ascii_graphic() || b" \t\n".contains(&byte);
    let mut bytes: Vec<u8> = source.bytes().map(|byte| if is_safe(byte) { byte } else { b'.' }).collect();
    let mut at = 0;
    while let Some(&[byte, next]) = bytes.get(at..at + 2) {
        let starts_line = at > 0 && bytes[at - 1] == b'\n';
        if byte == b'\\' && (b" \t".contains(&next) || starts_line && next.is_ascii_alphanumeric()) {
            bytes[at..at + 2].fill(b'.');
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    bytes
}

/// The parser sees each byte of a character as a letter of its own, and so can end a here-document within one.
pub fn splits_a_character(tree: &Tree, source: &str) -> bool {
    let (mut pending, mut cursor) = (Vec::from_iter((!source.is_ascii()).then(|| tree.root_node())), tree.walk());
    while let Some(node) = pending.pop() {
        if source.get(node.byte_range()).is_none() {
            return true;
        }
        pending.extend(node.children(&mut cursor));
    }
    false
}

/// Whether bash might run something in `node` itself that the tree does not show.
pub fn is_misread(node: Node, source: &str) -> bool {
    let text = |node: Node| &source[node.byte_range()];
    let mut cursor = node.walk();
    match node.kind() {
        "word" | "string_content" | "regex" | "extglob_pattern" => substitutes(text(node)),
        "expansion" => node.children(&mut cursor).any(|part| part.kind() == "raw_string" && substitutes(text(part))),
        // Within backquotes, escapes are removed once more before the script is read.
        "command_substitution" => text(node).starts_with('`') && text(node).contains('\\'),
        "comment" => {
            let before = source[..node.start_byte()].trim_end_matches("\\\n");
            !before.is_empty() && !before.ends_with([' ', '\t', '\n', ';', '&', '|', '('])
        }
        // The grammar gives a redirection the arguments that follow it.
        "file_redirect" => {
            let closes = text(node).trim_start_matches(|c: char| c.is_ascii_digit()).get(1..3) == Some("&-");
            node.children_by_field_name("destination", &mut cursor).count() > usize::from(!closes)
        }
        "heredoc_redirect" => node.child_by_field_name("argument").is_some() || !is_sound_heredoc(node, source),
        _ => node.is_error() || node.is_missing(),
    }
}

fn is_sound_heredoc(node: Node, source: &str) -> bool {
    let part = |kind| node.children(&mut node.walk()).find(|child| child.kind() == kind);
    let (Some(start), Some(body), Some(end)) = (part("heredoc_start"), part("heredoc_body"), part("heredoc_end"))
    else {
        return false;
    };
    let written = &source[start.byte_range()];
    let Some(Word::Exact(delimiter)) = Word::parse(written) else { return false };
    let indent: &[char] = if part("<<-").is_some() { &['\t'] } else { &[] };
    let is_last = |line: &str| line.trim_start_matches(indent) == delimiter;
    let (inside, last) = source[start.end_byte()..end.end_byte()].rsplit_once('\n').unwrap_or_default();
    let ends_where_bash_does = is_last(last)
        && !inside.split('\n').skip(1).any(is_last)
        && source[end.end_byte()..].chars().next().is_none_or(|next| next == '\n');
    let is_quoted = written.contains(['\'', '"', '\\']);
    ends_where_bash_does && (is_quoted || !hides_substitution(body, source))
}

fn hides_substitution(body: Node, source: &str) -> bool {
    let mut from = body.start_byte();
    for part in body.named_children(&mut body.walk()).filter(|part| part.kind() != "heredoc_content") {
        if substitutes(&source[from..part.start_byte()]) {
            return true;
        }
        from = part.end_byte();
    }
    substitutes(&source[from..body.end_byte()])
}

/// Whether text that the grammar took for a literal starts a substitution.
fn substitutes(text: &str) -> bool {
    let text = text.replace("\\\\", "..").replace("\\\n", "").replace("\\$", "..").replace("\\`", "..");
    text.contains('`') || text.contains("$(")
}
