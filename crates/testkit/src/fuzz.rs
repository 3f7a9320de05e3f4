//! Seeded mutation of valid inputs. `FUZZ_CASES` sets how many are tried, and `FUZZ_SEED` the first seed.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::seeds;

const USUAL_CASES: u64 = 2000;
const AWKWARD: [&[u8]; 16] = [
    b"\0",
    b"\r",
    b"\n",
    b" ",
    b"\"",
    b"\\",
    b"[",
    b"-",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\xe2\x80\xa8",
    b"\xf4\x8f\xbf\xbf",
    b"\xc3\xa9",
    b"\\ud800",
    b"18446744073709551615",
    b"\xff\xff\xff\xff\x0f",
];

/// Shows `check` damaged copies of the samples. It returns whether the input was accepted, as some must be: a parser
/// that refuses them all has hardly been tried.
#[track_caller]
pub fn fuzz(samples: &[impl AsRef<[u8]>], mut check: impl FnMut(&[u8]) -> bool) {
    let (seeds, mut accepted) = (seeds("FUZZ_SEED", "FUZZ_CASES", USUAL_CASES), 0);
    for seed in seeds.clone() {
        let mut random = Rng::with_seed(seed);
        let mut input = random.choice(samples).unwrap().as_ref().to_vec();
        for _ in 0..random.choice([1, 1, 2, 3, 8]).unwrap() {
            let donor = random.choice(samples).unwrap().as_ref();
            match random.u8(..3) {
                0 => mutate_bytes(&mut input, donor, &mut random),
                _ => mutate_lines(&mut input, donor, &mut random),
            }
        }
        match catch_unwind(AssertUnwindSafe(|| check(&input))) {
            Ok(is_accepted) => accepted += usize::from(is_accepted),
            Err(_) => panic!("FUZZ_SEED={seed} FUZZ_CASES=1 fails on b\"{}\"", input.escape_ascii()),
        }
    }
    assert!(accepted >= seeds.count() / 100, "only {accepted} inputs were accepted");
}

fn mutate_bytes(input: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let mut span = |length: usize| {
        let start = random.usize(..=length);
        start..length.min(start + random.choice([0, 1, 1, 4, 40, length]).unwrap())
    };
    let (place, gift) = (span(input.len()), span(donor.len()));
    let replacement = match random.u8(..4) {
        0 => vec![],
        1 => vec![random.u8(..)],
        2 => random.choice(AWKWARD).unwrap().to_vec(),
        _ => donor[gift].to_vec(),
    };
    input.splice(place, replacement);
}

fn mutate_lines(input: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let split = |text: &[u8]| text.split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect::<Vec<_>>();
    let mut lines = split(input);
    let (one, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
    match (random.u8(..8), serde_json::from_slice(&lines[one])) {
        (0, _) => drop(lines.remove(one)),
        (1, _) => lines.swap(one, other),
        (2, _) => lines.insert(one, random.choice(split(donor)).unwrap()),
        (_, Ok(mut value)) => {
            mutate_json(&mut value, random);
            lines[one] = value.to_string().into();
        }
        (_, Err(_)) => mutate_bytes(&mut lines[one], donor, random),
    }
    *input = lines.join(&b'\n');
}

/// Replaces one value, at any depth, so that the damage gets past the JSON parser.
fn mutate_json(value: &mut Value, random: &mut Rng) {
    let inner: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => vec![],
    };
    match random.choice(inner).filter(|_| random.u8(..8) > 0) {
        Some(inner) => mutate_json(inner, random),
        None => {
            let numbers = [json!(0), json!(-1), json!(u64::MAX), json!(i64::MAX), json!(1e308)];
            let others = [json!(null), json!(true), json!(""), json!("é"), json!([]), json!({}), json!([value])];
            *value = random.choice([&numbers[..], &others].concat()).unwrap();
        }
    }
}
