//! Copies a plugin, and nothing from outside it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::files::{Error, inside, regular};

/// Both are real paths.
pub(super) fn copy(root: &Path, target: &Path) -> Result<(), Error> {
    if target.starts_with(root) {
        return Err(Error::at(root)("a plugin cannot hold windlass's home. Give it a folder of its own"));
    }
    let mut pending = vec![PathBuf::new()];
    while let Some(folder) = pending.pop() {
        fs::create_dir_all(target.join(&folder)).map_err(Error::at(target))?;
        for entry in root.join(&folder).read_dir().map_err(Error::at(&root.join(&folder)))? {
            let name = folder.join(entry.map_err(Error::at(root))?.file_name());
            let (from, to) = (root.join(&name), target.join(&name));
            if name.ends_with(".git") {
                continue;
            } else if from.is_symlink() {
                // Written anew, so that it leads to the same file of the copy.
                let (real, up) = (inside(root, &name)?, folder.iter().map(|_| "..").collect::<PathBuf>());
                let link = Path::new(".").join(up).join(real.strip_prefix(root).unwrap_or(&real));
                symlink(link, to).map_err(Error::at(&from))?;
            } else if from.is_dir() {
                pending.push(name);
            } else {
                copy_file(&from, &to).map_err(Error::at(&from))?;
            }
        }
    }
    Ok(())
}

/// Of its mode, only whether it runs is kept.
fn copy_file(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::copy(regular(from)?, to)?;
    let is_program = to.metadata()?.permissions().mode() & 0o111 != 0;
    fs::set_permissions(to, fs::Permissions::from_mode(if is_program { 0o755 } else { 0o644 }))
}
