//! What each of the client's requests does.

mod listing;
mod loaded;
mod params;
mod saved;
mod session;
mod undo;

use protocol::*;
use serde_json::Value;

use crate::connection::Connection;
use crate::mail::Responder;

impl Connection {
    pub(crate) fn dispatch(&mut self, method: &str, params: Value, responder: Responder) {
        if !self.is_initialized && method != InitializeParams::NAME {
            return responder.refuse("Not initialized");
        }
        macro_rules! route {
            ($($params:ty => $handler:ident,)*) => {
                match method {
                    $(<$params>::NAME => match params::read::<$params>(params) {
                        Ok(params) => self.$handler(params, responder),
                        Err(error) => responder.refuse(error),
                    },)*
                    _ => responder.send(Err::<(), _>(RpcError::unknown_method(method))),
                }
            };
        }
        route! {
            InitializeParams => initialize,
            AccountReadParams => read_account,
            ModelListParams => list_models,
            ThreadStartParams => start_thread,
            ThreadResumeParams => resume,
            ThreadForkParams => fork,
            ThreadUnsubscribeParams => unsubscribe,
            ThreadListParams => list_threads,
            ThreadReadParams => read_thread,
            ThreadEventsParams => replay_events,
            ThreadHistoryParams => read_history,
            ThreadSetNameParams => set_name,
            ThreadArchiveParams => archive,
            ThreadUnarchiveParams => unarchive,
            ThreadDeleteParams => delete,
            ThreadRevertParams => revert,
            ThreadUndoParams => undo,
            ThreadDiffParams => diff,
            CompactStartParams => compact,
            CommandRunParams => run_command,
            FilesListParams => list_files,
            ExtensionsListParams => list_extensions,
            ProcessesListParams => list_processes,
            ProcessesStopParams => stop_processes,
            McpStatusListParams => list_mcp_servers,
            ReviewStartParams => start_review,
            TurnStartParams => start_turn,
            TurnSteerParams => steer,
            TurnInterruptParams => interrupt,
        }
    }
}
