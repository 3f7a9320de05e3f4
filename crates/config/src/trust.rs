//! Records that a project is trusted.

use std::path::{Path, PathBuf};

use crate::{Choices, Error, Sources, load, project, set_keys};

/// Marks the project around `cwd` as trusted in windlass's own `config.toml`, and returns its root.
pub fn trust(sources: &Sources, cwd: &Path) -> Result<PathBuf, Error> {
    let cwd = cwd.canonicalize().map_err(Error::file("find", cwd))?;
    let (stack, _) = load::user_layers(sources, &cwd, &Choices::default())?;
    let root = project::root(&cwd, &stack.settings);
    let name = root.to_str();
    let name = name.ok_or_else(|| Error::invalid(root.display(), "TOML cannot hold this name. Rename it in UTF-8."))?;
    set_keys(sources, &["projects", name], &[("trust_level", "trusted".into())])?;
    Ok(root.to_owned())
}
