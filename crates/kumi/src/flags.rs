//! The flags of every command that hosts a team.

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::SignedDuration;
use kumi_core::{Cap, Effort, Money, PermissionMode};
use kumi_report::Severity;
use kumi_runtime::Options;
use strum::VariantNames;

/// The flags of a run.
#[derive(Debug, clap::Args)]
pub(crate) struct RunFlags {
    #[command(flatten)]
    models: Models,
    #[command(flatten)]
    permissions: Permissions,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    configuration: Configuration,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    workers: Workers,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Models")]
struct Models {
    /// The lead's model: sonnet, opus, haiku, a model id, or PROVIDER/ID
    #[arg(long)]
    model: Option<String>,
    /// The teammates' model; by default the lead's
    #[arg(long, value_name = "MODEL")]
    teammate_model: Option<String>,
    /// Another vendor's agent for teammates that name none, and for the lead unless --model is
    /// given: claude, codex, gemini, opencode, or a command that speaks ACP
    #[arg(long, value_name = "AGENT")]
    driver: Option<String>,
    /// How hard the models think
    #[arg(long, value_parser = keyword::<Effort>())]
    effort: Option<Effort>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Permissions")]
struct Permissions {
    /// What members may do without asking
    #[arg(long, value_name = "MODE", value_parser = keyword::<PermissionMode>())]
    permission_mode: Option<PermissionMode>,
    /// The same as `--permission-mode bypassPermissions`
    #[arg(long, conflicts_with = "permission_mode")]
    dangerously_skip_permissions: bool,
    /// Rules for calls that run unasked, such as "Edit,Bash(npm test:*)"; repeatable
    #[arg(long = "allowedTools", alias = "allowed-tools", value_name = "RULES")]
    allowed_tools: Vec<String>,
    /// Rules for calls that never run; repeatable
    #[arg(long = "disallowedTools", alias = "disallowed-tools", value_name = "RULES")]
    disallowed_tools: Vec<String>,
    /// Another folder that members may work in; repeatable
    #[arg(long, value_name = "DIR")]
    add_dir: Vec<PathBuf>,
    /// Queue what needs approval for `kumi approve`, instead of refusing it
    #[arg(long)]
    ask: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// The most that the run may cost; by default 20
    #[arg(long, value_name = "USD", value_parser = money)]
    max_budget_usd: Option<Money>,
    /// The most tokens that the run may use
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// The most requests that the run may make
    #[arg(long, value_name = "N")]
    max_turns: Option<u64>,
    /// The time after which the run starts no request: seconds, or such as 10m or 1h30m
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_time: Option<u64>,
    /// How many members that models spawned may be alive at once; by default 16
    #[arg(long, value_name = "N")]
    max_members: Option<usize>,
    /// The most that each member may cost
    #[arg(long, value_name = "USD", value_parser = money)]
    max_member_budget_usd: Option<Money>,
    /// The most tokens that each member may use
    #[arg(long, value_name = "N")]
    max_member_tokens: Option<u64>,
    /// The most requests that each member may make
    #[arg(long, value_name = "N")]
    max_member_turns: Option<u64>,
    /// The time after which a member starts no request
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_member_time: Option<u64>,
    /// The most that each task may cost
    #[arg(long, value_name = "USD", value_parser = money)]
    max_task_budget_usd: Option<Money>,
    /// The most tokens that each task may use
    #[arg(long, value_name = "N")]
    max_task_tokens: Option<u64>,
    /// The most requests that each task may take
    #[arg(long, value_name = "N")]
    max_task_turns: Option<u64>,
    /// The time after which a task gets no new request
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    max_task_time: Option<u64>,
}

/// Which configuration is loaded.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Configuration")]
pub(crate) struct Configuration {
    /// More settings, as a file or as JSON
    #[arg(long, value_name = "FILE|JSON")]
    settings: Option<String>,
    /// More MCP servers, as a file or as JSON; repeatable
    #[arg(long, value_name = "FILE|JSON")]
    mcp_config: Vec<String>,
    /// Trust the project for this run only
    #[arg(long)]
    trust: bool,
    /// Load no configuration from the project
    #[arg(long)]
    bare: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Running")]
struct Running {
    /// Let the lead only coordinate
    #[arg(long)]
    delegate: bool,
    /// Make one commit for each completed task
    #[arg(long)]
    commit: bool,
    /// Mirror the team in ~/.claude/tasks and ~/.claude/teams, for scripts
    #[arg(long)]
    mirror: bool,
    /// Run in the background and print the team's name; implies --ask
    #[arg(long)]
    detach: bool,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Workers")]
struct Workers {
    #[command(flatten)]
    nats: Nats,
    /// How long a member waits for a worker before it fails; by default 5m
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    worker_wait: Option<u64>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Nats {
    /// The NATS server where hosts and workers meet. NATS_USER and NATS_PASSWORD, or NATS_TOKEN,
    /// are sent to it
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// A NATS credentials file
    #[arg(long, value_name = "FILE", requires = "nats", value_parser = absolute)]
    nats_creds: Option<PathBuf>,
    /// The certificates to check the server's against, instead of the system's
    #[arg(long, value_name = "FILE", requires = "nats", value_parser = absolute)]
    nats_ca: Option<PathBuf>,
    /// A client certificate for the server
    #[arg(long, value_name = "FILE", requires_all = ["nats", "nats_key"], value_parser = absolute)]
    nats_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "nats_cert", value_parser = absolute)]
    nats_key: Option<PathBuf>,
}

impl Nats {
    pub(crate) fn address(&self) -> Option<kumi_fleet::Address> {
        Some(kumi_fleet::Address {
            url: self.nats.clone()?,
            creds: self.nats_creds.clone(),
            ca: self.nats_ca.clone(),
            identity: self.nats_cert.clone().zip(self.nats_key.clone()),
        })
    }
}

/// A team may be resumed from another folder.
fn absolute(path: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(path)
}

/// What a run prints.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// What goes to stdout: the result, one JSON object, one JSON event a line, or a review's findings
    #[arg(long = "output-format", value_name = "FORMAT", default_value = "text")]
    pub(crate) format: Format,
    /// Exit with status 1 if a finding stands that is at least this severe
    #[arg(long, value_name = "SEVERITY", value_parser = keyword::<Severity>())]
    pub(crate) fail_on: Option<Severity>,
    /// Also show bookkeeping, what models say, and failed tool calls
    #[arg(short, long)]
    pub(crate) verbose: bool,
    /// Show only warnings, errors and what waits for you
    #[arg(short, long, conflicts_with = "verbose")]
    pub(crate) quiet: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    StreamJson,
    Markdown,
    Sarif,
}

impl Format {
    pub(crate) fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::StreamJson)
    }
}

impl RunFlags {
    pub(crate) fn detaches(&self) -> bool {
        self.running.detach
    }

    pub(crate) fn options(&self) -> Options {
        let Self { models, permissions, limits, configuration, running, workers, output: _ } = self;
        let bypass =
            permissions.dangerously_skip_permissions.then_some(PermissionMode::BypassPermissions);
        let [run_cap, member_cap, task_cap] = limits.caps();
        Options {
            model: models.model.clone(),
            teammate_model: models.teammate_model.clone(),
            driver: models.driver.clone().map(Into::into),
            effort: models.effort,
            permission_mode: permissions.permission_mode.or(bypass),
            allowed_tools: permissions.allowed_tools.clone(),
            disallowed_tools: permissions.disallowed_tools.clone(),
            add_dirs: permissions.add_dir.clone(),
            run_cap,
            member_cap,
            task_cap,
            max_members: limits.max_members,
            nats: workers.nats.address(),
            worker_wait: workers.worker_wait,
            delegate: running.delegate,
            commit: running.commit,
            mirror: running.mirror,
            attended: permissions.ask || running.detach,
            ..configuration.options()
        }
    }
}

impl Configuration {
    pub(crate) fn options(&self) -> Options {
        Options {
            settings: self.settings.clone(),
            mcp_config: self.mcp_config.clone(),
            trust: self.trust,
            bare: self.bare,
            ..Options::default()
        }
    }
}

impl Limits {
    /// The run's, each member's and each task's.
    fn caps(&self) -> [Cap; 3] {
        [
            (self.max_budget_usd, self.max_tokens, self.max_turns, self.max_time),
            (
                self.max_member_budget_usd,
                self.max_member_tokens,
                self.max_member_turns,
                self.max_member_time,
            ),
            (
                self.max_task_budget_usd,
                self.max_task_tokens,
                self.max_task_turns,
                self.max_task_time,
            ),
        ]
        .map(|(cost, tokens, turns, seconds)| Cap { cost, tokens, turns, seconds })
    }
}

/// Parses one of the words that files and flags share, and lists them in the help.
pub(crate) fn keyword<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|word| word.parse())
}

fn money(text: &str) -> Result<Money, &'static str> {
    text.parse().ok().and_then(Money::from_usd).ok_or("expected dollars, such as 5 or 0.50")
}

fn seconds(text: &str) -> Result<u64, &'static str> {
    let with_units = || text.parse::<SignedDuration>().ok()?.as_secs().try_into().ok();
    text.parse().ok().or_else(with_units).ok_or("expected a time, such as 90, 10m or 1h30m")
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Line {
        prompt: Option<String>,
        #[command(flatten)]
        flags: RunFlags,
    }

    fn parse(line: &str) -> Result<Line, clap::Error> {
        Line::try_parse_from(shlex::split(&format!("kumi {line}")).unwrap())
    }

    #[test]
    fn allowed_tools_never_swallow_the_prompt() {
        let line =
            parse("--allowedTools Edit --allowed-tools 'Bash(npm test:*),Read' 'fix it'").unwrap();
        assert_eq!(line.prompt.as_deref(), Some("fix it"));
        assert_eq!(line.flags.options().allowed_tools, ["Edit", "Bash(npm test:*),Read"]);
    }

    #[test]
    fn each_limit_reaches_its_own_cap() {
        let line =
            parse("--max-turns 9 --max-member-time 1h30m --max-task-budget-usd 0.5").unwrap();
        let options = line.flags.options();
        assert_eq!(options.run_cap, Cap { turns: Some(9), ..Cap::default() });
        assert_eq!(options.member_cap, Cap { seconds: Some(5400), ..Cap::default() });
        assert_eq!(options.task_cap, Cap { cost: Money::from_usd(0.5), ..Cap::default() });
    }

    #[test]
    fn a_limit_that_is_no_amount_is_refused() {
        for flag in
            ["--max-budget-usd=-1", "--max-budget-usd=NaN", "--max-time=-5m", "--max-time=soon"]
        {
            assert!(parse(flag).is_err(), "{flag}");
        }
    }

    #[test]
    fn only_a_run_that_can_be_answered_is_attended() {
        let attended =
            ["", "--ask", "--detach"].map(|flag| parse(flag).unwrap().flags.options().attended);
        assert_eq!(attended, [false, true, true]);
    }
}
