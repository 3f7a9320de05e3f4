//! Plugins' MCP servers, and mentions of plugins and apps.

use std::path::Path;

use testkit::{Rig, Server, Value, call, json, say};

use crate::{ask, install, manifest, rig, script, shop};

/// Has `$1` tools, and each answers with how the server was started.
const SERVER: &str = r#"
while read -r line; do
  [[ $line =~ \"id\":([0-9]+) ]] || continue
  id=${BASH_REMATCH[1]}
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *tools/list*) result="{\"tools\":[$(seq -s, -f '{"name":"t%g","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}' "$1")]}" ;;
    *tools/call*) result="{\"content\":[{\"type\":\"text\",\"text\":\"cwd=$PWD arg=$2 root=$PLUGIN_ROOT data=$(ls -d "$PLUGIN_DATA")\"}]}" ;;
    *) echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"error\":{\"code\":-32601,\"message\":\"unknown\"}}"; continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done"#;

fn with_server(rig: &Rig, kit: &Path, tools: &str) {
    script(rig, kit.join("serve"), SERVER);
    let servers =
        json!({"mcpServers": {"tools": {"command": "./serve", "args": [tools, "${PLUGIN_ROOT}"], "cwd": "."}}});
    rig.write(kit.join(".mcp.json"), servers.to_string());
}

fn call_first_tool(rig: &Rig) -> String {
    rig.turn([call("mcp__tools__t1", "{}"), say("done")]).exits(0);
    rig.results().remove(0)
}

fn mention(server: &mut Server, path: &str) -> Value {
    let thread = server.thread(json!({}));
    let input = json!([{"type": "text", "text": "go"}, {"type": "mention", "name": "it", "path": path}]);
    let reply = server.ask("turn/start", json!({"threadId": thread, "input": input}));
    if reply["error"].is_null() { server.expect("turn/completed") } else { reply }
}

#[test]
fn a_plugins_server_runs_and_obeys_the_users_settings() {
    let rig = rig();
    with_server(&rig, &shop(&rig), "3");
    let copy = install(&rig);
    let result = call_first_tool(&rig);
    assert!(rig.run(&["mcp", "list"]).exits(0).out.contains("1.0.0/serve"));
    assert!(result.contains(&format!("cwd={} arg=${{PLUGIN_ROOT}} root= ", copy.display())), "{result}");
    rig.configure(
        "plugins.'kit@shop'.mcp_servers.tools.disabled_tools = ['t1']\nmcp_servers.tools.disabled_tools = ['t2']",
    );
    let (request, _) = ask(&rig, "go");
    assert_eq!(["t1", "t2", "t3"].map(|tool| request.contains(&format!("mcp__tools__{tool}"))), [false, false, true]);
}

#[test]
fn the_agent_plugins_layout_has_its_variables() {
    let rig = rig();
    let kit = shop(&rig);
    script(&rig, kit.join("serve"), SERVER);
    let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
    rig.write(kit.join("plugin.json"), json!({"$schema": schema, "name": "kit"}).to_string());
    let server = json!({"type": "stdio", "command": "./serve", "args": ["1", "${PLUGIN_ROOT}/x"]});
    rig.write(kit.join("mcp.json"), json!({"$schema": "any", "mcpServers": {"tools": server}}).to_string());
    let (copy, data) = (install(&rig), rig.state.join("plugins/data/shop/kit"));
    let (result, copy) = (call_first_tool(&rig), copy.display());
    assert!(result.contains(&format!("cwd={copy} arg={copy}/x root={copy} data={}", data.display())), "{result}");
    assert!(rig.model.latest().text().contains("kit:ship"));
}

#[test]
fn a_mention_tells_what_its_target_offers() {
    let rig = rig();
    let kit = shop(&rig);
    with_server(&rig, &kit, "80");
    manifest(&rig, json!({"apps": "./apps.json"}));
    rig.write(kit.join("apps.json"), r#"{"apps": {"calendar": {"id": "connector_1"}}}"#);
    install(&rig);
    let (plain, _) = ask(&rig, "go");
    assert!(!plain.contains("about-kit") && !plain.contains("mcp__tools__t1"));

    let mut server = Server::new(&rig);
    for (path, is_plugin) in [("plugin://kit@shop", true), ("app://connector_1", true), ("app://tools", false)] {
        assert_eq!(mention(&mut server, path)["params"]["turn"]["status"], "completed");
        let request = rig.model.latest();
        assert!(request.text().contains("mcp__tools__t1"), "{path}");
        assert_eq!(request.text().contains("about-kit") && request.text().contains("Skill kit:ship"), is_plugin);
    }
    let asked = rig.requests().len();
    for path in ["plugin://kit@other", "app://absent", "kit"] {
        let error = mention(&mut server, path)["error"]["message"].to_string();
        assert!(error.contains("Known: plugin://kit@shop, app://tools, app://connector_1"), "{error}");
    }
    assert_eq!(rig.requests().len(), asked);

    let thread = server.thread(json!({}));
    let listed = server.request("thread/extensions/list", json!({"threadId": thread}));
    assert_eq!(listed["plugins"], json!([{"name": "kit", "description": "about-kit", "path": "plugin://kit@shop"}]));
    assert_eq!(listed["skills"][0]["pluginId"], "kit@shop");
}
