//! Decides whether a failed command ran into the sandbox. Output is untrusted, so this explains and never permits.

use std::path::Path;

use protocol::Access;
use rustix::fs::Access as Mode;
use sandbox::{Refusal, Rules, Tier};

use crate::work::entry::resolve;
use crate::{Denial, Evidence};

const READ_ONLY: [&str; 4] = ["read-only file system", "erofs", "device or resource busy", "ebusy"];
const REFUSED: [&str; 2] = ["permission denied", "eacces"];
/// Root can look inside a mask, and finds it empty.
const MISSING: [&str; 2] = ["no such file", "enoent"];
const NO_NETWORK: [&str; 6] = [
    "network is unreachable",
    "enetunreach",
    "temporary failure in name resolution",
    "could not resolve host",
    "eai_again",
    "name or service not known",
];
pub(super) const ALLOW_HOST: &str = "--allow-host HOST";
pub(super) const ALLOW_NETWORK: &str = "-c sandbox_workspace_write.network_access=true";
/// A shell's exit code for a file that it may not run, of which it also says "permission denied".
const NOT_EXECUTABLE: i32 = 126;
const MOST_DENIALS: usize = 3;
/// Of lines that sound like a refusal, counted from the end.
const LINES_EXAMINED: usize = 20;

pub(super) struct Scene<'a> {
    pub(super) rules: &'a Rules,
    pub(super) tier: Tier,
    pub(super) cwd: &'a Path,
    pub(super) workspace: &'a Path,
    pub(super) is_read_only: bool,
    /// None where the command had the network.
    pub(super) network_remedy: Option<&'static str>,
    pub(super) code: i32,
}

pub(super) fn of_refusal(refusal: &Refusal) -> Denial {
    let (evidence, message, remedy) = match refusal {
        Refusal::Socket(path) => (
            Evidence::Certain,
            format!("The sandbox refused a connection to the host's socket {path}."),
            format!("-c 'allow_unix_sockets=[{path:?}]'"),
        ),
        Refusal::Address(address) => (
            Evidence::Observed,
            format!("The sandbox refused a direct connection to {address}. Only its HTTP proxy leads outside."),
            ALLOW_HOST.into(),
        ),
    };
    Denial { evidence, message, remedy }
}

impl Scene<'_> {
    pub(super) fn examine(&self, output: &str) -> Vec<Denial> {
        let says = |text: &str, phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let lines = output.lines().rev().map(|line| (line, line.to_lowercase()));
        let suspect =
            lines.filter(|(_, lower)| says(lower, &READ_ONLY) || says(lower, &REFUSED) || says(lower, &MISSING));
        let observed = suspect.take(LINES_EXAMINED).filter_map(|(line, lower)| {
            // Mounts refuse a write as "read-only", and Landlock as "permission denied".
            let is_landlocks = self.tier == Tier::Landlock && says(&lower, &REFUSED) && self.code != NOT_EXECUTABLE;
            let is_write = says(&lower, &READ_ONLY) || is_landlocks;
            paths_in(line).into_iter().find_map(|name| self.verify(&resolve(&self.cwd.join(name)), is_write))
        });
        // One for each remedy says all that the reader can act on.
        let mut denials: Vec<Denial> = Vec::new();
        for denial in observed {
            if denials.len() < MOST_DENIALS && denials.iter().all(|known| known.remedy != denial.remedy) {
                denials.insert(0, denial);
            }
        }
        if !denials.is_empty() {
            return denials;
        }
        let lower = output.to_lowercase();
        let (refused, remedy) = match self.network_remedy {
            _ if says(&lower, &READ_ONLY[..1]) => {
                ("a write", if self.is_read_only { "--sandbox workspace-write" } else { "--add-dir DIR" })
            }
            Some(remedy) if says(&lower, &NO_NETWORK) => ("a connection", remedy),
            _ => return denials,
        };
        let message = format!("The sandbox may have refused {refused}.");
        vec![Denial { evidence: Evidence::Likely, message, remedy: remedy.into() }]
    }

    /// A denial, if the policy refuses `path` and the host would not.
    fn verify(&self, path: &Path, is_write: bool) -> Option<Denial> {
        let host_allows = |path: &Path, mode| rustix::fs::access(path, mode).is_ok();
        let nearest = path.ancestors().find(|above| above.exists())?;
        let (verb, remedy) = match self.rules.access(path) {
            Access::Deny if host_allows(path, Mode::READ_OK) || (is_write && host_allows(nearest, Mode::WRITE_OK)) => {
                ("hides", "a permission profile that lists the path".to_owned())
            }
            Access::Read if is_write && host_allows(nearest, Mode::WRITE_OK) => {
                ("does not allow writing", crate::remedy_for_write(path, nearest, self.workspace, self.is_read_only))
            }
            _ => return None,
        };
        Some(Denial {
            evidence: Evidence::Observed,
            message: format!("The sandbox {verb} {}.", path.display()),
            remedy,
        })
    }
}

/// What may be paths in an error message, the likeliest first: quoted text, words with a slash, and the name in a
/// shell's `line 1: NAME: ...`. The first word is the program that complains.
fn paths_in(line: &str) -> Vec<&str> {
    let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
    let words =
        line.split_whitespace().skip(1).map(|word| word.trim_matches([':', ',', '(', ')', '\'', '"', '`', '‘', '’']));
    let fields: Vec<_> = line.split(": ").collect();
    let redirected = fields.windows(3).filter(|it| it[0].starts_with("line ")).map(|it| it[1]);
    let mut found: Vec<_> = words.filter(|word| word.contains('/')).chain(redirected).chain(quoted).collect();
    found.retain(|name| !name.is_empty() && name.len() < 4096);
    found.into_iter().rev().take(8).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_policy_confirms_is_observed() {
        let home = tempfile::tempdir().unwrap();
        let (cwd, key) = (home.path().join("work"), home.path().join("key"));
        std::fs::create_dir(&cwd).and_then(|()| std::fs::write(&key, "")).unwrap();
        let mut rules = Rules::default();
        [(&cwd, Access::Write), (&cwd.join(".git"), Access::Read), (&key, Access::Deny)]
            .into_iter()
            .for_each(|(path, access)| rules.set(path, access));
        for (tier, output, expected) in [
            (Tier::Namespaces, "touch: cannot touch '../a b': Read-only file system", Some(Evidence::Observed)),
            (Tier::Namespaces, "bash: line 1: .git/config: Read-only file system", Some(Evidence::Observed)),
            (Tier::Namespaces, "cat: ../key: Permission denied", Some(Evidence::Observed)),
            (Tier::Landlock, "PermissionError: [Errno 13] Permission denied: '../x'", Some(Evidence::Observed)),
            (Tier::Namespaces, "error: Read-only file system (os error 30)", Some(Evidence::Likely)),
            (Tier::Namespaces, "curl: (6) Could not resolve host: a.test", Some(Evidence::Likely)),
            (Tier::Namespaces, "cat: ../x: Permission denied", None),
            (Tier::Landlock, "test_login: Permission denied", None),
            (Tier::Landlock, "/bin/cat: ./mode-000: Permission denied", None),
            (Tier::Namespaces, "ls: cannot access '../gone': No such file or directory", None),
        ] {
            let scene = Scene {
                rules: &rules,
                tier,
                cwd: &cwd,
                workspace: &cwd,
                is_read_only: false,
                network_remedy: Some(ALLOW_HOST),
                code: 1,
            };
            assert_eq!(scene.examine(output).first().map(|denial| denial.evidence), expected, "{output}");
        }
    }
}
