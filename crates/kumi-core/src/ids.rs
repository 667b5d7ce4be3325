//! The names and numbers that identify things in a team.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::lenient::Scalar;

/// The longest name or id, in characters. Both appear in rosters, logs and file names.
const MAX_CHARS: usize = 100;

/// Text that cannot name a member or a task.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} cannot be a name or an id: use 1 to {MAX_CHARS} letters, digits, spaces or `-_.:+#`, \
     starting with a letter or digit"
)]
pub struct BadName(String);

fn check(text: &str) -> Result<Arc<str>, BadName> {
    let text = text.trim();
    let fits = |c: char| {
        c.is_alphanumeric()
            || " -_.:+#".contains(c)
            || !(c.is_ascii() || c.is_control() || c.is_whitespace())
    };
    let valid = text.starts_with(char::is_alphanumeric)
        && text.chars().count() <= MAX_CHARS
        && text.chars().all(fits);
    if valid { Ok(text.into()) } else { Err(BadName(text.chars().take(MAX_CHARS + 1).collect())) }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
        pub struct $name(Arc<str>);

        impl $name {
            /// The text as it was written. It is safe as a file name and in a terminal.
            pub fn as_str(&self) -> &str {
                &self.0
            }

            /// A related name, such as `review.2` for `review`.
            #[must_use]
            pub fn suffixed(&self, suffix: impl fmt::Display) -> Self {
                let suffix = suffix.to_string();
                let room = MAX_CHARS.saturating_sub(suffix.chars().count());
                Self(self.0.chars().take(room).chain(suffix.chars()).collect::<String>().into())
            }
        }

        impl std::str::FromStr for $name {
            type Err = BadName;

            fn from_str(text: &str) -> Result<Self, BadName> {
                check(text).map(Self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                Scalar::deserialize(input)?.0.parse().map_err(de::Error::custom)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                Scalar::json_schema(generator)
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

name! {
    /// Something that a worker has and a member may ask for, such as `linux` or `gpu`.
    Label
}

name! {
    /// What a worker calls itself.
    WorkerName
}

name! {
    /// A member's name, unique in its team.
    MemberName
}

name! {
    /// A task's id, unique in its team and never reused.
    TaskId
}

impl MemberName {
    const LEAD: &str = "team-lead";

    /// The lead's name, which is the same in every team.
    pub fn lead() -> Self {
        Self(Self::LEAD.into())
    }

    /// Whether this names the lead.
    pub fn is_lead(&self) -> bool {
        self.as_str() == Self::LEAD
    }
}

impl From<u64> for TaskId {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

macro_rules! serial {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

serial! {
    /// A message's number, counted from 1 in its team.
    MailId
}

serial! {
    /// The number of a request for approval, counted from 1 in its team.
    ApprovalId
}

serial! {
    /// A background job's number, counted from 1 in its team.
    JobId
}

serial! {
    /// Milliseconds since the Unix epoch.
    Timestamp
}

serial! {
    /// A model request's place in the queue for the budget.
    Ticket
}
