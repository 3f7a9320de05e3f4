//! A turn's patches, one after another, in the form that `git apply` takes.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use protocol::{ChangeKind, PathChange};

/// Each update repeats the whole, so there are none past this size.
const LIMIT: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct TurnDiff {
    text: String,
    pub(super) paths: BTreeSet<PathBuf>,
}

impl TurnDiff {
    /// The whole so far, unless it is too large.
    pub(crate) fn add(&mut self, changes: &[PathChange], root: &Path) -> Option<String> {
        for change in changes {
            let target =
                if let ChangeKind::Update { move_path: Some(target) } = &change.kind { target } else { &change.path };
            self.paths.extend([change.path.clone(), target.clone()]);
            if self.text.len() <= LIMIT {
                let [from, to] =
                    [&change.path, target].map(|path| path.strip_prefix(root).unwrap_or(path).to_string_lossy());
                let _ = self.write(change, from.trim_start_matches('/'), to.trim_start_matches('/'));
            }
        }
        (self.text.len() <= LIMIT).then(|| self.text.clone())
    }

    fn write(&mut self, change: &PathChange, from: &str, to: &str) -> std::fmt::Result {
        let (text, old, new) = (&mut self.text, quoted(&format!("a/{from}")), quoted(&format!("b/{to}")));
        writeln!(text, "diff --git {old} {new}")?;
        let (old, new, hunks) = match change.kind {
            ChangeKind::Add => ("/dev/null", new.as_str(), whole(&change.diff, '+')),
            ChangeKind::Delete => (old.as_str(), "/dev/null", whole(&change.diff, '-')),
            ChangeKind::Update { .. } => (old.as_str(), new.as_str(), change.diff.clone()),
        };
        match change.kind {
            ChangeKind::Add => writeln!(text, "new file mode 100644")?,
            ChangeKind::Delete => writeln!(text, "deleted file mode 100644")?,
            ChangeKind::Update { .. } if from != to => {
                writeln!(text, "rename from {}\nrename to {}", quoted(from), quoted(to))?
            }
            ChangeKind::Update { .. } => {}
        }
        if hunks.is_empty() { Ok(()) } else { write!(text, "--- {old}\n+++ {new}\n{hunks}") }
    }
}

/// The hunk that adds or removes all of `content`.
fn whole(content: &str, sign: char) -> String {
    let lines: Vec<_> = content.split_inclusive('\n').map(|line| format!("{sign}{line}")).collect();
    let (count, end) = (lines.len(), if content.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" });
    match sign {
        _ if count == 0 => String::new(),
        '+' => format!("@@ -0,0 +1,{count} @@\n{}{end}", lines.concat()),
        _ => format!("@@ -1,{count} +0,0 @@\n{}{end}", lines.concat()),
    }
}

fn quoted(name: &str) -> String {
    if !name.contains(['"', '\\', '\t', '\n']) {
        return name.into();
    }
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', "\\t").replace('\n', "\\n"))
}
