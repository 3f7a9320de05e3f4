//! What the model is told about its place of work, apart from the user's requests.

use std::path::Path;

use protocol::{Concern, Mode, Network, SandboxMode};

use crate::journal::{Prompt, Record};
use crate::thread::Thread;

impl Thread {
    /// Fixes the prompt if this is the first turn, and tells the model each standing fact that is new or has changed.
    pub(crate) fn brief_model(&mut self) {
        if !self.is_reviewing() {
            self.fix_prompt();
        }
        for (topic, text) in [
            ("environment", self.environment()),
            ("mcp_servers", if self.is_reviewing() { String::new() } else { self.mcp_briefing() }),
            ("instructions", self.standing_instructions()),
            ("skills", self.skill_list()),
        ] {
            let told = self.log.memory().context.iter().find(|(known, _)| known == topic).map(|(_, text)| text);
            let body = if text.is_empty() { "There are none any more." } else { text.trim_end() };
            let message = self.secrets.mask(format!("<{topic}>\n{body}\n</{topic}>"));
            if told.map_or(!text.is_empty(), |told| *told != message) {
                self.log.record(Record::Context { topic: topic.into(), text: message });
            }
        }
    }

    /// A thread keeps its prompt and its tools, unless its client or a flag gives it others.
    fn fix_prompt(&mut self) {
        let (config, kept) = (&self.setup.config, self.log.memory().prompt.as_ref());
        let configured = config
            .instructions
            .as_deref()
            .filter(|_| kept.is_none() || config.is_overridden("model_instructions_file"));
        let instructions = self.setup.settings.base_instructions.as_deref().or(configured);
        let instructions =
            instructions.or(kept.map(|it| it.instructions.as_str())).unwrap_or(include_str!("../prompts/agent.md"));
        let mut tools = kept.filter(|_| !config.is_overridden("tools")).map(|it| it.tools.clone()).unwrap_or_default();
        let added: Vec<_> =
            self.tools().into_iter().filter(|new| tools.iter().all(|old| old.name != new.name)).collect();
        tools.extend(added);
        self.offer_mcp_tools(&mut tools);
        let prompt = Prompt { instructions: self.secrets.mask(instructions.into()), tools };
        if kept != Some(&prompt) {
            self.log.record(Record::Prompt(prompt));
        }
    }

    /// From the most general to the nearest.
    pub(crate) fn instruction_files(&self) -> impl Iterator<Item = (&Path, &str)> {
        let files = self.setup.config.home_instructions.iter().chain(&self.workspace.welcome.survey.instructions);
        files.map(|(path, text)| (path.as_path(), text.as_str()))
    }

    fn standing_instructions(&self) -> String {
        let files = self.instruction_files().map(|(path, text)| format!("From {}:\n{}", path.display(), text.trim()));
        self.setup
            .settings
            .developer_instructions
            .clone()
            .or_else(|| self.setup.config.developer_instructions.clone())
            .into_iter()
            .chain(files)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn environment(&self) -> String {
        let (welcome, settings) = (&self.workspace.welcome, &self.setup.settings);
        let mut lines = vec![
            format!("Working directory: {}", welcome.cwd.display()),
            format!("Shell: {}", welcome.shell.display()),
            format!("Date: {}", jiff::Timestamp::now().strftime("%F")),
        ];
        if settings.sandbox_mode() != SandboxMode::DangerFullAccess {
            let writable: Vec<_> = welcome.writable.iter().map(|path| path.to_string_lossy()).collect();
            let git = if settings.allow_git {
                "writable only for plain git add, rm, mv, commit and switch -c"
            } else {
                "read-only"
            };
            lines.push(match settings.sandbox_mode() {
                SandboxMode::ReadOnly if writable.is_empty() => "Sandbox: files are read-only".into(),
                _ => format!("Sandbox: you can write only in {}; .git is {git}", writable.join(", ")),
            });
            lines.push(match &settings.permissions.network {
                Network::Offline => {
                    "Network: none, but for servers that you start, which the user may be unable to reach".into()
                }
                Network::Allowlist { allow, .. } => format!("Network: only {}", allow.join(", ")),
                Network::Full => "Network: open".into(),
            });
            if !settings.approval_policy.asks_about(Concern::Sandbox) {
                lines.push("Approvals: none will be given, so do not ask".into());
            }
        }
        lines.extend(
            settings.protected.iter().map(|path| format!("Protected, and never to be changed: {}", path.display())),
        );
        if settings.mode == Mode::Plan {
            lines
                .push("Plan mode: explore and ask, change nothing, and end with a plan for the user to approve".into());
        }
        if !self.setup.withheld.is_empty() {
            lines.push(format!("Secret variables that commands do not get: {}", self.setup.withheld.join(", ")));
        }
        lines.join("\n")
    }
}
