//! The handshake, and what the configuration says about models and keys.

use std::path::Path;

use config::{Choices, Config};
use protocol::*;

use crate::connection::Connection;
use crate::mail::Responder;

/// The release of Codex whose protocol this is. Its SDKs decide by this number what they may send.
const PROTOCOL_VERSION: &str = "0.177.4";
const EFFORTS: [(&str, &str); 3] = [("low", "Quick"), ("medium", "Balanced"), ("high", "Thorough")];

impl Connection {
    pub(super) fn initialize(&mut self, params: InitializeParams, responder: Responder) {
        if std::mem::replace(&mut self.is_initialized, true) {
            return responder.refuse("Already initialized");
        }
        self.opted_out.methods = params.capabilities.and_then(|it| it.opt_out_notification_methods).unwrap_or_default();
        let (os, version) = (std::env::consts::OS, env!("CARGO_PKG_VERSION"));
        responder.send(Ok(InitializeResponse {
            user_agent: format!("windlass/{PROTOCOL_VERSION}+windlass.{version} ({os}; {})", std::env::consts::ARCH),
            codex_home: self.host.sources.home.clone(),
            platform_family: std::env::consts::FAMILY.into(),
            platform_os: os.into(),
        }));
        let warnings = self.config().map_or_else(|error| vec![error.message], |config| config.warnings);
        warnings.into_iter().for_each(|summary| self.post.announce(Notification::ConfigWarning { summary }));
    }

    pub(super) fn read_account(&mut self, _: AccountReadParams, responder: Responder) {
        responder.send(self.config().map(|config| match config.choose(None, None) {
            Ok((provider, _)) if provider.id == "openai" => {
                AccountReadResponse { account: Some(Account::ApiKey), requires_openai_auth: true }
            }
            chosen => AccountReadResponse { account: None, requires_openai_auth: chosen.is_err() },
        }));
    }

    pub(super) fn list_models(&mut self, _: ModelListParams, responder: Responder) {
        responder.send(self.config().map(|config| {
            let chosen = config.choose(None, None).ok().map(|(_, model)| model);
            let describe = |name: String| {
                let window = config.context_window(&name).map(|tokens| format!("{}k tokens of context", tokens / 1000));
                let price =
                    config.price(&name).map(|it| format!("${} in and ${} out per million tokens", it.input, it.output));
                let effort = |(effort, description): (&str, &str)| EffortInfo {
                    reasoning_effort: effort.into(),
                    description: description.into(),
                };
                ModelInfo {
                    id: name.clone(),
                    display_name: name.clone(),
                    description: window.into_iter().chain(price).collect::<Vec<_>>().join(", "),
                    hidden: false,
                    is_default: chosen.as_ref().is_some_and(|model| model.name == name),
                    default_reasoning_effort: chosen
                        .as_ref()
                        .and_then(|it| it.reasoning_effort.clone())
                        .unwrap_or("medium".into()),
                    supported_reasoning_efforts: EFFORTS.map(effort).into(),
                    model: name,
                }
            };
            ModelListResponse { data: config.known_models().into_iter().map(describe).collect() }
        }));
    }

    fn config(&self) -> Result<Config, RpcError> {
        config::load(&self.host.sources, Path::new("."), &Choices::default()).map_err(RpcError::invalid)
    }
}
