//! What commands may touch, and which variables they get.

use protocol::{EnvironmentPolicy, Network, Permissions, SandboxMode};

use crate::settings::Settings;
use crate::sources::trimmed;
use crate::stack::Stack;
use crate::{Choices, Error, Sources, profile};

pub(crate) fn permissions(
    stack: &Stack,
    sources: &Sources,
    choices: &Choices,
    trust: Option<bool>,
) -> Result<Permissions, Error> {
    let (settings, chosen) = (&stack.settings, choices.sandbox);
    let mode = settings.sandbox_mode.as_ref();
    let profile = settings.default_permissions.as_ref().filter(|profile| {
        chosen.is_none() && !mode.is_some_and(|mode| stack.is_in_a_higher_layer(mode.span(), profile.span()))
    });
    let default = if trust == Some(true) { SandboxMode::WorkspaceWrite } else { SandboxMode::ReadOnly };
    let mut permissions = match profile {
        Some(name) => profile::resolve(name, stack, sources)?,
        None => of_mode(chosen.or(mode.map(|mode| *mode.get_ref())).unwrap_or(default), stack)?,
    };

    permissions.writable_roots.extend(choices.writable_roots.iter().map(|root| stack.typed_path(root)));

    let hosts = tidy(settings.allow_hosts.iter().chain(&choices.allow_hosts));
    match &mut permissions.network {
        network if permissions.mode == SandboxMode::DangerFullAccess => *network = Network::Full,
        // A list in the configuration is a limit even where the network is on. A flag only ever adds.
        network @ Network::Full if !tidy(&settings.allow_hosts).is_empty() => {
            *network = Network::Allowlist { allow: hosts, deny: Vec::new() };
        }
        network @ Network::Offline if !hosts.is_empty() => {
            *network = Network::Allowlist { allow: hosts, deny: Vec::new() };
        }
        Network::Allowlist { allow, .. } => allow.extend(hosts),
        Network::Offline | Network::Full => {}
    }
    let proxy = settings.features.get_key_value("network_proxy").filter(|(_, proxy)| proxy.get("domains").is_some());
    if let Some((key, _)) = proxy.filter(|_| permissions.mode != SandboxMode::DangerFullAccess)
        && permissions.network != Network::Offline
    {
        let problem = "windlass does not enforce domains listed here. Move them to `allow_hosts` or a profile.";
        return Err(stack.error(key.span(), problem));
    }
    permissions.unix_sockets.extend(stack.paths(&settings.allow_unix_sockets)?);
    permissions.require_namespaces = settings.require_namespaces;
    Ok(permissions)
}

/// Warnings about the flags that change nothing under these permissions.
pub(crate) fn idle_flags(choices: &Choices, permissions: &Permissions) -> Vec<String> {
    let mut warnings = Vec::new();
    if !choices.writable_roots.is_empty() && permissions.mode == SandboxMode::ReadOnly {
        warnings.push("--add-dir has no effect in a read-only sandbox. Add `--sandbox workspace-write`.".into());
    }
    if !choices.allow_hosts.is_empty() && permissions.network == Network::Full {
        warnings.push("--allow-host limits nothing here, because the whole network is open.".into());
    }
    warnings
}

fn of_mode(mode: SandboxMode, stack: &Stack) -> Result<Permissions, Error> {
    let plain = Permissions { mode, ..Permissions::default() };
    if mode != SandboxMode::WorkspaceWrite {
        return Ok(plain);
    }
    let written = &stack.settings.sandbox_workspace_write;
    Ok(Permissions {
        writable_roots: stack.paths(&written.writable_roots)?,
        exclude_slash_tmp: written.exclude_slash_tmp,
        exclude_tmpdir: written.exclude_tmpdir_env_var,
        network: if written.network_access { Network::Full } else { Network::Offline },
        ..plain
    })
}

pub(crate) fn environment(settings: &Settings, choices: &Choices, withhold: Vec<String>) -> EnvironmentPolicy {
    let written = &settings.shell_environment_policy;
    let mut exclude = tidy(&written.exclude);
    if written.ignore_default_excludes == Some(false) {
        exclude.extend(["*KEY*", "*SECRET*", "*TOKEN*"].map(String::from));
    }
    EnvironmentPolicy {
        inherit: written.inherit,
        exclude,
        // Blanks stay: without them the list could become empty, which admits everything.
        include_only: written.include_only.iter().map(|pattern| pattern.trim().into()).collect(),
        set: written.set.clone(),
        pass: tidy(settings.pass_env.iter().chain(&choices.pass_env)),
        withhold,
        login_shell: settings.allow_login_shell.unwrap_or(true),
    }
}

fn tidy<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().filter_map(|name| trimmed(name)).collect()
}
