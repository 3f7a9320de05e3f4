//! What is known about models: their context windows and prices.

use std::collections::BTreeMap;

use protocol::TokenCounts;

use crate::Error;
use crate::stack::Stack;

/// Dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    pub input: f64,
    pub cached_input: f64,
    pub cache_write: f64,
    pub output: f64,
}

impl Price {
    /// In dollars.
    pub fn cost(&self, tokens: &TokenCounts) -> f64 {
        let (read, written) = (tokens.cached_input_tokens, tokens.cache_write_input_tokens);
        let fresh = tokens.input_tokens.saturating_sub(read).saturating_sub(written);
        let parts = [
            (fresh, self.input),
            (read, self.cached_input),
            (written, self.cache_write),
            (tokens.output_tokens, self.output),
        ];
        parts.iter().map(|(count, rate)| *count as f64 * rate).sum::<f64>() / 1e6
    }
}

pub(crate) struct Known {
    pub name: &'static str,
    pub window: u64,
    pub price: Price,
}

const fn known(name: &'static str, window: u64, [input, cached_input, cache_write, output]: [f64; 4]) -> Known {
    Known { name, window, price: Price { input, cached_input, cache_write, output } }
}

/// As of January 2027. The GPT-6 models take 922k tokens, but charge double past 272k, so threads compact before that.
pub(crate) const KNOWN: &[Known] = &[
    known("gpt-6.3-astra", 272_000, [8.0, 0.4, 10.0, 40.0]),
    known("gpt-6.2-sol", 272_000, [2.0, 0.1, 2.5, 10.0]),
    known("gpt-6.1-terra", 272_000, [1.0, 0.05, 1.25, 5.0]),
    known("gpt-6-luna", 272_000, [0.1, 0.01, 0.125, 0.5]),
    known("gpt-5.6-sol", 272_000, [5.0, 0.5, 6.25, 30.0]),
    known("gpt-5.5", 272_000, [5.0, 0.5, 5.0, 30.0]),
    known("claude-fable-5-2", 1_000_000, [8.0, 0.2, 10.0, 40.0]),
    known("claude-opus-5-6", 1_000_000, [4.0, 0.2, 5.0, 20.0]),
    known("claude-opus-5-5", 1_000_000, [4.0, 0.2, 5.0, 20.0]),
    known("claude-sonnet-5-6", 1_000_000, [2.0, 0.1, 2.5, 10.0]),
    known("claude-sonnet-5-5", 1_000_000, [2.0, 0.1, 2.5, 10.0]),
    known("claude-haiku-5-5", 1_000_000, [0.1, 0.01, 0.125, 0.5]),
    known("claude-haiku-4-5", 200_000, [1.0, 0.1, 1.25, 5.0]),
    known("gemini-3.8-flash", 1_000_000, [0.75, 0.075, 0.75, 3.75]),
    known("deepseek-flash", 1_000_000, [0.3, 0.006, 0.3, 1.2]),
    known("deepseek-v4-pro", 1_000_000, [1.32, 0.044, 1.32, 3.96]),
];

/// Finds a model also behind a `vendor/` and before a date.
pub(crate) fn find(model: &str) -> Option<&'static Known> {
    let name = model.rsplit('/').next()?.trim().to_lowercase();
    let is_date = |rest: &str| rest.starts_with("-20") && rest.bytes().all(|c| c == b'-' || c.is_ascii_digit());
    KNOWN.iter().find(|known| name.strip_prefix(known.name).is_some_and(|rest| rest.is_empty() || is_date(rest)))
}

/// The `[prices]` table. A rate that it leaves out is the built-in one, or for the cache that of plain input.
pub(crate) fn configured_prices(stack: &Stack) -> Result<BTreeMap<String, Price>, Error> {
    let mut prices = BTreeMap::new();
    for (model, rates) in &stack.settings.prices {
        let known = find(model.get_ref()).map(|known| known.price);
        let complete = || {
            let input = rates.input.or(known.map(|price| price.input))?;
            let output = rates.output.or(known.map(|price| price.output))?;
            let cached_input = rates.cached_input.or(known.map(|price| price.cached_input)).unwrap_or(input);
            let cache_write = rates.cache_write.or(known.map(|price| price.cache_write)).unwrap_or(input);
            let is_sane = [input, cached_input, cache_write, output].iter().all(|rate| (0.0..f64::MAX).contains(rate));
            is_sane.then_some(Price { input, cached_input, cache_write, output })
        };
        let problem = "a price needs `input` and `output`, in dollars per million tokens and not negative. \
            Quote a name that has dots: [prices.\"gpt-5.5\"].";
        prices.insert(model.get_ref().trim().into(), complete().ok_or_else(|| stack.error(model.span(), problem))?);
    }
    Ok(prices)
}
