//! Why a team cannot start, or cannot go on.

use std::path::PathBuf;

use kumi_config::{AgentError, FileError, TeamError};
use kumi_core::{MemberName, Refusal};

/// Why a team cannot start, or cannot go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub enum Error {
    #[error("there is nothing to review: no uncommitted changes, and no commits beyond the base")]
    NothingToReview,
    #[error("the team needs a value for {}", .0.iter().map(|(name, _)| name).collect::<kumi_core::Listed>())]
    MissingInputs(Vec<(String, Option<String>)>),
    #[error("this project is not trusted, and {} would run programs or change the environment", .path.display())]
    Untrusted { path: PathBuf },
    #[error("this team edits files, which this run does not allow, and nobody is there to ask")]
    NeedsEdits,
    #[error("the diff is too large to review: {0}")]
    DiffTooLarge(String),
    #[error("the team has just ended")]
    Ended,
    #[error("the team has no members")]
    NoMembers,
    #[error("the team has no tasks, and no member has a prompt")]
    NoWork,
    #[error("team {0} was stopped before it began")]
    NeverBegan(String),
    #[error("the team has a lead of its own")]
    HasLead,
    #[error("the settings forbid bypassPermissions")]
    BypassDisabled,
    #[error("{member}: {problem}")]
    Member { member: MemberName, problem: String },
    #[error("context {source_name}: {problem}")]
    Context { source_name: String, problem: String },
    #[error("{0}")]
    Denied(String),
    #[error("{}: {cause}", .path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    #[error(transparent)]
    Outside(#[from] kumi_acp::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Team(TeamError),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Rule(#[from] kumi_permissions::RuleError),
    #[error(transparent)]
    Refusal(#[from] Refusal),
    #[error(transparent)]
    Model(#[from] kumi_model::Error),
    #[error(transparent)]
    Workspace(#[from] kumi_workspace::Error),
    #[error(transparent)]
    Fleet(#[from] kumi_fleet::Error),
    #[error(transparent)]
    Client(#[from] kumi_client::Error),
    #[error(transparent)]
    Journal(#[from] kumi_journal::Error),
}

impl From<TeamError> for Error {
    fn from(error: TeamError) -> Self {
        match error {
            TeamError::MissingInputs(inputs) => Self::MissingInputs(
                inputs.into_iter().map(|(name, it)| (name, it.description)).collect(),
            ),
            other => Self::Team(other),
        }
    }
}

impl Error {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        let fixed = match self {
            Self::NothingToReview => "name a commit or a range, such as `kumi review HEAD`",
            Self::Untrusted { .. } => {
                "look at it with `kumi inspect`; then pass --trust (or run `kumi trust`), or --bare to ignore it"
            }
            Self::Ended => "`kumi resume` carries it on",
            Self::NoMembers => {
                "list some under `members`, or give a PROMPT so that there is a lead"
            }
            Self::NoWork => "list some under `tasks`, or give a PROMPT so that there is a lead",
            Self::HasLead => "carry it on with `kumi resume`, and join it with `kumi mcp --join`",
            Self::NeedsEdits => "pass --permission-mode acceptEdits, or --ask to approve each edit",
            Self::DiffTooLarge(_) => "review some of its paths at a time",
            Self::NeverBegan(_) => "start it again",
            Self::BypassDisabled => {
                "use --permission-mode acceptEdits, with --allowedTools for the rest"
            }
            Self::MissingInputs(inputs) => {
                let flags = inputs.iter().map(|(name, description)| {
                    format!("--var {name}=<{}>", description.as_deref().unwrap_or("value"))
                });
                return Some(format!("pass {}", flags.collect::<Vec<_>>().join(" ")));
            }
            Self::Outside(error) => return error.hint(),
            Self::File(error) => return error.hint(),
            Self::Team(error) => return error.hint(),
            Self::Agent(error) => return error.hint(),
            Self::Rule(error) => return error.hint(),
            Self::Refusal(refusal) => refusal.hint()?,
            Self::Model(error) => return error.hint(),
            Self::Workspace(error) => return error.hint(),
            Self::Fleet(error) => return error.hint(),
            Self::Client(error) => return error.hint(),
            Self::Journal(error) => return error.hint(),
            Self::Member { .. } | Self::Context { .. } | Self::Denied(_) | Self::Io { .. } => {
                return None;
            }
        };
        Some(fixed.to_owned())
    }
}
