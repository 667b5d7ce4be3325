//! The answer to an action, and the wording that its reasons share.

use crate::Rule;

/// Whether an action may go ahead. A reason says what stands in the way and how the user can lift it.
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub enum Decision {
    /// Go ahead.
    Allow {
        /// An allow rule or `bypassPermissions` covers all of it. Such a command gets the network.
        explicit: bool,
    },
    /// The user must approve.
    Ask {
        /// Why, and how to allow it beforehand.
        reason: String,
        /// The allow rule to add if the user answers "always", where one would help.
        suggestion: Option<Rule>,
        /// An ask or deny rule is at stake, so a hook's `allow` cannot stand in for the user.
        by_rule: bool,
    },
    /// Refused.
    Deny {
        /// Why, and what would allow it.
        reason: String,
    },
}

impl Decision {
    pub(crate) const BY_DEFAULT: Self = Self::Allow { explicit: false };
    pub(crate) const EXPLICITLY: Self = Self::Allow { explicit: true };

    pub(crate) fn denied_by(rule: &Rule, what: &str) -> Self {
        Self::Deny {
            reason: format!(
                "{what} is refused by the deny rule {rule}. Only the user can allow it, by removing that rule."
            ),
        }
    }

    pub(crate) fn asked_by(rule: &Rule, what: &str) -> Self {
        Self::Ask {
            reason: format!(
                "{what} needs approval because of the ask rule {rule}. \
                 The user can approve it, or remove that rule."
            ),
            suggestion: None,
            by_rule: true,
        }
    }

    /// Asks because nothing allows the action. `flag` would allow it, and so would `suggestion`.
    pub(crate) fn ask(problem: &str, flag: Option<&str>, suggestion: Option<Rule>) -> Self {
        let by_rule =
            suggestion.iter().map(|rule| format!("--allowedTools {}", quote(rule.text())));
        let flags: Vec<String> = flag.map(str::to_owned).into_iter().chain(by_rule).collect();
        let reason = format!("{problem}. The user can allow it with {}.", flags.join(" or "));
        Self::Ask { reason, suggestion, by_rule: false }
    }
}

/// Quotes text so that the user can paste it into a shell.
pub(crate) fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
