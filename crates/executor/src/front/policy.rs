//! Turns a thread's permissions into the rules for one job, from the file system as it is at that moment.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use protocol::{Access, Permissions, SandboxMode};
use sandbox::{Rules, Tier};

use super::placeholders::Placeholders;
use super::repository;
use super::session::Session;
use crate::Grant;
use crate::work::entry::{resolve, resolve_parent, trace};

/// What the user's next run of an agent would obey.
const AGENT_FOLDERS: [&str; 3] = [".windlass", ".codex", ".agents"];
const CREDENTIALS: [&str; 21] = [
    ".aws",
    ".azure",
    ".cache/huggingface/token",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".docker/config.json",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".ssh",
    ".vault-token",
    ".windlass",
];

pub(super) struct Policy {
    pub(super) permissions: Permissions,
    pub(super) tier: Tier,
    pub(super) user_home: PathBuf,
    /// windlass's own home on this machine.
    pub(super) state: PathBuf,
    pub(super) git_root: Option<PathBuf>,
    pub(super) placeholders: Placeholders,
    /// The working directory and the added ones. Like all that is writable they are resolved once, at the start,
    /// since a command could put a link in their place.
    pub(super) roots: Vec<PathBuf>,
    scratch: Vec<PathBuf>,
    exceptions: Vec<(PathBuf, Access)>,
    hidden: Vec<PathBuf>,
    revealed: Vec<PathBuf>,
    session: Vec<(PathBuf, Access)>,
    /// What the preparation adds: caches and submodules.
    pub(super) late: RefCell<Late>,
}

#[derive(Default)]
pub(super) struct Late {
    pub(super) caches: Vec<PathBuf>,
    pub(super) hidden: Vec<PathBuf>,
    pub(super) submodules: Vec<PathBuf>,
}

impl Policy {
    pub(super) fn new(cwd: &Path, mut permissions: Permissions, session: &Session) -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home_of = |name| variable(name).and_then(|path| std::path::absolute(path).ok());
        let user_home = resolve(&std::env::home_dir().filter(|home| home.is_absolute()).unwrap_or("/".into()));
        let state = resolve(&home_of("WINDLASS_HOME").unwrap_or_else(|| user_home.join(".windlass")));
        let credentials = CREDENTIALS.iter().map(|name| user_home.join(name));
        let hidden = credentials.chain([state.clone()]).chain(home_of("CODEX_HOME")).collect();

        // An agent on another machine leaves `~` to us.
        let expand = |path: &Path| path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| user_home.join(rest));
        let named = permissions.paths.iter_mut().map(|(path, _)| path);
        named
            .chain(&mut permissions.writable_roots)
            .chain(&mut permissions.unix_sockets)
            .for_each(|it| *it = expand(it));
        let cwd = &expand(cwd);

        let mut links = Vec::new();
        let mut follow = |path: &Path| {
            let (real, passed) = trace(path);
            links.extend(passed);
            real
        };
        ensure!(cwd.is_dir(), "cannot work in {}: it is not a folder. Name another with -C or `cwd`", cwd.display());
        let cwd = follow(&std::path::absolute(cwd)?);
        let mut roots = vec![cwd.clone()];
        for root in permissions.writable_roots.iter().map(|root| cwd.join(root)) {
            root.metadata().with_context(|| format!("cannot make {} writable", root.display()))?;
            roots.push(follow(&root));
        }
        let scratch =
            [(Some("/tmp".into()), permissions.exclude_slash_tmp), (home_of("TMPDIR"), permissions.exclude_tmpdir)];
        let scratch = scratch.into_iter().filter_map(|(path, excluded)| path.filter(|it| !excluded && it.exists()));
        let scratch = scratch.map(|path| follow(&path)).collect();
        let mut exceptions = Vec::new();
        for (path, access) in &permissions.paths {
            for place in roots.iter().map(|root| root.join(path)) {
                exceptions
                    .push((if *access == Access::Write { follow(&place) } else { resolve_parent(&place) }, *access));
            }
        }
        let mut own = vec![(session.folder.clone(), Access::Read), (session.runtime(), Access::Write)];
        own.extend(session.folder.parent().map(|all_sessions| (all_sessions.to_owned(), Access::Deny)));
        let policy = Self {
            scratch,
            exceptions,
            git_root: layout::git_root(&cwd).map(Into::into),
            tier: Tier::Namespaces,
            placeholders: Placeholders::default(),
            late: RefCell::default(),
            revealed: Vec::new(),
            session: own,
            permissions,
            user_home,
            state,
            roots,
            hidden,
        };
        policy.refuse_planted(&links).map(|()| policy)
    }

    /// Commands ran before this executor did, in this thread or another, and must not choose what becomes writable.
    fn refuse_planted(&self, links: &[PathBuf]) -> Result<()> {
        let writable = self.writable();
        let planted = links.iter().find(|link| writable.iter().any(|folder| link.starts_with(folder)));
        if let Some(link) = planted.filter(|_| self.permissions.mode != SandboxMode::DangerFullAccess) {
            bail!(
                "nothing is made writable through the link {}, because a command could have put it there. If you \
                 mean {}, name that instead",
                link.display(),
                resolve(link).display()
            );
        }
        Ok(())
    }

    /// Makes folders inside the hidden ones readable, unless the user has denied them.
    pub(super) fn reveal(&mut self, mut folders: Vec<PathBuf>) {
        let rules = std::cell::LazyCell::new(|| self.rules_for_reading());
        folders.retain(|folder| resolve(folder) == *folder && rules.access(folder) == Access::Deny);
        folders.retain(|folder| !self.denied_by_user().any(|denied| folder.starts_with(denied)));
        self.revealed = folders;
    }

    pub(super) fn may_write_workspace(&self) -> bool {
        self.permissions.mode != SandboxMode::ReadOnly
    }

    /// The folders that the model is told it can write.
    pub(super) fn writable(&self) -> Vec<PathBuf> {
        let usual = self.roots.iter().chain(&self.scratch).filter(|_| self.may_write_workspace());
        let granted = self.exceptions.iter().filter(|(_, access)| *access == Access::Write).map(|(path, _)| path);
        usual.chain(granted).cloned().collect()
    }

    pub(super) fn named_paths(&self) -> impl Iterator<Item = &Path> {
        let opened = self.exceptions.iter().filter(|(_, access)| *access != Access::Deny).map(|(path, _)| path);
        self.roots.iter().chain(&self.scratch).chain(opened).map(PathBuf::as_path)
    }

    pub(super) fn denied_by_user(&self) -> impl Iterator<Item = PathBuf> {
        self.exceptions.iter().filter(|(_, access)| *access == Access::Deny).map(|(path, _)| resolve(path))
    }

    /// Nothing of the user's is writable, so nothing needs a placeholder.
    pub(super) fn rules_for_reading(&self) -> Rules {
        self.build(false, Grant::Nothing)
    }

    pub(super) fn rules_without_placeholders(&self) -> Rules {
        self.build(true, Grant::Nothing)
    }

    pub(super) fn rules_for_command(&self, grant: Grant) -> Rules {
        let rules = self.build(true, grant);
        if grant == (Grant::Git { init: true }) {
            self.roots.iter().for_each(|root| self.placeholders.remove(&root.join(".git")));
        }
        if self.tier == Tier::Namespaces {
            // A missing name cannot be mounted over.
            let is_ours = |path: &&Path| {
                path.file_name().is_some_and(|it| it == ".git" || AGENT_FOLDERS.iter().any(|name| it == *name))
            };
            let protected = rules.iter().filter(|(_, access)| *access != Access::Write).map(|(path, _)| path);
            let exposed = protected
                .filter(is_ours)
                .filter(|path| path.parent().is_some_and(|it| rules.access(it) == Access::Write));
            exposed.for_each(|path| self.placeholders.ensure(path));
        }
        rules
    }

    /// A patch is checked against the rules before it writes, so it needs no placeholders. To replace an approved
    /// file it must be able to write the folder around it.
    pub(super) fn rules_for_patch(&self, granted: &[PathBuf]) -> Rules {
        let mut rules = self.rules_without_placeholders();
        for path in granted.iter().filter(|path| self.rules_without_placeholders().access(path) != Access::Deny) {
            for place in path.ancestors() {
                rules.set(place, Access::Write);
                if place != path && place.is_dir() {
                    break;
                }
            }
        }
        rules
    }

    fn build(&self, may_write: bool, grant: Grant) -> Rules {
        let mut rules = Rules::default();
        if self.permissions.mode == SandboxMode::DangerFullAccess || grant == Grant::Everything {
            rules.set("/", Access::Write);
            return rules;
        }
        let late = self.late.borrow();
        let usual = if may_write && self.may_write_workspace() { Access::Write } else { Access::Read };
        self.scratch.iter().chain(&late.caches).for_each(|path| rules.set(path, usual));
        self.hidden.iter().chain(&late.hidden).for_each(|path| restrict(&mut rules, path, Access::Deny));
        self.revealed.iter().for_each(|path| rules.set(path, Access::Read));
        self.session.iter().for_each(|(path, access)| rules.set(path, *access));
        rules.set("/dev/shm", Access::Write);
        self.roots.iter().for_each(|root| rules.set(root, usual));
        if let Some(program) = std::env::current_exe().ok().filter(|path| rules.access(path) == Access::Deny) {
            rules.set(program, Access::Read);
        }
        if may_write {
            self.protect_projects(&mut rules, grant, &late.submodules);
        }
        for (path, access) in &self.exceptions {
            match access {
                Access::Write => rules.set(path, if may_write { Access::Write } else { Access::Read }),
                _ => {
                    restrict(&mut rules, path, *access);
                    rules.set(resolve(path), *access);
                }
            }
        }
        rules
    }

    fn protect_projects(&self, rules: &mut Rules, grant: Grant, submodules: &[PathBuf]) {
        let projects = || self.roots.iter().chain(&self.git_root);
        for folder in projects().flat_map(|project| AGENT_FOLDERS.map(|name| project.join(name))) {
            restrict(rules, &folder, Access::Read);
        }
        // Git dies of a placeholder in a submodule that is not checked out, so its whole empty folder is kept.
        let (present, absent): (Vec<_>, Vec<_>) = submodules.iter().partition(|folder| folder.join(".git").exists());
        if !matches!(grant, Grant::Git { .. }) {
            absent.into_iter().for_each(|folder| restrict(rules, folder, Access::Read));
        }
        for project in projects().chain(present) {
            let entry = project.join(".git");
            let folders = repository::git_folders(&entry);
            if grant == Grant::Nothing || (grant == Grant::RoutineGit && folders.is_empty()) {
                folders.iter().chain([&entry]).for_each(|path| restrict(rules, path, Access::Read));
                continue;
            }
            for folder in folders {
                if rules.access(&folder) != Access::Deny {
                    rules.set(&folder, Access::Write);
                }
                if grant == Grant::RoutineGit {
                    repository::executable_parts(&folder).iter().for_each(|part| restrict(rules, part, Access::Read));
                }
            }
        }
    }
}

pub(crate) fn is_in_agent_folder(path: &Path) -> bool {
    path.iter().any(|part| AGENT_FOLDERS.iter().any(|name| part == *name))
}

/// Never widens. A link is kept in place, and what it leads to is restricted.
fn restrict(rules: &mut Rules, path: &Path, access: Access) {
    let real = resolve(path);
    let link = if real == path { real.clone() } else { resolve_parent(path) };
    if link != real {
        rules.set(&link, rules.access(&link).max(Access::Read));
    }
    rules.set(&real, rules.access(&real).max(access));
}
