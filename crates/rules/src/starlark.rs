//! The part of Starlark that rule files use: calls and assignments, of strings and lists, which `+` joins.

use std::collections::HashMap;

const DEEPEST_LIST: usize = 8;
/// For all that variables expand to, since a few lines can double a value many times.
const LARGEST_EXPANSION: usize = 16 << 20;

#[derive(Clone)]
pub enum Value {
    Text(String),
    List(Vec<Value>),
}

pub struct Call<'a> {
    /// The byte offset in the source.
    pub at: usize,
    pub name: &'a str,
    /// Each with its keyword, if it has one.
    pub arguments: Vec<(Option<&'a str>, Value)>,
}

/// The calls of a file, or the byte offset of its first error and a message.
pub fn parse(source: &str) -> Result<Vec<Call<'_>>, (usize, String)> {
    let mut parser = Parser { source, rest: source, variables: HashMap::new(), expanded: 0 };
    parser.calls().map_err(|message| (parser.at(), message))
}

struct Parser<'a> {
    source: &'a str,
    rest: &'a str,
    variables: HashMap<&'a str, Value>,
    expanded: usize,
}

impl<'a> Parser<'a> {
    fn calls(&mut self) -> Result<Vec<Call<'a>>, String> {
        let mut calls = Vec::new();
        while !self.skip_blanks().is_empty() {
            let at = self.at();
            match self.name() {
                Some(name) if self.eat("=") => {
                    let value = self.value(0)?;
                    self.variables.insert(name, value);
                }
                Some(name) if self.eat("(") => {
                    calls.push(Call { at, name, arguments: self.until(")", Self::argument)? })
                }
                Some(name) => return Err(format!("`{name}` is not supported: only calls and assignments are")),
                // A string by itself documents the file.
                None => drop(self.string()?),
            }
            self.eat(";");
        }
        Ok(calls)
    }

    fn argument(&mut self) -> Result<(Option<&'a str>, Value), String> {
        let start = self.rest;
        let keyword = self.name().filter(|_| self.eat("="));
        if keyword.is_none() {
            self.rest = start;
        }
        Ok((keyword, self.value(0)?))
    }

    fn value(&mut self, depth: usize) -> Result<Value, String> {
        let mut sum = self.term(depth)?;
        while self.eat("+") {
            match (&mut sum, self.term(depth)?) {
                (Value::Text(text), Value::Text(more)) => text.push_str(&more),
                (Value::List(list), Value::List(more)) => list.extend(more),
                _ => return Err("`+` cannot join a string and a list".into()),
            }
        }
        Ok(sum)
    }

    fn term(&mut self, depth: usize) -> Result<Value, String> {
        if depth > DEEPEST_LIST {
            Err("the lists are nested too deeply".into())
        } else if self.eat("[") {
            self.until("]", |parser| parser.value(depth + 1)).map(Value::List)
        } else if self.eat("(") {
            let value = self.value(depth + 1)?;
            self.expect(")").map(|()| value)
        } else if let Some(name) = self.name() {
            let value = self.variables.get(name).ok_or_else(|| format!("`{name}` is not defined"))?;
            let size = value.size(depth).filter(|size| self.expanded + size <= LARGEST_EXPANSION);
            self.expanded += size.ok_or_else(|| format!("`{name}` has grown too large"))?;
            Ok(value.clone())
        } else {
            self.string().map(Value::Text)
        }
    }

    fn until<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(end)?;
                break;
            }
        }
        Ok(items)
    }

    fn string(&mut self) -> Result<String, String> {
        let is_raw = self.eat("r");
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| self.eat(quote));
        let quote = quote.ok_or("expected a string, a list or a name")?;
        let mut text = String::new();
        let mut chars = self.rest.chars();
        while !chars.as_str().starts_with(quote) {
            match chars.next().filter(|&c| c != '\n' || quote.len() > 1).ok_or("the string is not closed")? {
                '\\' => match chars.next().unwrap_or_default() {
                    escaped if is_raw => text.extend(['\\', escaped]),
                    '\n' => {}
                    escaped => text.push(unescape(escaped, &mut chars).ok_or("the string has a bad escape")?),
                },
                c => text.push(c),
            }
        }
        self.rest = &chars.as_str()[quote.len()..];
        Ok(text)
    }

    fn name(&mut self) -> Option<&'a str> {
        let rest = self.skip_blanks();
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        let starts_raw_string = name == "r" && after.starts_with(['"', '\'']);
        (!name.is_empty() && !starts_raw_string).then(|| {
            self.rest = after;
            name
        })
    }

    /// Consumes nothing unless `token` is next, so that an error keeps to the line of the last token.
    fn eat(&mut self, token: &str) -> bool {
        let start = self.rest;
        let after = self.skip_blanks().strip_prefix(token);
        self.rest = after.unwrap_or(start);
        after.is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}`")) }
    }

    fn skip_blanks(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n' && c != '\r').trim_start();
        }
        self.rest
    }

    fn at(&self) -> usize {
        self.source.len() - self.rest.len()
    }
}

fn unescape(escaped: char, chars: &mut std::str::Chars) -> Option<char> {
    let digits = match escaped {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        _ => return "\\'\"abfnrtv".find(escaped).map(|at| char::from(b"\\'\"\x07\x08\x0c\n\r\t\x0b"[at])),
    };
    char::from_u32(u32::from_str_radix(&chars.take(digits).collect::<String>(), 16).ok()?)
}

impl Value {
    /// The bytes that a copy takes, or `None` if it would lie too deep.
    fn size(&self, depth: usize) -> Option<usize> {
        let content = match self {
            Value::Text(text) => text.len(),
            Value::List(_) if depth > DEEPEST_LIST => return None,
            Value::List(list) => list.iter().map(|value| value.size(depth + 1)).sum::<Option<_>>()?,
        };
        Some(size_of::<Value>() + content)
    }
}
