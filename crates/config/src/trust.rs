//! Records that a project is trusted: the one change that windlass makes to a configuration file.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use toml_edit::{DocumentMut, Item, Key};

use crate::files::{self, CONFIG_FILE};
use crate::{Choices, Error, Sources, load, project};

const LOCK_DEADLINE: Duration = Duration::from_secs(10);

/// Marks the project around `cwd` as trusted in windlass's own `config.toml`, and returns its root.
pub fn trust(sources: &Sources, cwd: &Path) -> Result<PathBuf, Error> {
    let cwd = cwd.canonicalize().map_err(Error::file("find", cwd))?;
    let (stack, _) = load::user_layers(sources, &cwd, &Choices::default())?;
    let root = project::root(&cwd, &stack.settings);
    let name = root.to_str();
    let name = name.ok_or_else(|| Error::invalid(root.display(), "TOML cannot hold this name. Rename it in UTF-8."))?;

    let path = sources.home.join(CONFIG_FILE);
    let _lock = lock(&sources.home).map_err(Error::file("write to", &sources.home))?;
    // Through a link, so that a file kept with the user's dotfiles stays there.
    let path = path.canonicalize().unwrap_or(path);
    let is_in = |home: &Path| path.parent().is_some_and(|folder| files::is_same(folder, home));
    if is_in(&sources.codex_home) && !is_in(&sources.home) {
        let problem = "this links to Codex's file, which windlass reads anyway and never writes. Remove the link.";
        return Err(Error::invalid(sources.home.join(CONFIG_FILE).display(), problem));
    }
    let old = if files::read_if_present(&path)?.is_some() { fs::read(&path) } else { Ok(Vec::new()) };
    let old = old.map_err(Error::file("read", &path))?;
    let new = with_trust(&old, name).ok_or_else(|| {
        let advice = format!("Set `trust_level = \"trusted\"` under `[projects.{}]` yourself.", Key::new(name));
        Error::invalid(path.display(), format!("this file cannot be changed without damage. {advice}"))
    })?;
    if new != old {
        replace(&path, &new).map_err(Error::file("write", &path))?;
    }
    Ok(root.to_owned())
}

/// Locks the folder, since the file is about to be replaced.
fn lock(home: &Path) -> io::Result<File> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(home)?;
    let (folder, start) = (File::open(home)?, Instant::now());
    loop {
        match folder.try_lock() {
            Ok(()) => return Ok(folder),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(_) if start.elapsed() > LOCK_DEADLINE => return Err(io::Error::other("another program has it locked")),
            Err(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// The file's new bytes, in its own encoding and with its own line endings.
fn with_trust(old: &[u8], project: &str) -> Option<Vec<u8>> {
    let text = text::decode(old);
    let encode = |new: &str| {
        let new = if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new.into() };
        match old {
            [0xff, 0xfe, ..] => new.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => new.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => new.into_bytes(),
        }
    };
    // Appending touches no byte that is there. It is valid unless the project has a table, or `projects` is inline.
    let gap = if text.is_empty() { "" } else { "\n" };
    let table = format!("{gap}[projects.{}]\ntrust_level = \"trusted\"\n", Key::new(project));
    if (text.clone() + &table).parse::<DocumentMut>().is_ok() {
        return Some([old, &encode(&table)].concat());
    }

    let mut document: DocumentMut = text.parse().ok()?;
    let projects = document.get_mut("projects")?.as_table_like_mut()?;
    let entry = projects.entry(project).or_insert(toml_edit::value(toml_edit::InlineTable::new()));
    let level = entry.as_table_like_mut()?.entry("trust_level").or_insert(Item::Value("".into())).as_value_mut()?;
    if level.as_str() == Some("trusted") {
        return Some(old.to_owned());
    }
    let comments = level.decor().clone();
    *level = "trusted".into();
    *level.decor_mut() = comments;
    let mark = Some(encode("\u{feff}")).filter(|mark| old.starts_with(mark)).unwrap_or_default();
    let has_stray_bytes = text.contains(char::REPLACEMENT_CHARACTER);
    (!has_stray_bytes).then(|| [mark, encode(&document.to_string())].concat())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let written = (|| {
        let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(bytes)?;
        if let Ok(old) = fs::metadata(path) {
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        fs::rename(&draft, path)
    })();
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}
