//! HTTP hooks: the event is posted as JSON, and only a successful JSON answer decides anything.

use std::ffi::OsStr;
use std::sync::LazyLock;

use kumi_shell::Env;
use kumi_web::Url;
use regex::{Captures, Regex};

use crate::Outcome;
use crate::reply::{self, MAX_REPLY_BYTES};
use crate::run::Run;

pub(crate) async fn post(
    run: &Run,
    url: &str,
    headers: impl IntoIterator<Item = (&String, &String)>,
    allowed: &[String],
) -> Result<Outcome, String> {
    let failed = |error: kumi_web::Error| format!("could not be reached: {error}");
    let url = Url::parse(url).map_err(|error| format!("has a URL that is not valid: {error}"))?;
    let mut request = run.team.clients.get(&url).map_err(failed)?.post(url);
    for (name, value) in
        headers.into_iter().filter(|(name, _)| !name.eq_ignore_ascii_case("content-type"))
    {
        request = request.header(name, expand(value, allowed, &run.team.setup.env));
    }
    let request = request.header("content-type", "application/json").body(run.input.to_string());
    let mut response = request.send().await.map_err(|error| failed(error.into()))?;
    if !response.status().is_success() {
        return Err(format!("answered {}", response.status()));
    }
    let (body, truncated) =
        kumi_web::read_body(&mut response, MAX_REPLY_BYTES).await.map_err(failed)?;
    match String::from_utf8_lossy(&body).trim_start() {
        _ if truncated => Err(format!("answered with more than {MAX_REPLY_BYTES} bytes")),
        json if json.starts_with('{') => reply::from_json(run.hook.event, json),
        _ => Ok(Outcome::default()),
    }
}

/// Fills in `$NAME` and `${NAME}`. A variable that is not allowed is empty.
fn expand(template: &str, allowed: &[String], env: &Env) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\$(?:\{(\w+)\}|(\w+))").expect("the pattern is valid"));
    let value = |found: &Captures<'_>| {
        let (_, [name]) = found.extract();
        let value =
            env.get(OsStr::new(name)).filter(|_| allowed.iter().any(|allowed| allowed == name));
        value.map(|value| value.to_string_lossy()).unwrap_or_default()
    };
    VARIABLE.replace_all(template, value).into_owned()
}
