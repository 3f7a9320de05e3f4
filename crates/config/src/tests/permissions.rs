use protocol::{Access, Network, SandboxMode};

use super::*;

const CHOSEN: &str = "default_permissions = 'dev'\n[permissions.dev]\nextends = ':workspace'\n";

fn allowlist(allow: &[&str], deny: &[&str]) -> Network {
    let owned = |hosts: &[&str]| hosts.iter().map(ToString::to_string).collect();
    Network::Allowlist { allow: owned(allow), deny: owned(deny) }
}

#[test]
fn flags_add_to_the_configuration() {
    let mut machine = Machine::new(
        "sandbox_mode = 'workspace-write'\nallow_hosts = ['a.test']\npass_env = ['A_KEY']
        [sandbox_workspace_write]\nwritable_roots = ['~/cache']",
    );
    machine.choices.writable_roots = vec!["./out/".into(), machine.path("far")];
    (machine.choices.allow_hosts, machine.choices.pass_env) = (vec!["b.test".into()], vec!["B_KEY".into()]);
    let config = machine.load();
    assert_eq!(machine.names(config.permissions.writable_roots), ["home/cache", "project/out", "far"]);
    assert_eq!(config.permissions.network, allowlist(&["a.test", "b.test"], &[]));
    assert_eq!((config.environment.pass, config.warnings), (vec!["A_KEY".into(), "B_KEY".into()], vec![]));

    machine.choices.sandbox = Some(SandboxMode::ReadOnly);
    assert!(machine.warnings()[0].starts_with("--add-dir has no effect"));
}

#[test]
fn a_configured_allowlist_limits_an_open_network_and_a_flag_does_not() {
    let mut machine = Machine::new("sandbox_mode = 'workspace-write'\nsandbox_workspace_write.network_access = true");
    machine.choices.allow_hosts = vec!["b.test".into()];
    assert_eq!(machine.load().permissions.network, Network::Full);
    assert!(machine.warnings()[0].starts_with("--allow-host limits nothing"));
    let machine = machine.flag("allow_hosts=['a.test']");
    assert_eq!(machine.load().permissions.network, allowlist(&["a.test", "b.test"], &[]));
}

#[test]
fn the_workspace_table_gives_a_read_only_sandbox_nothing() {
    let machine = Machine::new("[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ['/']");
    assert_eq!(machine.load().permissions, Default::default());
}

#[test]
fn a_profile_adds_to_the_one_that_it_extends() {
    let machine = Machine::new(
        "default_permissions = 'dev'
        [permissions.base]\nextends = ':workspace'\nfilesystem = { '~/a' = 'write', '~/b/**' = 'deny' }
        network = { enabled = true, domains = { 'a.test' = 'allow', 'b.test' = 'allow' } }
        [permissions.dev]\nextends = 'base'\nworkspace_roots = { '~/on' = true, '~/off' = false }
        filesystem = { '~/a' = 'read', ':workspace_roots' = { './.env' = 'deny' } }
        network = { domains = { 'b.test' = 'deny' }, unix_sockets = { '~/s' = 'allow' } }",
    );
    let found = machine.load().permissions;
    assert_eq!((found.mode, found.network), (SandboxMode::WorkspaceWrite, allowlist(&["a.test"], &["b.test"])));
    let (paths, access): (Vec<_>, Vec<_>) = found.paths.into_iter().unzip();
    assert_eq!(machine.names(paths), ["home/a", "home/b", ".env"]);
    assert_eq!(access, [Access::Read, Access::Deny, Access::Deny]);
    assert_eq!(machine.names([found.writable_roots, found.unix_sockets].concat()), ["home/on", "home/s"]);
}

#[test]
fn a_profiles_network_is_off_open_or_listed() {
    for (more, expected) in [
        ("network.domains = { 'a.test' = 'allow' }", Network::Offline),
        ("network.enabled = true", Network::Full),
        ("network.enabled = true\n[features]\nnetwork_proxy = true", allowlist(&[], &[])),
        ("network = { enabled = true, domains = {} }", allowlist(&[], &[])),
    ] {
        assert_eq!(Machine::new(&format!("{CHOSEN}{more}")).load().permissions.network, expected, "{more}");
    }
}

#[test]
fn a_mode_from_higher_up_discards_the_profile() {
    let mode = |machine: &Machine| machine.load().permissions.mode;
    let mut machine = Machine::new(CHOSEN).file(CODEX, "sandbox_mode = 'danger-full-access'");
    assert_eq!(mode(&machine), SandboxMode::WorkspaceWrite);
    machine.choices.sandbox = Some(SandboxMode::ReadOnly);
    assert_eq!(mode(&machine), SandboxMode::ReadOnly);
    assert_eq!(mode(&Machine::new(CHOSEN).flag("sandbox_mode=read-only")), SandboxMode::ReadOnly);
}

#[test]
fn a_profile_that_cannot_be_enforced_is_an_error() {
    for (line, words) in [
        ("filesystem = { '/a/*.env' = 'deny' }", "is a pattern"),
        ("filesystem = { '.env' = 'deny' }", "is not absolute"),
        ("filesystem = { '$HOME/a' = 'deny' }", "is not absolute"),
        ("filesystem = { '~me/a' = 'deny' }", "not expanded"),
        ("filesystem = { '/caf\u{fffd}' = 'deny' }", "not UTF-8"),
        ("filesystem = { '/a' = 'hide' }", "`write`, `read`, `deny`"),
        ("filesystem = { ':home' = 'deny' }", "cannot enforce \":home\""),
        ("filesystem = { ':workspace_roots' = { '../a' = 'write' } }", "must stay inside"),
        ("filesytem = { '/a' = 'deny' }", "Did you mean `filesystem`?"),
        ("network = { enabled = true, mode = 'limited' }", "by host only"),
        ("network = { enabled = true, denied_domains = ['a.test'] }", "cannot enforce the unknown key"),
    ] {
        assert_errors(&[(&format!("{CHOSEN}{line}"), 4, words)]);
    }
    assert_errors(&[
        ("default_permissions = 'absent'", 1, "Choose from :read-only, :workspace."),
        ("default_permissions = 'a'\n[permissions.a]\nextends = 'a'", 3, "extends itself"),
        ("default_permissions = 'a'\n[permissions.a.filesystem]\n'/a' = 'read'", 1, "reading everything"),
    ]);
}
