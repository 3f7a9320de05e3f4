//! One word of a command, as far as it can be known without running the shell.

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Exact(String),
    /// A glob, braces or `$'…'`: any number of words, each with this start and end.
    Pattern {
        prefix: String,
        suffix: String,
    },
    /// Holds a variable or a substitution, after this much that is known.
    Expansion {
        prefix: String,
    },
}

impl Word {
    pub const UNKNOWN: Word = Word::Expansion { prefix: String::new() };

    /// Removes the quoting. `None` if the shell would not read `source` as one word.
    pub fn parse(source: &str) -> Option<Word> {
        let mut text = String::new();
        // Where in `text` the first unknown part starts and the last one ends.
        let mut open: Option<(usize, usize)> = None;
        let mut quote = None;
        let mut chars = source.chars().peekable();
        while let Some(c) = chars.next() {
            let (start, next) = (text.len(), chars.peek().copied());
            let mut is_open = false;
            match (quote, c) {
                (Some('\'' | '$'), '\'') | (Some('"'), '"') => quote = None,
                (Some('$'), '\\') => {
                    // An escape may go on for several digits, so the rest of the word is unknown.
                    return Some(Word::Pattern { prefix: known_start(text, open), suffix: String::new() });
                }
                (Some('\'' | '$'), _) => text.push(c),
                (_, '\\') if quote.is_none() || next.is_some_and(|next| "$`\"\\\n".contains(next)) => {
                    text.extend(chars.next().filter(|&escaped| escaped != '\n'));
                }
                (None, '$') if chars.next_if_eq(&'\'').is_some() => quote = Some('$'),
                (Some(_), '$') if next.is_some_and(|next| "\" ".contains(next)) => text.push(c),
                (Some(_), '$' | '`') => return Some(Word::Expansion { prefix: known_start(text, open) }),
                (None, '$' | '`') => return Some(Word::UNKNOWN),
                (None, '<' | '>') if next == Some('(') => return Some(Word::UNKNOWN),
                (None, '\'' | '"') => quote = Some(c),
                (None, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')') => return None,
                (None, _) => {
                    let braces_expand = "{}".contains(c) && (source.contains(',') || source.contains(".."));
                    is_open = "*?[".contains(c) || c == ']' && open.is_some() || braces_expand;
                    text.push(c);
                }
                (Some(_), _) => text.push(c),
            }
            if is_open {
                open = Some((open.map_or(start, |(start, _)| start), text.len()));
            }
        }
        quote.is_none().then(|| match open {
            None => Word::Exact(text),
            Some((start, end)) => Word::Pattern { prefix: text[..start].to_owned(), suffix: text[end..].to_owned() },
        })
    }

    pub fn exact(&self) -> Option<&str> {
        match self {
            Word::Exact(text) => Some(text),
            _ => None,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        self.exact() == Some(text)
    }

    /// The known start of the word.
    pub fn prefix(&self) -> &str {
        let (Word::Exact(prefix) | Word::Pattern { prefix, .. } | Word::Expansion { prefix }) = self;
        prefix
    }

    pub fn may_be(&self, text: &str) -> bool {
        match self {
            Word::Exact(exact) => exact == text,
            Word::Pattern { prefix, suffix } => text.starts_with(prefix) && text.ends_with(suffix),
            Word::Expansion { prefix } => text.starts_with(prefix),
        }
    }

    /// Whether a program might read it as one of these options, bundled with others or abbreviated.
    pub fn may_be_option(&self, letters: &str, names: &[&str]) -> bool {
        let Some(text) = self.exact() else { return self.prefix().is_empty() || self.prefix().starts_with('-') };
        match text.strip_prefix("--") {
            Some(long) => abbreviates(long.split('=').next().unwrap_or(long), names),
            None => text.strip_prefix('-').is_some_and(|bundle| bundle.contains(|letter| letters.contains(letter))),
        }
    }
}

fn known_start(mut text: String, open: Option<(usize, usize)>) -> String {
    text.truncate(open.map_or(text.len(), |(start, _)| start));
    text
}

pub fn abbreviates(long: &str, names: &[&str]) -> bool {
    !long.is_empty() && names.iter().any(|name| name.starts_with(long))
}

pub fn has_option(arguments: &[Word], letters: &str, names: &[&str]) -> bool {
    arguments.iter().any(|word| word.may_be_option(letters, names))
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
