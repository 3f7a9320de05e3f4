//! Permission profiles: the `[permissions.NAME]` tables, of which `default_permissions` chooses one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use protocol::{Access, Network, Permissions, SandboxMode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, IntoDeserializer, MapAccess, Visitor};
use toml::Spanned;

use crate::settings::Located;
use crate::stack::Stack;
use crate::{Error, Sources};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Profile {
    #[schemars(with = "Option<String>")]
    extends: Option<Located>,
    #[schemars(with = "BTreeMap<String, bool>")]
    workspace_roots: BTreeMap<Located, bool>,
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    filesystem: BTreeMap<Located, Rule>,
    network: ProfileNetwork,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct ProfileNetwork {
    enabled: Option<bool>,
    #[schemars(with = "Option<String>")]
    mode: Option<Located>,
    #[schemars(with = "Option<bool>")]
    allow_upstream_proxy: Option<Spanned<bool>>,
    domains: Option<BTreeMap<String, Verdict>>,
    #[schemars(with = "BTreeMap<String, Verdict>")]
    unix_sockets: BTreeMap<Located, Verdict>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Allow,
    #[serde(alias = "none")]
    Deny,
}

/// A value in a `filesystem` table.
enum Rule {
    Access(Access),
    Beneath(BTreeMap<Located, Rule>),
    /// What `glob_scan_max_depth` takes.
    Number,
}

// By hand, because an untagged enum would lose the spans.
impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RuleVisitor)
    }
}

struct RuleVisitor;

impl<'de> Visitor<'de> for RuleVisitor {
    type Value = Rule;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("one of `write`, `read`, `deny`")
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Rule, E> {
        Access::deserialize(if word == "none" { "deny" } else { word }.into_deserializer()).map(Rule::Access)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Rule, E> {
        Ok(Rule::Number)
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Rule, M::Error> {
        BTreeMap::deserialize(de::value::MapAccessDeserializer::new(map)).map(Rule::Beneath)
    }
}

/// What the profile `name` grants.
pub(crate) fn resolve(name: &Located, stack: &Stack, sources: &Sources) -> Result<Permissions, Error> {
    let (base, lineage) = lineage(name, stack)?;
    let mut paths = BTreeMap::new();
    for (key, rule) in lineage.iter().flat_map(|profile| &profile.filesystem) {
        if let Some(path) = start(key, rule, stack, sources)? {
            add_rule(&mut paths, path, key, rule, stack)?;
        }
    }
    let mut mode = match (base, paths.remove(Path::new("/"))) {
        (Some(mode), None | Some(Access::Read)) => mode,
        (None, Some(Access::Read)) => SandboxMode::ReadOnly,
        _ => {
            let problem = "windlass can enforce only profiles that start from reading everything. Give this one \
                `extends = \":read-only\"` or `\":workspace\"` and no rule for the root, and deny paths by name.";
            return Err(stack.error(name.span(), problem));
        }
    };
    // As a mode, a writable workspace keeps its `.git` read-only.
    if paths.get(Path::new(".")) == Some(&Access::Write) {
        paths.remove(Path::new("."));
        mode = SandboxMode::WorkspaceWrite;
    }
    let hides_tmp = mode == SandboxMode::WorkspaceWrite && base != Some(mode);
    let roots = lineage.iter().flat_map(|profile| &profile.workspace_roots).map(|(path, is_on)| (path, *is_on));
    let sockets = lineage.iter().flat_map(|profile| &profile.network.unix_sockets);
    Ok(Permissions {
        mode,
        writable_roots: switched_on(roots, stack)?,
        exclude_slash_tmp: hides_tmp,
        exclude_tmpdir: hides_tmp,
        paths: paths.into_iter().collect(),
        network: network(&lineage, stack)?,
        unix_sockets: switched_on(sockets.map(|(path, verdict)| (path, *verdict == Verdict::Allow)), stack)?,
        require_namespaces: false,
    })
}

/// The built-in profile that `name` starts from, if any, and the profiles from there down to `name`.
fn lineage<'s>(name: &'s Located, stack: &'s Stack) -> Result<(Option<SandboxMode>, Vec<&'s Profile>), Error> {
    let (profiles, mut lineage, mut next) = (&stack.settings.permissions, Vec::new(), Some(name));
    let base = loop {
        let Some(located) = next else { break None };
        let refuse = |problem: String| Err(stack.error(located.span(), problem));
        let name = located.get_ref().trim();
        let profile = match (name, profiles.get(name)) {
            (":read-only", _) => break Some(SandboxMode::ReadOnly),
            (":workspace", _) => break Some(SandboxMode::WorkspaceWrite),
            (":danger-full-access", _) if lineage.is_empty() => break Some(SandboxMode::DangerFullAccess),
            (_, Some(_)) if lineage.len() == profiles.len() => {
                return refuse(format!("the profile {name:?} extends itself. Break the circle."));
            }
            (_, Some(profile)) => profile,
            (_, None) => {
                let known: String = profiles.keys().map(|known| format!(", {known}")).collect();
                return refuse(format!(
                    "{name:?} is no profile to use here. Choose from :read-only, :workspace{known}."
                ));
            }
        };
        let is_inside = |table: &[String]| matches!(table, [top, id, ..] if top == "permissions" && id == name);
        if let Some(unknown) = stack.unknown.iter().find(|unknown| is_inside(&unknown.table)) {
            return Err(stack.error(unknown.span.clone(), format!("cannot enforce the {}", unknown.problem)));
        }
        lineage.push(profile);
        next = profile.extends.as_ref();
    };
    lineage.reverse();
    Ok((base, lineage))
}

/// The path that a key of the `filesystem` table stands for, unless the key changes nothing here.
fn start(key: &Located, rule: &Rule, stack: &Stack, sources: &Sources) -> Result<Option<PathBuf>, Error> {
    Ok(match (key.get_ref().trim(), rule) {
        ("glob_scan_max_depth", _) | (":minimal", Rule::Access(Access::Read)) => None,
        (":root", _) => Some("/".into()),
        (":slash_tmp", _) => Some("/tmp".into()),
        (":tmpdir", _) => sources.variable("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute()),
        (":workspace_roots" | ":project_roots", _) => Some(PathBuf::new()),
        (other, _) if other.starts_with(':') => {
            let problem = format!("windlass cannot enforce {other:?}. Use a path, or \":workspace_roots\".");
            return Err(stack.error(key.span(), problem));
        }
        (other, _) if !other.starts_with(['/', '~']) => {
            let problem = format!("{other:?} is not absolute. Make it so, or move it under \":workspace_roots\".");
            return Err(stack.error(key.span(), problem));
        }
        _ => Some(stack.workspace_path(key)?),
    })
}

fn add_rule(
    paths: &mut BTreeMap<PathBuf, Access>,
    mut path: PathBuf,
    key: &Located,
    rule: &Rule,
    stack: &Stack,
) -> Result<(), Error> {
    let refuse = |problem: &str| Err(stack.error(key.span(), format!("{:?} {problem}", key.get_ref())));
    if path.ends_with("**") {
        path.pop();
    }
    if key.get_ref().trim().trim_end_matches("/**").contains(['*', '?', '[']) {
        return refuse("is a pattern, which windlass cannot enforce. Name each file or folder.");
    }
    match rule {
        Rule::Number => return refuse("must be one of `write`, `read`, `deny`."),
        Rule::Access(access) => drop(paths.insert(if path == Path::new("") { ".".into() } else { path }, *access)),
        Rule::Beneath(rules) => {
            for (key, rule) in rules {
                let steps = Path::new(stack.path_text(key)?).components().filter(|step| *step != Component::CurDir);
                if !steps.clone().all(|step| matches!(step, Component::Normal(name) if name != "~")) {
                    let problem = "a path here must stay inside its table's folder. Move it up to `filesystem`.";
                    return Err(stack.error(key.span(), problem));
                }
                add_rule(paths, path.components().chain(steps).collect(), key, rule, stack)?;
            }
        }
    }
    Ok(())
}

/// The paths whose last word is yes.
fn switched_on<'a>(entries: impl Iterator<Item = (&'a Located, bool)>, stack: &Stack) -> Result<Vec<PathBuf>, Error> {
    let entries = entries.map(|(path, is_on)| Ok((stack.workspace_path(path)?, is_on)));
    let entries: BTreeMap<_, _> = entries.collect::<Result<_, Error>>()?;
    Ok(entries.into_iter().filter_map(|(path, is_on)| is_on.then_some(path)).collect())
}

fn network(lineage: &[&Profile], stack: &Stack) -> Result<Network, Error> {
    let nearest_first = || lineage.iter().rev().map(|profile| &profile.network);
    if nearest_first().find_map(|network| network.enabled) != Some(true) {
        return Ok(Network::Offline);
    }
    let mode = nearest_first().find_map(|network| network.mode.as_ref()).filter(|mode| mode.get_ref() != "full");
    let upstream = nearest_first().find_map(|network| network.allow_upstream_proxy.as_ref());
    if let Some(span) = mode.map(Spanned::span).or(upstream.filter(|flag| !flag.get_ref()).map(Spanned::span)) {
        return Err(stack.error(span, "windlass limits the network by host only, and cannot enforce this. Remove it."));
    }
    let lists: Vec<_> = lineage.iter().filter_map(|profile| profile.network.domains.as_ref()).collect();
    // Codex's proxy admits nothing without a list, so that is what someone who turned it on expects.
    if lists.is_empty() && stack.settings.features.get("network_proxy").is_none_or(|proxy| *proxy == false) {
        return Ok(Network::Full);
    }
    let hosts: BTreeMap<_, _> = lists.into_iter().flatten().map(|(host, verdict)| (host.trim(), *verdict)).collect();
    let with =
        |wanted| hosts.iter().filter(|(_, verdict)| **verdict == wanted).map(|(host, _)| (*host).into()).collect();
    Ok(Network::Allowlist { allow: with(Verdict::Allow), deny: with(Verdict::Deny) })
}
