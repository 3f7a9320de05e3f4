//! Just enough HTTP/1.1, with a thread for each connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::reply::Ending;
use super::{Reply, Request, Script, Wire, http_error, raw};

pub(super) fn accept(listener: &TcpListener, tls: Option<&Arc<ServerConfig>>, script: &Arc<Script>) {
    let sockets = listener.incoming().take_while(|_| !script.state().is_over).flatten();
    for (connection, socket) in sockets.enumerate() {
        let (tls, script) = (tls.cloned(), script.clone());
        // An agent that hangs up, as an interrupted one does, is no error.
        thread::spawn(move || {
            socket.set_nodelay(true)?;
            match tls {
                Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket), connection, &script),
                None => serve(socket, connection, &script),
            }
        });
    }
}

fn serve(stream: impl Read + Write, connection: usize, script: &Script) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let request = receive(&mut stream, connection)?;
        let (request, reply) = match Wire::of(&request) {
            Some(_) => script.answer(request),
            None if request.endpoint().ends_with("/models") => (request.into(), listing(&script.state().names).into()),
            None => (request.into(), http_error(404, "not_found", "no such endpoint").into()),
        };
        send(BufWriter::with_capacity(64 << 10, stream.get_mut()), &request, &reply)?;
        if reply.ending == Ending::Cut {
            return Ok(());
        }
    }
}

fn listing(names: &[String]) -> Reply {
    let models: Value = names.iter().map(|name| json!({"id": name, "object": "model"})).collect();
    raw([json!({"object": "list", "data": models}).to_string()]).header("content-type", "application/json")
}

fn receive(stream: &mut impl BufRead, connection: usize) -> io::Result<Request> {
    let mut lines = stream.lines();
    let mut line = || lines.next().unwrap_or(Err(ErrorKind::UnexpectedEof.into()));
    let path = line()?.split(' ').nth(1).unwrap_or_default().to_owned();
    let mut headers = BTreeMap::new();
    while let Some((name, value)) = line()?.split_once(':') {
        headers.insert(name.to_lowercase(), value.trim().to_owned());
    }
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body)?;
    Ok(Request::new(path, headers, body, connection))
}

/// What has no pause in it leaves in one write.
fn send(mut stream: impl Write, request: &Request, reply: &Reply) -> io::Result<()> {
    if let Some(gate) = &reply.gate {
        gate.pass();
    }
    write!(stream, "HTTP/1.1 {} -\r\ntransfer-encoding: chunked\r\n", reply.status)?;
    for (name, value) in &reply.headers {
        write!(stream, "{name}: {value}\r\n")?;
    }
    write!(stream, "\r\n")?;
    let mut frames = reply.raw.clone().unwrap_or_else(|| super::wire::frames(request, reply));
    reply.tamper.iter().for_each(|tamper| tamper(&mut frames));
    for (index, frame) in frames.iter().filter(|frame| !frame.is_empty()).enumerate() {
        write!(stream, "{:x}\r\n", frame.len())?;
        stream.write_all(frame)?;
        write!(stream, "\r\n")?;
        let pause = if index == 0 { reply.stall.max(reply.pace) } else { reply.pace };
        if !pause.is_zero() {
            stream.flush()?;
            thread::sleep(pause);
        }
    }
    if reply.ending != Ending::Cut {
        write!(stream, "0\r\n\r\n")?;
    }
    stream.flush()
}
