//! Which paths a job may write, read, or not even see.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use protocol::Access;
use serde::{Deserialize, Serialize};

/// The rule nearest above a path decides. Where there is none, the path can be read. Paths hold no links.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// As strings, because serde refuses a `PathBuf` that is not UTF-8. A folder sorts before all that is in it.
    paths: BTreeMap<OsString, Access>,
}

impl Rules {
    pub fn set(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.paths.insert(path.into().into(), access);
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|above| self.paths.get(above.as_os_str())).copied().unwrap_or(Access::Read)
    }

    /// The rules that differ from what holds around them, outermost first.
    pub fn iter(&self) -> impl Iterator<Item = (&Path, Access)> {
        let all = self.paths.iter().map(|(path, access)| (Path::new(path), *access));
        all.filter(|(path, access)| *access != path.parent().map_or(Access::Read, |parent| self.access(parent)))
    }

    pub fn with(&self, wanted: Access) -> impl Iterator<Item = &Path> {
        self.iter().filter(move |(_, access)| *access == wanted).map(|(path, _)| path)
    }

    /// Whether `path` lies in a writable folder. Only mounts can take rights away there.
    pub fn is_below_writable(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|above| self.paths.get(above.as_os_str()) == Some(&Access::Write))
    }
}

#[cfg(test)]
mod tests {
    use Access::*;

    use super::*;

    #[test]
    fn the_nearest_rule_decides_and_repeated_ones_drop_out() {
        let mut rules = Rules::default();
        for (path, access) in [("/t/w/.git", Read), ("/t/w", Write), ("/t", Write), ("/h", Deny), ("/h/s", Read)] {
            rules.set(path, access);
        }
        for (path, access) in [("/t/w/a", Write), ("/t/w/.git/x", Read), ("/t2", Read), ("/h/k", Deny), ("/h/s", Read)]
        {
            assert_eq!(rules.access(Path::new(path)), access, "{path}");
        }
        let kept: Vec<_> = rules.iter().map(|(path, _)| path.to_str().unwrap()).collect();
        assert_eq!(kept, ["/h", "/h/s", "/t", "/t/w/.git"]);
    }
}
