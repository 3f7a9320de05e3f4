//! Which of the user's variables a command gets.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use protocol::{EnvironmentPolicy, Inherit};
use wildmatch::WildMatch;

pub(crate) type Variables = BTreeMap<OsString, OsString>;

const SECRET: [&str; 6] = ["*SECRET*", "*PASSW*", "*KEY", "*TOKEN", "*_PASS", "*_PAT"];
const CORE: [&str; 10] = ["HOME", "LANG", "LC_*", "LOGNAME", "PATH", "SHELL", "TEMP", "TMP", "TMPDIR", "USER"];
/// Names the file for the measurements of a plugin's script.
pub(crate) const MEASUREMENTS: &str = "CODEX_PLUGIN_METRICS_OUTPUT";
/// State of the shell or script that we were started from, and files that a shell would source.
const NEVER: [&str; 8] = ["PWD", "OLDPWD", "SHLVL", "_", "BASH_ENV", "ENV", "BASH_FUNC_*", MEASUREMENTS];
const HOST_SERVICES: [&str; 2] = ["SSH_AUTH_SOCK", "DBUS_*"];
/// Nothing may wait for a person who is not there.
const UNATTENDED: [(&str, &str); 14] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("SYSTEMD_PAGER", "cat"),
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("NO_COLOR", "1"),
    ("PYTHON_BASIC_REPL", "1"),
    // A top-level bash that sees SSH_CLIENT would source ~/.bashrc.
    ("SHLVL", "1"),
];

fn matches(patterns: &[impl AsRef<str>], name: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new_case_insensitive(pattern.as_ref()).matches(name))
}

pub fn is_secret(name: &str, policy: &EnvironmentPolicy) -> bool {
    let upper = name.to_ascii_uppercase();
    // By hand, because this runs for every variable before the first request.
    let looks_secret = SECRET.iter().any(|pattern| match pattern[1..].strip_suffix('*') {
        Some(part) => upper.contains(part),
        None => upper.ends_with(&pattern[1..]),
    });
    (looks_secret || policy.withhold.iter().any(|it| it == name)) && !matches(&policy.pass, name)
}

/// The variables for commands, and the values that were withheld as secret.
pub(crate) fn select(all: Variables, policy: &EnvironmentPolicy) -> (Variables, Vec<String>) {
    let (secret, open): (Variables, Variables) =
        all.into_iter().partition(|(name, _)| is_secret(&name.to_string_lossy(), policy));
    let is_kept = |name: &OsStr| {
        let name = name.to_string_lossy();
        let is_inherited = match policy.inherit {
            Inherit::All => !matches(&NEVER, &name),
            Inherit::Core => matches(&CORE, &name),
            Inherit::None => false,
        };
        let is_included = policy.include_only.is_empty() || matches(&policy.include_only, &name);
        matches(&policy.pass, &name) || (is_inherited && is_included && !matches(&policy.exclude, &name))
    };
    let mut kept: Variables = open.into_iter().filter(|(name, _)| is_kept(name)).collect();
    kept.entry("LANG".into()).or_insert("C.UTF-8".into());
    kept.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
    kept.extend(policy.set.iter().map(|(name, value)| (name.into(), value.into())));
    (kept, secret.into_values().filter_map(|value| value.into_string().ok()).collect())
}

/// A confined program does better not to know of a service than to be refused by it.
pub(crate) fn forget_host_services(variables: &mut Variables, policy: &EnvironmentPolicy) {
    variables.retain(|name, _| {
        let name = name.to_string_lossy();
        !matches(&HOST_SERVICES, &name) || matches(&policy.pass, &name) || policy.set.contains_key(&*name)
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(policy: &EnvironmentPolicy) -> String {
        let names = "AWS_SECRET_ID db_password GH_PAT HOME MINE NPM_TOKEN PATTERN SSH_AUTH_SOCK TOKENIZERS";
        let (mut kept, _) = select(names.split(' ').map(|name| (name.into(), "v".into())).collect(), policy);
        forget_host_services(&mut kept, policy);
        names.split(' ').filter(|name| kept.contains_key(OsStr::new(name))).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_policy_decides_by_name() {
        let list = |names: &str| names.split(' ').map(String::from).collect();
        let base = EnvironmentPolicy { withhold: list("MINE"), ..Default::default() };
        assert_eq!(kept(&base), "HOME PATTERN TOKENIZERS");
        assert_eq!(kept(&EnvironmentPolicy { exclude: list("pat*"), ..base.clone() }), "HOME TOKENIZERS");
        assert_eq!(kept(&EnvironmentPolicy { include_only: list("*T*"), ..base.clone() }), "PATTERN TOKENIZERS");
        let passing = EnvironmentPolicy { inherit: Inherit::Core, pass: list("NPM_TOKEN SSH_AUTH_SOCK"), ..base };
        assert_eq!(kept(&passing), "HOME NPM_TOKEN SSH_AUTH_SOCK");
    }
}
