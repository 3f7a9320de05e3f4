//! Requests from the client, each with its parameters and its result.

mod open;
mod saved;
mod session;
mod turn;

pub use open::*;
pub use saved::*;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
pub use session::*;
pub use turn::*;

/// Ties the parameters of a request to its name and its result.
pub trait Method: Serialize + DeserializeOwned {
    const NAME: &str;
    type Response: Serialize + DeserializeOwned;
}

macro_rules! methods {
    ($($name:literal: $params:ty => $response:ty,)*) => {
        $(impl Method for $params {
            const NAME: &str = $name;
            type Response = $response;
        })*

        pub(crate) fn describe_all(catalogue: &mut crate::schema::Catalogue) {
            $(catalogue.add_method::<$params>();)*
        }
    };
}

methods! {
    "initialize": InitializeParams => InitializeResponse,
    "account/read": AccountReadParams => AccountReadResponse,
    "model/list": ModelListParams => ModelListResponse,
    "thread/start": ThreadStartParams => ThreadOpened,
    "thread/resume": ThreadResumeParams => ThreadOpened,
    "thread/fork": ThreadForkParams => ThreadOpened,
    "thread/unsubscribe": ThreadUnsubscribeParams => ThreadUnsubscribeResponse,
    "thread/list": ThreadListParams => ThreadListResponse,
    "thread/read": ThreadReadParams => ThreadResponse,
    "thread/events": ThreadEventsParams => ThreadEventsResponse,
    "thread/history": crate::ThreadHistoryParams => crate::ThreadHistoryResponse,
    "thread/name/set": ThreadSetNameParams => Empty,
    "thread/archive": ThreadArchiveParams => Empty,
    "thread/unarchive": ThreadUnarchiveParams => ThreadResponse,
    "thread/delete": ThreadDeleteParams => Empty,
    "thread/revert": ThreadRevertParams => ThreadResponse,
    "thread/undo": crate::ThreadUndoParams => crate::ThreadUndoResponse,
    "thread/diff": crate::ThreadDiffParams => crate::ThreadDiffResponse,
    "thread/extensions/list": crate::ExtensionsListParams => crate::ExtensionsListResponse,
    "thread/compact/start": CompactStartParams => Empty,
    "thread/command/run": CommandRunParams => TurnStartResponse,
    "thread/files/list": FilesListParams => FilesListResponse,
    "thread/processes/list": ProcessesListParams => ProcessesListResponse,
    "thread/processes/stop": ProcessesStopParams => Empty,
    "mcpServerStatus/list": crate::McpStatusListParams => crate::McpStatusListResponse,
    "review/start": crate::ReviewStartParams => crate::ReviewStartResponse,
    "turn/start": TurnStartParams => TurnStartResponse,
    "turn/steer": TurnSteerParams => TurnSteerResponse,
    "turn/interrupt": TurnInterruptParams => Empty,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Empty {}

/// Declares parameters that only name a thread.
macro_rules! about_a_thread {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        $($(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            pub thread_id: String,
        })*
    };
}

about_a_thread! {
    /// The thread closes once its turn has ended.
    ThreadUnsubscribeParams,
    ThreadArchiveParams,
    ThreadUnarchiveParams,
    ThreadDeleteParams,
    CompactStartParams,
    /// Ours: the workspace's files, without those that git ignores or the sandbox hides.
    FilesListParams,
    /// Ours.
    ProcessesListParams,
}
