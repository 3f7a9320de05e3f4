//! The commands that show the thread's state, and offer what can be done about it.

use std::path::Path;

use client::words;
use protocol::{
    ApprovalPolicy, FileAction, Gaps, McpState, McpStatusListParams, ProcessesListParams, ProcessesStopParams,
    ThreadDiffParams, ThreadUndoParams, ThreadUndoResponse,
};

use super::App;
use crate::dialog::{Choice, Dialog, Reply};
use crate::line::Line;
use crate::transcript::{cells, diff};

impl App {
    pub(super) fn show_diff(&mut self, thread_id: String) {
        self.call(ThreadDiffParams { thread_id }, |app, changes| {
            if changes.diff.is_empty() && changes.gaps.reasons.is_empty() {
                app.transcript.note("This thread has changed no file.");
            }
            app.transcript.add(diff::of_git(&changes.diff, app.width()));
            app.mention_gaps("The diff is incomplete", &changes.gaps);
        });
    }

    pub(super) fn offer_undo(&mut self, thread_id: String, earlier: bool) {
        let params = ThreadUndoParams { thread_id, paths: Vec::new(), earlier, dry_run: true };
        self.call(params.clone(), move |app, plan| {
            let title = if plan.restored { "Undo the undo, and restore that turn?" } else { "Undo the last turn?" };
            let choices = vec![Choice::on('y', "Yes"), Choice::on('n', "No")];
            let dialog = Dialog::new(title, choices, move |app, reply| {
                if let Reply::Chose(0) = reply {
                    app.call(ThreadUndoParams { dry_run: false, ..params }, Self::report_undo);
                }
            });
            let workspace = app.transcript.workspace.clone();
            let dialog = dialog.showing(move |width| undo_plan(&plan, &workspace, width));
            app.dialogs.push_back(Dialog { is_guarded: true, ..dialog });
        });
    }

    fn report_undo(&mut self, undone: ThreadUndoResponse) {
        let files = text::count(undone.files.len(), "file");
        self.transcript.note(&match undone.restored {
            true => format!("Restored {files}."),
            false => format!("Reverted {files}. /undo takes this back, and /undo earlier goes further."),
        });
        self.mention_gaps("The undo is incomplete", &undone.gaps);
    }

    fn mention_gaps(&mut self, heading: &str, gaps: &Gaps) {
        if !gaps.reasons.is_empty() {
            let paths = text::list_some(gaps.paths.iter().map(|path| path.display()), 10);
            self.transcript.warn(format!("{heading}: {}\n{paths}", gaps.reasons.join("; ")).trim_end());
        }
    }

    pub(super) fn show_processes(&mut self, thread_id: String) {
        self.call(ProcessesListParams { thread_id: thread_id.clone() }, |app, processes| {
            if processes.data.is_empty() {
                return app.transcript.note("No process is running.");
            }
            let all = (processes.data.len() > 1).then(|| (Choice::new("All of them", ""), None));
            let each = processes.data.into_iter().map(|it| {
                let state = if it.has_ended { "its background jobs run on" } else { "running" };
                (Choice::new(it.command, state), Some(it.process_id))
            });
            let dialog = Dialog::pick("Stop a process?", each.chain(all).collect(), |app, process_id| {
                let params = ProcessesStopParams { thread_id, process_id, leave_running: false };
                app.call(params, |app, _| app.transcript.note("Stopped."));
            });
            app.dialogs.push_back(Dialog { selected: None, escape: "leaves them running", ..dialog });
        });
    }

    pub(super) fn show_status(&mut self) {
        let Some(thread) = &self.thread else { return };
        let opened = &thread.opened;
        let approvals = match opened.approval_policy {
            ApprovalPolicy::Untrusted => "untrusted",
            ApprovalPolicy::OnRequest => "on-request",
            ApprovalPolicy::Never => "never",
            ApprovalPolicy::Granular { .. } => "granular",
        };
        let instructions: Vec<_> = opened.instruction_sources.iter().map(|path| self.folder(path)).collect();
        let facts = [
            ("thread", Some(opened.thread.id.clone())),
            ("folder", Some(self.folder(&opened.cwd))),
            ("model", Some(words::model(opened))),
            ("provider", Some(opened.model_provider.clone())),
            ("sandbox", Some(words::sandbox(&opened.sandbox))),
            ("approvals", Some(approvals.into())),
            ("instructions", (!instructions.is_empty()).then(|| instructions.join(", "))),
            ("context", thread.context_left().map(|share| format!("{share}% left"))),
            ("tokens", thread.usage.as_ref().map(|usage| words::usage(usage.total))),
            ("cost", thread.cost.map(words::dollars)),
        ];
        let known: Vec<_> = facts.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
        self.transcript.add(cells::facts(&known, self.width()));
    }

    pub(super) fn show_servers(&mut self, thread_id: String) {
        self.call(McpStatusListParams { thread_id }, |app, servers| {
            if servers.data.is_empty() {
                return app.transcript.note("There is no MCP server. Add one under [mcp_servers] in config.toml.");
            }
            let states = servers.data.iter().map(|server| match server.runtime_status {
                McpState::Starting => "starting".into(),
                McpState::Disabled => "disabled".into(),
                McpState::Failed => format!("failed: {}", server.tools_error.as_deref().unwrap_or_default()),
                McpState::Connected if server.tools.is_empty() => "no tools".into(),
                McpState::Connected => text::list_some(server.tools.keys(), 30),
            });
            let states: Vec<String> = states.collect();
            let facts: Vec<_> = servers.data.iter().zip(&states).map(|(it, state)| (&*it.name, &**state)).collect();
            app.transcript.add(cells::facts(&facts, app.width()));
        });
    }
}

fn undo_plan(plan: &ThreadUndoResponse, workspace: &Path, width: usize) -> Vec<Line> {
    let touched = plan.files.iter().map(|file| match file.action {
        FileAction::Created => ("create", &file.path),
        FileAction::Changed => ("change", &file.path),
        FileAction::Removed => ("remove", &file.path),
    });
    let paths = touched.chain(plan.gaps.paths.iter().map(|path| ("leave", path)));
    let paths: Vec<_> = paths.map(|(verb, path)| (verb, cells::relative(path, workspace))).collect();
    let reasons = plan.gaps.reasons.iter().map(|reason| ("note", reason.as_str()));
    let facts: Vec<_> = paths.iter().map(|(verb, path)| (*verb, path.as_str())).chain(reasons).collect();
    cells::facts(if facts.is_empty() { &[("note", "It changed no file.")] } else { &facts }, width)
}
