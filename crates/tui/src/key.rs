//! From the bytes that a terminal sends to what the user did.

const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const LONGEST_SEQUENCE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Char(char),
    Ctrl(char),
    Alt(char),
    Enter,
    /// Enter with a modifier.
    NewLine,
    Tab,
    Escape,
    Backspace,
    Delete,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
}

#[derive(Debug, PartialEq)]
pub enum Input {
    Key(Key),
    Paste(String),
    Focus(bool),
}

#[derive(Default)]
pub struct Decoder {
    unread: Vec<u8>,
}

impl Decoder {
    /// Takes the bytes of one read. What is cut short waits for the next.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Input> {
        // Ctrl-C is the way out of a paste whose end was lost.
        if bytes == b"\x03" {
            self.unread.clear();
        }
        let searched = self.unread.len().saturating_sub(PASTE_END.len());
        self.unread.extend(bytes);
        let (mut inputs, mut at) = (Vec::new(), 0);
        loop {
            let rest = &self.unread[at..];
            let next = match rest.strip_prefix(PASTE_START) {
                Some(_) => paste(rest, searched.saturating_sub(at)),
                None => decode(rest),
            };
            let Some((length, input)) = next else { break };
            inputs.extend(input);
            at += length;
        }
        self.unread.drain(..at);
        inputs
    }
}

/// How many bytes were read, and their meaning if they have one. None if more are needed.
type Decoded = Option<(usize, Option<Input>)>;

fn paste(bytes: &[u8], searched: usize) -> Decoded {
    let end = searched + bytes[searched..].windows(PASTE_END.len()).position(|window| window == PASTE_END)?;
    let text = String::from_utf8_lossy(&bytes[PASTE_START.len()..end]).replace("\r\n", "\n").replace('\r', "\n");
    Some((end + PASTE_END.len(), Some(Input::Paste(text))))
}

fn decode(bytes: &[u8]) -> Decoded {
    let (length, key) = match bytes {
        [0x1b, b'[' | b'O', rest @ ..] => {
            let is_parameter = |byte: &&u8| (0x20..0x40).contains(*byte);
            let end = rest.iter().take(LONGEST_SEQUENCE).take_while(is_parameter).count();
            return Some((end + 3, sequence(&String::from_utf8_lossy(&rest[..end]), *rest.get(end)?)));
        }
        [0x1b] | [0x1b, 0x1b, ..] => (1, Some(Key::Escape)),
        [0x1b, rest @ ..] => character(rest).map(|(length, it)| (length + 1, it.map(|it| modified(it, ALT))))?,
        _ => character(bytes).map(|(length, it)| (length, it.map(|it| modified(it, 0))))?,
    };
    Some((length, key.map(Input::Key)))
}

fn character(bytes: &[u8]) -> Option<(usize, Option<char>)> {
    match str::from_utf8(&bytes[..bytes.len().min(4)]) {
        Err(error) if error.valid_up_to() == 0 => Some((error.error_len()?, None)),
        _ => {
            bytes[..bytes.len().min(4)].utf8_chunks().next()?.valid().chars().next().map(|it| (it.len_utf8(), Some(it)))
        }
    }
}

const ALT: u32 = 2;
const CTRL: u32 = 4;

fn modified(character: char, modifiers: u32) -> Key {
    match character {
        '\r' if modifiers == 0 => Key::Enter,
        '\r' | '\n' => Key::NewLine,
        '\t' => Key::Tab,
        '\x1b' => Key::Escape,
        '\x7f' | '\x08' if modifiers & (ALT | CTRL) == 0 => Key::Backspace,
        '\x7f' | '\x08' => Key::Alt('\x7f'),
        '\0'..='\x1f' => Key::Ctrl(char::from(character as u8 + b'@').to_ascii_lowercase()),
        _ if modifiers & CTRL != 0 => Key::Ctrl(character),
        _ if modifiers & ALT != 0 => Key::Alt(character),
        _ => Key::Char(character),
    }
}

fn sequence(parameters: &str, last: u8) -> Option<Input> {
    let number = |index| parameters.split(';').nth(index).and_then(|it| it.parse::<u32>().ok());
    let modifiers = number(1).unwrap_or(1).saturating_sub(1);
    let is_by_word = modifiers & (ALT | CTRL) != 0;
    Some(Input::Key(match (last, number(0)) {
        (b'I' | b'O', None) => return Some(Input::Focus(last == b'I')),
        (b'A', _) => Key::Up,
        (b'B', _) => Key::Down,
        (b'C', _) if is_by_word => Key::Alt('f'),
        (b'D', _) if is_by_word => Key::Alt('b'),
        (b'C', _) => Key::Right,
        (b'D', _) => Key::Left,
        (b'H', _) | (b'~', Some(1 | 7)) => Key::Home,
        (b'F', _) | (b'~', Some(4 | 8)) => Key::End,
        (b'~', Some(3)) => Key::Delete,
        (b'~', Some(5)) => Key::PageUp,
        (b'~', Some(6)) => Key::PageDown,
        (b'~', Some(27)) => modified(char::from_u32(number(2)?)?, modifiers),
        (b'u', Some(code)) => modified(char::from_u32(code)?, modifiers),
        _ => return None,
    }))
}
