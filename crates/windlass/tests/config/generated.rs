//! Completions, the manual page and the schema.

use testkit::{Value, json};

use crate::rig;

#[test]
fn bash_completes_a_subcommands_flags_and_their_values() {
    let rig = rig();
    rig.write("completions", rig.run(&["generate", "completions", "bash"]).exits(0).out);
    let complete = |word: &str, previous: &str| {
        let words = format!("COMP_WORDS=(windlass exec {previous} {word}); COMP_CWORD=3");
        rig.shell(&format!("source completions; {words}; _windlass windlass {word} {previous}; echo $COMPREPLY")).out
    };
    assert_eq!([complete("--max-c", "--json"), complete("work", "-s")], ["--max-cost\n", "workspace-write\n"]);
}

#[test]
fn the_manual_has_nested_subcommands_and_no_refused_flag() {
    let page = rig().run(&["generate", "man"]).exits(0).out;
    assert!(
        page.contains(".TH windlass 1") && page.contains(".SH \"WINDLASS THREADS RM\"") && page.contains(r"\-\-shard")
    );
    assert!(!page.contains(r"\-\-cloud"));
}

#[test]
fn the_schema_takes_the_manuals_examples_and_finds_wrong_values() {
    let schema = serde_json::from_str(&rig().run(&["generate", "config-schema"]).exits(0).out).unwrap();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("config.json", schema).unwrap();
    let index = compiler.compile("config.json", &mut schemas).unwrap();
    let is_valid = |text: &str| schemas.validate(&json!(toml::from_str::<Value>(text).unwrap()), index).is_ok();

    let examples: Vec<_> = include_str!("../../../../docs/configuration.md").split("```toml\n").skip(1).collect();
    assert!(examples.len() > 2);
    examples.iter().map(|rest| rest.split("```").next().unwrap()).for_each(|text| assert!(is_valid(text), "{text}"));
    for wrong in ["sandbox_mode = 'write'", "model_providers.x.wire_api = 'grpc'", "mcp_servers.x.args = 'a'"] {
        assert!(!is_valid(wrong), "{wrong}");
    }
}
