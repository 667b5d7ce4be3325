//! Names, settings and prices.

use kumi_core::{Money, Usage};
use kumi_model::{ErrorKind, ProviderSettings};

use super::*;

const ANTHROPIC: (&str, &str) = ("ANTHROPIC_API_KEY", "key");
const OPENAI: (&str, &str) = ("OPENAI_API_KEY", "key");
const LOCAL: (&str, &str) = ("KUMI_LOCAL_URL", "http://localhost:11434");

fn usd(amount: f64) -> Money {
    Money::from_usd(amount).unwrap()
}

#[test]
fn names_resolve_and_their_specs_resolve_to_the_same_model() {
    let catalog =
        catalog(&[ANTHROPIC, OPENAI, LOCAL, ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "team/small[1m]")]);
    for (name, spec) in [
        ("", "anthropic/claude-sonnet-5-6"),
        ("Opus[1m]", "anthropic/claude-opus-5-6"),
        ("anthropic/best", "anthropic/claude-fable-5-2"),
        ("haiku", "anthropic/team/small[1m]"),
        ("gpt-6-luna", "openai/gpt-6-luna"),
        ("openai", "openai/gpt-6.2-sol"),
        ("local/Qwen/Qwen3-4B", "local/Qwen/Qwen3-4B"),
        ("maker/unheard-of", "anthropic/maker/unheard-of"),
    ] {
        let model = catalog.resolve(Some(name)).unwrap();
        assert_eq!(model.info().spec(), spec);
        assert_eq!(catalog.resolve(Some(spec)).unwrap().info(), model.info());
    }
}

#[test]
fn the_default_is_the_first_configured_provider() {
    let default =
        |env: &[(&str, &str)]| catalog(env).resolve(None).map(|model| model.info().spec());
    assert_eq!(
        default(&[ANTHROPIC, OPENAI, ("ANTHROPIC_MODEL", "opus")]).unwrap(),
        "anthropic/claude-opus-5-6"
    );
    assert_eq!(
        default(&[("ANTHROPIC_API_KEY", " "), OPENAI, LOCAL]).unwrap(),
        "openai/gpt-6.2-sol"
    );
    assert_eq!(default(&[LOCAL]).unwrap(), "local/default");
    let error = default(&[]).unwrap_err();
    assert!(
        error.kind() == ErrorKind::NotConfigured
            && error.hint().unwrap().contains("ANTHROPIC_API_KEY")
    );
}

#[test]
fn an_alias_without_anthropic_falls_back_only_for_a_teammate() {
    let catalog = catalog(&[OPENAI]);
    let lead = catalog.resolve(Some("gpt-6-luna")).unwrap();
    assert_eq!(catalog.resolve(Some("sonnet")).unwrap_err().kind(), ErrorKind::NotConfigured);
    for spec in [None, Some("inherit"), Some("sonnet")] {
        assert_eq!(catalog.resolve_or(spec, &lead).unwrap().info(), lead.info());
    }
    assert!(catalog.resolve_or(Some("local/qwen3"), &lead).is_err());
}

#[test]
fn settings_add_providers_and_change_only_what_they_name() {
    let price = json!({"input": 1, "output": 2});
    let settings = json!({
        "anthropic": {"models": {"claude-sonnet-5-6": {"price": price}}},
        "gateway": {"baseUrl": "https://gateway.invalid/v1", "apiKeyEnv": "GATEWAY_KEY", "models": {"big": {"contextWindow": 9}}},
    });
    let catalog = try_catalog(&[ANTHROPIC, ("GATEWAY_KEY", "key")], settings).unwrap();
    let info = |spec| catalog.resolve(Some(spec)).unwrap().info().clone();
    assert_eq!(info("sonnet").worst_case(1_000_000, 0), usd(1.0));
    assert_eq!(info("sonnet").context_window, Some(1_000_000));
    assert_eq!(
        (info("big").spec(), info("gateway").context_window),
        ("gateway/big".into(), Some(9))
    );
    assert_eq!(info("big").price, None);
    assert_eq!(info("gateway/claude-haiku-4-5-20251001").price, info("claude-haiku-4-5").price);
    assert!(
        ["GATEWAY_KEY", "OPENAI_API_KEY"]
            .iter()
            .all(|name| catalog.secret_variables().contains(&name.to_string()))
    );
}

#[test]
fn bad_configuration_is_named_without_its_value() {
    for (name, value) in [
        ("KUMI_LOCAL_URL", "secret:11434"),
        ("OPENAI_API_KEY", "secret\nkey"),
        ("ANTHROPIC_CUSTOM_HEADERS", "secret"),
    ] {
        let error = try_catalog(&[ANTHROPIC, (name, value)], json!({})).err().unwrap();
        assert!(
            error.to_string().contains(name) && !format!("{error:?}").contains("secret"),
            "{error}"
        );
    }
    assert!(try_catalog(&[("KUMI_LOCAL_CONTEXT", "8k")], json!({})).is_err());
    assert!(try_catalog(&[LOCAL], json!({"nowhere": {}})).is_err());
    let negative = json!({"defaults": {"price": {"input": -1, "output": 1}}});
    for entry in [json!({"baseURL": "http://localhost"}), negative] {
        assert!(serde_json::from_value::<ProviderSettings>(json!({"local": entry})).is_err());
    }
}

#[test]
fn a_long_prompt_moves_the_whole_request_to_the_dearer_tier() {
    let model = catalog(&[ANTHROPIC]).resolve(Some("haiku")).unwrap();
    let haiku = model.info();
    let usage = |read| Usage {
        input_tokens: 10_000,
        cache_creation_input_tokens: 40_000,
        cache_read_input_tokens: read,
        output_tokens: 1000,
    };
    assert_eq!(haiku.cost(&usage(50_000)), usd(0.001 + 0.005 + 0.0005 + 0.0005));
    assert_eq!(haiku.cost(&usage(60_000)), usd(0.005 + 0.025 + 0.003 + 0.0025));
    assert_eq!(haiku.cost_uncached(&usage(50_000)), usd(0.0105));
    assert_eq!(haiku.worst_case(100_000, 1000), usd(0.0125 + 0.0005));
}

#[tokio::test]
async fn the_environment_sets_a_local_window_and_anthropics_headers() {
    let local = catalog(&[LOCAL, ("KUMI_LOCAL_CONTEXT", "4096")]).resolve(None).unwrap();
    assert_eq!(local.context_window().await, 4096);

    let server = Server::start();
    server.replies("lead", ["Hi"]);
    let env = [
        ("ANTHROPIC_BASE_URL", &*server.url()),
        ("ANTHROPIC_AUTH_TOKEN", kumi_testkit::API_KEY),
        ("ANTHROPIC_API_KEY", "loses"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: blue\nX-Trace: a:b"),
    ];
    greet(&catalog(&env).resolve(None).unwrap()).await.0.unwrap();
    let sent = &server.requests()[0];
    assert_eq!(
        ["x-api-key", "x-team", "x-trace"].map(|name| sent.header(name)),
        [None, Some("blue"), Some("a:b")]
    );
}

#[test]
fn a_dated_id_has_the_price_of_its_model_in_either_providers_spelling() {
    let catalog = catalog(&[("ANTHROPIC_API_KEY", "a"), ("OPENAI_API_KEY", "b")]);
    let price = |id| catalog.resolve(Some(id)).unwrap().info().price.clone();

    assert_eq!(price("claude-haiku-4-5-20251001").unwrap(), price("claude-haiku-4-5").unwrap());
    assert_eq!(price("gpt-6-luna-2026-09-01").unwrap(), price("gpt-6-luna").unwrap());
    assert_eq!(price("gpt-6-luna-2026"), None);
}
