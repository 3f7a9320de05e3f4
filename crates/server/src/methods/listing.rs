//! `thread/list`. There is no index to go stale or to lock: it reads the folder, and the first lines of some journals.

use std::collections::HashMap;
use std::time::UNIX_EPOCH;

use engine::{Error, Saved};
use protocol::{Folders, SortDirection, SortKey, Source, Thread, ThreadListParams, ThreadListResponse};
use store::{Listed, Shelf};

use crate::connection::Connection;
use crate::mail::Responder;

const DEFAULT_LIMIT: usize = 25;
const WORTH_A_THREAD: usize = 200;

impl Connection {
    pub(super) fn list_threads(&mut self, params: ThreadListParams, responder: Responder) {
        let shelf = if params.archived == Some(true) { self.shelf().archive() } else { self.shelf() };
        let statuses: HashMap<_, _> =
            self.threads.iter().map(|(id, loaded)| (id.clone(), loaded.status.clone())).collect();
        self.off_thread(responder, async { Ok(()) }, move |()| {
            let mut page = list(&shelf, &params)?;
            for thread in &mut page.data {
                statuses.get(&thread.id).into_iter().for_each(|status| thread.status = status.clone());
            }
            Ok(page)
        });
    }
}

fn list(shelf: &Shelf, params: &ThreadListParams) -> Result<ThreadListResponse, Error> {
    let describe = |listed| Saved::open(shelf, listed).and_then(|saved| saved.describe());
    let has_acted = |id: &str| Saved::open(shelf, shelf.find(id)?)?.has_acted();
    // The place of a thread is also the cursor that follows it.
    let place = |listed: &Listed| {
        let time = match params.sort_key.unwrap_or_default() {
            SortKey::UpdatedAt => listed.updated.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos(),
            SortKey::CreatedAt => {
                time_in(&listed.id).or_else(|| describe(listed.clone()).ok()?.1.try_into().ok()).unwrap_or(0)
            }
        };
        format!("{time:020}/{}", listed.id)
    };
    let is_named = |listed: &Listed| params.name.is_none() || listed.name == params.name;
    let mut threads: Vec<_> =
        shelf.list()?.into_iter().filter(is_named).map(|listed| (place(&listed), listed)).collect();
    let is_rising = params.sort_direction == Some(SortDirection::Asc);
    let order = |a: &String, b: &String| if is_rising { a.cmp(b) } else { b.cmp(a) };
    threads.retain(|(place, _)| params.cursor.as_ref().is_none_or(|cursor| order(cursor, place).is_lt()));
    threads.sort_unstable_by(|(a, _), (b, _)| order(a, b));

    let limit = params.limit.unwrap_or(DEFAULT_LIMIT).max(1);
    let (mut last, mut data, mut unreadable) = (None, Vec::new(), Vec::new());
    // Opening the journals is most of the work, so a long page shares that out.
    let described = threads.chunks(limit.saturating_add(1)).flat_map(|chunk| {
        let read =
            |part: &[(String, Listed)]| part.iter().map(|(_, listed)| describe(listed.clone())).collect::<Vec<_>>();
        chunk.iter().map(|(place, _)| place.clone()).zip(in_parallel(chunk, read))
    });
    for (place, thread) in described {
        match thread {
            Ok((thread, _)) if !is_wanted(&thread, params) => {}
            Ok((thread, _)) if params.has_acted && matches!(has_acted(&thread.id), Ok(false)) => {}
            // It has just been removed.
            Err(store::Error::Unknown(_)) => {}
            _ if data.len() == limit => return Ok(ThreadListResponse { data, next_cursor: last, unreadable }),
            Ok((thread, _)) => {
                last = Some(place);
                data.push(thread);
            }
            Err(error) => unreadable.push(error.to_string()),
        }
    }
    Ok(ThreadListResponse { data, next_cursor: None, unreadable })
}

/// What `work` makes of all the items, in their order.
fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&[T]) -> Vec<U> + Sync) -> Vec<U> {
    let (near, far) = items.split_at(items.len() / 2);
    if near.len() < WORTH_A_THREAD {
        return work(items);
    }
    std::thread::scope(|scope| {
        let other = std::thread::Builder::new().spawn_scoped(scope, || work(far));
        let mut results = work(near);
        results.extend(other.ok().and_then(|other| other.join().ok()).unwrap_or_else(|| work(far)));
        results
    })
}

/// The milliseconds with which a UUID of version 7 begins.
fn time_in(id: &str) -> Option<u128> {
    id.get(14..15).filter(|version| *version == "7")?;
    u128::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()
}

fn is_wanted(thread: &Thread, params: &ThreadListParams) -> bool {
    let source_names: &[&str] = match thread.source {
        Source::Exec => &["exec"],
        Source::Cli => &["cli"],
        Source::AppServer => &["appServer", "vscode"],
    };
    let is_of_source = match params.source_kinds.as_deref() {
        None | Some([]) => thread.source != Source::Exec,
        Some(kinds) => kinds.iter().any(|kind| source_names.contains(&kind.as_str())),
    };
    let is_in_folder = match &params.cwd {
        None => true,
        Some(Folders::One(folder)) => *folder == thread.cwd,
        Some(Folders::Any(folders)) => folders.contains(&thread.cwd),
    };
    let mentions = |term: &String| {
        thread.name.iter().chain([&thread.preview]).any(|it| it.to_lowercase().contains(&term.to_lowercase()))
    };
    is_of_source
        && is_in_folder
        && (params.include_empty || !thread.preview.is_empty())
        && params.search_term.as_ref().is_none_or(mentions)
        && params.model_providers.as_ref().is_none_or(|ids| ids.is_empty() || ids.contains(&thread.model_provider))
}
