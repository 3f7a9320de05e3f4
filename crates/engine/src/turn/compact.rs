//! Compaction: a summary takes the place of the calls and results so far.

use model::{Block, Entry, ErrorKind, Request};
use process::BYTES_PER_TOKEN;
use protocol::Detail;
use text::Excerpt;

use crate::error::Stop;
use crate::journal::Record;
use crate::thread::Thread;

/// A record that has to be smaller than this says too little to be summarised.
const SMALLEST_RECORD: usize = 2 << 10;
/// What is kept of each part at the least, while the parts are being shortened alike.
const SMALLEST_PART: usize = 400;

impl Thread {
    pub(super) async fn compact_if_full(&mut self) -> Result<(), Stop> {
        let config = &self.setup.config;
        let nearly_full = config.context_window(&self.setup.settings.model).map(|window| window / 10 * 9);
        let limit = config.auto_compact_token_limit.into_iter().chain(nearly_full).min();
        let history = &self.log.memory().history;
        if limit.is_some_and(|limit| history.tokens() >= limit) && history.has_replies() {
            self.compact(None).await?;
        }
        Ok(())
    }

    /// `refused_bytes` is the size of a history that the provider has found too large.
    pub(super) async fn compact(&mut self, refused_bytes: Option<usize>) -> Result<(), Stop> {
        let id = self.log.memory().numbered_id("compaction");
        self.log.start_item(&self.scope, &id, Detail::ContextCompaction {});
        if self.log.memory().history.has_replies() {
            let notes = self.summarise(refused_bytes).await?;
            self.log.record(Record::Compacted { summary: self.secrets.mask(notes + &self.carried_over()) });
        }
        self.log.complete_item(&id, |_| {});
        Ok(())
    }

    async fn summarise(&mut self, refused_bytes: Option<usize>) -> Result<String, Stop> {
        let window = self.setup.config.context_window(&self.setup.settings.model);
        let room = window.map(|tokens| tokens as usize / 2 * BYTES_PER_TOKEN);
        let mut room = room.into_iter().chain(refused_bytes.map(|bytes| bytes / 2)).min().unwrap_or(usize::MAX);
        loop {
            self.take_step()?;
            let text = transcript(self.log.memory().history.entries(), room.max(SMALLEST_RECORD));
            room = text.len() / 2;
            let request = Request {
                instructions: self
                    .setup
                    .config
                    .compact_prompt
                    .as_deref()
                    .unwrap_or(include_str!("../prompts/compact.md")),
                tools: &[],
                history: &[Entry::user(text)],
                cache_key: &self.log.thread_id,
                ..Request::default()
            };
            let exchange = self.setup.client.ask(&self.setup.model, &request)?;
            match self.attend(exchange.reply()).await? {
                Ok(reply) => {
                    self.count_usage(reply.usage);
                    let notes = reply.message.texts().collect::<Vec<_>>().join("\n");
                    // To go on without notes would be to forget the work.
                    let silence =
                        || Stop::failed(protocol::ErrorKind::Other, "the model wrote no summary for compaction");
                    return Some(notes).filter(|notes| !notes.is_empty()).ok_or_else(silence);
                }
                Err(error) if error.kind == ErrorKind::Overflow && room >= SMALLEST_RECORD => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Tells the model something that no compaction in this turn will shorten.
    pub(crate) fn note_for_turn(&mut self, note: String) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| !turn.lasting_notes.contains(&note)) {
            turn.lasting_notes.push(note.clone());
        }
        self.log.note(note);
    }

    /// What a summary must not be trusted to keep.
    fn carried_over(&self) -> String {
        let notes = self.turn.iter().flat_map(|turn| &turn.lasting_notes);
        let mut text: String = notes.map(|note| format!("\n\n{note}")).collect();
        let plan = &self.log.memory().plan;
        if !plan.is_empty() {
            text.push_str("\n\nYour plan:");
            text.extend(plan.iter().map(|step| format!("\n- {} ({:?})", step.step, step.status)));
        }
        for (id, script) in self.processes.live().into_iter().filter(|(id, _)| self.may_attend(*id)) {
            let script = Excerpt::from(self.secrets.mask(script)).within(SMALLEST_PART);
            text.push_str(&format!("\n\nStill running, with session ID {id}: {script}"));
        }
        text
    }
}

/// The history as plain text of about `room` bytes at most. Its longest parts give way first.
fn transcript(history: &[Entry], room: usize) -> String {
    let mut parts: Vec<(&str, &str)> = Vec::new();
    for entry in history {
        match entry {
            Entry::User { text, .. } => parts.push(("told", text)),
            Entry::Result { text, .. } => parts.push(("result", text)),
            Entry::Assistant(message) => parts.extend(message.blocks.iter().filter_map(|block| match block {
                Block::Text(text) if !text.is_empty() => Some(("said", text.as_str())),
                Block::Call(call) => Some((call.name.as_str(), call.input.as_str())),
                _ => None,
            })),
        }
    }
    let size_within =
        |cap: usize| parts.iter().map(|(label, text)| label.len() + text.len().min(cap) + 40).sum::<usize>();
    let mut cap = parts.iter().map(|(_, text)| text.len()).max().unwrap_or_default();
    while cap > SMALLEST_PART && size_within(cap) > room {
        cap = cap / 4 * 3;
    }
    let part =
        |(label, text): &(&str, &str)| format!("[{label}]\n{}\n\n", Excerpt::from((*text).to_owned()).within(cap));
    Excerpt::from(parts.iter().map(part).collect::<String>()).within(room).to_string()
}
