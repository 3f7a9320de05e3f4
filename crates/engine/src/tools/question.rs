//! `request_user_input`.

use model::{Call, Tool};
use protocol::{Answers, Question, ServerRequest, UserInputRequest};
use serde::Deserialize;
use serde_json::json;

use super::{Outcome, arguments, tool};
use crate::thread::Thread;

#[derive(Deserialize)]
struct Arguments {
    questions: Vec<Question>,
}

pub(super) fn request_user_input() -> Tool {
    let object =
        |properties, required: &[&str]| json!({"type": "object", "properties": properties, "required": required});
    let text = json!({"type": "string"});
    let option = object(json!({"label": text, "description": text}), &["label"]);
    let fields = json!({"id": text, "header": text, "question": text, "options": {"type": "array", "items": option}});
    let questions = json!({"questions": {"type": "array", "items": object(fields, &["id", "header", "question"])}});
    tool("request_user_input", "Asks the user what only they can decide, and waits.", questions, &["questions"])
}

impl Thread {
    pub(super) async fn request_user_input(&mut self, call: &Call) -> Outcome {
        let Arguments { mut questions } = arguments::parse(call)?;
        if questions.is_empty() {
            return Err("there is no question in `questions`".into());
        }
        questions.iter_mut().for_each(|question| question.is_other = true);
        let secret: Vec<_> =
            questions.iter().filter(|question| question.is_secret).map(|question| question.id.clone()).collect();
        let request =
            UserInputRequest { scope: self.scope.clone(), item_id: call.id.clone(), is_blocking: true, questions };
        let answers: Option<Answers> = self.ask_client(ServerRequest::UserInput(request)).await;
        let answers = answers.filter(|it| !it.answers.is_empty());
        let answers = answers.ok_or("nobody answered. Decide for yourself, and say what you assumed")?;
        let text = self.secrets.mask(json!(answers).to_string());
        secret
            .iter()
            .filter_map(|id| answers.answers.get(id))
            .flat_map(|it| &it.answers)
            .for_each(|it| self.secrets.add(it));
        self.turn.iter_mut().for_each(|turn| turn.call.is_secret = !secret.is_empty());
        Ok(text)
    }
}
