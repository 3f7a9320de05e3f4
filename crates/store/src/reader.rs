//! The reading end. It takes no lock, and holds one line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, FORMAT};

/// Far above any record: a longer line is damage.
const LINE_LIMIT: u64 = 512 << 20;

#[derive(Clone)]
pub struct Reader {
    file: Arc<File>,
    path: PathBuf,
    position: u64,
    end: u64,
}

#[derive(Deserialize)]
struct Header {
    format: u64,
}

impl Reader {
    pub(crate) fn new(file: Arc<File>, path: PathBuf, end: u64) -> Self {
        Self { file, path, position: 0, end }
    }

    /// Shows `visit` each whole record whose line `is_wanted`, which spares parsing the rest. Returns how many of
    /// those lines were damaged.
    pub fn each<T: DeserializeOwned>(
        &self,
        mut is_wanted: impl FnMut(&[u8]) -> bool,
        mut visit: impl FnMut(T) -> ControlFlow<()>,
    ) -> Result<usize, Error> {
        let mut lines = BufReader::new(self.clone());
        let (mut line, mut damaged) = (Vec::new(), 0);
        while (&mut lines).take(LINE_LIMIT).read_until(b'\n', &mut line).map_err(Error::reading(&self.path))? > 0 {
            // A loss of power can leave zeros where a record was, with the next record on the same line.
            let text = memchr::memrchr(0, &line).map_or(&line[..], |zero| &line[zero + 1..]).trim_ascii();
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
            if is_of_kind(text, "format") {
                if let Ok(Header { format }) = serde_json::from_slice(text)
                    && format > FORMAT.into()
                {
                    return Err(Error::Newer { path: self.path.clone(), format });
                }
            } else if !text.is_empty() && is_wanted(text) {
                match serde_json::from_slice(text).map(&mut visit) {
                    Ok(ControlFlow::Continue(())) => {}
                    Ok(ControlFlow::Break(())) => break,
                    Err(_) => damaged += 1,
                }
            }
            line.clear();
        }
        Ok(damaged)
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.end - self.position).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

/// A record's kind is its first key.
pub fn is_of_kind(line: &[u8], kind: &str) -> bool {
    line.strip_prefix(b"{\"")
        .and_then(|rest| rest.strip_prefix(kind.as_bytes()))
        .is_some_and(|rest| rest.starts_with(b"\""))
}
