//! What becomes of much output, and of odd output.

use testkit::{Gate, family, peak_megabytes, then};

use super::*;

#[test]
fn both_streams_keep_their_order_and_characters_their_bytes() {
    let script = r"for n in $(seq 300); do printf 'o\xe4\xbd'; printf '\xa0\te\n' >&2; done; printf '\xff\0end'";
    let (run, [result]) = play(&rig(), [sh(script)]);
    let lines = "o你\te\n".repeat(300);
    assert_eq!(output(&result), format!("{lines}\u{fffd}end"));
    assert_eq!(run.item("command_execution")["aggregated_output"], format!("{lines}\u{fffd}\0end"));
}

#[test]
fn the_middle_that_the_model_did_not_get_is_in_the_spool() {
    let search = then(|request| {
        let result = request.last();
        let spool = result.lines().find_map(|line| line.strip_prefix("Full output: ")).unwrap();
        sh(format!("seq 1000000 | cmp - '{spool}' && echo same"))
    });
    let (run, [long, searched]) = play(&rig(), [patient(sh("seq 1000000")).arg("max_output_tokens", 100), search]);
    assert_has(&long, &["Original token count: 1722224\n", "Output:\n1\n2\n", "bytes omitted", "\n1000000\n"]);
    assert!(output(&long).len() < 450);
    assert_eq!(output(&searched), "same\n");
    let item = run.items("command_execution")[0]["aggregated_output"].as_str().unwrap().to_owned();
    assert!(item.len() <= 1 << 20 && item.starts_with("1\n2\n") && item.ends_with("\n1000000\n"));
}

#[test]
fn no_flood_grows_the_agent() {
    let floods = [
        patient(sh("yes | head -c 300M; echo END")),
        patient(sh("tr '\\0' x </dev/zero | head -c 300M; echo END")),
        patient(sh("head -c 50M /dev/urandom; echo; echo END")),
        in_terminal("yes $'\\e[Hpainting the same line again' | head -c 5M; echo END"),
    ];
    let (rig, first, last) = (rig(), Gate::default(), Gate::default());
    let count = floods.len();
    let start = [sh("true"), sh("true").after(&first)];
    let mut agent = rig.begin(start.into_iter().chain(floods).chain([say("done").after(&last)]));
    rig.model.request(1);
    let before = peak_megabytes(&family(agent.pid()));
    first.open();
    // From here on its output is read.
    agent.out();
    let results = rig.model.request(2 + count).results();
    let growth = peak_megabytes(&family(agent.pid())) - before;
    last.open();
    agent.finish().exits(0);
    for result in &results[2..] {
        assert!(result.len() < 41_000 && result.contains("END") && result.contains("exited with code 0"), "{result}");
    }
    assert!(growth < 40.0, "{growth} MB");
}

#[test]
fn a_progress_bar_costs_its_last_state() {
    let script = r"for n in $(seq 5000); do printf '\r\e[K\e[32mstep %d\e[0m' $n; done; echo";
    let (_, results) = play(&rig(), [patient(sh(script)), in_terminal(script)]);
    assert_eq!(results.each_ref().map(|result| output(result)), ["step 5000\n"; 2]);
}
