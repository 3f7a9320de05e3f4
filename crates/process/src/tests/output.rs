use super::*;

fn deltas(events: &[Event]) -> String {
    events.iter().filter_map(|event| if let Event::Output(text) = event { Some(text.as_str()) } else { None }).collect()
}

#[tokio::test(start_paused = true)]
async fn the_model_gets_rendered_text_and_the_item_gets_it_raw() {
    let mut table = table();
    let peer = Peer::running(&mut table, pipe()).await;
    peer.print(b"10%\r\x1b[32mdone\x1b[0m \xe4\xbd");
    peer.print(b"\xa0\n\xe4");
    peer.finish(0);
    let result = table.attend(peer.id, first_call()).await.unwrap().to_string();
    let lines = "Wall time: 0.0000 seconds\nProcess exited with code 0\nOriginal token count: 7\nOutput:\n";
    assert_eq!(result, format!("{lines}done 你\n\u{fffd}"));

    let (events, raw) = (events(&mut table).await, "10%\r\x1b[32mdone\x1b[0m 你\n\u{fffd}");
    assert_eq!(deltas(&events), raw);
    assert!(matches!(&events[..], [.., Event::Ended(end), Event::Gone] if end.output == raw));
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_colours_had_split_is_masked() {
    let secrets = Secrets::default();
    secrets.add("dummy-secret-0123456789");
    let mut table = Table::new(1, secrets);
    let peer = Peer::running(&mut table, terminal()).await;
    peer.print("KEY=dummy-\x1b[31msecret\x1b[0m-0123456789\r\n");
    let output = table.attend(peer.id, first_call()).await.unwrap().output.head;
    assert!(output.starts_with("KEY=[secret]*") && !output.contains("0123"), "{output}");
}

#[tokio::test(start_paused = true)]
async fn a_flood_that_nobody_reads_keeps_both_ends_and_counts_the_rest() {
    let mut table = table();
    let peer = Peer::running(&mut table, pipe()).await;
    peer.print("first");
    for _ in 0..300 {
        peer.print("你".repeat(20_000));
        settle().await;
    }
    peer.tell(CommandEvent::Output { omitted: 999_991, bytes: b"last".into() });
    peer.finish(0);

    let view = table.attend(peer.id, Call { max_tokens: 100, ..first_call() }).await.unwrap();
    let kept = view.output.head.len() + view.output.tail.len();
    assert!(kept <= 400 && view.output.head.starts_with("first你") && view.output.tail == "last");
    assert_eq!((view.original_tokens, view.output.omitted + kept as u64), (19_000_000 / 4, 19_000_000));
    assert!(view.to_string().contains("\nFull output: /spool/output.log\nOutput:\n"));

    let events = events(&mut table).await;
    assert!(deltas(&events).len() <= 2 << 20 && deltas(&events).ends_with("bytes omitted ...]\nlast"));
    let [.., Event::Ended(end), Event::Gone] = &events[..] else { panic!("it has not ended") };
    assert!(end.output.len() <= 1 << 20 && end.output.starts_with("first你") && end.output.ends_with("...]\nlast"));
}

#[tokio::test(start_paused = true)]
async fn a_denied_file_keeps_the_exit_code_and_a_hint_is_no_refusal() {
    for (evidence, is_refusal) in [(Evidence::Observed, true), (Evidence::Likely, false)] {
        let mut table = table();
        let peer = Peer::running(&mut table, pipe()).await;
        peer.print("x".repeat(1000));
        peer.tell(denied(evidence));
        peer.finish(1);
        let (view, was_denied) = match table.attend(peer.id, Call { max_tokens: 25, ..first_call() }).await {
            Err(Error::Denied(view)) => (*view, true),
            other => (other.unwrap(), false),
        };
        assert_eq!((view.exit_code, view.original_tokens, view.output.omitted), (Some(1), 250, 900));
        assert!(view.to_string().contains("A write was refused. The user can allow it with: --add-dir /etc\n"));
        let was_told = events(&mut table).await.iter().any(|event| matches!(event, Event::Refused(_)));
        assert_eq!((was_denied, was_told), (is_refusal, is_refusal));
    }
}
