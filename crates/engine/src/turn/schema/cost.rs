//! Counts the steps that validation could take, because the validator cannot be stopped once it runs.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// References in a row that lead no further into the answer.
const LONGEST_CHAIN: usize = 32;
const MOST_STEPS: usize = 5_000_000;

/// Keywords whose schemas apply to the same value, to any item of an array, and to any field of an object.
const FOR_ITSELF: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const FOR_ITEMS: [&str; 5] = ["items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"];
const FOR_OTHER_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];

/// Whether no part of the schema is too costly even for the smallest answer.
pub(super) fn is_bounded(document: &Value) -> bool {
    let mut count = Count::new(document);
    parts(document).into_iter().all(|part| count.visit(part, &Value::Null, 0).is_some())
}

pub(super) fn can_check(document: &Value, answer: &Value) -> bool {
    Count::new(document).visit(document, answer, 0).is_some()
}

struct Count<'a> {
    document: &'a Value,
    /// The parts that a reference can name without a path.
    named: BTreeMap<&'a str, &'a Value>,
    steps: usize,
}

impl<'a> Count<'a> {
    fn new(document: &'a Value) -> Self {
        let names = |part: &'a Value| {
            let names = ["$id", "$anchor", "$dynamicAnchor"].into_iter().filter_map(move |key| part[key].as_str());
            names.map(move |name| (last_part(name), part))
        };
        Self { document, named: parts(document).into_iter().flat_map(names).collect(), steps: 0 }
    }

    /// None once it is too much. Every alternative counts, as each may have to be tried.
    fn visit(&mut self, part: &'a Value, value: &Value, chain: usize) -> Option<()> {
        self.steps += 1;
        (chain <= LONGEST_CHAIN && self.steps <= MOST_STEPS).then_some(())?;
        for (key, inner) in part.as_object().into_iter().flatten() {
            let listed = inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice);
            let mapped = inner.as_object().into_iter().flatten();
            let fields = || value.as_object().into_iter().flatten();
            match key.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    self.target(inner).map_or(Some(()), |target| self.visit(target, value, chain + 1))?;
                }
                "dependentSchemas" | "dependencies" => {
                    mapped.into_iter().try_for_each(|(_, inner)| self.visit(inner, value, chain))?;
                }
                "properties" => self.descend(fields().filter_map(|(name, field)| Some((inner.get(name)?, field))))?,
                "patternProperties" => {
                    self.descend(mapped.flat_map(|(_, inner)| fields().map(move |(_, field)| (inner, field))))?;
                }
                "propertyNames" => self.descend(fields().map(|_| (inner, &Value::Null)))?,
                key if FOR_OTHER_FIELDS.contains(&key) => {
                    let others = fields().filter(|(name, _)| part["properties"].get(name).is_none());
                    self.descend(others.map(|(_, field)| (inner, field)))?;
                }
                key if FOR_ITEMS.contains(&key) => {
                    let items = value.as_array().into_iter().flatten();
                    let count = if inner.is_array() { listed.len() } else { usize::MAX };
                    self.descend(listed.iter().cycle().take(count).zip(items))?;
                }
                key if FOR_ITSELF.contains(&key) => {
                    listed.iter().try_for_each(|inner| self.visit(inner, value, chain))?;
                }
                _ => {}
            }
        }
        Some(())
    }

    fn descend<'v>(&mut self, mut pairs: impl Iterator<Item = (&'a Value, &'v Value)>) -> Option<()> {
        pairs.try_for_each(|(part, value)| self.visit(part, value, 0))
    }

    /// Resources go by the last part of their address, which is near enough for counting.
    fn target(&self, reference: &Value) -> Option<&'a Value> {
        let (base, fragment) = reference.as_str().map(|it| it.split_once('#').unwrap_or((it, "")))?;
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let named = |name| self.named.get(last_part(name)).copied();
        let resources = named(base).into_iter().chain([self.document]).chain(self.named.values().copied());
        let mut found = resources.filter_map(|resource| resource.pointer(&fragment)).chain(named(&fragment));
        // Another document is refused later, unless it is a draft's own schema.
        found.next().filter(|_| base.is_empty() || base == super::LOCATION || named(base).is_some())
    }
}

fn last_part(address: &str) -> &str {
    address.trim_matches('#').rsplit('/').next().unwrap_or(address)
}

/// All objects in `document`.
fn parts(document: &Value) -> Vec<&Value> {
    let (mut pending, mut found) = (vec![document], Vec::new());
    while let Some(next) = pending.pop() {
        pending.extend(next.as_array().into_iter().flatten());
        pending.extend(next.as_object().inspect(|_| found.push(next)).into_iter().flat_map(|it| it.values()));
    }
    found
}
