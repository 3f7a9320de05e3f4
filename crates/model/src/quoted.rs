//! Text that is kept as JSON has it. A tool's result is sent again with each request, and is seldom read.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

#[derive(Clone, Debug)]
pub struct Quoted {
    json: Box<RawValue>,
    plain: OnceLock<String>,
}

impl Quoted {
    /// With its quotes and escapes.
    pub fn size(&self) -> usize {
        self.json.get().len()
    }
}

impl From<&str> for Quoted {
    fn from(text: &str) -> Self {
        // Any text can be written as JSON.
        Self { json: to_raw_value(text).unwrap_or_default(), plain: OnceLock::new() }
    }
}

impl Deref for Quoted {
    type Target = str;

    fn deref(&self) -> &str {
        self.plain.get_or_init(|| serde_json::from_str(self.json.get()).unwrap_or_default())
    }
}

impl Serialize for Quoted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Quoted {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(source)?;
        let is_text = json.get().starts_with('"');
        is_text.then(|| Self { json, plain: OnceLock::new() }).ok_or_else(|| D::Error::custom("it is not a string"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_and_nothing_else_is_taken() {
        for text in ["", "a\n\"b\"\t", "größe \u{1b}\\ \u{2028}😀"] {
            let json = serde_json::to_string(&Quoted::from(text)).unwrap();
            assert_eq!(json, serde_json::to_string(text).unwrap());
            assert_eq!(&*serde_json::from_str::<Quoted>(&json).unwrap(), text);
        }
        assert!(serde_json::from_str::<Quoted>("[1]").is_err());
    }
}
