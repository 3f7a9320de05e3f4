//! Finds the keys that neither windlass nor Codex knows, and guesses what was meant.

use std::ops::Range;

use serde::de::{self, DeserializeOwned, Visitor};
use toml::de::DeTable;

use crate::error::nearest;
use crate::{extensions, mcp, profile, settings};

/// Codex's keys that mean nothing here. A final `*` stands for any ending.
const IDLE_KEYS: &str = "agents allow_symlinked_codex_home analytics apps apps_mcp_product_sku audio auto_review \
    background_terminal_max_timeout browser_use chatgpt_base_url check_for_update_on_startup \
    cli_auth_credentials_store cloud code_mode computer_use daybreak desktop disable_paste_burst experimental_* \
    feedback file_opener forced_chatgpt_workspace_id forced_login_method ghost_snapshot goals history \
    include_apps_instructions include_collaboration_mode_instructions include_environment_context \
    include_environment_context_time include_permissions_instructions instructions js_repl_node_module_dirs \
    js_repl_node_path log_dir mcp_enterprise_managed_auth mcp_oauth_callback_port mcp_oauth_callback_url \
    mcp_oauth_credentials_store mcp_optional_startup_grace_ms memories model_auto_compact_token_limit_scope \
    model_catalog_json model_post_turn_compact_threshold_percent notice notify orchestrator otel personality \
    plan_mode_reasoning_effort profiles realtime responses responses_api_metadata rollout_trace \
    service_tier show_raw_agent_reasoning sqlite_home suppress_unstable_features_warning \
    thread_unload_delay_secs tool_suggest tui windows";
const IDLE_PROVIDER_KEYS: &str = "auth aws env_key_instructions gateway_oauth location model_catalog_url name \
    project_id supports_standalone_web_search supports_websockets websocket_connect_timeout_ms";
const IDLE_SERVER_KEYS: &str = "auth environment_id experimental_* http_headers_helper name oauth* omit_tools_from \
    scopes supports_parallel_tool_calls type";
const IDLE_NETWORK_KEYS: &str = "allow_local_binding dangerously_* enable_socks5 enable_socks5_udp proxy_url socks_url";

type Keys = fn() -> &'static [&'static str];

/// Each table that is checked (`*` is any name), the keys that count in it, and those that pass quietly.
const TABLES: [(&[&str], Keys, &str); 20] = [
    (&[], keys::<settings::Settings>, IDLE_KEYS),
    (&["features"], || &["hooks", "plugins"], "*"),
    (&["history"], || &[], "*"),
    (&["notice"], || &[], "*"),
    (&["tui"], || &[], "*"),
    (&["mcp_servers", "*"], keys::<mcp::Server>, IDLE_SERVER_KEYS),
    (&["mcp_servers", "*", "tools", "*"], keys::<mcp::Tool>, "output_token_limit"),
    (&["model_providers", "*"], keys::<settings::Provider>, IDLE_PROVIDER_KEYS),
    (&["permissions", "*"], keys::<profile::Profile>, "description"),
    (&["permissions", "*", "network"], keys::<profile::ProfileNetwork>, IDLE_NETWORK_KEYS),
    (&["plugins", "*"], keys::<extensions::Plugin>, "*"),
    (&["plugins", "*", "mcp_servers", "*"], keys::<mcp::Server>, IDLE_SERVER_KEYS),
    (&["skills"], keys::<extensions::Skills>, "*"),
    (&["marketplaces", "*"], keys::<extensions::Marketplace>, "*"),
    (&["prices", "*"], keys::<settings::Price>, ""),
    (&["projects", "*"], keys::<settings::Project>, ""),
    (&["sandbox_workspace_write"], keys::<settings::WorkspaceWrite>, ""),
    (&["shell_environment_policy"], keys::<settings::ShellEnvironment>, "experimental_*"),
    (&["tools"], keys::<settings::Tools>, "*"),
    (&["tools", "update_plan"], keys::<settings::Switch>, ""),
];

pub(crate) struct Unknown {
    /// The path of the table that holds the key.
    pub table: Vec<String>,
    pub span: Range<usize>,
    pub problem: String,
    /// Whether passing over it could give commands more than its writer meant.
    pub is_fatal: bool,
}

pub(crate) fn unknown_keys(root: &DeTable) -> Vec<Unknown> {
    let mut found = Vec::new();
    for (pattern, keys, idle) in TABLES {
        for (path, table) in matching(root, pattern) {
            let keys = keys();
            let strangers = table.keys().filter(|key| !keys.contains(&key.get_ref().as_ref()));
            found.extend(strangers.filter_map(|key| {
                let (advice, is_fatal) = judge(&path, key.get_ref(), keys, idle)?;
                let name = [&path[..], &[key.get_ref()]].concat().join(".");
                let problem = format!("unknown key `{}`. {advice}", name.escape_debug());
                let table = path.iter().map(ToString::to_string).collect();
                Some(Unknown { table, span: key.span(), problem, is_fatal })
            }));
        }
    }
    found.sort_by_key(|unknown| unknown.span.start);
    found
}

/// Advice on a key that is none of `keys`, and whether it is fatal. `None` lets it pass.
fn judge(table: &[&str], key: &str, keys: &[&str], idle: &str) -> Option<(String, bool)> {
    let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
    let written = letters(key);
    if let Some(meant) = keys.iter().find(|known| letters(known) == written) {
        return Some((format!("Letter case, spaces and dashes matter: write `{meant}`."), true));
    }
    let is_idle = |idle: &str| idle.strip_suffix('*').map_or(idle == key, |start| key.starts_with(start));
    // A line added at the end of a file lands in whichever table is last.
    let advice = if key != "tools" && self::keys::<settings::Settings>().contains(&key) {
        "It belongs at the top of the file, above the first [table].".into()
    } else if idle.split_whitespace().any(is_idle) {
        return None;
    } else if let Some(meant) = nearest(key, keys.iter().copied().chain(idle.split_whitespace())) {
        format!("Did you mean `{meant}`?")
    } else {
        "Remove it.".into()
    };
    // All that this table does is keep variables from commands.
    Some((advice, table == ["shell_environment_policy"]))
}

fn matching<'t, 'i>(root: &'t DeTable<'i>, pattern: &[&str]) -> Vec<(Vec<&'t str>, &'t DeTable<'i>)> {
    pattern.iter().fold(vec![(Vec::new(), root)], |tables, step| {
        let entries = tables.iter().flat_map(|(path, table)| table.iter().map(move |entry| (path, entry)));
        entries
            .filter(|(_, (key, _))| *step == "*" || key.get_ref() == step)
            .filter_map(|(path, (key, value))| {
                Some(([&path[..], &[key.get_ref()]].concat(), value.get_ref().as_table()?))
            })
            .collect()
    })
}

/// The field names of a struct, learnt by asking it to deserialize, so that no second list has to be kept in step.
fn keys<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Probe<'a>(&'a mut &'static [&'static str]);

    impl<'de> de::Deserializer<'de> for Probe<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom(""))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut fields = &[][..];
    let _ = T::deserialize(Probe(&mut fields));
    fields
}
