use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn updated(file: &[u8], body: &str) -> Result<Vec<u8>, Mismatch> {
    let patch = format!("*** Begin Patch\n*** Update File: f\n{body}\n*** End Patch\n");
    match &parse(&patch).unwrap()[..] {
        [Operation::Update { chunks, .. }] => apply(file, chunks),
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn check(before: &[u8], body: &str, after: &[u8]) {
    assert_eq!(updated(before, body).unwrap().escape_ascii().to_string(), after.escape_ascii().to_string());
}

#[test]
fn bytes_that_are_not_named_stay() {
    let edit = "@@\n one\n-two\n+2";
    check(b"one\r\ntwo\r\nthree\r\n", edit, b"one\r\n2\r\nthree\r\n");
    check(b"zero\none\ntwo\r\nthree\n", edit, b"zero\none\n2\r\nthree\n");
    check(b"\xef\xbb\xbfone\ntwo\n", edit, b"\xef\xbb\xbfone\n2\n");
    check(b"one\ntwo\ncaf\xe9\n", edit, b"one\n2\ncaf\xe9\n");
    check(b"one\ntwo", edit, b"one\n2");
    check(b"\tone  \ntwo\n", edit, b"\tone  \n2\n");
    check(b"caf\xe9\nx\n", " caf\u{fffd}\n-x\n+y", b"caf\xe9\ny\n");
    check(
        "a \u{2014} \u{201c}b\u{201d}\nx\n".as_bytes(),
        " a - \"b\"\n-x",
        "a \u{2014} \u{201c}b\u{201d}\n".as_bytes(),
    );
}

#[test]
fn utf16_stays_utf16() {
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let saved = |text: &str| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        check(&saved("\u{feff}one\r\ntwo\r\n"), "-one\n+😀", &saved("\u{feff}😀\r\ntwo\r\n"));
    }
}

#[test]
fn an_insertion_lands_at_its_anchor() {
    check(b"a\nb\nc\n", "@@ a\n+new", b"a\nnew\nb\nc\n");
    check(b"a\nb\nc\n", "@@ a\n+new\n", b"a\nnew\nb\nc\n");
    check(b"a\r\nb", "@@\n+new", b"a\r\nb\r\nnew");
    check(b"a\nb\n", "@@\n+last\n@@\n-a\n+first", b"first\nb\nlast\n");
    check(b"", "+new", b"new\n");
}

#[test]
fn anchors_and_order_pick_among_equal_places() {
    let file = b"A\nf\nx\nB\nf\nx\n";
    check(file, "-x\n+y", b"A\nf\ny\nB\nf\nx\n");
    check(file, "@@ B\n@@ f\n-x\n+y", b"A\nf\nx\nB\nf\ny\n");
    check(file, "@@ B\n B\n-f\n+g", b"A\nf\nx\nB\ng\nx\n");
    check(file, "-x\n+y\n*** End of File", b"A\nf\nx\nB\nf\ny\n");
    check(file, "@@ -2,1 +2,1 @@\n-f\n+1\n@@\n-f\n+2", b"A\n1\nx\nB\n2\nx\n");
    check(b" x\nx\n", "-x\n+y", b" x\ny\n");
}

#[test]
fn a_mismatch_shows_the_nearest_lines() {
    let file: String =
        (1..=40).map(|n| if n == 20 { "let total = price * count;\n".into() } else { format!("{n}\n") }).collect();
    let message = updated(file.as_bytes(), "-let total = price * amount;").unwrap_err().to_string();
    assert_eq!(
        message,
        "these lines were not found:\nlet total = price * amount;\nThe nearest lines are:\n   18|18\n   19|19\n   \
         20|let total = price * count;\n   21|21\n   22|22"
    );
}

#[test]
fn every_operation_is_read_also_from_a_wrapped_crlf_patch() {
    let text = "<<'EOF'\n*** Begin Patch\n*** Add File: a b\n+1\n\n+3\n\n*** Delete File: c\n\
                *** Update File: d\n*** Move to: e\n*** End Patch\nEOF\n";
    let expected = [
        Operation::Add { path: "a b", content: "1\n\n3\n".into() },
        Operation::Delete { path: "c" },
        Operation::Update { path: "d", move_to: Some("e"), chunks: vec![] },
    ];
    assert_eq!(parse(text).unwrap(), expected);
    assert_eq!(parse(&text.replace('\n', "\r\n")).unwrap(), expected);
}

#[test]
fn a_syntax_error_names_its_line() {
    for (text, line) in [
        ("--- a\n+++ b", 1),
        ("*** Begin Patch\n*** Add File: a\n+cut", 3),
        ("*** Begin Patch\n*** End Patch", 2),
        ("*** Begin Patch\n*** Add File: a\nbare\n*** End Patch", 3),
        ("*** Begin Patch\n*** Update File: a\n@@\n only context\n*** End Patch", 4),
        ("*** Begin Patch\n*** Update File: a\n@@\n你\n*** End Patch", 4),
        ("*** Begin Patch\n*** Delete File:\n*** End Patch", 2),
        ("*** Begin Patch\n*** Delete File: a\n*** End Patch\n*** Delete File: b", 4),
    ] {
        assert_eq!(parse(text).unwrap_err().line, line, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn a_patch_made_from_an_edit_reproduces_it(
        fates in prop::collection::vec(0..4u8, 1..30),
        ending in prop::sample::select(vec!["\n", "\r\n"]),
        terminated: bool,
    ) {
        let (mut old, mut new) = (vec!["top".to_owned()], vec!["top".to_owned(), "first".to_owned()]);
        let mut body = "@@ top\n+first".to_owned();
        for (index, fate) in fates.into_iter().enumerate() {
            let (line, added) = (format!("old {index}"), format!("new {index}"));
            old.push(line.clone());
            let (chunk, result) = match fate {
                0 => (format!("\n@@\n-{line}"), vec![]),
                1 => (format!("\n@@\n-{line}\n+{added}"), vec![added]),
                2 => (format!("\n@@ {line}\n+{added}"), vec![line, added]),
                _ => (String::new(), vec![line]),
            };
            body += &chunk;
            new.extend(result);
        }
        let saved = |lines: &[String]| lines.join(ending) + if terminated { ending } else { "" };
        prop_assert_eq!(updated(saved(&old).as_bytes(), &body).unwrap(), saved(&new).into_bytes());
    }

    #[test]
    fn a_chunk_applies_at_its_first_match(file in "[ab]{0,14}", chunk in "[ab]{1,6}") {
        let lines = |text: &str, mark: &str| text.chars().map(|it| format!("{mark}{it}\n")).collect::<String>();
        let expected = file.contains(&chunk).then(|| lines(&file.replacen(&chunk, "", 1), "").into_bytes());
        prop_assert_eq!(updated(lines(&file, "").as_bytes(), lines(&chunk, "-").trim_end()).ok(), expected);
    }

    #[test]
    fn nothing_panics(file in "([ab ]{0,2}\r?\n){0,6}a?", body in "((@@ ?|[-+ ]|)[ab]?\n|\\*\\*\\* End of File\n){0,10}") {
        let patch = format!("*** Begin Patch\n*** Update File: f\n{body}*** End Patch");
        if let Ok([Operation::Update { chunks, .. }]) = parse(&patch).as_deref() {
            let added: usize = chunks.iter().flat_map(|c| &c.lines).filter(|line| line.expected().is_none()).count();
            let lines = apply(file.as_bytes(), chunks).map_or(0, |new| new.split(|byte| *byte == b'\n').count());
            prop_assert!(lines <= file.split('\n').count() + added);
        }
    }
}

#[test]
fn fuzzed_patches_parse_or_name_a_line_and_change_only_what_they_name() {
    let sample = "*** Begin Patch\n*** Add File: a\n+new\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n@@ one\n \
        two\n-thr\u{e9}e\n+3\n\n@@\n+top\n@@ four\n-five\n*** End of File\n*** End Patch\n";
    let file = b"\xef\xbb\xbf\x01\xff\r\none\ntwo\r\nthr\xc3\xa9e\n\nfour\nfive";
    testkit::fuzz(&[sample.to_owned(), format!("<<'EOF'\r\n{}EOF", sample.replace('\n', "\r\n"))], |input| {
        let text = String::from_utf8_lossy(input);
        let Ok(operations) = parse(&text).map_err(|error| assert!(error.line <= text.split('\n').count())) else {
            return false;
        };
        operations.iter().any(|operation| {
            let Operation::Update { chunks, .. } = operation else { return false };
            let Ok(new) = apply(file, chunks) else { return false };
            let lines = || chunks.iter().flat_map(|chunk| &chunk.lines);
            let added = lines().filter(|line| matches!(line, Line::Added(_))).count();
            let removed = lines().filter(|line| matches!(line, Line::Removed(_))).count();
            // An empty last line without an ending leaves no trace.
            assert!((6..=7).contains(&(new.split_inclusive(|byte| *byte == b'\n').count() + removed - added)));
            assert!(new.starts_with(b"\xef\xbb\xbf") && (new.contains(&0xff) || text.contains('\u{1}')));
            true
        })
    });
}
