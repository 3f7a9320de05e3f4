use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{DynamicImage, ImageFormat};
use testkit::{Reply, Rig, Server, Wire, call, http_error, json, say, sh};

use crate::{WIRES, refusal, rig};

const PNG_START: &str = "iVBORw0KGgo";

fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::new_luma8(width, height).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn data_url(bytes: &[u8]) -> String {
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes))
}

/// Of each image in the latest request.
fn sizes(rig: &Rig) -> Vec<(u32, u32)> {
    let request = rig.model.latest();
    let size = |(start, _)| {
        let data = request.text()[start..].split('"').next().unwrap();
        image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap().into_luma8().dimensions()
    };
    request.text().match_indices(PNG_START).map(size).collect()
}

fn view(path: &str) -> Reply {
    call("view_image", json!({"path": path}))
}

#[test]
fn attached_images_are_shrunk_and_outlast_the_run_and_their_files() {
    for wire in WIRES {
        let rig = rig().wire(wire);
        rig.write("a.png", png(8, 4));
        rig.write("b.png", png(4000, 20));
        rig.write("c, d.png", png(3, 3));
        let thread = rig.turn_with(&["-i", "a.png,b.png", "c, d.png", "--", "go"], [say("seen")]).exits(0).thread();
        assert_eq!(sizes(&rig), [(8, 4), (2000, 10), (3, 3)], "{wire:?}");

        rig.shell("mv a.png e.png; rm b.png");
        rig.turn_with(&["resume", &thread, "again", "--image", "e.png"], [say("seen")]).exits(0);
        assert_eq!(sizes(&rig), [(8, 4), (2000, 10), (3, 3), (8, 4)], "{wire:?}");
    }
}

#[test]
fn what_is_no_image_fails_before_any_request() {
    let rig = rig();
    rig.write("text.png", "words");
    rig.write("cut.png", &png(64, 64)[..50]);
    rig.shell("mkfifo pipe.png");
    for name in ["absent.png", "text.png", "cut.png", "pipe.png"] {
        let run = rig.run(&["exec", "go", "-i", name]).exits(1);
        assert!(run.err.contains(name) && run.out.is_empty(), "{run}");
    }
    assert!(rig.requests().is_empty());
}

#[test]
fn each_wire_gets_a_viewed_image_in_its_own_shape() {
    for wire in WIRES {
        let rig = rig().wire(wire);
        let bytes = png(8, 4);
        rig.write("plot.png", &bytes);
        rig.turn([view("plot.png").and(sh("true")), say("seen")]).exits(0);
        let request = rig.model.latest();
        let (history, from_end, place, expected) = match wire {
            Wire::Responses => (
                "input",
                2,
                "/output/1",
                json!({"type": "input_image", "image_url": data_url(&bytes), "detail": "auto"}),
            ),
            Wire::Chat => {
                ("messages", 1, "/content/1", json!({"type": "image_url", "image_url": {"url": data_url(&bytes)}}))
            }
            Wire::Messages => {
                let source =
                    json!({"type": "base64", "media_type": "image/png", "data": BASE64_STANDARD.encode(&bytes)});
                ("messages", 1, "/content/0/content/1", json!({"type": "image", "source": source}))
            }
        };
        let history = request.body()[history].as_array().unwrap();
        assert_eq!(history[history.len() - from_end].pointer(place), Some(&expected), "{wire:?}");
        assert!(request.well_formed());
    }
}

#[test]
fn view_image_obeys_the_sandbox() {
    let rig = rig();
    let hidden = rig.write(rig.home.join(".ssh/id_rsa"), png(8, 4));
    std::os::unix::fs::symlink(&hidden, rig.path("link.png")).unwrap();
    rig.turn([view(hidden.to_str().unwrap()).and(view("link.png")).and(view("absent.png")), say("no")]).exits(0);
    assert_eq!(rig.results().iter().filter(|it| it.starts_with("view_image failed: cannot show")).count(), 3);
    assert_eq!(sizes(&rig), []);

    rig.model.play([view("link.png"), say("seen")]);
    rig.run(&["exec", "--yolo", "go"]).exits(0);
    assert_eq!(sizes(&rig), [(8, 4)]);
}

#[test]
fn a_clients_images_reach_the_model_and_are_journalled_once() {
    let rig = rig();
    rig.model.play([call("shoot", "{}"), say("seen")]);
    let mut server = Server::new(&rig);
    let thread = server.thread(json!({"dynamicTools": [{"type": "function", "name": "shoot", "description": "d"}]}));
    rig.write("local.png", png(2, 2));
    let input = json!([{"type": "image", "url": data_url(&png(1, 1)), "detail": "low"}, {"type": "localImage", "path": "local.png"}]);
    let turn = server.request("turn/start", json!({"threadId": thread, "input": input}))["turn"]["id"].take();

    let steering =
        |url: &str| json!({"threadId": thread, "expectedTurnId": turn, "input": [{"type": "image", "url": url}]});
    assert!(refusal(&mut server, "turn/steer", steering("https://example.invalid/a.png")).contains("data URL"));
    server.request("turn/steer", steering(&data_url(&png(4, 4))));
    let content = [data_url(&png(3, 3)), data_url(b"words")].map(|url| json!({"type": "inputImage", "imageUrl": url}));
    server.answer("item/tool/call", json!({"success": true, "contentItems": content}));
    assert_eq!(server.expect("turn/completed")["params"]["turn"]["status"], "completed");

    let mut sizes = sizes(&rig);
    sizes.sort();
    assert_eq!(sizes, [(1, 1), (2, 2), (3, 3), (4, 4)]);
    assert!(rig.model.latest().text().contains(r#""detail":"low""#) && rig.results()[0].contains("left out"));
    let journal = server.request("thread/read", json!({"threadId": thread}))["thread"]["path"].take();
    assert_eq!(rig.read(journal.as_str().unwrap()).matches(PNG_START).count(), 4);
}

#[test]
fn compaction_counts_images_and_keeps_only_those_of_the_request() {
    let rig = rig();
    rig.configure("model_auto_compact_token_limit = 1900");
    rig.write("asked.png", png(1, 1));
    rig.write("viewed.png", png(2, 2));
    rig.turn_with(&["go", "-i", "asked.png"], [view("viewed.png").usage(10, 0, 10), say("notes"), say("done")])
        .exits(0);
    assert!(!rig.model.request(1).text().contains(PNG_START));
    assert_eq!((rig.requests().len(), sizes(&rig)), (3, vec![(1, 1)]));
}

#[test]
fn an_image_that_the_provider_refuses_does_not_ruin_the_thread() {
    let rig = rig();
    rig.write("plot.png", png(8, 4));
    let run = rig.turn([view("plot.png"), http_error(400, "invalid_image", "no"), say("blind")]).exits(0);
    assert!(run.item("error")["message"].as_str().unwrap().contains("without its images"));
    rig.turn_with(&["resume", &run.thread(), "again"], [say("done")]).exits(0);
    assert!(sizes(&rig).is_empty() && rig.results()[0].contains("cannot see"));
}
