//! From the agent's hello to a proved sandbox. All of this comes before the first model request, so it does little.

use std::io;

use anyhow::{Result, bail};
use protocol::{Access, EnvironmentPolicy, Network, SandboxMode};
use proxy::Proxy;
use sandbox::{Abilities, Job, Program, Sandbox, Setup, Tier};

use super::HOOKS;
use super::guard::Guard;
use super::jobs::Jobs;
use super::policy::Policy;
use super::session::Session;
use crate::work::{self, Work};
use crate::{Hello, Survey, Welcome};

pub(super) struct Workspace {
    pub(super) thread_id: String,
    pub(super) environment: EnvironmentPolicy,
    pub(super) session: Session,
    pub(super) policy: Policy,
    pub(super) jobs: Jobs,
    pub(super) guard: Guard,
    /// None where commands have the host's network, or none at all.
    pub(super) proxy: Option<Proxy>,
}

impl Workspace {
    pub(super) fn open(
        Hello { thread_id, cwd, permissions, environment, documents, readable, .. }: Hello,
    ) -> Result<(Self, Welcome)> {
        // What the login shell leaves behind falls to us, and ends with us.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let session = Session::create()?;
        let mut policy = Policy::new(&cwd, permissions, &session)?;
        policy.reveal(readable);
        let cwd = policy.roots[0].clone();

        let survey = postcard::to_stdvec(&Work::Survey { cwd: cwd.clone(), documents });
        let survey =
            survey.map_err(|_| io::Error::other(format!("the name of {} is not valid UTF-8", cwd.display())))?;
        let rules = policy.rules_for_reading();
        let (sandbox, output) = match policy.permissions.mode {
            SandboxMode::DangerFullAccess => (None, work::run(&survey, &rules)),
            _ => {
                let proof = Job { program: Program::Call(survey), cwd: "/".into(), rules };
                let (sandbox, output) = Sandbox::start(&setup(&policy, &session), HOOKS, &proof)?;
                (Some(sandbox), output)
            }
        };
        let abilities = sandbox.as_ref().map_or(Abilities::UNCONFINED, |sandbox| sandbox.abilities);
        policy.tier = abilities.tier;
        let mut survey: Survey = serde_json::from_str(&work::outcome(&output).map_err(anyhow::Error::msg)?)?;
        survey.warnings.extend(limits(abilities, &policy)?);

        let host_variable = |name: &str| std::env::var(name).ok();
        let proxy = match &policy.permissions.network {
            _ if abilities.tier == Tier::Unconfined || !abilities.has_loopback() => None,
            Network::Full => None,
            Network::Offline => Some(Proxy::new(&[], &[], |_| None)?),
            Network::Allowlist { allow, deny } => Some(Proxy::new(allow, deny, host_variable)?),
        };
        let welcome =
            Welcome { cwd, shell: super::shell::for_commands(), abilities, writable: policy.writable(), survey };
        let (jobs, guard) = (Jobs::new(sandbox), Guard::default());
        Ok((Self { thread_id, environment, session, policy, jobs, guard, proxy }, welcome))
    }

    pub(super) fn close(&self) {
        self.policy.placeholders.remove_all();
        self.session.remove();
        sandbox::kill_children(&self.jobs.inits());
    }
}

fn setup(policy: &Policy, session: &Session) -> Setup {
    Setup {
        host_network: policy.permissions.network == Network::Full,
        require_namespaces: policy.permissions.require_namespaces,
        devices: policy
            .named_paths()
            .filter(|path| path.starts_with("/dev") && *path != "/dev")
            .map(Into::into)
            .collect(),
        unix_sockets: policy.permissions.unix_sockets.iter().map(|path| work::entry::resolve(path)).collect(),
        runtime_directory: session.runtime(),
    }
}

/// What the sandbox cannot guarantee here. Where it cannot enforce what the user asked for, that is an error.
fn limits(abilities: Abilities, policy: &Policy) -> Result<Option<String>> {
    const REMEDY: &str = "`windlass doctor` says how to get the full sandbox";
    if abilities.tier != Tier::Landlock {
        const WARNING: &str =
            "Commands cannot open Unix sockets, because this host gives no way to check where they lead";
        return Ok((!abilities.has_unix_sockets()).then(|| WARNING.into()));
    }
    if matches!(policy.permissions.network, Network::Allowlist { .. }) && !abilities.broker {
        bail!("an allowlist of hosts cannot be enforced here, without user namespaces or `pidfd_getfd`. {REMEDY}");
    }
    let rules = policy.rules_without_placeholders();
    let exposed: Vec<_> = rules.with(Access::Deny).filter(|path| rules.is_below_writable(path)).collect();
    if let Some(path) = policy.denied_by_user().find(|path| exposed.contains(&path.as_path())) {
        bail!(
            "{} is in a writable folder, where it cannot be hidden without user namespaces. {REMEDY}",
            path.display()
        );
    }
    let mut limits = vec![
        "changes to git's hooks and configuration are undone afterwards rather than refused".to_owned(),
        "modes and times of files outside the workspace can be changed".to_owned(),
    ];
    limits.extend(exposed.iter().filter(|path| path.exists()).map(|path| format!("{} is not hidden", path.display())));
    if !abilities.broker && policy.permissions.network != Network::Full {
        limits.push("commands cannot open network sockets, not even for a local server".into());
    }
    if !abilities.has_unix_sockets() {
        limits.push("commands cannot open Unix sockets".into());
    }
    Ok(Some(format!("User namespaces are not available, so the sandbox is weaker: {}. {REMEDY}", limits.join("; "))))
}
