//! Messages on the link: a line of greeting from the executor, and then frames that start with their length.

use std::io::{self, Read};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio::time::{Interval, MissedTickBehavior};

const GREETING: &str = "windlass executor ";
const VERSION: &str = env!("CARGO_PKG_VERSION");
const FRAME_LIMIT: usize = 128 << 20;
/// For what a login prints before the greeting.
const BANNER_LIMIT: u64 = 1 << 20;
const PULSE: Duration = Duration::from_secs(2);
/// The shorter of the two, so that a lost executor has ended its processes before the agent starts another.
pub(crate) const EXECUTORS_PATIENCE: Duration = Duration::from_secs(15);
pub(crate) const AGENTS_PATIENCE: Duration = Duration::from_secs(20);

pub(crate) fn greeting() -> String {
    format!("\n{GREETING}{VERSION}\n")
}

pub(crate) async fn await_greeting(link: impl AsyncBufRead + Unpin) -> io::Result<()> {
    let mut lines = link.take(BANNER_LIMIT).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        match line.strip_prefix(GREETING.as_bytes()) {
            Some(version) if version == VERSION.as_bytes() => return Ok(()),
            Some(version) => {
                let theirs = version.escape_ascii();
                return Err(io::Error::other(format!("it is windlass {theirs}, and must be {VERSION} as this one is")));
            }
            None => {}
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

pub(crate) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let unsendable = |_| io::Error::other("a path is not valid UTF-8");
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(unsendable)?;
    let length = checked(frame.len() - 4)? as u32;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    Ok(frame)
}

pub(crate) fn pulse() -> Interval {
    let mut pulse = tokio::time::interval(PULSE);
    pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
    pulse
}

/// `patience` is for each byte, so that a large frame on a slow link is no silence.
pub(crate) async fn read<T: DeserializeOwned>(
    link: &mut (impl AsyncRead + Unpin),
    patience: Option<Duration>,
) -> io::Result<T> {
    let mut length = [0; 4];
    fill(link, &mut length, patience).await?;
    let mut body = vec![0; checked(u32::from_le_bytes(length) as usize)?];
    fill(link, &mut body, patience).await?;
    decode(&body)
}

async fn fill(link: &mut (impl AsyncRead + Unpin), mut rest: &mut [u8], patience: Option<Duration>) -> io::Result<()> {
    let Some(patience) = patience else { return link.read_exact(rest).await.map(drop) };
    while !rest.is_empty() {
        let silent = |_| io::Error::other(format!("it has been silent for {patience:?}"));
        match tokio::time::timeout(patience, link.read(rest)).await.map_err(silent)?? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => rest = &mut rest[count..],
        }
    }
    Ok(())
}

/// Reads no byte beyond the frame.
pub(crate) fn read_blocking<T: DeserializeOwned>(mut link: impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    link.read_exact(&mut length)?;
    let mut body = vec![0; checked(u32::from_le_bytes(length) as usize)?];
    link.read_exact(&mut body)?;
    decode(&body)
}

fn decode<T: DeserializeOwned>(body: &[u8]) -> io::Result<T> {
    postcard::from_bytes(body).map_err(|error| io::Error::other(format!("a message is garbled: {error}")))
}

fn checked(length: usize) -> io::Result<usize> {
    match length {
        ..=FRAME_LIMIT => Ok(length),
        _ => Err(io::Error::other("a message is garbled, or larger than the limit of 128 MiB")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::wire::*;

    #[tokio::test]
    async fn a_banner_is_skipped_and_another_version_named() {
        let mut link = format!("Welcome\u{7}, no newline{}rest", greeting()).into_bytes();
        let mut rest = &link[..];
        await_greeting(&mut rest).await.unwrap();
        assert_eq!(rest, b"rest");
        link = b"windlass executor 9.9.9\n".to_vec();
        assert!(await_greeting(&link[..]).await.unwrap_err().to_string().contains("9.9.9"));
    }

    /// Whether the input is a whole frame. If so, what it holds goes through the link unchanged.
    fn survives<T: Serialize + DeserializeOwned>(body: &[u8]) -> bool {
        let framed = [&(body.len() as u32).to_le_bytes(), body].concat();
        assert!(read_blocking::<T>(&framed[..framed.len() - 1]).is_err());
        let Ok(message) = read_blocking::<T>(&framed[..]) else { return false };
        let frame = encode(&message).unwrap();
        assert_eq!(encode(&read_blocking::<T>(&frame[..]).unwrap()).unwrap(), frame);
        true
    }

    #[test]
    fn fuzzed_frames_are_refused_or_survive() {
        let frames = [
            encode(&Hello { thread_id: "thread".into(), readable: vec!["/a".into()], ..Hello::default() }),
            encode(&Order::Spawn(1, Spawn { script: "echo é".into(), cwd: "/b".into(), ..Spawn::default() })),
            encode(&Order::Control(u64::MAX, Control::Write(b"keys\n".into()))),
            encode(&Order::Ask(3, Question::Patch(Patch { own: vec!["/c".into()], ..Patch::default() }))),
            encode(&Report::Command(4, CommandEvent::Output { omitted: 5, bytes: b"output".into() })),
            encode(&Report::Answer(6, Err("no".into()))),
            encode(&Report::Secrets(vec!["one".into(), "two".into()])),
        ];
        testkit::fuzz(&frames.map(|frame| frame.unwrap().split_off(4)), |body| {
            survives::<Hello>(body) | survives::<Welcome>(body) | survives::<Order>(body) | survives::<Report>(body)
        });
    }

    #[test]
    fn a_frame_over_the_limit_is_refused_from_its_length() {
        for length in [FRAME_LIMIT as u32 + 1, u32::MAX] {
            let endless = io::Cursor::new(length.to_le_bytes());
            let error = read_blocking::<Order>(Read::chain(endless, io::repeat(0))).unwrap_err();
            assert!(error.to_string().contains("128 MiB"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_decodes_from_noise_encodes_again(kind in 0u8..8, noise in prop::collection::vec(0u8..8, 0..40)) {
            let body = [vec![kind], noise].concat();
            if let Ok(order) = decode::<Order>(&body) {
                prop_assert!(read_blocking::<Order>(&encode(&order).unwrap()[..]).is_ok());
            }
            if let Ok(report) = decode::<Report>(&body) {
                prop_assert!(read_blocking::<Report>(&encode(&report).unwrap()[..]).is_ok());
            }
        }
    }
}
