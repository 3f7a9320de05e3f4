use std::collections::VecDeque;

use model::Entry;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::Memory;

/// One step of a thread. Call ids repeat from reply to reply, as they do with some providers.
fn step() -> impl Strategy<Value = Vec<Value>> {
    let reply = |calls: usize| {
        let call = |id: usize| json!({"call": {"id": id.to_string(), "name": "tool", "input": "{}"}});
        let result = |id: usize| json!({"result": {"callId": id.to_string(), "text": "output", "failed": false}});
        let blocks: Vec<_> = (0..calls).map(call).chain([json!({"text": "words"})]).collect();
        let reply = json!({"reply": {"message": {"blocks": blocks}, "tokens": calls * 100}});
        [reply].into_iter().chain((0..calls).map(result)).collect()
    };
    prop_oneof![
        8 => (0..4usize).prop_map(reply),
        2 => Just(vec![json!({"request": "wish"})]),
        1 => Just(vec![json!({"note": "aside"})]),
        1 => Just(vec![json!({"context": {"topic": "environment", "text": "facts"}})]),
        1 => Just(vec![json!({"reasoningDropped": {}})]),
        1 => Just(vec![json!({"compacted": {"summary": "notes"}})]),
    ]
}

fn some_records() -> impl Strategy<Value = Vec<Value>> {
    prop::collection::vec(step(), 1..20).prop_flat_map(|steps| {
        let records = steps.concat();
        let count = records.len();
        prop::sample::subsequence(records, 0..=count)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_subset_of_records_gives_a_well_formed_history(mut records in some_records()) {
        records.push(json!({"request": "wish"}));
        let mut memory = Memory::default();
        records.iter().for_each(|record| memory.apply(serde_json::from_str(&record.to_string()).unwrap()));

        let (mut unanswered, mut wishes, mut outputs) = (VecDeque::new(), 0, 0);
        for entry in memory.history.entries() {
            prop_assert!(unanswered.is_empty() || matches!(entry, Entry::Result { .. }), "a call has no result");
            match entry {
                Entry::Assistant(message) => unanswered.extend(message.calls().map(|call| &call.id)),
                Entry::Result { call_id, .. } => prop_assert_eq!(unanswered.pop_front(), Some(call_id)),
                Entry::User { text, .. } => wishes += usize::from(text.contains("wish")),
            }
            let text: Option<&str> = match entry {
Entry::Result { text, .. } => Some(text),
Entry::User { text, .. } => Some(text),
Entry::Assistant(_) => None,
};
if let Some(text) = text {
                outputs += usize::from(text.ends_with("output"));
            }
        }
        let count = |records: &[Value], kind| records.iter().filter(|record| record.get(kind).is_some()).count();
        let uncompacted = records.rsplit(|record| record.get("compacted").is_some()).next().unwrap();
        prop_assert_eq!((wishes, outputs), (count(&records, "request"), count(uncompacted, "result")));
    }
}
