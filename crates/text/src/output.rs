//! Writing for another program to read.

use std::fmt::Write;
use std::io;
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

/// Ends the line, and escapes the characters that some readers take for line ends or control codes.
pub fn json_line(mut json: String) -> String {
    let is_risky = |character| matches!(character, '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}');
    if !json.is_ascii() && json.contains(is_risky) {
        for character in std::mem::take(&mut json).chars() {
            if is_risky(character) {
                let _ = write!(json, "\\u{:04x}", u32::from(character));
            } else {
                json.push(character);
            }
        }
    }
    json + "\n"
}

/// Unlike std, it waits for a descriptor that another program has made non-blocking.
pub fn write_all(fd: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN | Errno::INTR) => drop(poll(&mut [PollFd::new(&fd, PollFlags::OUT)], None)),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
