//! `/model` and `/permissions`. A choice holds until windlass is left, and no file is written.

use protocol::{
    ApprovalPolicy, ModelInfo, ModelListParams, SandboxMode, SandboxPolicy, ThreadResumeParams, ThreadStartParams,
};

use super::App;
use crate::dialog::{Choice, Dialog};

impl App {
    pub(super) fn choose_model(&mut self) {
        self.call(ModelListParams {}, |app, mut models| {
            let present = app.thread.as_ref().map(|thread| &thread.opened.model);
            // The list has every maker's models, and the provider is only known to serve those of one.
            let is_kin = |it: &ModelInfo| present.is_some_and(|name| family(name) == family(&it.model));
            if models.data.iter().any(is_kin) {
                models.data.retain(is_kin);
            }
            let selected = models.data.iter().position(|it| Some(&it.model) == present).or(Some(0));
            let entries = models.data.into_iter().map(|it| (Choice::new(&it.display_name, &it.description), it));
            let dialog = Dialog::pick("Which model?", entries.collect(), Self::choose_effort);
            let provider = app.thread.as_ref().map_or("", |thread| &thread.opened.model_provider);
            let advice = format!("The provider stays {provider}. For a model that is not listed, type /model NAME.");
            app.dialogs.push_back(Dialog { selected, ..dialog.saying(advice) });
        });
    }

    fn choose_effort(&mut self, info: ModelInfo) {
        let present = self.thread.as_ref().and_then(|thread| thread.opened.reasoning_effort.clone());
        let unchanged = (Choice::new("as it is", present.unwrap_or("The model's own default".into())), None);
        let efforts = (info.supported_reasoning_efforts.into_iter())
            .map(|it| (Choice::new(&it.reasoning_effort, it.description), Some(it.reasoning_effort)));
        let entries = std::iter::once(unchanged).chain(efforts).collect();
        self.dialogs.push_front(Dialog::pick("How hard should it think?", entries, |app, effort| {
            app.set_model(info.model, effort)
        }));
    }

    pub(super) fn set_model(&mut self, model: String, effort: Option<String>) {
        let mut settings = ThreadStartParams { model: Some(model), ..self.launch.settings.clone() };
        if let Some(effort) = effort {
            settings.config.get_or_insert_default().insert("model_reasoning_effort".into(), effort.into());
        }
        self.adopt(settings);
    }

    pub(super) fn choose_permissions(&mut self) {
        let entry = |name, detail, mode, policy| (Choice::new(name, detail), (mode, policy));
        let entries = vec![
            entry("read-only", "Asks before any change", SandboxMode::ReadOnly, ApprovalPolicy::OnRequest),
            entry(
                "workspace-write",
                "Changes this folder, and asks for more",
                SandboxMode::WorkspaceWrite,
                ApprovalPolicy::OnRequest,
            ),
            entry(
                "danger-full-access",
                "No sandbox, and never asks",
                SandboxMode::DangerFullAccess,
                ApprovalPolicy::Never,
            ),
        ];
        let selected = self.thread.as_ref().map(|thread| match thread.opened.sandbox {
            SandboxPolicy::ReadOnly { .. } => 0,
            SandboxPolicy::WorkspaceWrite { .. } => 1,
            SandboxPolicy::DangerFullAccess | SandboxPolicy::ExternalSandbox {} => 2,
        });
        let dialog = Dialog::pick("What may commands do?", entries, |app, (mode, policy)| {
            app.adopt(ThreadStartParams {
                sandbox: Some(mode),
                approval_policy: Some(policy),
                ..app.launch.settings.clone()
            });
        });
        self.dialogs.push_back(Dialog { selected, ..dialog });
    }

    /// Resuming a thread that is open changes its settings.
    fn adopt(&mut self, settings: ThreadStartParams) {
        let Some(thread_id) = self.thread_id() else { return };
        let params =
            ThreadResumeParams { thread_id, exclude_turns: Some(true), or_start: false, settings: settings.clone() };
        self.call(params, |app, opened| {
            app.launch.settings = settings;
            let (model, sandbox) = (client::words::model(&opened), client::words::sandbox(&opened.sandbox));
            app.transcript.note(&format!("From now on: {model}, {sandbox}."));
            if let Some(thread) = &mut app.thread {
                thread.opened = opened;
            }
        });
    }
}

/// `gpt` of `gpt-5.5`.
fn family(model: &str) -> &str {
    model.split_once('-').map_or(model, |(family, _)| family)
}
