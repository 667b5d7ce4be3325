//! Turns the many ways in which servers report a failure into one [`Error`].

use std::time::{Duration, SystemTime};

use kumi_web::root_cause;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::connection::Connection;
use crate::reply::text;
use crate::{Error, ErrorKind};

/// The most characters of a server's message that the user is shown.
const LONGEST_QUOTE: usize = 400;

const OVERFLOW_PHRASES: [&str; 7] = [
    "prompt is too long",
    "input is too long",
    "maximum context length",
    "exceed context limit",
    "exceeds the context window",
    "exceeds the available context",
    "exceeds the maximum number of tokens",
];
const CREDIT_PHRASES: [&str; 3] = ["credit balance", "usage limits", "spend limit"];
/// These come with the status of a rate limit, but no wait cures them.
const CREDIT_CODES: [&str; 7] = [
    "api_key_spend_limit_exceeded",
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
];

const CERTIFICATE_HINT: &str = if cfg!(target_os = "macos") {
    "check the address; if a private authority signs for it, add that to the keychain"
} else {
    "check the address; if a private authority signs for it, name its PEM file in SSL_CERT_FILE"
};

/// Words the errors of one model of one provider.
pub(crate) struct Faults<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) model: &'a str,
}

impl Faults<'_> {
    /// The error in a response that is not a stream.
    pub(crate) fn of_response(&self, status: u16, headers: &HeaderMap, body: &[u8]) -> Error {
        let body =
            serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into());
        let body: &Value = &body;
        let body = body.get(0).unwrap_or(body);
        let mut error = match (status, error_in(body)) {
            (200..300, Some(error)) => self.of_event(error),
            (200..300, None) => self.error(ErrorKind::Protocol, "it is not an event stream"),
            (300..400, _) => self.error(ErrorKind::Config, &format!("HTTP {status}")),
            (_, error) => {
                let error = error.unwrap_or(body);
                let detail = format!("HTTP {status} {}", message(error));
                self.error(kind(error, Some(status.into())), &detail)
            }
        };
        error.retry_after = retry_after(headers);
        error.should_retry = header(headers, "x-should-retry").and_then(|it| it.parse().ok());
        error
    }

    /// The error that arrived after a status of 200.
    pub(crate) fn of_event(&self, error: &Value) -> Error {
        self.error(kind(error, error["code"].as_u64()), message(error))
    }

    /// The error of a request that got no response.
    pub(crate) fn of_transport(&self, error: reqwest::Error) -> Error {
        let kind = if error.is_connect() { ErrorKind::Unreachable } else { ErrorKind::Interrupted };
        let cause = root_cause(&error.without_url());
        let error = self.error(kind, &cause);
        if cause.contains("certificate") { error.with_hint(CERTIFICATE_HINT) } else { error }
    }

    /// An error of `kind`, quoting `detail`, which may come from the server.
    pub(crate) fn error(&self, kind: ErrorKind, detail: &str) -> Error {
        let (what, hint) = self.describe(kind);
        let detail = self.connection.redact(detail);
        let words =
            detail.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
        let quote: String =
            words.flat_map(|word| " ".chars().chain(word.chars())).take(LONGEST_QUOTE).collect();
        Error::new(kind, if quote.is_empty() { what } else { format!("{what}:{quote}") })
            .with_hint(hint)
    }

    fn describe(&self, kind: ErrorKind) -> (String, String) {
        let Connection { name, url_source, key_source, .. } = self.connection;
        let (model, url) = (self.model, self.connection.display_url());
        let later = || "try again later, or choose another model with --model".to_owned();
        match kind {
            ErrorKind::Auth | ErrorKind::NotConfigured => (
                format!("{name} did not accept the key"),
                format!("check that {key_source} holds a key for {url} that may use this model"),
            ),
            ErrorKind::NoCredit => (
                format!("the {name} account is out of credit or at its spend limit"),
                "add credit or raise the limit with the provider".to_owned(),
            ),
            ErrorKind::UnknownModel => (
                format!("{name} has no model {model} at {url}"),
                format!("check the name given to --model, and {url_source}"),
            ),
            ErrorKind::Unreachable => (
                format!("cannot reach {name} at {url}"),
                format!("check that the server is running, and check {url_source} and any proxy"),
            ),
            ErrorKind::Config => (
                format!("{url} redirects elsewhere, and a key is never sent after a redirect"),
                format!("set {url_source} to the final address"),
            ),
            ErrorKind::Protocol => (
                format!("the answer from {url} cannot be used"),
                format!(
                    "check that {url_source} is the address of a model API in this provider's format"
                ),
            ),
            ErrorKind::ContextOverflow { .. } => (
                format!("the conversation is too long for {model}"),
                "give it less to read, or use a model or server with a larger context".to_owned(),
            ),
            ErrorKind::StaleThinking => (
                format!("{name} rejected thinking that was signed for another history"),
                "clear this member's context".to_owned(),
            ),
            ErrorKind::Rejected => (
                format!("{name} rejected the request"),
                format!("if {model} is not a model that Kumi knows, check that it takes tools"),
            ),
            ErrorKind::RateLimited => (
                format!("{name} is limiting the rate of requests"),
                "try again later, or with fewer members".to_owned(),
            ),
            ErrorKind::Overloaded => (format!("{name} is overloaded"), later()),
            ErrorKind::Interrupted => (format!("the answer from {name} broke off"), later()),
            ErrorKind::Server => (format!("{name} failed on the request"), later()),
        }
    }
}

/// The error that a body or a stream's event holds, in any format.
pub(crate) fn error_in(event: &Value) -> Option<&Value> {
    let choice = &event["choices"][0];
    let failed = matches!(text(&event["type"]), "error" | "response.failed")
        || choice["finish_reason"] == "error";
    let nested = [&event["error"], &event["response"]["error"], &choice["error"]];
    nested.into_iter().find(|it| it.is_object() || !text(it).is_empty()).or(failed.then_some(event))
}

fn message(error: &Value) -> &str {
    [error, &error["message"], &error["detail"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or_default()
}

/// Names and wording decide first, since one status covers both faults that heal and faults that do not.
fn kind(error: &Value, status: Option<u64>) -> ErrorKind {
    let said = message(error).to_ascii_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let overflow = ErrorKind::ContextOverflow {
        limit: error["n_ctx"].as_u64().or_else(|| stated_limit(&said)),
    };
    let names = [&error["details"]["error_code"], &error["code"], &error["type"]].map(text);
    let implied = names.into_iter().find_map(status_of);
    for name in names {
        match name {
            _ if CREDIT_CODES.contains(&name) => return ErrorKind::NoCredit,
            "context_length_exceeded" | "exceed_context_size_error" => return overflow,
            "model_not_found" => return ErrorKind::UnknownModel,
            _ => {}
        }
    }
    match status.or(implied).unwrap_or(500) {
        400 | 422 if says(&OVERFLOW_PHRASES) => overflow,
        400 if says(&CREDIT_PHRASES) => ErrorKind::NoCredit,
        400 if says(&["bound to a different conversation"]) => ErrorKind::StaleThinking,
        400 if says(&["api key not valid"]) => ErrorKind::Auth,
        401 | 403 => ErrorKind::Auth,
        402 => ErrorKind::NoCredit,
        404 => ErrorKind::UnknownModel,
        413 => ErrorKind::ContextOverflow { limit: None },
        // One request that exceeds the account's tokens per minute never fits, however long it waits.
        429 if said.starts_with("request too large") => ErrorKind::ContextOverflow { limit: None },
        429 => ErrorKind::RateLimited,
        408 | 502..=504 | 520..=524 | 529 => ErrorKind::Overloaded,
        409 | 500 => ErrorKind::Server,
        400..=501 => ErrorKind::Rejected,
        _ => ErrorKind::Server,
    }
}

/// The status that an error of this name has when it is not inside a stream.
fn status_of(name: &str) -> Option<u64> {
    Some(match name {
        "invalid_request_error" | "invalid_prompt" | "data_residency_mismatch" => 400,
        // OpenAI has several codes for what its policies forbid, and a dozen for a bad picture.
        _ if name.contains("policy") || name.contains("image") => 400,
        "authentication_error" | "permission_error" | "invalid_api_key" => 401,
        "billing_error" => 402,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" | "rate_limit_exceeded" | "slow_down" => 429,
        "overloaded_error" | "server_is_overloaded" | "timeout_error" => 529,
        _ => return None,
    })
}

/// The context window that an overflow message names.
fn stated_limit(message: &str) -> Option<u64> {
    ["maximum context length is ", " > "].into_iter().find_map(|lead| {
        let (_, rest) = message.split_once(lead)?;
        rest.split([' ', ',', '.']).next()?.parse().ok()
    })
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number(RETRY_AFTER.as_str(), 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(header(headers, RETRY_AFTER.as_str())?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use ErrorKind::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn tells_faults_that_heal_from_those_that_do_not() {
        let overflow = |limit| ContextOverflow { limit };
        let vllm =
            "This model's maximum context length is 4096 tokens. However, you requested 5000";
        let cases = [
            (Some(400), json!({"message": vllm}), overflow(Some(4096))),
            (Some(413), json!({"type": "request_too_large"}), overflow(None)),
            (
                Some(429),
                json!({"message": "Request too large for gpt on tokens per min"}),
                overflow(None),
            ),
            (Some(400), json!({"message": "Your credit balance is too low"}), NoCredit),
            (
                Some(400),
                json!({"message": "block is bound to a different conversation"}),
                StaleThinking,
            ),
            (Some(400), json!({"message": "tools.0: bad schema"}), Rejected),
            (Some(404), json!("model 'x' not found"), UnknownModel),
            (Some(409), json!({"type": "conflict_error"}), Server),
            (Some(502), json!("<html>Bad Gateway</html>"), Overloaded),
            (None, json!({"type": "overloaded_error"}), Overloaded),
            (None, json!({"code": "slow_down"}), RateLimited),
            (None, json!({"type": "api_error"}), Server),
            (None, json!({"code": "server_error"}), Server),
            (None, json!({"code": "misalignment_policy_violation"}), Rejected),
            (None, json!({"code": "image_too_large"}), Rejected),
            (None, json!({"code": "data_residency_mismatch"}), Rejected),
            (Some(429), json!({"code": "credit_balance_exhausted"}), NoCredit),
            (Some(429), json!({"code": "project_spend_limit_exceeded"}), NoCredit),
        ];
        for (status, error, expected) in cases {
            assert_eq!(kind(&error, status), expected, "{error}");
        }
    }

    #[test]
    fn finds_an_error_wherever_a_format_puts_it() {
        let error = json!({"message": "no"});
        for event in [
            json!({"type": "error", "error": error}),
            json!({"type": "error", "message": "no"}),
            json!({"type": "response.failed", "response": {"error": error}}),
            json!({"choices": [{"finish_reason": "error", "error": error}]}),
            json!({"error": "no"}),
        ] {
            assert_eq!(error_in(&event).map(message), Some("no"), "{event}");
        }
        assert_eq!(
            error_in(&json!({"type": "response.created", "response": {"error": null}})),
            None
        );
    }

    #[test]
    fn reads_each_form_of_retry_after() {
        let read = |name: &'static str, value: &str| {
            retry_after(&HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]))
        };
        assert_eq!(read("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(read("retry-after", "1.5"), Some(Duration::from_millis(1500)));
        assert!(
            read("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").unwrap()
                > Duration::from_secs(3600)
        );
        for nonsense in ["-1", "NaN", "1e300", "soon"] {
            assert_eq!(read("retry-after", nonsense), None);
        }
    }
}
