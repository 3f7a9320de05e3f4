//! `turn/completed` carries the turn's items. The journal holds them once, so they are gathered on the way out.

use std::sync::Arc;

use protocol::{Detail, Item, ItemsView, Notification};

/// Past this, a turn carries only its messages.
const LIMIT: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct TurnItems {
    turn_id: String,
    items: Vec<Arc<Item>>,
    bytes: usize,
}

impl TurnItems {
    pub(crate) fn observe(&mut self, notification: &mut Notification) {
        match notification {
            Notification::TurnStarted { turn, .. } => *self = Self { turn_id: turn.id.clone(), ..Self::default() },
            Notification::ItemCompleted { scope, item, .. } if *scope.turn_id == self.turn_id => self.push(item),
            Notification::TurnCompleted { turn, .. } => {
                let gathered = std::mem::take(self);
                turn.items_view = if gathered.bytes > LIMIT { ItemsView::Summary } else { ItemsView::Full };
                turn.items = gathered.items;
            }
            _ => {}
        }
    }

    fn push(&mut self, item: &Arc<Item>) {
        let was_within = self.bytes <= LIMIT;
        self.bytes += bulk(item).unwrap_or_default();
        if self.bytes <= LIMIT || bulk(item).is_none() {
            self.items.push(Arc::clone(item));
        } else if was_within {
            self.items.retain(|item| bulk(item).is_none());
        }
    }
}

/// About how many bytes an item takes, unless it is a message.
fn bulk(item: &Item) -> Option<usize> {
    Some(match &item.detail {
        Detail::UserMessage { .. } | Detail::AgentMessage(_) => return None,
        Detail::EnteredReviewMode { .. } | Detail::ExitedReviewMode { .. } => return None,
        Detail::ContextCompaction {} | Detail::ImageView { .. } | Detail::WebSearch(_) => 0,
        Detail::McpToolCall(it) => serde_json::to_vec(it).map_or(0, |json| json.len()),
        Detail::DynamicToolCall(it) => serde_json::to_vec(it).map_or(0, |json| json.len()),
        Detail::Reasoning { summary } => summary.iter().map(String::len).sum(),
        Detail::CommandExecution(it) => 2 * it.command.len() + it.aggregated_output.as_ref().map_or(0, String::len),
        Detail::FileChange(it) => it.changes.iter().map(|change| change.diff.len()).sum(),
    })
}
