//! The same work with no agent, in milliseconds.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use testkit::{PATIENCE, Reply, Rig, say};

use crate::figure::{median_ms, ms};

pub fn repeated(times: usize, mut work: impl FnMut()) -> f64 {
    median_ms((0..times).map(|_| {
        let began = Instant::now();
        work();
        began.elapsed()
    }))
}

/// Runs a program to its end.
pub fn program(rig: &Rig, times: usize, words: &[&str]) -> f64 {
    repeated(times, || assert!(rig.program(words[0]).args(&words[1..]).output().unwrap().status.success()))
}

pub fn bash(rig: &Rig) -> f64 {
    program(rig, 21, &["bash", "-c", "echo $((6*7))"])
}

/// Sends the latest request again over a bare socket, and reads a short answer.
pub fn sending(rig: &Rig) -> f64 {
    let (request, mut socket) = (rig.model.latest(), connect(rig));
    rig.model.play([say("done")]);
    repeated(9, || _ = exchange(&mut socket, request.text()))
}

/// Reads a reply over a bare socket, from its first byte to its last.
pub fn receiving(rig: &Rig, reply: Reply) -> f64 {
    rig.model.play([reply]);
    ms(exchange(&mut connect(rig), "{}"))
}

fn connect(rig: &Rig) -> TcpStream {
    let socket = TcpStream::connect(rig.model.url.split('/').nth(2).unwrap()).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket
}

/// Returns how long the answer took to arrive, once it had begun.
fn exchange(socket: &mut TcpStream, body: &str) -> Duration {
    const END: &[u8] = b"\r\n0\r\n\r\n";
    let head = format!("POST /v1/responses HTTP/1.1\r\ncontent-length: {}\r\n\r\n", body.len());
    [&head, body].iter().for_each(|part| socket.write_all(part.as_bytes()).unwrap());
    let (mut buffer, mut tail, mut began) = (vec![0; 64 << 10], Vec::new(), None);
    while !tail.ends_with(END) {
        let length = socket.read(&mut buffer).unwrap();
        assert!(length > 0, "the model hung up");
        began.get_or_insert_with(Instant::now);
        tail.drain(..tail.len().saturating_sub(END.len()));
        tail.extend_from_slice(&buffer[length.saturating_sub(END.len())..length]);
    }
    began.unwrap().elapsed()
}
