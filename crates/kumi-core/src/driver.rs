//! What does a member's thinking: Kumi's own loop, or another vendor's agent.

use std::fmt;

use serde::{Deserialize, Serialize};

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
