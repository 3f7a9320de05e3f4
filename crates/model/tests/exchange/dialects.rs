//! What one provider or another refuses in a request, or sends that the others do not.

use testkit::{Value, json, raw, say};
use windlass_model::{Block, Ending, Entry, Image, Message, Model, Request, Wire};

use crate::{Outcome, Talk};

fn named(name: &str) -> Model {
    Model { name: name.into(), ..Model::default() }
}

/// The request that carries the conversation so far, without instructions.
async fn sent(talk: &Talk, model: Model) -> Value {
    talk.scripted.play([say("done")]);
    let request = Request { history: &talk.history, ..Request::default() };
    Outcome::of(talk.client().ask(&model, &request).unwrap()).await.end.unwrap();
    talk.scripted.latest().body().clone()
}

/// A conversation that ends with the failed result of a call.
async fn after_failure(wire: Wire, text: &str, images: Vec<Image>) -> Talk {
    let mut talk = Talk::new(wire, [testkit::sh("false")]);
    let message = talk.ask().await.end.unwrap().message;
    let call_id = message.calls().next().unwrap().id.clone();
    talk.history
        .extend([Entry::Assistant(message), Entry::Result { call_id, text: text.into(), images, failed: true }]);
    talk
}

fn roles(body: &Value) -> Vec<&str> {
    body["messages"].as_array().unwrap().iter().map(|message| message["role"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn anthropic_gets_an_error_only_with_text_alone_and_no_blank_block() {
    let image = Image { url: "data:image/png;base64,AAAA".into(), detail: None };
    let body = sent(&after_failure(Wire::Messages, "broke", vec![image]).await, named("claude-x")).await;
    let result = &body["messages"][2]["content"][0];
    assert_eq!((&result["is_error"], &result["content"][1]["type"]), (&json!(false), &json!("image")));

    let body = sent(&after_failure(Wire::Messages, "", vec![]).await, named("claude-x")).await;
    let result = &body["messages"][2]["content"][0];
    assert_eq!((&result["is_error"], &result["content"]), (&json!(true), &json!("failed")));
    assert!(body.get("system").is_none());

    let body = sent(&after_failure(Wire::Chat, "", vec![]).await, named("anthropic/claude-x")).await;
    assert!(!body.to_string().contains("cache_control"), "{body}");
}

#[tokio::test]
async fn a_thinking_budget_is_below_the_output_limit() {
    let talk = Talk::new(Wire::Messages, []);
    for (limit, budget) in [(1024, json!(null)), (1025, json!(1024))] {
        let model =
            Model { reasoning_effort: Some("low".into()), max_output_tokens: Some(limit), ..named("claude-haiku-4-5") };
        assert_eq!(sent(&talk, model).await["thinking"]["budget_tokens"], budget);
    }
}

#[tokio::test]
async fn an_empty_reply_does_not_go_back_on_chat_and_mistral_gets_a_turn_after_a_result() {
    let mut talk = after_failure(Wire::Chat, "broke", vec![]).await;
    talk.may_be_empty = true;
    talk.scripted.play([testkit::nothing()]);
    let silence = talk.ask().await.end.unwrap().message;
    talk.history.extend([Entry::Assistant(silence), Entry::user("more")]);
    assert_eq!(roles(&sent(&talk, named("gpt-5.5")).await)[2..], ["assistant", "tool", "user"]);
    let body = sent(&talk, named("mistralai/Devstral-Small")).await;
    assert_eq!(roles(&body)[2..], ["assistant", "tool", "assistant", "user"]);
    assert_ne!(body["messages"][4]["content"], "");
}

#[tokio::test]
async fn mistrals_content_comes_in_parts() {
    let text = |text| json!({"type": "text", "text": text});
    let choices = [
        json!({"delta": {"content": [{"type": "thinking", "thinking": [text("Hm.")]}, text("High ")]}}),
        json!({"delta": {"content": "tide"}, "finish_reason": "model_length"}),
    ];
    let talk = Talk::new(Wire::Chat, [raw(choices.map(|it| format!("data: {}\n\n", json!({"choices": [it]}))))]);
    let reply = talk.ask().await.end.unwrap();
    assert_eq!(reply.message.blocks, [Block::Reasoning("Hm.".into()), Block::Text("High tide".into())]);
    assert_eq!(reply.ending, Ending::Cut);
}

#[tokio::test]
async fn a_model_that_does_not_reason_is_not_asked_to() {
    let talk = Talk::new(Wire::Responses, []);
    for (name, reasons) in [("gpt-4.1", false), ("gpt-5-chat-latest", false), ("gpt-6.2-sol", true)] {
        let body = sent(&talk, named(name)).await;
        assert_eq!([body.get("include").is_some(), body.get("reasoning").is_some()], [reasons; 2], "{name}");
    }
}

#[tokio::test]
async fn another_models_text_is_a_whole_output_message() {
    let mut talk = Talk::new(Wire::Responses, []);
    let message = Message { blocks: vec![Block::Text("Hello.".into())], verbatim: None };
    talk.history.extend([Entry::Assistant(message), Entry::user("more")]);
    let content = json!([{"type": "output_text", "text": "Hello.", "annotations": []}]);
    assert_eq!(
        sent(&talk, named("m")).await["input"][1],
        json!({"type": "message", "id": "msg_1", "status": "completed", "role": "assistant", "content": content})
    );
}
