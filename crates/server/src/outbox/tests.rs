//! Whatever the order of pushes and pops: nothing lossless is lost or reordered, each drop is told, and memory is bounded.

use protocol::{RequestId, Response, Scope};

use super::*;

const LARGEST: usize = 700_000;

/// What a client makes of a stream: the text of each source, with neighbours joined.
#[derive(Default, PartialEq)]
struct Reading(Vec<(String, String)>);

impl Reading {
    fn add(&mut self, mut message: ServerMessage) {
        let (source, text) = match delta(&mut message) {
            Some((kind, it)) => (format!("{kind:?} {:?} {}", it.scope, it.item_id), it.delta.clone()),
            None => (String::new(), serde_json::to_string(&message).unwrap()),
        };
        match self.0.last_mut() {
            Some((last, all)) if *last == source => all.push_str(&text),
            _ => self.0.push((source, text)),
        }
    }
}

fn random_message(random: &mut fastrand::Rng, number: i64) -> ServerMessage {
    let padding = if random.u8(..12) == 0 { random.usize(..LARGEST) } else { 0 };
    let text = format!("<{number}\né{}>", "x".repeat(padding));
    let scope = Scope { thread_id: random.u8(..2).to_string().into(), turn_id: "turn".into() };
    let delta = Delta { scope, item_id: random.u8(..2).to_string().into(), delta: text };
    let notification = match random.u8(..8) {
        0 => return ServerMessage::Response(Response::new(RequestId::Number(number), Ok(delta.delta))),
        1 => Notification::Warning { thread_id: "0".into(), message: delta.delta },
        2 => Notification::ReasoningDelta { delta, summary_index: 0 },
        3..=5 => Notification::MessageDelta(delta),
        _ => Notification::OutputDelta(delta),
    };
    ServerMessage::Event(Box::new(Event::now(notification)))
}

#[derive(Default)]
struct Client {
    lossless: Reading,
    /// Each delta of output that came, and None for each that was said to be skipped.
    output: Vec<Option<String>>,
}

impl Client {
    fn hear(&mut self, message: ServerMessage) {
        let notification = if let ServerMessage::Event(event) = &message { Some(&event.notification) } else { None };
        match notification {
            Some(Notification::Lagged { skipped }) => self.output.extend((0..*skipped).map(|_| None)),
            Some(Notification::OutputDelta(it)) => {
                self.output.extend(it.delta.split_inclusive('>').map(|piece| Some(piece.into())))
            }
            _ => self.lossless.add(message),
        }
    }
}

#[test]
fn any_pace_of_reading_keeps_the_promises() {
    let (mut has_spilled, mut has_lagged) = (false, false);
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut outbox, mut ideal, mut slow) = (Outbox::default(), Client::default(), Client::default());
        let mut pace = 0;
        for number in 0..1000 {
            if number % 500 == 0 || random.u16(..500) == 0 {
                pace = [0, 0, 2, 4][random.usize(..4)];
            }
            let message = random_message(&mut random, number);
            ideal.hear(message.clone());
            outbox.push(message).unwrap();
            assert!(outbox.head_bytes < MEMORY_LIMIT + 2 * LARGEST, "seed {seed}");
            has_spilled |= outbox.spill.is_some();
            (0..random.u8(..=pace)).filter_map(|_| outbox.pop().unwrap()).for_each(|message| slow.hear(message));
        }
        while !outbox.is_empty() {
            slow.hear(outbox.pop().unwrap().unwrap());
        }
        assert!(slow.lossless == ideal.lossless && slow.output.len() == ideal.output.len(), "seed {seed}");
        assert!(slow.output.iter().zip(&ideal.output).all(|(got, sent)| got.is_none() || got == sent), "seed {seed}");
        has_lagged |= slow.output.contains(&None);
    }
    assert!(has_spilled && has_lagged);
}
