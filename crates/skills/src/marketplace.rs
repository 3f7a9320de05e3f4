//! A list of plugins, and where each comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::files::{self, Error, check_name, first_inside};
use crate::{Places, PluginId};

const MANIFESTS: [&str; 2] = [".agents/plugins/marketplace.json", ".claude-plugin/marketplace.json"];

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Folder(PathBuf),
    Git(Repository),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub url: String,
    /// A branch, a tag or a whole commit id.
    pub reference: Option<String>,
}

impl Source {
    /// A folder, `owner/repo`, or a git URL. The last two may end in `#REF`, and the second in `@REF` too.
    pub fn parse(text: &str, reference: Option<&str>) -> Result<Self, Error> {
        let folder = Path::new(text);
        if folder.is_dir() && reference.is_some() {
            return Err(Error::Refused(
                "--ref is for a git URL. Leave it out, or write the folder as file://PATH".into(),
            ));
        } else if folder.is_dir() {
            return folder.canonicalize().map(Self::Folder).map_err(Error::at(folder));
        }
        let split = text.rsplit_once('#').or_else(|| text.split_once('@').filter(|_| !text.contains(':')));
        let (place, written) = split.map_or((text, None), |(place, reference)| (place, Some(reference)));
        Repository::new(place, reference.or(written)).map(Self::Git)
    }
}

impl Repository {
    fn new(place: &str, reference: Option<&str>) -> Result<Self, Error> {
        let is_name = |name| check_name("", name).is_ok();
        let url = match place.split_once('/') {
            Some((owner, repository)) if is_name(owner) && is_name(repository) => {
                format!("https://github.com/{owner}/{}.git", repository.trim_end_matches(".git"))
            }
            _ if place.contains(':') => place.into(),
            _ => return Err(Error::Refused(format!("{place:?} is no folder, git URL or owner/repo. Check it"))),
        };
        Ok(Self { url, reference: reference.map(Into::into) })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Git(Repository { url, reference: None }) => url.fmt(formatter),
            Self::Git(Repository { url, reference: Some(reference) }) => write!(formatter, "{url}#{reference}"),
        }
    }
}

pub struct Marketplace {
    pub name: String,
    pub root: PathBuf,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub id: PluginId,
    /// The repository that holds it, if that is not the marketplace, and its folder there. Or why it cannot be had.
    pub location: Result<(Option<Repository>, PathBuf), String>,
    pub install_policy: String,
    pub auth_policy: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Manifest {
    name: String,
    plugins: Vec<Listed>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Listed {
    name: String,
    source: Value,
    #[serde(default)]
    policy: Value,
}

impl Marketplace {
    pub fn read(root: &Path) -> Result<Self, Error> {
        let root = root.canonicalize().map_err(Error::at(root))?;
        let missing = || Error::at(&root)(format!("this is no marketplace. It needs {}", MANIFESTS[0]));
        let path = first_inside(&root, &MANIFESTS)?.ok_or_else(missing)?;
        let Manifest { name, plugins } = files::read_json(&path)?;
        check_name("marketplace's name", &name).map_err(Error::at(&path))?;
        let entry = |listed: Listed| {
            let policy = |key: &str, usual: &str| listed.policy[key].as_str().unwrap_or(usual).to_owned();
            Ok(Entry {
                id: PluginId::new(&listed.name, &name).map_err(Error::at(&path))?,
                location: locate(&listed.source),
                install_policy: policy("installation", "AVAILABLE"),
                auth_policy: policy("authentication", "ON_INSTALL"),
            })
        };
        Ok(Self { entries: plugins.into_iter().map(entry).collect::<Result<_, Error>>()?, name, root })
    }
}

fn locate(source: &Value) -> Result<(Option<Repository>, PathBuf), String> {
    let field = |key: &str| source[key].as_str();
    match (source.as_str().or(field("path")), field("url").or(field("repo"))) {
        (path, Some(place)) => {
            let repository =
                Repository::new(place, field("sha").or(field("ref"))).map_err(|error| error.to_string())?;
            Ok((Some(repository), path.unwrap_or(".").into()))
        }
        (Some(path), None) => Ok((None, path.into())),
        (None, None) => Err("its source is neither a folder nor a git repository".into()),
    }
}

impl Places {
    pub(crate) fn checkout_of(&self, marketplace: &str) -> PathBuf {
        self.home.join("plugins/marketplaces").join(marketplace)
    }

    /// Where the files of a configured marketplace are. Codex's copy serves until we have our own.
    pub fn root_of(&self, marketplace: &str, source: &Source) -> PathBuf {
        if let Source::Folder(path) = source {
            return path.clone();
        }
        let own = self.checkout_of(marketplace);
        let of_codex = self.codex_home.as_ref().map(|home| home.join(".tmp/marketplaces").join(marketplace));
        of_codex.filter(|path| !own.exists() && path.exists()).unwrap_or(own)
    }

    /// The user's own, which needs no configuration.
    pub fn personal_marketplace(&self) -> Option<Result<Marketplace, Error>> {
        self.user_home.join(MANIFESTS[0]).exists().then(|| Marketplace::read(&self.user_home))
    }
}

#[test]
fn a_source_is_a_shorthand_or_a_url() {
    for (text, read) in [
        ("acme/kits", "https://github.com/acme/kits.git"),
        ("acme/kits.git@v1", "https://github.com/acme/kits.git#v1"),
        ("git@host.invalid:acme/kits", "git@host.invalid:acme/kits"),
        ("https://me@host.invalid/kits#a/b", "https://me@host.invalid/kits#a/b"),
    ] {
        assert_eq!(Source::parse(text, None).unwrap().to_string(), read);
    }
    assert!(["./absent", "../absent", "/no/such", "word"].iter().all(|text| Source::parse(text, None).is_err()));
}
