use insta::assert_snapshot;

use super::*;
use crate::line::{Line, LineExt, PLAIN};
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
fn markdown_loses_no_words() {
    for (source, expected) in [
        ("Vec<T> and a*b*c in ~/x~", "Vec<T> and a*b*c in ~/x~"),
        ("<div>\nx\n</div>", "<div>\nx\n</div>"),
        ("[1]: https://a.example", "[1]: https://a.example"),
        ("<https://a.example> [b](b)", "https://a.example b"),
        ("a `b\nc` d", "a `b\nc` d"),
        ("a\n---\nb", "a\n────────────────────────────────────────\nb"),
        ("9. a\n   ```\n   # b\n\n   | c\n   ```\n10. d\n    * e", "9. a\n   # b\n\n   | c\n10. d\n    - e"),
        ("```\n\na\n\n\n- b\n```\n\n- c", "\na\n\n\n- b\n\n- c"),
        ("> a\n>\n> - b\n\nc", "│ a\n│\n│ - b\n\nc"),
        ("a\n\n    b\n    c\nd", "a\n\n    b\n    c\nd"),
        ("| a |\n|---|\n| b | c |", "| a |\n|---|\n| b | c |"),
    ] {
        let shown = plain(&Markdown::render(PLAIN, source, 60));
        let rows: Vec<_> =
            shown.lines().map(|row| row.chars().skip(2).collect::<String>().trim_end().to_owned()).collect();
        assert_eq!(rows.join("\n"), expected, "{source:?}");
    }
}

#[test]
fn no_marks_hide_a_word() {
    let pieces: Vec<_> = "\n¦\n¦\n¦\n\n¦ ¦  ¦    ¦- ¦1. ¦> ¦# ¦*¦**¦_¦~~¦`¦\n```\n¦---¦===¦|¦\n|-|\n¦<b>¦<!--¦\\¦é¦你"
        .split('¦')
        .collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1500 {
        let source: String =
            (0..20).map(|_| if random.u8(..4) == 0 { "x" } else { pieces[random.usize(..pieces.len())] }).collect();
        let shown = plain(&Markdown::render(PLAIN, &source, 200));
        // The words after a fence name its language.
        let is_shown = |row: &&str| !row.contains("```") && !row.contains("~~~");
        let least = source.lines().filter(is_shown).map(|row| row.matches('x').count()).sum();
        assert!((least..=source.matches('x').count()).contains(&shown.matches('x').count()), "{source:?}\n{shown}");
    }
}

#[test]
fn no_text_key_or_size_panics_or_reaches_the_terminal_as_a_code() {
    let pieces: Vec<_> = "&#27;]¦&#7;¦<a¦~¦    ¦*¦**¦_¦`¦```¦[¦](¦)¦|¦-¦ ¦\n¦\r¦\t¦\\¦#¦>¦@¦@@ -¦/¦$¦!¦+¦1.¦a¦你¦👩‍👧¦\u{301}¦\u{9b}¦\u{202e}¦\u{100000}¦\x07¦\x1b]2;¦\x1b[A¦\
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
