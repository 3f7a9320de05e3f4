//! The model's side of a journal, in the protocol's types.

use std::ops::ControlFlow::Continue;

use model::{Block, Message, Tool};
use protocol::{HistoryDetail, HistoryEntry, ModelCall, ModelReply, Notification, OfferedTool, ThreadHistoryResponse};

use super::{Prompt, Record, Saved, Settings};

impl Saved {
    pub fn history(&self) -> Result<ThreadHistoryResponse, store::Error> {
        let (mut data, mut settings) = (Vec::<HistoryEntry>::new(), Settings::default());
        let (mut at_ms, mut timed) = (0, 0);
        self.reader.each(
            |_| true,
            |record| {
                // Only events have times, and one follows closely on most other records.
                if let Record::Event(event) = &record {
                    at_ms = event.emitted_at_ms;
                    data.iter_mut().skip(timed).for_each(|entry| entry.at_ms = at_ms);
                }
                let is_event = matches!(record, Record::Event(_));
                data.extend(retell(record, &mut settings).map(|detail| HistoryEntry { at_ms, detail }));
                timed = if is_event { data.len() } else { timed };
                Continue(())
            },
        )?;
        Ok(ThreadHistoryResponse { data })
    }
}

fn retell(record: Record, settings: &mut Settings) -> Option<HistoryDetail> {
    Some(match record {
        Record::Settings(latest) => {
            *settings = latest;
            return None;
        }
        Record::Prompt(Prompt { instructions, tools }) | Record::Aside(Prompt { instructions, tools }) => {
            let offered = |Tool { name, description, parameters, .. }| OfferedTool { name, description, parameters };
            HistoryDetail::Prompt { instructions, tools: tools.into_iter().map(offered).collect() }
        }
        Record::Request(text) => HistoryDetail::Request { text },
        Record::Context { text, .. } | Record::Note(text) => HistoryDetail::Note { text },
        Record::Reply { message, .. } => HistoryDetail::Reply(reply(message, settings)),
        Record::Result { call_id, text, failed } => HistoryDetail::Result { call_id, text: text.to_string(), failed },
        Record::Images(images) => HistoryDetail::Images { count: images.len() },
        Record::Compacted { summary } => HistoryDetail::Compacted { summary },
        Record::Dropped { turns } => HistoryDetail::Dropped { turns },
        Record::Restored { turns } => HistoryDetail::Restored { turns },
        Record::Event(event) => match event.notification {
            Notification::TokenUsageUpdated { token_usage, .. } => {
                HistoryDetail::Usage { tokens: token_usage.last, cost: token_usage.last_cost }
            }
            Notification::TurnCompleted { turn, .. } => HistoryDetail::TurnEnded { turn },
            _ => return None,
        },
        _ => return None,
    })
}

fn reply(message: Message, settings: &Settings) -> ModelReply {
    // A review can have a model of its own.
    let model = message.verbatim.map_or_else(|| settings.model.clone(), |verbatim| verbatim.origin.model);
    let mut reply = ModelReply { model, effort: settings.effort.clone(), ..ModelReply::default() };
    for block in message.blocks {
        match block {
            Block::Reasoning(text) => reply.reasoning.push(text),
            Block::Text(text) => reply.text.push(text),
            Block::Call(call) => reply.calls.push(ModelCall { id: call.id, name: call.name, input: call.input }),
            Block::Search(search) => reply.searches.push(search),
        }
    }
    reply
}
