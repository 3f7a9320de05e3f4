//! What the first command needs and the first model request does not. It is made while the model thinks.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use protocol::Network;
use sandbox::{Job, Program, Tier};
use tokio::sync::Mutex;

use super::startup::Workspace;
use super::{Front, caches, repository, shell};
use crate::patch_program::{self, Outcomes};
use crate::variables::{self, Variables};
use crate::wire::{PatchOutcome, Report};
use crate::{Grant, Spawn};

const LISTING_TIMEOUT: Duration = Duration::from_secs(20);
/// Git reads its settings from these, above any file.
const HOOKS_OFF: (&str, &str) =
    ("GIT_CONFIG_PARAMETERS", "'core.hooksPath=/dev/null' 'core.fsmonitor=false' 'gc.auto=0'");

pub(super) struct Prepared {
    unconfined: Variables,
    /// What a confined command gets on top.
    confined: Variables,
    outcomes: Option<Mutex<Outcomes>>,
    _caches: Option<File>,
}

impl Prepared {
    /// Whatever fails here costs a convenience, not safety, so it is a warning.
    pub(super) async fn new(front: &Rc<Front>) -> Self {
        let workspace @ Workspace { policy, session, environment, .. } = &front.workspace;
        let warn = |what: &str, why: &dyn std::fmt::Display| front.report(Report::Warning(format!("{what}: {why:#}")));
        session.sweep();

        let mut all: Variables = std::env::vars_os().collect();
        if environment.login_shell
            && let Err(error) = shell::add_login_variables(&mut all, front).await
        {
            warn("Commands get only the variables that windlass was started with", &error);
        }
        let (mut unconfined, secrets) = variables::select(all, environment);
        front.report(Report::Secrets(secrets));
        for name in ["WINDLASS_THREAD_ID", "CODEX_THREAD_ID"] {
            unconfined.insert(name.into(), (&workspace.thread_id).into());
        }
        if policy.tier != Tier::Namespaces && !policy.permissions.paths.is_empty() {
            // A cache beside a protected test would count as a change to it.
            unconfined.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
        }
        let outcomes = offer_patch_program(front, &mut unconfined);
        let outcomes =
            outcomes.inspect_err(|error| warn("`apply_patch` is not on the PATH", error)).ok().map(Mutex::new);

        let (mut confined, mut caches) = (unconfined.clone(), None);
        if policy.tier != Tier::Unconfined {
            confine(workspace, &mut confined);
            if policy.may_write_workspace() {
                let provided = caches::provide(workspace, &mut confined).await;
                caches = provided.inspect_err(|error| warn("Tools cannot write their caches", error)).ok();
                find_submodules(workspace, &confined).await;
            }
        }
        Self { unconfined, confined, outcomes, _caches: caches }
    }

    pub(super) fn variables(&self, spawn: &Spawn) -> Vec<(OsString, OsString)> {
        let base = if spawn.grant == Grant::Everything { &self.unconfined } else { &self.confined };
        let terminal = ("TERM", if spawn.terminal { "xterm" } else { "dumb" });
        let extra = [terminal].into_iter().chain((spawn.grant == Grant::RoutineGit).then_some(HOOKS_OFF));
        base.clone().into_iter().chain(extra.map(|(name, value)| (name.into(), value.into()))).collect()
    }

    pub(super) async fn answer_patch_program(&self, outcome: &PatchOutcome) {
        if let Some(outcomes) = &self.outcomes {
            let _ = outcomes.lock().await.send(outcome).await;
        }
    }
}

fn offer_patch_program(front: &Rc<Front>, variables: &mut Variables) -> io::Result<Outcomes> {
    let session = &front.workspace.session;
    let (mut calls, outcomes) = patch_program::listen(&session.runtime())?;
    let mut path = session.install_programs()?.into_os_string();
    path.extend([
        ":".as_ref(),
        variables.get(OsStr::new("PATH")).map_or("/usr/local/bin:/usr/bin:/bin".as_ref(), OsString::as_os_str),
    ]);
    variables.extend([("PATH".into(), path), (patch_program::VARIABLE.into(), session.runtime().into())]);
    let reports = front.reports.clone();
    tokio::task::spawn_local(async move {
        while let Ok(call) = calls.next().await
            && reports.send((Report::PatchCall(call), None)).is_ok()
        {}
    });
    Ok(outcomes)
}

fn confine(workspace: &Workspace, variables: &mut Variables) {
    let Workspace { policy, session, environment, .. } = workspace;
    variables::forget_host_services(variables, environment);
    let mut set = |name: &str, value: &OsStr| variables.insert(name.into(), value.into());
    set("XDG_RUNTIME_DIR", session.runtime().as_ref());
    // `git status` would otherwise try to refresh the index.
    set("GIT_OPTIONAL_LOCKS", "0".as_ref());
    if !policy.writable().iter().any(|folder| std::env::temp_dir().starts_with(folder)) {
        set("TMPDIR", session.runtime().as_ref());
    }
    if policy.permissions.network == Network::Offline {
        set("CODEX_SANDBOX_NETWORK_DISABLED", "1".as_ref());
    }
    let npmrc = policy.user_home.join(".npmrc");
    if let Some(settings) = without_tokens(&npmrc) {
        let copy = session.folder.join("npmrc");
        if std::fs::write(&copy, settings).is_ok() {
            set("NPM_CONFIG_USERCONFIG", copy.as_ref());
        }
        policy.late.borrow_mut().hidden.push(npmrc);
    }
}

/// None if the file has no tokens.
fn without_tokens(npmrc: &Path) -> Option<String> {
    let settings = text::read_file(npmrc, 1 << 20).ok()?;
    let is_token = |line: &&str| {
        ["_auth", "_password", "key"].iter().any(|word| line.split('=').next().is_some_and(|it| it.contains(word)))
    };
    let (tokens, rest): (Vec<_>, Vec<_>) = settings.lines().partition(is_token);
    (!tokens.is_empty()).then(|| rest.join("\n"))
}

/// From the index, which commands cannot change as they can `.gitmodules`. Git runs confined, like any command.
async fn find_submodules(workspace: &Workspace, variables: &Variables) {
    let Workspace { policy, jobs, .. } = workspace;
    let mut pending: BTreeSet<PathBuf> = policy.roots.iter().chain(&policy.git_root).cloned().collect();
    let search = async {
        while let Some(root) = pending.pop_first() {
            if !repository::git_folders(&root.join(".git")).first().is_some_and(|folder| folder.join("index").exists())
            {
                continue;
            }
            let argv = ["git", "-c", "safe.directory=*", "-c", "core.fsmonitor=false", "ls-files", "-z", "--stage"];
            let environment = variables.clone().into_iter().collect();
            let program =
                Program::Exec { argv: argv.map(Into::into).into(), environment, terminal: false, proxy_token: None };
            let job = Job { program, cwd: root.clone(), rules: policy.rules_for_reading() };
            let found = repository::submodules(&root, &jobs.run(&job).await.unwrap_or_default().1);
            policy.late.borrow_mut().submodules.extend(found.clone());
            pending.extend(found.into_iter().filter(|folder| !folder.is_symlink()));
        }
    };
    let _ = tokio::time::timeout(LISTING_TIMEOUT, search).await;
}
