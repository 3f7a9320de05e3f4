use model::Wire;
use protocol::TokenCounts;

use super::*;

/// The provider, its key and the model, or the error.
fn choice(machine: &Machine, model: Option<&str>) -> String {
    match machine.load().choose(None, model) {
        Ok((provider, model)) => format!("{} {} {}", provider.id, provider.key.unwrap_or_default(), model.name),
        Err(error) => error.to_string(),
    }
}

fn pairs(pairs: &[(String, String)]) -> Vec<String> {
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn without_configuration_the_key_decides() {
    let machine = Machine::new("").variable("CODEX_API_KEY", " ");
    let advice = choice(&machine, None);
    assert!(advice.contains("CODEX_API_KEY or OPENAI_API_KEY or ANTHROPIC_API_KEY"), "{advice}");
    assert!(advice.contains("--oss") && advice.contains("no ChatGPT login"), "{advice}");
    let machine = machine.variable("ANTHROPIC_API_KEY", "a\r\n");
    assert_eq!(choice(&machine, None), "anthropic a claude-sonnet-5-6");
    assert!(choice(&machine, Some("gpt-5.5")).starts_with("there is no API key for the provider `openai`"));
    let machine = machine.variable("OPENAI_API_KEY", "o");
    assert_eq!(choice(&machine, None), "openai o gpt-6.2-sol");
    assert_eq!(choice(&machine, Some("claude-opus-5-6")), "anthropic a claude-opus-5-6");
    let machine = machine.variable("CODEX_API_KEY", "c");
    assert_eq!(choice(&machine, None), "openai c gpt-6.2-sol");
    assert_eq!(machine.load().key_variable("openai"), Some("CODEX_API_KEY"));
}

#[test]
fn a_gateway_may_serve_any_model() {
    let machine = Machine::new("").variable("OPENAI_API_KEY", "o").variable("OPENAI_BASE_URL", "http://variable.test");
    assert_eq!(choice(&machine, Some("claude-opus-5-6")), "openai o claude-opus-5-6");
    let url = |machine: Machine| machine.load().choose(None, None).unwrap().0.base_url;
    assert_eq!(url(machine.flag("openai_base_url=http://key.test")), "http://key.test");
    let machine = Machine::new("").variable("ANTHROPIC_API_KEY", "a").variable("ANTHROPIC_BASE_URL", "http://a.test/");
    assert_eq!(url(machine), "http://a.test/v1");
}

#[test]
fn azure_takes_a_query_and_a_key_in_a_header() {
    let machine = Machine::new(
        "model = 'deployment'\nmodel_provider = 'azure'\n[model_providers.azure]
        base_url = 'https://mine.test/openai'\nquery_params = { api-version = '2025-04-01-preview' }
        env_http_headers = { api-key = 'AZURE_LOGIN', x-unset = 'UNSET' }
        request_max_retries = 0\nstream_idle_timeout_ms = 500",
    );
    let config = machine.variable("AZURE_LOGIN", "dummy").variable("OPENAI_API_KEY", "other").load();
    let (provider, _) = config.choose(None, None).unwrap();
    assert_eq!((provider.wire, provider.key), (Wire::Responses, None));
    assert_eq!(pairs(&provider.query), ["api-version=2025-04-01-preview"]);
    assert_eq!(pairs(&provider.headers), ["api-key=dummy"]);
    assert_eq!((provider.request_retries, provider.stream_retries, provider.idle_timeout.as_millis()), (0, 5, 500));
    assert_eq!(config.secrets(), ["dummy", "other"]);
    assert!(config.environment.withhold.contains(&"AZURE_LOGIN".into()));
}

#[test]
fn openrouter_takes_headers_that_are_no_secrets() {
    let machine = Machine::new(
        "model = 'anthropic/claude-haiku-4-5'\nmodel_provider = 'openrouter'\nmodel_reasoning_effort = 'High'
        [model_providers.openrouter]\nbase_url = 'https://router.test/api/v1'\nwire_api = 'chat'\nenv_key = 'ROUTER'
        http_headers = { HTTP-Referer = 'https://mine.test', X-Gate = 'Bearer gate' }",
    );
    assert_eq!(choice(&machine, None), "there is no API key for the provider `openrouter`. Set ROUTER.");
    let config = machine.variable("ROUTER", "dummy").load();
    let (provider, model) = config.choose(None, None).unwrap();
    assert_eq!((provider.wire, provider.key.as_deref()), (Wire::Chat, Some("dummy")));
    assert_eq!(pairs(&provider.headers), ["HTTP-Referer=https://mine.test", "X-Gate=Bearer gate"]);
    assert_eq!(config.secrets(), ["Bearer gate", "dummy", "gate"]);
    assert_eq!((config.context_window(&model.name), model.reasoning_effort), (Some(200_000), Some("high".into())));
}

#[test]
fn a_provider_gets_only_the_key_that_it_asks_for() {
    for (table, expected) in [
        ("", "mine  m"),
        ("requires_openai_auth = true", "mine o m"),
        ("experimental_bearer_token = 'written'", "mine written m"),
        ("env_key = 'sk-dummy'", "there is no API key for the provider `mine`. Its env_key must be the name"),
    ] {
        let config = format!("model_provider = 'mine'\n[model_providers.mine]\nbase_url = 'http://a.test'\n{table}");
        let found = choice(&Machine::new(&config).variable("OPENAI_API_KEY", "o"), Some("m"));
        assert!(found.starts_with(expected) && !found.contains("dummy"), "{found}");
    }
    assert!(choice(&Machine::new("model_provider = 'a'\n[model_providers.a]"), None).contains("Set base_url"));
}

#[test]
fn local_providers_can_be_moved_and_narrowed() {
    let ids =
        |machine: &Machine| machine.load().local_providers().into_iter().map(|local| local.id).collect::<Vec<_>>();
    let machine = Machine::new("[model_providers.ollama]\nbase_url = 'http://box.test/v1'");
    assert_eq!(ids(&machine), ["llamacpp", "ollama", "lmstudio"]);
    let machine = machine.flag("oss_provider=ollama");
    assert_eq!(ids(&machine), ["ollama"]);
    let ollama = machine.load().local_providers().remove(0);
    assert_eq!((ollama.wire, ollama.base_url.as_str()), (Wire::Chat, "http://box.test/v1"));
    assert!(choice(&machine.flag("model_provider=ollama"), None).contains("Name one with -m"));
}

#[test]
fn prices_are_built_in_or_configured() {
    let config = Machine::new("[prices.'gpt-5.5']\noutput = 1\n[prices.mine]\ninput = 2\noutput = 4").load();
    let (input_tokens, cached_input_tokens, output_tokens) = (3_000_000, 2_000_000, 1_000_000);
    let tokens = TokenCounts { input_tokens, cached_input_tokens, output_tokens, ..TokenCounts::default() };
    let cost = |model| config.price(model).map(|price| price.cost(&tokens));
    assert_eq!(["gpt-5.5-2026-04-23", "mine", "gpt-5.5-pro"].map(cost), [Some(7.0), Some(10.0), None]);
    assert_eq!(config.known_models().last().unwrap(), "mine");
}
