//! `cargo xtask live`: runs each built-in team on a tiny project, against the user's own provider.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use kumi_model::{Catalog, ProviderSettings};
use kumi_testkit::{Request, Response, Value, Wire, call, json};

use crate::rig::{Rig, assigned, complete};

/// How the variables begin that say where a provider is and how to reach it, in either case.
const PASSED_ON: [&str; 8] = [
    "ANTHROPIC_",
    "OPENAI_",
    "KUMI_LOCAL_",
    "SSL_CERT_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
];
/// Bounds a team on a local model, which no budget does.
const MOST_REQUESTS: &str = "--max-turns=80";

/// It leaves out its first argument, which `hunt` is to find.
const SUM: &str = "total=0\nshift\nfor n; do total=$((total + n)); done\necho \"$total\"\n";
/// It runs its argument as a command, which `review` is to find.
const GREET: &str = "# Called with the name from the sign-up form.\neval \"echo Hello, $1\"\n";

type Env = BTreeMap<String, String>;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The teams to check; by default all
    teams: Vec<Team>,
    /// The model; by default the provider's cheapest
    #[arg(long)]
    model: Option<String>,
    /// Check this binary instead of building a release one
    #[arg(long, value_name = "PATH")]
    kumi: Option<PathBuf>,
    /// Rehearse against the scripted server, with no key and at no cost
    #[arg(long)]
    scripted: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Team {
    Review,
    Build,
    Hunt,
    Debate,
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let kumi = self.kumi.clone().map_or_else(crate::build, Ok)?;
        let kumi = kumi.canonicalize().with_context(|| kumi.display().to_string())?;
        let is_chosen = |team: &&Team| self.teams.is_empty() || self.teams.contains(team);
        let mut failures = 0;
        for &team in Team::value_variants().iter().filter(is_chosen) {
            let (rig, result) = self.play(team, &kumi)?;
            let spent = result["total_cost_usd"].as_f64().unwrap_or_default();
            let bill = format!("{} requests, ${spent:.4}", result["num_turns"]);
            match team.judge(&rig, &result) {
                Ok(()) => println!("{team}: ok ({bill})"),
                Err(reason) => {
                    println!("{team}: FAILED ({bill}): {reason}");
                    failures += 1;
                }
            }
        }
        ensure!(failures == 0, "{failures} of the teams failed");
        Ok(())
    }

    /// Runs a team in a project of its own, with Kumi's progress on stderr, and returns its result.
    fn play(&self, team: Team, kumi: &Path) -> Result<(Rig, Value)> {
        let rig = Rig::new(kumi, &env::temp_dir())?;
        rig.write("sum.sh", SUM)?;
        rig.commit()?;
        rig.write("greet.sh", GREET)?;
        let env = if self.scripted { rehearse(&rig) } else { users_provider() };

        let mut run = rig.command(kumi);
        run.arg(team.to_string()).args(team.arguments());
        run.args(["--model", &priced_model(&env, self.model.as_deref())?]);
        run.arg(format!("--max-budget-usd={}", f64::from(team.cents()) / 100.0));
        run.args([MOST_REQUESTS, "--output-format=json"]).envs(env).stderr(Stdio::inherit());
        let result = serde_json::from_slice(&run.output()?.stdout);
        Ok((rig, result.context("Kumi printed no result")?))
    }
}

impl Team {
    /// Its share of the budget.
    fn cents(self) -> u8 {
        match self {
            Self::Review | Self::Debate => 15,
            Self::Build => 35,
            Self::Hunt => 25,
        }
    }

    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Review => &[],
            Self::Build => &[
                "A POSIX shell script, double.sh, that prints twice its one argument",
                "--builders=1",
                "--permission-mode=acceptEdits",
            ],
            Self::Hunt => &["`sh sum.sh 1 2 3` prints 5, not 6", "--hypotheses=2"],
            Self::Debate => &["Should sum.sh be rewritten in Python?", "--rounds=1"],
        }
    }

    /// Checks that the team settled, and that its work has what any working model would give.
    fn judge(self, rig: &Rig, result: &Value) -> Result<()> {
        ensure!(result["is_error"] == false, "{}: {}", result["subtype"], result["errors"]);
        // What a model wrote is only read here, since this is outside the sandbox.
        let read = |name| fs::read_to_string(rig.project().join(name)).context(name);
        let said = result["result"].as_str().unwrap_or_default().to_owned();
        let (work, wanted) = match self {
            Self::Review => (said, "greet.sh:2"),
            Self::Build => (read("double.sh")?, "$"),
            Self::Hunt => (read("findings.md")?, "shift"),
            Self::Debate => (said, "verdict"),
        };
        ensure!(work.to_lowercase().contains(wanted), "`{wanted}` is missing from:\n{work}");
        Ok(())
    }
}

fn users_provider() -> Env {
    let is_passed_on = |name: &str| PASSED_ON.iter().any(|it| name.to_uppercase().starts_with(it));
    let variables = env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables.filter(|(name, _)| is_passed_on(name)).collect()
}

/// The model to use. One without a price is refused, because no budget could hold it.
fn priced_model(env: &Env, wanted: Option<&str>) -> Result<String> {
    let word = |error: kumi_model::Error| anyhow!("{error}\n{}", error.hint().unwrap_or_default());
    let catalog = Catalog::new(env, ProviderSettings::default()).map_err(word)?;
    let cheapest = match catalog.providers().next() {
        Some("anthropic") => Some("haiku"),
        Some("openai") => Some("gpt-6-luna"),
        _ => None,
    };
    let model = catalog.resolve(wanted.or(cheapest)).map_err(word)?;
    let name = model.info().spec();
    ensure!(model.info().price.is_some(), "{name} has no price; name another with --model");
    Ok(name)
}

/// Has the rig's server play every member, and returns the way to it.
fn rehearse(rig: &Rig) -> Env {
    rig.server.respond(scripted);
    let variables = rig.server.env(Wire::Messages).into_iter();
    variables.map(|(name, value)| (name.to_owned(), value)).collect()
}

fn scripted(request: &Request) -> Response {
    let done = |result| complete(request, result);
    match assigned(request).as_str() {
        "plan" => {
            let task = json!({"id": "script", "subject": "Write it", "writes": "double.sh"});
            [call("TaskCreate", task), done("One task.")].into()
        }
        "script" => {
            let file = json!({"file_path": "double.sh", "content": "echo $(($1 * 2))\n"});
            [call("Write", file), done("Written.")].into()
        }
        "review.security" => done("[high] greet.sh:2 The name is run.\nFix: Use printf.").into(),
        "findings" => done("Cause: `shift` drops the first number.").into(),
        "verdict" => done("Verdict: no.").into(),
        _ => done("No findings.").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_teams_together_cost_under_a_dollar() {
        assert!(Team::value_variants().iter().map(|team| team.cents()).sum::<u8>() < 100);
    }

    #[test]
    fn only_a_model_with_a_price_is_used() {
        for key in ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"] {
            let env = Env::from([(key.to_owned(), "unused".to_owned())]);

            assert!(priced_model(&env, None).is_ok());
            let refusal = priced_model(&env, Some("novel")).unwrap_err().to_string();
            assert!(refusal.contains("has no price"), "{refusal}");
        }
    }
}
