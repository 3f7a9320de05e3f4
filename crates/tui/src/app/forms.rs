//! What MCP servers ask: leave to run a tool, a visit to a page, or a form, which is filled in a field at a time.

use std::collections::VecDeque;

use protocol::{Elicitation, ElicitationAction, ElicitationAnswer, ElicitationMode, RequestId};
use serde_json::{Map, Number, Value, json};

use super::App;
use super::requests::approval_choices;
use crate::dialog::{Choice, Dialog, Reply, Typing};

struct Form {
    id: RequestId,
    left: VecDeque<Field>,
    content: Map<String, Value>,
}

struct Field {
    name: String,
    schema: Value,
    is_required: bool,
}

pub(super) fn open(id: RequestId, Elicitation { server_name, question, approval, .. }: Elicitation) -> Dialog {
    let is_approval = approval.is_some();
    let arguments = approval.map(|call| format!("\n\n{:#}", Value::from(call.tool_params))).unwrap_or_default();
    let (left, more) = match question.mode {
        ElicitationMode::Form { requested_schema } => (fields(&requested_schema), arguments),
        ElicitationMode::Url { url, .. } => (VecDeque::new(), format!("\n\nOpen this page, and then answer:\n{url}")),
    };
    let yes = if left.is_empty() { "Yes" } else { "Fill in its form" };
    let choices = if is_approval { approval_choices() } else { vec![Choice::on('y', yes), Choice::on('n', "No")] };
    let title = if is_approval {
        format!("Use this tool of {server_name}?")
    } else {
        format!("The MCP server {server_name} asks")
    };
    let dialog = Dialog::new(&title, choices, move |app, reply| match reply {
        Reply::Chose(0) => app.fill_in(Form { id, left, content: Map::new() }, ""),
        Reply::Chose(1) if is_approval => {
            let meta = Some(json!({"persist": "session"}));
            app.answer(id, ElicitationAnswer { action: ElicitationAction::Accept, content: None, meta });
        }
        Reply::Escaped => app.abandon_form(id),
        _ => app.answer(id, ElicitationAnswer::default()),
    });
    dialog.saying(question.message + &more)
}

fn fields(schema: &Value) -> VecDeque<Field> {
    let is_required = |name: &String| schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
    let field = |(name, schema): (&String, &Value)| Field {
        name: name.clone(),
        schema: schema.clone(),
        is_required: is_required(name),
    };
    schema["properties"].as_object().into_iter().flatten().map(field).collect()
}

impl App {
    fn fill_in(&mut self, mut form: Form, complaint: &str) {
        let id = form.id.clone();
        let Some(field) = form.left.pop_front() else {
            let content = Some(form.content.into());
            return self.answer(id, ElicitationAnswer { action: ElicitationAction::Accept, content, meta: None });
        };
        let options = field.options();
        let choices = options.iter().map(|(label, _)| Choice::new(label, "")).collect();
        let typing = if options.is_empty() { Typing::Answers } else { Typing::Nothing };
        let title = field.schema["title"].as_str().unwrap_or(&field.name).to_owned()
            + if field.is_required { "" } else { " (optional)" };
        let notes = format!("{}\n{complaint}", field.explanation()).trim().to_owned();
        let default = &field.schema["default"];
        let (selected, written) = (options.iter().position(|(_, value)| value == default), spelled(default));
        let mut dialog = Dialog::new(&title, choices, move |app, reply| {
            let value = match reply {
                Reply::Chose(index) => Ok(options[index].1.clone()),
                Reply::Wrote(text) => field.read(&text),
                Reply::Escaped => return app.abandon_form(form.id),
            };
            match &value {
                Ok(Value::Null) => {}
                Ok(value) => _ = form.content.insert(field.name, value.clone()),
                Err(_) => form.left.push_front(field),
            }
            app.fill_in(form, value.err().unwrap_or_default());
        });
        dialog.field.insert(&written);
        let dialog = if notes.is_empty() { dialog } else { dialog.saying(notes) };
        self.follow_up(id, Some(Dialog { typing, selected: selected.or(Some(0)), ..dialog }));
    }

    fn abandon_form(&mut self, id: RequestId) {
        self.answer(id, ElicitationAnswer { action: ElicitationAction::Cancel, ..ElicitationAnswer::default() });
        self.interrupt();
    }
}

impl Field {
    /// Empty if the value is to be written.
    fn options(&self) -> Vec<(String, Value)> {
        let is_boolean = self.schema["type"] == "boolean";
        let mut options = if is_boolean {
            vec![("Yes".into(), true.into()), ("No".into(), false.into())]
        } else {
            listed(&self.schema)
        };
        if !options.is_empty() && !self.is_required {
            options.push(("Leave it out".into(), Value::Null));
        }
        options
    }

    fn explanation(&self) -> String {
        let items: Vec<_> = listed(&self.schema["items"]).iter().map(|(_, value)| spelled(value)).collect();
        let items = if items.is_empty() { String::new() } else { format!("\nAny of: {}", items.join(", ")) };
        format!("{}{items}", self.schema["description"].as_str().unwrap_or_default())
    }

    /// Null leaves the field out.
    fn read(&self, text: &str) -> Result<Value, &'static str> {
        match (text.trim(), self.schema["type"].as_str()) {
            ("", _) if self.is_required => Err("This one is needed."),
            ("", _) => Ok(Value::Null),
            (text, Some("integer")) => text.parse::<i64>().map(Value::from).or(Err("That is not a whole number.")),
            (text, Some("number")) => text.parse::<Number>().map(Value::from).or(Err("That is not a number.")),
            (text, Some("array")) => Ok(text.split(',').map(str::trim).collect()),
            _ => Ok(text.into()),
        }
    }
}

/// The values that a schema allows, each with its label.
fn listed(schema: &Value) -> Vec<(String, Value)> {
    let each = |key: &str| schema[key].as_array().into_iter().flatten();
    let plain = each("enum").enumerate().map(|(index, value)| (&schema["enumNames"][index], value));
    let titled = each("oneOf").chain(each("anyOf")).map(|option| (&option["title"], &option["const"]));
    plain
        .chain(titled)
        .map(|(label, value)| (spelled(if label.is_null() { value } else { label }), value.clone()))
        .collect()
}

fn spelled(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(spelled).collect::<Vec<_>>().join(", "),
        _ => value.to_string(),
    }
}
