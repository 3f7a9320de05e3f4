//! Changes windlass's own `config.toml`, and keeps the rest of it as it is: comments, order, encoding and mode.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;
use toml_edit::{Document, DocumentMut, InlineTable, Item, Key, TableLike};

use crate::files::{self, CONFIG_FILE};
use crate::layer::to_toml;
use crate::{Error, Sources};

const LOCK_DEADLINE: Duration = Duration::from_secs(10);

/// Sets `keys` in the table at `path`, such as `["plugins", "kit@shop"]`, which need not exist. A null removes its key.
pub fn set_keys(sources: &Sources, path: &[&str], keys: &[(&str, Value)]) -> Result<(), Error> {
    let keys: Vec<_> = keys.iter().map(|(key, value)| (*key, to_toml(value))).collect();
    let given = || keys.iter().filter_map(|(key, value)| Some((Key::new(*key), value.as_ref()?)));
    let lines: String = given().map(|(key, value)| format!("{key} = {value}\n")).collect();
    let names: Vec<_> = given().map(|(key, _)| format!("`{key}`")).collect();
    let advice = format!("Set {} under `{}` yourself.", names.join(", "), header(path));
    edit(sources, &advice, |text| {
        // Appending touches no byte that is there. It is valid unless the table exists, or its parent is inline.
        let gap = if text.is_empty() { "" } else { "\n" };
        let appended = format!("{text}{gap}{}\n{lines}", header(path));
        if appended.parse::<DocumentMut>().is_ok() { Some(appended) } else { with_keys(text, path, &keys) }
    })
    .map(drop)
}

/// Removes the table at `path` and those within it. Returns whether it was there.
pub fn remove_table(sources: &Sources, path: &[&str]) -> Result<bool, Error> {
    edit(sources, &format!("Remove `{}` yourself.", header(path)), |text| without_table(text, path))
}

fn header(path: &[&str]) -> String {
    format!("[{}]", path.iter().map(|name| Key::new(*name).to_string()).collect::<Vec<_>>().join("."))
}

fn with_keys(text: &str, path: &[&str], keys: &[(&str, Option<toml_edit::Value>)]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let before = document.to_string();
    let table = path.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, name| {
        table.entry(name).or_insert(toml_edit::value(InlineTable::new())).as_table_like_mut()
    })?;
    for (key, value) in keys {
        match (table.get_mut(key).and_then(Item::as_value_mut), value.clone()) {
            (_, None) => drop(table.remove(key)),
            (None, Some(new)) => drop(table.insert(key, new.into())),
            (Some(old), Some(mut new)) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
        }
    }
    Some(Some(document.to_string()).filter(|after| *after != before).unwrap_or_else(|| text.into()))
}

fn without_table(text: &str, path: &[&str]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let (name, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(document.as_table_mut() as &mut dyn TableLike, |table, name| {
        table.get_mut(name)?.as_table_like_mut()
    });
    let Some(parent) = parent.filter(|parent| parent.contains_key(name)) else { return Some(text.into()) };
    match parent.get_mut(name) {
        // The comments above its header would go with it, and they may be about something else.
        Some(Item::Table(table)) if !table.is_implicit() && !table.is_dotted() => table.clear(),
        _ => return parent.remove(name).map(|_| document.to_string()),
    }
    let emptied = Document::parse(document.to_string()).ok()?;
    let start = path.iter().try_fold(emptied.as_item(), |item, name| item.get(name))?.span()?.start;
    let (above, rest) = emptied.raw().split_at_checked(start)?;
    let above = above.trim_end_matches([' ', '\t']);
    let above = above.strip_suffix('\n').filter(|it| it.ends_with('\n')).unwrap_or(above);
    Some(format!("{above}{}", rest.split_once('\n').map_or("", |(_, below)| below)))
}

/// `change` returns the new text, or `None` if it cannot do its job. Returns whether the file has changed.
fn edit(sources: &Sources, advice: &str, change: impl FnOnce(&str) -> Option<String>) -> Result<bool, Error> {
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
    let text = text::decode(&old);
    let new = change(&text).and_then(|new| encode_like(&old, &text, &new)).ok_or_else(|| {
        Error::invalid(path.display(), format!("this file cannot be changed without damage. {advice}"))
    })?;
    if new != old {
        replace(&path, &new).map_err(Error::file("write", &path))?;
    }
    Ok(new != old)
}

/// `new` in the encoding and with the line endings of `old`, which decodes to `text`.
fn encode_like(old: &[u8], text: &str, new: &str) -> Option<Vec<u8>> {
    let encode = |new: &str| {
        let new = if text.contains("\r\n") { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new.into() };
        match old {
            [0xff, 0xfe, ..] => new.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            [0xfe, 0xff, ..] => new.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => new.into_bytes(),
        }
    };
    if let Some(appended) = new.strip_prefix(text) {
        return Some([old, &encode(appended)].concat());
    }
    let mark = Some(encode("\u{feff}")).filter(|mark| old.starts_with(mark)).unwrap_or_default();
    let has_stray_bytes = text.contains(char::REPLACEMENT_CHARACTER);
    (!has_stray_bytes).then(|| [mark, encode(new)].concat())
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
