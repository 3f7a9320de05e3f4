//! One request to the model, and the items that its reply streams into.

use std::collections::BTreeMap;
use std::sync::Arc;

use model::{Block, Ending, ErrorKind, Exchange, Progress, Reply, Request};
use protocol::{AgentMessage, Delta, Detail, Notification, Phase, TurnError};

use crate::error::{Stop, kind_of};
use crate::journal::Record;
use crate::thread::Thread;

/// The items of a reply that is still coming, by the index of their block.
type Drafts = BTreeMap<usize, Draft>;

struct Draft {
    id: Arc<str>,
    text: String,
}

impl Thread {
    pub(super) async fn ask_model(&mut self) -> Result<Reply, Stop> {
        let mut has_dropped_reasoning = false;
        self.forget_answer();
        loop {
            self.take_step()?;
            let (exchange, mut drafts) = (self.exchange()?, Drafts::new());
            let outcome = self.stream(exchange, &mut drafts).await;
            match &outcome {
                Ok(Ok(reply)) => self.finish_drafts(drafts, reply),
                _ => self.abandon_drafts(drafts),
            }
            match outcome? {
                Err(error) if error.kind == ErrorKind::ReasoningRejected && !has_dropped_reasoning => {
                    has_dropped_reasoning = true;
                    self.log.record(Record::ReasoningDropped {});
                }
                // Otherwise every later request of the thread would fail too.
                Err(error) if error.kind == ErrorKind::ImageRejected && self.log.memory().history.has_images() => {
                    self.log.warn(format!("The model goes on without its images: {error}"));
                    self.log.record(Record::ImagesDropped {});
                }
                Err(error) if error.blames_tools() && self.unlist_mcp_tools(&error) => {}
                Err(error) if error.blames_format() && self.format().is_some() => self.stop_sending_schema(&error),
                Err(error) if error.kind == ErrorKind::Overflow => {
                    let history = &self.log.memory().history;
                    if !history.has_replies() {
                        let advice = "There is nothing to compact: shorten the prompt, or choose a larger model";
                        return Err(Stop::failed(kind_of(&error), format!("{error}. {advice}")));
                    }
                    self.compact(Some(history.bytes())).await?;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    fn exchange(&self) -> Result<Exchange, model::Error> {
        let memory = self.log.memory();
        let request = Request {
            instructions: memory.prompt.as_ref().map_or("", |prompt| &prompt.instructions),
            tools: memory.prompt.as_ref().map_or(&[], |prompt| &prompt.tools),
            history: memory.history.entries(),
            cache_key: &self.log.thread_id,
            // Some models have nothing to add once their calls have run.
            may_be_empty: memory.history.ends_with_result(),
            format: self.format(),
            search: self.setup.config.web_search.as_ref(),
        };
        self.setup.client.ask(&self.setup.model, &request)
    }

    async fn stream(
        &mut self,
        mut exchange: Exchange,
        drafts: &mut Drafts,
    ) -> Result<Result<Reply, model::Error>, Stop> {
        loop {
            match self.attend(exchange.next()).await? {
                Ok(Progress::Delta(delta)) => self.add_to_draft(drafts, delta),
                Ok(Progress::Retrying { error, retry, of, after }) => {
                    self.abandon_drafts(std::mem::take(drafts));
                    self.tell_retry(&error, format!("Retry {retry} of {of} in {:.1} s", after.as_secs_f64()));
                }
                Ok(Progress::Done(reply)) => return Ok(Ok(reply)),
                Err(error) => return Ok(Err(error)),
            }
        }
    }

    fn tell_retry(&mut self, error: &model::Error, plan: String) {
        let message = self.secrets.mask(format!("{plan}: {error}"));
        let error = TurnError { message, codex_error_info: kind_of(error) };
        self.log.tell(Notification::Error { scope: self.scope.clone(), error, will_retry: true });
    }

    fn add_to_draft(&mut self, drafts: &mut Drafts, model::Delta { index, is_reasoning, mut text }: model::Delta) {
        // Its text may be the report, which is shown in another form.
        if !is_reasoning && self.is_reviewing() {
            return;
        }
        let is_first_text = !is_reasoning && !drafts.contains_key(&index);
        let draft = drafts.entry(index).or_insert_with(|| self.start_draft(is_reasoning));
        if is_first_text && let Some(turn) = &self.turn {
            text.insert_str(0, &turn.unfinished_text);
        }
        draft.text.push_str(&text);
        let delta = Delta { scope: self.scope.clone(), item_id: Arc::clone(&draft.id), delta: text };
        self.log.tell(match is_reasoning {
            true => Notification::ReasoningDelta { delta, summary_index: 0 },
            false => Notification::MessageDelta(delta),
        });
    }

    fn start_draft(&mut self, is_reasoning: bool) -> Draft {
        let (stem, detail) = match is_reasoning {
            true => ("reasoning", Detail::Reasoning { summary: Vec::new() }),
            false => ("message", Detail::AgentMessage(AgentMessage::default())),
        };
        let id = self.log.memory().numbered_id(stem);
        self.log.start_item(&self.scope, &id, detail);
        if is_reasoning {
            self.log.tell(Notification::ReasoningPartAdded {
                scope: self.scope.clone(),
                item_id: id.clone(),
                summary_index: 0,
            });
        }
        Draft { id: id.into(), text: String::new() }
    }

    /// The reply's blocks decide, since not every server streams all of their text.
    fn finish_drafts(&mut self, mut drafts: Drafts, reply: &Reply) {
        let has_calls = reply.message.calls().next().is_some();
        let is_to_be_continued = reply.ending == Ending::Cut && !has_calls;
        let phase = if has_calls || reply.ending != Ending::Finished { Phase::Commentary } else { Phase::FinalAnswer };
        let mut earlier = self.turn.as_mut().map(|turn| std::mem::take(&mut turn.unfinished_text)).unwrap_or_default();
        for (index, block) in reply.message.blocks.iter().enumerate() {
            if let Block::Search(search) = block {
                let id = self.log.memory().numbered_id("search");
                self.log.add_item(&self.scope, &id, Detail::WebSearch(search.clone()));
            }
            let (Block::Reasoning(text) | Block::Text(text)) = block else { continue };
            if text.trim().is_empty() {
                continue;
            }
            let is_reasoning = matches!(block, Block::Reasoning(_));
            let whole = if is_reasoning {
                Detail::Reasoning { summary: vec![text.clone()] }
            } else {
                let text = std::mem::take(&mut earlier) + text;
                if is_to_be_continued {
                    earlier.clone_from(&text);
                }
                let message = AgentMessage { text, phase: Some(phase), abandoned: is_to_be_continued };
                let Some(message) = self.judge_message(message) else { continue };
                Detail::AgentMessage(message)
            };
            let draft = drafts.remove(&index).unwrap_or_else(|| self.start_draft(is_reasoning));
            self.log.complete_item(&draft.id, |detail| *detail = whole);
        }
        if is_to_be_continued && let Some(turn) = &mut self.turn {
            turn.unfinished_text = earlier;
        }
        self.abandon_drafts(drafts);
    }

    fn abandon_drafts(&mut self, drafts: Drafts) {
        for Draft { id, text } in drafts.into_values() {
            self.log.complete_item(&id, |detail| match detail {
                // A client that knows nothing of `abandoned` still takes no commentary for the answer.
                Detail::AgentMessage(it) => {
                    *it = AgentMessage { text, phase: Some(Phase::Commentary), abandoned: true }
                }
                _ => *detail = Detail::Reasoning { summary: vec![text] },
            });
        }
    }
}
