//! Runs those of git's commands that only read, and that start no hook, filter or download.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

pub(crate) struct Git {
    folder: PathBuf,
    root: Option<PathBuf>,
}

impl Git {
    pub(crate) fn of(root: &Path) -> Self {
        Self { folder: root.join(".git"), root: Some(root.into()) }
    }

    /// A repository of our own, to which none of the user's settings apply.
    pub(super) fn private(folder: &Path) -> Self {
        Self { folder: folder.into(), root: None }
    }

    /// The commit that HEAD names, which is empty if there is none yet, and the index file.
    pub(super) fn head_and_index(&self) -> Result<(String, PathBuf)> {
        let child = self.spawn(&["rev-parse", "--git-path", "index", "--quiet", "--verify", "HEAD"])?;
        let output = child.wait_with_output()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "git failed: {}", text::decode(&output.stderr).trim());
        let mut index = output.stdout.trim_ascii_end().rsplitn(2, |byte| *byte == b'\n');
        let head = if output.status.success() { index.next() } else { None };
        let index = OsStr::from_bytes(index.next().unwrap_or_default());
        Ok((text::decode(head.unwrap_or_default()), index.into()))
    }

    pub(crate) fn output(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.converse(arguments, |_| Ok(()), read_all)
    }

    /// Writes git's input while reading its output.
    pub(crate) fn converse<T>(
        &self,
        arguments: &[&str],
        write: impl FnOnce(&mut dyn Write) -> std::io::Result<()> + Send,
        read: impl FnOnce(&mut dyn BufRead) -> Result<T>,
    ) -> Result<T> {
        let mut child = self.spawn(arguments)?;
        let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), mut errors) = streams.context("git has no streams")?;
        let mut complaint = Vec::new();
        let value = std::thread::scope(|scope| {
            std::thread::Builder::new().spawn_scoped(scope, || write(&mut BufWriter::new(input)))?;
            std::thread::Builder::new().spawn_scoped(scope, || errors.read_to_end(&mut complaint))?;
            read(&mut BufReader::with_capacity(1 << 16, output))
        });
        ensure!(child.wait()?.success(), "git failed: {}", text::decode(&complaint).trim());
        value
    }

    fn spawn(&self, arguments: &[&str]) -> Result<Child> {
        let mut command = Command::new("git");
        // They would lead to another repository, or change what is printed.
        let is_foreign = |name: &[u8]| name.starts_with(b"GIT_") && !name.starts_with(b"GIT_CONFIG");
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_foreign(name.as_bytes())) {
            command.env_remove(name);
        }
        match &self.root {
            Some(root) => command.current_dir(root).env("GIT_WORK_TREE", root),
            None => command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1"),
        };
        command.env("GIT_DIR", &self.folder).env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
        command.args(["--no-optional-locks", "--no-replace-objects", "-c", "core.fsmonitor=false"]).args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().context("cannot run git")
    }
}

pub(super) fn read_all(output: &mut dyn BufRead) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    output.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A name as git reads it where a line ends it.
pub(super) fn quoted(name: &[u8]) -> String {
    let spell = |byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(byte) => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", name.iter().map(spell).collect::<String>())
}

/// Reads blobs one at a time. Git starts with the first.
pub(super) struct Blobs {
    git: Git,
    running: Option<(Child, BufReader<ChildStdout>)>,
}

impl Blobs {
    pub(super) fn new(git: Git) -> Self {
        Self { git, running: None }
    }

    pub(super) fn read(&mut self, id: &str) -> Option<Vec<u8>> {
        if self.running.is_none() {
            let mut child = self.git.spawn(&["cat-file", "--batch=%(objectsize)"]).ok()?;
            self.running = child.stdout.take().map(|output| (child, BufReader::new(output)));
        }
        let (child, output) = self.running.as_mut()?;
        child.stdin.as_mut()?.write_all(format!("{id}\n").as_bytes()).ok()?;
        let mut size = String::new();
        output.read_line(&mut size).ok()?;
        let mut bytes = vec![0; size.trim().parse::<usize>().ok()? + 1];
        output.read_exact(&mut bytes).ok()?;
        bytes.pop();
        Some(bytes)
    }
}
