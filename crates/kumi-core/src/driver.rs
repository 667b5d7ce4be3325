//! What does a member's thinking: Kumi's own loop, or another vendor's agent.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Listed, Member, Money, Team};

/// What runs a member. In files and flags it is one string.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Driver {
    /// Kumi's own loop, as for a member that names no driver.
    Kumi,
    /// An agent that has connected through `kumi mcp`, and takes its turns when it likes.
    Client,
    /// An agent that Kumi starts and prompts: a well-known name, or a command.
    Acp(String),
}

impl From<String> for Driver {
    fn from(written: String) -> Self {
        match written.trim() {
            "" | "kumi" => Self::Kumi,
            "mcp" => Self::Client,
            agent => Self::Acp(agent.to_owned()),
        }
    }
}

impl From<Driver> for String {
    fn from(driver: Driver) -> Self {
        driver.to_string()
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Kumi => "kumi",
            Self::Client => "mcp",
            Self::Acp(agent) => agent,
        })
    }
}

impl Member {
    /// Whether it is another vendor's agent that has reported no tokens.
    pub fn has_unknown_usage(&self) -> bool {
        self.profile.spec.driver.is_some() && self.account.usage.total_tokens() == 0
    }

    /// Whether it is another vendor's agent that has reported no cost.
    pub fn has_unknown_cost(&self) -> bool {
        self.profile.spec.driver.is_some() && self.account.cost == Money::ZERO
    }

    /// What it has cost, for the user.
    pub fn word_cost(&self) -> String {
        if self.has_unknown_cost() { "unknown".to_owned() } else { self.account.cost.to_string() }
    }

    /// Its model or else its driver, for the user.
    pub fn word_model(&self) -> Option<String> {
        let spec = &self.profile.spec;
        spec.model.clone().or_else(|| spec.driver.as_ref().map(Driver::to_string))
    }
}

impl Team {
    /// Says whose cost the team's total leaves out, if anybody's.
    pub fn word_unknown_cost(&self) -> Option<String> {
        let mut unknown = self.members().filter(|member| member.has_unknown_cost()).peekable();
        unknown.peek()?;
        Some(format!("cost unknown for {}", unknown.map(Member::name).collect::<Listed>()))
    }
}
