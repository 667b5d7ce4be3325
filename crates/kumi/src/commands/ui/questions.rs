//! What the UI asks before it starts a team. Backing out of any question ends Kumi.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use kumi_client::{State, TeamDir, one_line};
use kumi_config::{Config, TrustStore};
use kumi_core::Actor;
use kumi_model::ErrorKind;
use kumi_runtime::{BUILT_IN_TEAMS, Launch, Machine, Options};
use kumi_tui::{Screen, escape_markdown as escape};

use crate::error::{Error, Result, Status};
use crate::machine::catalog;
use crate::target::Snapshot;

/// The most teams that are offered to resume. Each one's journal is read.
const RECENT_TEAMS: usize = 20;

const PROVIDERS: &str = "\
Set one of these in your shell, then start Kumi again:

| For | Set |
|---|---|
| Anthropic | `ANTHROPIC_API_KEY` |
| OpenAI | `OPENAI_API_KEY` |
| Ollama, llama.cpp or vLLM | `KUMI_LOCAL_URL`, such as http://localhost:11434 |

A chat subscription cannot be used. `kumi doctor` checks the set-up.";

fn backed_out() -> Error {
    Error::new(Status::Success, "no team was started")
}

/// Loads the configuration. If it holds powers back and the user has not decided, asks first.
pub(super) async fn trust(
    screen: &mut Screen,
    machine: &Machine,
    options: &Options,
) -> Result<Config> {
    let (sources, store) = (machine.sources(options), TrustStore::new(&machine.config_dir));
    let (config, root) = (Config::load(&sources)?, &sources.project_root);
    if config.withheld().is_empty() || store.decisions()?.contains_key(root) {
        return Ok(config);
    }
    let powers = config.withheld().iter().map(|withheld| {
        let path = withheld.path.strip_prefix(root).unwrap_or(&withheld.path);
        format!("- {}: **{}**\n", escape(&path.to_string_lossy()), withheld.power)
    });
    let body = format!(
        "{} has configuration that can run programs as you, or loosen permissions:\n\n{}",
        escape(&root.to_string_lossy()),
        powers.collect::<String>(),
    );
    let answers = ["Not now: start without these", "Trust this project from now on"];
    if screen.choose("Do you trust this project?", &body, &answers).await?.ok_or_else(backed_out)?
        == 0
    {
        return Ok(config);
    }
    store.grant(root)?;
    Ok(Config::load(&sources)?)
}

/// Says what to do if no provider is configured. The host reports any other fault of a model.
pub(super) async fn model(
    screen: &mut Screen,
    machine: &Machine,
    config: &Config,
    options: &Options,
) -> Result<()> {
    let catalog = catalog(&machine.sources(options), config.settings())?;
    if catalog.providers().next().is_none()
        && let Err(error) = catalog.resolve(None)
        && error.kind() == ErrorKind::NotConfigured
    {
        screen.choose("Kumi needs a model", PROVIDERS, &["Quit"]).await?;
        return Err(error.into());
    }
    Ok(())
}

/// Asks for each input of the team file that has neither a value nor a default.
pub(super) async fn inputs(
    screen: &mut Screen,
    config: &Config,
    launch: &mut Launch,
) -> Result<()> {
    let Some(team) = &launch.team else { return Ok(()) };
    for (name, input) in config.team(team, BUILT_IN_TEAMS)?.inputs() {
        if input.default.is_none() && !launch.vars.contains_key(name) {
            let about = escape(input.description.as_deref().unwrap_or("Give it a value."));
            let value = screen.ask(&format!("{team} needs {name}"), &about).await?;
            launch.vars.insert(name.clone(), value.ok_or_else(backed_out)?);
        }
    }
    Ok(())
}

/// Has the user pick one of the project's recent teams.
pub(super) async fn team(screen: &mut Screen, machine: &Machine) -> Result<TeamDir> {
    let recent = machine.teams().list()?.into_iter().take(RECENT_TEAMS);
    let mut teams: Vec<_> = recent.filter_map(|dir| Snapshot::of(dir).ok()).collect();
    if teams.is_empty() {
        return Err(kumi_client::Error::NoTeams.into());
    }
    let names = teams.iter().map(|it| it.dir.name().len()).max().unwrap_or_default();
    let lines: Vec<_> = teams.iter().map(|snapshot| describe(snapshot, names)).collect();
    let picked = screen.choose("Resume a team", "", &lines).await?.ok_or_else(backed_out)?;
    Ok(teams.swap_remove(picked).dir)
}

fn describe(Snapshot { dir, team, live }: &Snapshot, names: usize) -> String {
    let started = dir.last_hosted().and_then(|time| Timestamp::try_from(time).ok());
    let started = started.unwrap_or_default().to_zoned(TimeZone::system()).strftime("%b %e %R");
    let asked = team.mail().iter().find(|mail| mail.from == Actor::User).map(|it| &it.letter.text);
    let about = asked.or(team.tasks().next().map(|task| &task.spec.subject));
    let about = one_line(about.map_or("", String::as_str), 30);
    format!("{:names$}  {started}  {:11}  {about}", dir.name(), State::of(team, *live).to_string())
}
