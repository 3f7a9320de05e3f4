//! Pastes, images and skills in a draft. Each is one private character there, so it is edited and recalled as a whole.

use std::path::PathBuf;

use protocol::{ByteRange, TextElement, UserInput};
use ratatui::style::Style;

use crate::line::{ACCENT, Line, LineExt, line};

/// The start of Unicode's last private plane.
const FIRST_TOKEN: u32 = 0x10_0000;
const LONG_PASTE_LINES: usize = 10;
const LONG_PASTE_BYTES: usize = 1000;

#[derive(Default)]
pub struct Attachments {
    all: Vec<Attachment>,
    images: usize,
}

struct Attachment {
    label: String,
    /// What stands for it in the prompt.
    text: String,
    input: Option<UserInput>,
}

impl Attachments {
    /// What a paste puts in the draft.
    pub fn paste(&mut self, text: &str) -> String {
        if let Some(path) = dropped_image(text) {
            return self.image(path) + " ";
        }
        let lines = text.lines().count();
        if lines <= LONG_PASTE_LINES && text.len() <= LONG_PASTE_BYTES && !text.contains(is_token) {
            return text.into();
        }
        let size = if lines > 1 { text::count(lines, "line") } else { text::count(text.chars().count(), "character") };
        self.add(Attachment { label: format!("[Pasted {size}]"), text: text.into(), input: None })
    }

    pub fn image(&mut self, path: PathBuf) -> String {
        self.images += 1;
        self.named(format!("[Image {}]", self.images), UserInput::LocalImage { path, detail: None })
    }

    pub fn named(&mut self, label: String, input: UserInput) -> String {
        self.add(Attachment { text: label.clone(), label, input: Some(input) })
    }

    pub fn look(&self, grapheme: &str, style: Style) -> Line {
        match grapheme.chars().next().and_then(|token| self.get(token)) {
            Some(attachment) => line(ACCENT, &attachment.label),
            None => line(style, grapheme),
        }
    }

    pub fn inputs(&self, draft: &str) -> Vec<UserInput> {
        let (text, text_elements) = self.expand(draft);
        let others = draft.chars().filter_map(|token| self.get(token)?.input.clone());
        std::iter::once(UserInput::Text { text, text_elements }).chain(others).collect()
    }

    pub fn expand(&self, draft: &str) -> (String, Vec<TextElement>) {
        let (mut text, mut elements) = (String::new(), Vec::new());
        for character in draft.chars() {
            let Some(attachment) = self.get(character) else {
                text.push(character);
                continue;
            };
            let byte_range = ByteRange { start: text.len(), end: text.len() + attachment.text.len() };
            elements.push(TextElement { byte_range, placeholder: Some(attachment.label.clone()) });
            text += &attachment.text;
        }
        (text, elements)
    }

    /// The draft for `text`, which is an edited expansion of `draft`. What was left alone is attached again.
    pub fn contract(&self, draft: &str, text: &str) -> String {
        let attached = draft.chars().filter_map(|token| Some((token, self.get(token)?)));
        attached.fold(text.into(), |text: String, (token, it)| text.replacen(&it.text, &token.to_string(), 1))
    }

    /// The draft from which a prompt was made.
    pub fn recall(&mut self, content: &[UserInput]) -> String {
        let mut others = content.iter().filter(|input| input.as_text().is_none()).cloned();
        let mut draft = String::new();
        for (text, label) in pieces(content) {
            let Some(label) = label else {
                draft += text;
                continue;
            };
            let input = if label == text { others.next() } else { None };
            draft += &self.add(Attachment { label: label.into(), text: text.into(), input });
        }
        draft
    }

    fn add(&mut self, attachment: Attachment) -> String {
        let token = u32::try_from(self.all.len()).ok().and_then(|index| char::from_u32(FIRST_TOKEN + index));
        let Some(token) = token else { return attachment.text };
        self.all.push(attachment);
        token.into()
    }

    fn get(&self, token: char) -> Option<&Attachment> {
        self.all.get(u32::from(token).checked_sub(FIRST_TOKEN)? as usize)
    }
}

fn is_token(character: char) -> bool {
    u32::from(character) >= FIRST_TOKEN
}

/// A prompt as it was composed, with its placeholders.
pub fn sent_prompt(content: &[UserInput], style: Style) -> Line {
    let mut shown = Line::default();
    let mut named = 0;
    for (text, label) in pieces(content) {
        named += usize::from(label == Some(text));
        shown.push(if label.is_some() { ACCENT } else { style }, label.unwrap_or(text));
    }
    // Other clients attach things without a placeholder.
    for input in content.iter().filter(|input| input.as_text().is_none()).skip(named) {
        match input {
            UserInput::Skill { name, .. } | UserInput::Mention { name, .. } => {
                shown.push(ACCENT, &format!(" [{name}]"))
            }
            _ => shown.push(ACCENT, " [Image]"),
        }
    }
    shown
}

/// The text in pieces, each with its placeholder if it has one.
fn pieces(content: &[UserInput]) -> Vec<(&str, Option<&str>)> {
    let mut pieces = Vec::new();
    for input in content {
        let UserInput::Text { text, text_elements } = input else { continue };
        pieces.extend((!pieces.is_empty()).then_some(("\n", None)));
        let mut at = 0;
        for TextElement { byte_range: ByteRange { start, end }, placeholder } in text_elements {
            if let (Some(before), Some(within)) = (text.get(at..*start), text.get(*start..*end)) {
                pieces.extend([(before, None), (within, placeholder.as_deref())]);
                at = *end;
            }
        }
        pieces.push((&text[at..], None));
    }
    pieces
}

pub fn is_image(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    matches!(extension.as_deref(), Some("png" | "jpg" | "jpeg" | "gif" | "webp"))
}

/// A terminal pastes the path of a file that is dropped on it, quoted for a shell.
fn dropped_image(text: &str) -> Option<PathBuf> {
    let text = Some(text.trim()).filter(|text| text.len() < LONG_PASTE_BYTES)?;
    let [path] = <[String; 1]>::try_from(shlex::split(text)?).ok()?;
    Some(PathBuf::from(&path)).filter(|file| is_image(&path) && file.is_absolute() && file.is_file())
}
