//! The file in which a plugin's script reports what it has measured.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use protocol::Access;
use sandbox::Rules;

use super::session::{Session, remove_tree};
use crate::variables::MEASUREMENTS;

pub(super) struct Sheet {
    folder: PathBuf,
    /// Opened before the command starts, so that it cannot put a link or a pipe in the file's place.
    file: File,
}

impl Sheet {
    /// Lets one command write it, and tells that command where it is.
    pub(super) fn offer(
        session: &Session,
        id: u64,
        rules: &mut Rules,
        environment: &mut Vec<(OsString, OsString)>,
    ) -> io::Result<Self> {
        let folder = session.folder.join(format!("measurements-{id}"));
        let path = folder.join("output.json");
        fs::create_dir(&folder)?;
        let file = File::options().read(true).write(true).create_new(true).open(&path)?;
        rules.set(&folder, Access::Write);
        environment.push((MEASUREMENTS.into(), path.into()));
        Ok(Self { folder, file })
    }

    /// One byte more than is allowed shows that there is too much.
    pub(super) fn read(self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.file).take(skills::LARGEST_MEASUREMENT_FILE as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Drop for Sheet {
    fn drop(&mut self) {
        remove_tree(&self.folder);
    }
}
