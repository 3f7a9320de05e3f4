use insta::assert_snapshot;

use super::*;
use crate::key::{Input, Key};
use crate::line::{Line, PLAIN};
use crate::markdown::Markdown;

const SAMPLE: &str = "# Title\n\nSome **bold**, *slanted* and `coded *text*`, a [link](https://example.com), and \
snake_case_name, __init__, 2 * 3 * 4, a[0](x) and \\*stars\\*.\n\n\n- one that is long enough to need a second row here\n  \
1. nested\n> quoted\n---\n```rust\nfn main() {\n\tlet x = **y;\n}\n```\n| name | note |\n|---|--:|\n| 你好 | a cell that has to wrap \
within its column |\n\n汉字之间没有空格所以在任何地方都可以换行汉字之间没有空格";

fn plain(rows: &[Line]) -> String {
    ::text::render(&rows.iter().map(|row| row.encode(false) + "\n").collect::<String>()).into()
}

#[test]
fn markdown() {
    assert_snapshot!("markdown", plain(&Markdown::render(PLAIN, SAMPLE, 40)));
    let table = "| first heading | second heading | third heading |\n|-|-|-|\n| a | b | c |";
    assert_snapshot!("narrow_table", plain(&Markdown::render(PLAIN, table, 30)));
    assert_snapshot!("setup", plain(&crate::welcome::setup("There is no key.", 60)));
}

#[test]
fn markdown_is_the_same_however_it_is_cut() {
    let mut markdown = Markdown::new(PLAIN);
    let mut rows: Vec<_> = SAMPLE.chars().flat_map(|it| markdown.push(&it.to_string(), 40)).collect();
    rows.extend(markdown.finish(40));
    assert_eq!(rows, Markdown::render(PLAIN, SAMPLE, 40));
}

#[test]
fn input_is_the_same_however_it_is_cut() {
    let bytes = "ü\x1b[1;5D\x1b[200~a\r\nb\x1b[A\x1b[201~你\x1bOH".as_bytes();
    let [u, word, ni, home] = [Key::Char('ü'), Key::Alt('b'), Key::Char('你'), Key::Home].map(Input::Key);
    let expected = [u, word, Input::Paste("a\nb\x1b[A".into()), ni, home];
    // Outside a paste, an escape that ends a read is the key itself.
    for cut in (1..bytes.len()).filter(|cut| bytes[cut - 1] != 0x1b || (14..27).contains(cut)) {
        let mut decoder = Decoder::default();
        let inputs: Vec<_> = [&bytes[..cut], &bytes[cut..]].iter().flat_map(|part| decoder.feed(part)).collect();
        assert_eq!(inputs, expected, "{cut}");
    }
}

#[test]
fn no_text_key_or_size_panics_or_reaches_the_terminal_as_a_code() {
    let pieces: Vec<_> = "*¦**¦_¦`¦```¦[¦](¦)¦|¦-¦ ¦\n¦\r¦\t¦\\¦#¦>¦@¦@@ -¦/¦$¦!¦+¦1.¦a¦你¦👩‍👧¦\u{301}¦\u{9b}¦\u{202e}¦\u{100000}¦\x07¦\x1b]2;¦\x1b[A¦\
                          \x1b[B¦\x1b[D¦\x1b[200~¦\x1b[201~¦\x7f¦\x01¦\x03¦\x0b¦\x0f¦\x12¦\x15¦\x17¦\x19¦\x1f"
        .split('¦')
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let mut desk = Desk::working(40);
        desk.app.resize((random.usize(1..40), random.usize(1..20)));
        let mut noise = || (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        desk.tell("item/agentMessage/delta", json!({"itemId": "a", "delta": noise()}));
        desk.complete(json!({"id": "a", "type": "agentMessage", "text": noise()}));
        desk.complete(command(&noise(), "failed", Some(1), &noise()));
        let mut change = edit("completed");
        change["changes"][0]["diff"] = noise().into();
        desk.complete(change);
        desk.keys(&[&noise(), &noise()]);
        let questions = json!([{"id": "", "question": noise(), "options": [{"label": noise()}], "isOther": true}]);
        desk.ask("item/tool/requestUserInput", json!({"itemId": "q", "isBlocking": true, "questions": questions}));
        desk.wait(1000);
        desk.keys(&[&noise()]);
        assert!(!desk.codes.contains(['\x07', '\u{9b}', '\u{202e}', '\t']) && !desk.codes.contains("\x1b]"));
    }
}
