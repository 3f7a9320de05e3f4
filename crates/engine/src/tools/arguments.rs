//! Reads a call's arguments, as leniently as is safe: small models write `"5"`, `5.0` and `""` for 5 and nothing.

use model::Call;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(super) fn parse<T: DeserializeOwned>(call: &Call) -> Result<T, String> {
    let json = if call.input.trim().is_empty() { "{}" } else { &call.input };
    serde_json::from_str(json).map_err(|error| format!("its arguments are wrong: {error}. Correct them and call again"))
}

pub(super) fn number<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    let number = match Value::deserialize(source)? {
        Value::Null => return Ok(None),
        Value::String(text) if text.trim().is_empty() => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    number
        .filter(|it| *it >= 0.0)
        .map(|it| Some(it as u64))
        .ok_or_else(|| D::Error::custom("expected a number of 0 or more"))
}

pub(super) fn flag<'de, D: Deserializer<'de>>(source: D) -> Result<bool, D::Error> {
    match Value::deserialize(source)? {
        Value::Null => Ok(false),
        Value::Bool(flag) => Ok(flag),
        other => other
            .as_str()
            .and_then(|it| it.to_lowercase().parse().ok())
            .ok_or_else(|| D::Error::custom("expected true or false")),
    }
}

pub(super) fn word<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(source)?.filter(|text| !text.trim().is_empty()))
}
