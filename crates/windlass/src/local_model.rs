//! `--oss`: finding a model that is served on this machine.

use anyhow::{Result, bail};
use config::Config;

/// The provider's id and the model's name. A server that lists the wanted model is preferred to one that does not.
pub async fn find(config: &Config, wanted: Option<&str>) -> Result<(String, String)> {
    let (mut fallback, mut reasons) = (None, String::new());
    for provider in config.local_providers() {
        let id = provider.id.clone();
        let offered = match async { model::Client::new(provider)?.models().await }.await {
            Ok(offered) => offered,
            Err(error) => {
                reasons += &format!("\n  {id}: {error}");
                continue;
            }
        };
        let preferred = config.choose(Some(&id), wanted).ok().map(|(_, model)| model.name);
        // Ollama lists a name with its tag, and takes it without.
        let is_offered = |name: &String| offered.contains(name) || offered.contains(&format!("{name}:latest"));
        if let Some(name) = preferred.filter(is_offered) {
            return Ok((id, name));
        }
        // A name from the configuration is probably that of a hosted model, but one from -m is meant.
        match (wanted, offered.into_iter().find(|name| !name.contains("embed"))) {
            (Some(name), _) => _ = fallback.get_or_insert((id, name.to_owned())),
            (None, Some(name)) => return Ok((id, name)),
            (None, None) => reasons += &format!("\n  {id}: it has no model loaded"),
        }
    }
    let Some(found) = fallback else {
        bail!("--oss found no local model. Start llama.cpp, Ollama or LM Studio, with a model.{reasons}");
    };
    Ok(found)
}
