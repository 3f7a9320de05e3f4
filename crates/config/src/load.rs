//! Finds the layers, in the order in which each decides whether the next counts, and builds the [`Config`].

use std::path::{Path, PathBuf};

use layout::Documents;
use model::Model;

use crate::files::{self, CONFIG_FILE};
use crate::layer::{Layer, Rank};
use crate::providers::Providers;
use crate::sources::trimmed;
use crate::stack::Stack;
use crate::{Choices, Config, Error, Sources, hooks, mcp, models, permissions, project};

pub fn load(sources: &Sources, cwd: &Path, choices: &Choices) -> Result<Config, Error> {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
    let (mut stack, homes) = user_layers(sources, &cwd, choices)?;
    let mut warnings = Vec::new();
    let (trust, project_folders) = project_layers(&mut stack, sources, &cwd, &mut warnings)?;
    warnings.extend(unsupported(&stack, sources.strict)?);
    warnings.extend(hooks::check(&stack, homes.iter().chain(&project_folders))?);

    let mut rule_files = Vec::new();
    for folder in homes.iter().chain(&project_folders).filter(|_| !sources.ignore_rules) {
        rule_files.extend(files::rules(folder)?.into_iter().map(|path| (path, homes.contains(folder))));
    }
    let settings = &stack.settings;
    let providers = Providers::new(&stack, sources)?;
    let word = |text: &str| trimmed(&text.to_lowercase());
    let prose = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
    let permissions = permissions::permissions(&stack, sources, choices, trust)?;
    warnings.extend(permissions::idle_flags(choices, &permissions));
    let withheld = providers.variables.iter().cloned().chain(mcp::secret_variables(&stack)).collect();
    let extensions = crate::extensions::settings(&stack, sources, &homes, &mut warnings)?;
    Ok(Config {
        warnings,
        files: stack.layers().iter().filter_map(Layer::file).map(Path::to_owned).collect(),
        trust,
        rule_files,
        approval_policy: settings.approval_policy,
        approvals_reviewer: settings.approvals_reviewer,
        permissions,
        environment: permissions::environment(settings, choices, withheld),
        has_profile: settings.default_permissions.is_some(),
        allow_git: settings.allow_git,
        executor: trimmed(&settings.executor),
        instructions: instructions(&stack)?,
        developer_instructions: prose(&settings.developer_instructions),
        home_instructions: files::home_instructions(&homes)?,
        extensions,
        homes,
        documents: Documents {
            max_bytes: if trust == Some(false) { 0 } else { settings.project_doc_max_bytes.unwrap_or(32 << 10) },
            fallback_names: settings.project_doc_fallback_filenames.clone(),
            root_markers: project::root_markers(settings),
        },
        plan_tool: settings.tools.update_plan.enabled.unwrap_or(true),
        image_tool: settings.tools.view_image.unwrap_or(true),
        web_search: settings.search(),
        review_model: crate::sources::trimmed(&settings.review_model),
        tool_output_token_limit: settings.tool_output_token_limit,
        compact_prompt: prose(&settings.compact_prompt),
        auto_compact_token_limit: settings.model_auto_compact_token_limit,
        hide_agent_reasoning: settings.hide_agent_reasoning,
        mcp_servers: mcp::servers(&stack)?,
        providers,
        model: Model {
            name: settings.model.trim().into(),
            reasoning_effort: word(&settings.model_reasoning_effort),
            reasoning_summary: word(&settings.model_reasoning_summary),
            verbosity: word(&settings.model_verbosity),
            max_output_tokens: settings.model_max_output_tokens.map(u64::from),
        },
        context_window: settings.model_context_window.map(u64::from),
        prices: models::configured_prices(&stack)?,
        overridden: stack.overridden,
    })
}

/// Whether workspaces are on another machine.
pub fn is_remote(sources: &Sources, choices: &Choices) -> Result<bool, Error> {
    Ok(user_layers(sources, Path::new("."), choices)?.0.is_remote())
}

/// All layers but the project's, and the homes that they come from.
pub(crate) fn user_layers<'a>(
    sources: &'a Sources,
    cwd: &'a Path,
    choices: &Choices,
) -> Result<(Stack<'a>, Vec<PathBuf>), Error> {
    let mut layers = home_layers(sources, &sources.home, Rank::Home, Rank::Profile)?;
    for flag in &sources.overrides {
        layers.push(Layer::from_flag(flag)?);
    }
    layers.extend(choices.config.iter().filter_map(|(key, value)| Layer::from_choice(key, value)));
    let mut stack = Stack::new(&sources.user_home, cwd);
    stack.add(layers)?;

    let mut homes = vec![sources.home.clone()];
    if stack.settings.inherit_codex != Some(false) && !files::is_same(&sources.home, &sources.codex_home) {
        stack.add(home_layers(sources, &sources.codex_home, Rank::CodexHome, Rank::CodexProfile)?)?;
        homes.insert(0, sources.codex_home.clone());
    }
    let has_profile = stack.layers().iter().any(|layer| matches!(layer.rank, Rank::CodexProfile | Rank::Profile));
    if let Some(name) = sources.profile.as_ref().filter(|_| !has_profile) {
        let path = profile_file(&sources.home, name);
        let advice = "Put its settings in that file: a [profiles] table is not read.";
        return Err(Error::Missing(format!("there is no profile {name:?} at {}. {advice}", path.display())));
    }
    Ok((stack, homes))
}

fn home_layers(sources: &Sources, home: &Path, rank: Rank, profile_rank: Rank) -> Result<Vec<Layer>, Error> {
    let main = (!sources.ignore_user_config).then(|| (rank, home.join(CONFIG_FILE)));
    let profile = sources.profile.as_ref().map(|name| (profile_rank, profile_file(home, name)));
    main.into_iter().chain(profile).filter_map(|(rank, path)| Layer::read(rank, path).transpose()).collect()
}

fn profile_file(home: &Path, name: &str) -> PathBuf {
    home.join(format!("{}.{CONFIG_FILE}", name.trim()))
}

/// Adds the layers of a trusted project. Returns the trust in `cwd`, and the folders whose files count.
fn project_layers(
    stack: &mut Stack,
    sources: &Sources,
    cwd: &Path,
    warnings: &mut Vec<String>,
) -> Result<(Option<bool>, Vec<PathBuf>), Error> {
    if stack.is_remote() {
        // A folder of that name here is another one.
        return Ok((None, Vec::new()));
    }
    let folders = project::folders(cwd, stack)?;
    let is_home = |folder: &Path| [&sources.home, &sources.codex_home].iter().any(|home| files::is_same(folder, home));
    let (mut layers, mut counted) = (Vec::new(), Vec::new());
    for (parent, trust) in &folders {
        let present = [".codex", ".windlass"].map(|name| parent.join(name));
        for folder in present.into_iter().filter(|folder| folder.is_dir() && !is_home(folder)) {
            let file = folder.join(CONFIG_FILE);
            if *trust == Some(true) {
                layers.extend(Layer::read(Rank::Project, file)?);
                counted.push(folder);
            } else if trust.is_none() {
                let ignored = [file, folder.join("rules")].into_iter().filter(|path| path.exists());
                let advice = "is ignored until you trust the project with --trust.";
                warnings.extend(ignored.map(|path| format!("{} {advice}", path.display())));
            }
        }
    }
    stack.add(layers)?;
    warnings.append(&mut stack.warnings);
    Ok((folders.last().and_then(|(_, trust)| *trust), counted))
}

/// Warnings about the settings that will have no effect, or an error if a run cannot do without one.
fn unsupported(stack: &Stack, strict: bool) -> Result<Vec<String>, Error> {
    if let Some(profile) = &stack.settings.profile {
        let problem = "`profile` cannot be set. Put the profile's settings in NAME.config.toml, and pass -p NAME.";
        return Err(stack.error(profile.span(), problem));
    }
    if let Some((key, _)) = stack.settings.features.get_key_value("shell_tool").filter(|(_, is_on)| **is_on == false) {
        let problem = "windlass cannot run without its shell tool. Remove this, and limit commands with the sandbox.";
        return Err(stack.error(key.span(), problem));
    }
    let unknown = stack.unknown.iter().map(|key| (key.span.clone(), key.problem.clone(), key.is_fatal || strict));
    let report = |(span, problem, is_fatal)| match stack.error(span, problem) {
        error if is_fatal => Err(error),
        warning => Ok(warning.to_string()),
    };
    unknown.map(report).collect()
}

fn instructions(stack: &Stack) -> Result<Option<String>, Error> {
    let Some(written) = &stack.settings.model_instructions_file else { return Ok(None) };
    let path = stack.path(written)?;
    let why = match files::read(&path) {
        Ok(text) if !text.trim().is_empty() => return Ok(Some(text)),
        Ok(_) => "it is empty".into(),
        Err(error) => error.to_string(),
    };
    Err(stack.error(written.span(), format!("cannot use {} as `model_instructions_file`: {why}.", path.display())))
}
