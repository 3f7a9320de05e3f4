//! Approvals, and the model's questions.

use std::collections::VecDeque;

use client::words;
use protocol::{
    Answer, Answers, Approval, ClientMessage, CommandApproval, Decision, FileApproval, Question, RequestId, Response,
    ServerRequest, ToolCallResult,
};
use serde::Serialize;

use super::{App, Effect};
use crate::dialog::{Choice, Dialog, Reply, Typing};
use crate::line::{ACCENT, BOLD, DIM, Line, LineExt, PLAIN, line};
use crate::transcript::diff;

impl App {
    pub(super) fn consider(&mut self, id: RequestId, request: ServerRequest) {
        let dialog = match request {
            ServerRequest::CommandApproval(request) => Some(self.command_approval(id.clone(), request)),
            ServerRequest::FileApproval(request) => Some(self.file_approval(id.clone(), request)),
            ServerRequest::UserInput(request) => {
                self.question(id.clone(), request.questions.into(), Answers::default())
            }
            ServerRequest::Elicitation(request) => Some(super::forms::open(id.clone(), request)),
            // This client offers no tools.
            ServerRequest::ToolCall(_) => return self.answer(id, ToolCallResult::default()),
        };
        if let Some(dialog) = dialog {
            self.dialogs.push_back(Dialog { request: Some(id), is_guarded: true, escape: "interrupts", ..dialog });
            self.notify("needs an answer");
        }
    }

    pub(super) fn answer(&mut self, id: RequestId, answer: impl Serialize) {
        self.effects.push_back(Effect::Send(ClientMessage::Response(Response::new(id, Ok(answer)))));
    }

    /// Shows the next step of a request at once.
    pub(super) fn follow_up(&mut self, id: RequestId, dialog: Option<Dialog>) {
        if let Some(dialog) = dialog {
            self.dialogs.push_front(Dialog { request: Some(id), escape: "interrupts", ..dialog });
        }
    }

    fn command_approval(&self, id: RequestId, request: CommandApproval) -> Dialog {
        let title = match &request.network_approval_context {
            Some(network) => format!("Let this command reach {}?", network.host),
            None => "Run this command?".into(),
        };
        let elsewhere = (request.cwd != self.transcript.workspace).then(|| format!("in {}", self.folder(&request.cwd)));
        approval(&title, id, request.item_id.clone()).showing(move |width| {
            let script = line(BOLD, words::script(&request.command, &request.command_actions));
            let mut rows = reason(&request.reason, width);
            rows.extend(script.folded(width, &line(ACCENT, "  $ "), &line(DIM, "  │ ")));
            rows.extend(elsewhere.iter().flat_map(|folder| line(DIM, folder).marked(width, PLAIN, "    ")));
            rows
        })
    }

    fn file_approval(&self, id: RequestId, request: FileApproval) -> Dialog {
        let changes = self.transcript.open_patch(&request.item_id).map(|it| it.changes.clone()).unwrap_or_default();
        let workspace = self.transcript.workspace.clone();
        approval("Make these changes?", id, request.item_id.clone()).showing(move |width| {
            let diffs =
                changes.iter().flat_map(|it| diff::change(it, &workspace, false, usize::MAX, width.saturating_sub(2)));
            reason(&request.reason, width).into_iter().chain(diffs.map(|row| line(PLAIN, "  ").then(&row))).collect()
        })
    }

    /// The dialog for the next question. After the last, it sends the answers.
    fn question(&mut self, id: RequestId, mut left: VecDeque<Question>, mut answers: Answers) -> Option<Dialog> {
        let Some(question) = left.pop_front() else {
            self.answer(id, answers);
            return None;
        };
        let options = question.options.unwrap_or_default();
        let typing = match (question.is_secret, question.is_other || options.is_empty()) {
            (true, true) => Typing::AnswersInSecret,
            (false, true) => Typing::Answers,
            (_, false) => Typing::Nothing,
        };
        let choices = options.iter().map(|option| Choice::new(&option.label, &option.description)).collect();
        let asked = question.question.clone();
        let dialog = Dialog::new(&question.question, choices, move |app, reply| {
            let answer = match reply {
                Reply::Chose(index) => options[index].label.clone(),
                Reply::Wrote(text) => text,
                Reply::Escaped => {
                    app.interrupt();
                    return app.answer(id, Answers::default());
                }
            };
            app.transcript.note(&format!("{asked} {}", if question.is_secret { "(hidden)" } else { &answer }));
            answers.answers.insert(question.id, Answer { answers: vec![answer] });
            let next = app.question(id.clone(), left, answers);
            app.follow_up(id, next);
        });
        Some(Dialog { typing, ..dialog })
    }
}

pub(super) fn approval_choices() -> Vec<Choice> {
    vec![Choice::on('y', "Yes"), Choice::on('a', "Yes, and always in this thread"), Choice::on('n', "No")]
}

fn approval(title: &str, id: RequestId, item_id: String) -> Dialog {
    Dialog::new(title, approval_choices(), move |app, reply| {
        let decision = match reply {
            Reply::Chose(0) => Decision::Accept,
            Reply::Chose(1) => Decision::AcceptForSession,
            Reply::Escaped => Decision::Cancel,
            _ => Decision::Decline,
        };
        if matches!(decision, Decision::Decline | Decision::Cancel) {
            app.transcript.decline(&item_id);
        }
        app.answer(id, Approval { decision });
    })
}

fn reason(reason: &str, width: usize) -> Vec<Line> {
    let mut rows = line(PLAIN, reason).marked(width, PLAIN, "  ");
    rows.push(Line::default());
    rows
}
