mod checks;
mod layers;
mod permissions;
mod providers;
mod trust;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Choices, Config, Sources};

const OWN: &str = "home/.windlass/config.toml";
const CODEX: &str = "home/.codex/config.toml";
const PROJECT: &str = "project/.windlass/config.toml";

/// A user's home and a repository. Paths are given and shown without the folder that holds both.
struct Machine {
    sources: Sources,
    choices: Choices,
    cwd: PathBuf,
    root: PathBuf,
    _folder: TempDir,
}

impl Machine {
    /// `config` is the user's own `config.toml`.
    fn new(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let sources = Sources {
            home: root.join("home/.windlass"),
            codex_home: root.join("home/.codex"),
            user_home: root.join("home"),
            profile: None,
            overrides: Vec::new(),
            ignore_user_config: false,
            ignore_rules: false,
            strict: false,
            environment: Default::default(),
        };
        let machine = Self { sources, choices: Choices::default(), cwd: root.join("project"), root, _folder: folder };
        machine.file("project/.git/HEAD", "ref: refs/heads/main\n").file(OWN, config)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    fn within(mut self, folder: &str) -> Self {
        self.cwd = self.path(folder);
        fs::create_dir_all(&self.cwd).unwrap();
        self
    }

    fn flag(mut self, assignment: &str) -> Self {
        self.sources.overrides.push(assignment.into());
        self
    }

    fn variable(mut self, name: &str, value: &str) -> Self {
        self.sources.environment.insert(name.into(), value.into());
        self
    }

    fn trusted(self) -> Self {
        crate::trust(&self.sources, &self.cwd).unwrap();
        self
    }

    #[track_caller]
    fn load(&self) -> Config {
        crate::load(&self.sources, &self.cwd, &self.choices).unwrap()
    }

    #[track_caller]
    fn error(&self) -> String {
        self.shorten(crate::load(&self.sources, &self.cwd, &self.choices).err().expect("it loaded"))
    }

    #[track_caller]
    fn warnings(&self) -> Vec<String> {
        self.load().warnings.iter().map(|warning| self.shorten(warning)).collect()
    }

    fn shorten(&self, text: impl ToString) -> String {
        text.to_string().replace(&format!("{}/", self.root.display()), "")
    }

    fn names(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Vec<String> {
        paths.into_iter().map(|path| self.shorten(path.as_ref().display())).collect()
    }
}

/// Each case is a `config.toml`, the line that its error must name, and words that the error must hold.
#[track_caller]
fn assert_errors(cases: &[(&str, usize, &str)]) {
    for (config, line, words) in cases {
        let error = Machine::new(config).error();
        assert!(error.starts_with(&format!("{OWN}:{line}: ")) && error.contains(words), "{config}\ngave: {error}");
    }
}

/// The same text as UTF-8 and as both kinds of UTF-16, each behind its mark and with Windows line endings.
fn as_windows_saves(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let wide = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    [wide(u16::to_le_bytes), wide(u16::to_be_bytes), text.clone().into_bytes()]
}
