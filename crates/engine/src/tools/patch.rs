//! `apply_patch`, as a tool and as a program that commands run. Both make the same item, under the same checks.

use std::path::{Path, PathBuf};

use executor::{Executor, Patch, PatchTicket, Patched};
use model::{Call, Tool};
use patch::{Line, Operation};
use protocol::{
    ApprovalPolicy, ChangeKind, Concern, Detail, FileApproval, FileChange, ItemStatus, Notification, PathChange,
    SandboxMode, ServerRequest,
};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::{Outcome, arguments, tool};
use crate::approval::{Approver, PatchToJudge, Ruling};
use crate::now_ms;
use crate::thread::{Job, Thread};

const DESCRIPTION: &str = "Edits files, wholly or not at all. The format:
*** Begin Patch
*** Add File: new.py
+each line behind a plus
*** Delete File: old.py
*** Update File: app.py
*** Move to: main.py
@@ def a_line_above_the_change():
 about three lines of context, each behind a space
-a line to remove
+a line to add
*** End Patch
`Move to` is optional. Begin each further change to a file with @@. Add File does not overwrite: delete first.";

type Answer = Box<dyn FnOnce(Outcome) + Send>;

#[derive(Deserialize)]
struct Arguments {
    #[serde(alias = "patch")]
    input: String,
}

pub(crate) struct PatchDone {
    item_id: String,
    result: Result<Vec<PathChange>, Failure>,
    /// Each with the paths that it was about.
    rulings: Vec<(Ruling, Vec<PathBuf>)>,
    answer: Answer,
}

enum Failure {
    /// By the last ruling.
    Declined,
    Other(String),
}

/// A patch on its way, beside the turn.
struct Attempt {
    executor: Executor,
    approver: Approver,
    patch: Patch,
    approval: FileApproval,
    /// The paths to ask about even if the sandbox would allow them.
    doubted: Vec<PathBuf>,
    rulings: Vec<(Ruling, Vec<PathBuf>)>,
}

pub(super) fn apply_patch() -> Tool {
    let tool = tool("apply_patch", DESCRIPTION, json!({"input": {"type": "string"}}), &["input"]);
    Tool { grammar: Some(include_str!("patch.lark").into()), ..tool }
}

impl Thread {
    pub(super) async fn apply_patch(&mut self, call: &Call) -> Outcome {
        let text = if call.freeform { call.input.clone() } else { arguments::parse::<Arguments>(call)?.input };
        if let Err(stop) = self.executor().await {
            self.stop(stop);
        }
        let (item_id, cwd) = (self.log.memory().item_id(&call.id), self.workspace.welcome.cwd.clone());
        let (sender, mut outcome) = oneshot::channel();
        self.start_patch(item_id.clone(), cwd, text, Box::new(move |outcome| drop(sender.send(outcome))));
        self.hear_until(|thread| thread.log.memory().open_items.iter().all(|(_, item)| item.id != item_id)).await;
        outcome.try_recv().unwrap_or_else(|_| Err("it was cut short. Look at the files before you go on".into()))
    }

    pub(crate) fn patch_for_program(&mut self, cwd: PathBuf, text: String, ticket: PatchTicket) {
        self.start_patch(self.log.memory().numbered_id("patch"), cwd, text, Box::new(|outcome| ticket.answer(outcome)));
    }

    pub(crate) fn is_patching(&self) -> bool {
        self.log.memory().open_items.iter().any(|(_, item)| matches!(item.detail, Detail::FileChange(_)))
            && !self.jobs.is_empty()
    }

    fn start_patch(&mut self, item_id: String, cwd: PathBuf, text: String, answer: Answer) {
        let parsed = patch::parse(&text)
            .map(|operations| operations.iter().map(|it| self.preview(&cwd, it)).collect::<Vec<_>>());
        let changes = parsed.as_deref().unwrap_or_default().to_vec();
        let paths: Vec<_> = changes.iter().flat_map(paths_of).cloned().collect();
        let change = FileChange { status: ItemStatus::InProgress, changes, error: None };
        self.log.start_item(&self.scope, &item_id, Detail::FileChange(change));

        let executor = self.workspace.executor().filter(|_| self.check().is_ok());
        let executor = executor.ok_or_else(|| "the turn or its executor had stopped".to_owned());
        let executor = match parsed.map_err(|error| self.secrets.mask(error.to_string())).and(executor) {
            Ok(executor) => executor,
            Err(why) => {
                return self.on_patched(PatchDone {
                    item_id,
                    result: Err(Failure::Other(why)),
                    rulings: Vec::new(),
                    answer,
                });
            }
        };
        let own = paths.iter().filter(|path| self.log.memory().own_files.contains(*path)).cloned().collect();
        let is_untrusted = self.setup.settings.approval_policy == ApprovalPolicy::Untrusted;
        let mut attempt = Attempt {
            executor,
            approver: self.approver(Concern::Sandbox),
            patch: Patch { text, cwd, own, granted: Vec::new() },
            approval: FileApproval {
                scope: self.scope.clone(),
                item_id: item_id.clone(),
                started_at_ms: now_ms(),
                reason: String::new(),
            },
            doubted: paths.into_iter().filter(|path| is_untrusted && !self.grants.paths.contains(path)).collect(),
            rulings: Vec::new(),
        };
        let granted = self.grants.paths.iter().cloned().collect();
        self.jobs.spawn(async move {
            let result = attempt.run(granted).await;
            Job::Patched(PatchDone { item_id, result, rulings: attempt.rulings, answer })
        });
    }

    pub(crate) fn on_patched(&mut self, PatchDone { item_id, result, rulings, answer }: PatchDone) {
        let mut refusal = String::new();
        for (ruling, paths) in rulings {
            match self.heed(&ruling) {
                Ok(()) if ruling.is_for_thread() => self.grants.paths.extend(paths),
                Ok(()) => {}
                Err(why) => refusal = self.refuse_paths(&item_id, &paths, &why),
            }
        }
        if result.is_ok() {
            self.note_action();
        }
        let (status, outcome) = match &result {
            Ok(changes) => (ItemStatus::Completed, Ok(summary(changes, &self.workspace.welcome.cwd))),
            Err(Failure::Declined) => (ItemStatus::Declined, Err(refusal)),
            Err(Failure::Other(why)) => (ItemStatus::Failed, Err(why.clone())),
        };
        let welcome = &self.workspace.welcome;
        let root = welcome.survey.git_root.as_ref().unwrap_or(&welcome.cwd);
        let diff = result.as_ref().ok().and_then(|changes| self.turn.as_mut()?.diff.add(changes, root));
        self.log.complete_item(&item_id, |detail| {
            let Detail::FileChange(it) = detail else { return };
            (it.status, it.error) = (status, outcome.clone().err());
            result.into_iter().for_each(|changes| it.changes = changes);
        });
        diff.into_iter().for_each(|diff| self.log.tell(Notification::DiffUpdated { scope: self.scope.clone(), diff }));
        answer(outcome);
    }

    fn refuse_paths(&mut self, item_id: &str, paths: &[PathBuf], why: &str) -> String {
        let settings = &self.setup.settings;
        let remedy = match paths.first() {
            Some(path) if settings.approval_policy != ApprovalPolicy::Untrusted => {
                let is_read_only = settings.sandbox_mode() == SandboxMode::ReadOnly;
                executor::remedy_for_write(path, path, &self.workspace.welcome.cwd, is_read_only)
            }
            _ => "another approval_policy".into(),
        };
        let message = format!("The sandbox refused a patch to {}, because {why}. Nothing was changed.", list(paths));
        self.tell_refusal(&self.scope.clone(), item_id, message.clone(), remedy);
        message
    }

    /// What an operation says that it will do. Line numbers are known only once it is done.
    fn preview(&self, cwd: &Path, operation: &Operation) -> PathChange {
        let (path, kind, diff) = match operation {
            Operation::Add { path, content } => (path, ChangeKind::Add, content.clone()),
            Operation::Delete { path } => (path, ChangeKind::Delete, String::new()),
            Operation::Update { path, move_to, chunks } => {
                let mut diff = String::new();
                for chunk in chunks {
                    diff.extend(["@@ ", chunk.anchors.last().unwrap_or(&""), "\n"]);
                    diff.extend(chunk.lines.iter().flat_map(|line| match *line {
                        Line::Context(text) => [" ", text, "\n"],
                        Line::Removed(text) => ["-", text, "\n"],
                        Line::Added(text) => ["+", text, "\n"],
                    }));
                }
                (path, ChangeKind::Update { move_path: move_to.map(|to| patch::absolute(cwd, to)) }, diff)
            }
        };
        PathChange { path: patch::absolute(cwd, path), kind, diff: self.secrets.mask(diff) }
    }
}

impl Attempt {
    /// `approved` are the paths that need no question.
    async fn run(&mut self, mut approved: Vec<PathBuf>) -> Result<Vec<PathChange>, Failure> {
        if !self.doubted.is_empty() {
            approved.extend(self.ask(self.doubted.clone(), "It would change").await?);
        }
        let refused = match self.send().await? {
            Patched::Applied(changes) => return Ok(changes),
            Patched::Refused(paths) => paths,
        };
        // An approval of the path that the patch names is none of the place that a link leads to.
        let unapproved: Vec<_> = refused.iter().filter(|path| !approved.contains(path)).cloned().collect();
        if !unapproved.is_empty() {
            self.ask(unapproved, "The sandbox does not let it write").await?;
        }
        self.patch.granted = refused;
        match self.send().await? {
            Patched::Applied(changes) => Ok(changes),
            Patched::Refused(paths) => {
                Err(Failure::Other(format!("the sandbox does not let it write {}", list(&paths))))
            }
        }
    }

    async fn send(&self) -> Result<Patched, Failure> {
        self.executor.patch(self.patch.clone()).await.map_err(|error| match error {
            executor::Error::Refused(why) => Failure::Other(why),
            lost => Failure::Other(format!("{lost}. The patch was applied wholly or not at all: look at the files")),
        })
    }

    async fn ask(&mut self, paths: Vec<PathBuf>, lead: &str) -> Result<Vec<PathBuf>, Failure> {
        let request = FileApproval { reason: format!("{lead} {}.", list(&paths)), ..self.approval.clone() };
        let ruling = self
            .approver
            .ask(ServerRequest::FileApproval(request), Some(PatchToJudge { patch: &self.patch, paths: &paths }))
            .await;
        let outcome = if ruling.is_accepted() { Ok(paths.clone()) } else { Err(Failure::Declined) };
        self.rulings.push((ruling, paths));
        outcome
    }
}

fn paths_of(change: &PathChange) -> impl Iterator<Item = &PathBuf> {
    let target = if let ChangeKind::Update { move_path } = &change.kind { move_path.as_ref() } else { None };
    [&change.path].into_iter().chain(target)
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")
}

fn summary(changes: &[PathChange], cwd: &Path) -> String {
    let line = |change: &PathChange| {
        let letter = match change.kind {
            ChangeKind::Add => 'A',
            ChangeKind::Delete => 'D',
            ChangeKind::Update { .. } => 'M',
        };
        let path = paths_of(change).last().unwrap_or(&change.path);
        format!("{letter} {}\n", path.strip_prefix(cwd).unwrap_or(path).display())
    };
    format!("Success. Updated the following files:\n{}", changes.iter().map(line).collect::<String>())
}
