//! What the hooks of one event decided between them.

use serde_json::Value;

/// What the hooks of one event decided between them. The default means "carry on".
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outcome {
    /// Why the event may not go ahead; a denial, for a tool call. After a call it is feedback for the model.
    pub block: Option<String>,
    /// What hooks say about a call that none of them blocked.
    pub permission: Option<Permission>,
    /// A replacement for the call's whole input, which must be checked like any other.
    pub updated_input: Option<Value>,
    /// A replacement for the call's result.
    pub updated_output: Option<Value>,
    /// Text to add to the model's next input.
    pub context: Vec<String>,
    /// A hook answered `continue: false`: the member is to stop, for this reason. It outranks `block`.
    pub stop: Option<String>,
    /// What hooks have to say to the user.
    pub messages: Vec<String>,
    /// For the user: hooks that failed, and so decided nothing.
    pub warnings: Vec<String>,
    /// Whether one ran out of time. For `TaskCompleted` that also sets `block`.
    pub timed_out: bool,
    /// Variables that `SessionStart` hooks exported through `CLAUDE_ENV_FILE`, for later commands.
    pub exports: Vec<(String, String)>,
}

/// A hook's word on a tool call, from weakest to strongest.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    /// Do not ask the user. It never lifts a denial.
    Allow,
    /// Ask the user, for this reason.
    Ask(String),
}

impl Outcome {
    pub(crate) fn warning(text: String) -> Self {
        Self { warnings: vec![text], ..Self::default() }
    }

    /// Adds the outcome of a hook that was declared later.
    pub(crate) fn merge(mut self, later: Self) -> Self {
        self.block = join(self.block, later.block);
        self.permission = self.permission.max(later.permission).filter(|_| self.block.is_none());
        self.updated_input = later.updated_input.or(self.updated_input);
        self.updated_output = later.updated_output.or(self.updated_output);
        self.context.extend(later.context);
        self.stop = join(self.stop, later.stop);
        self.messages.extend(later.messages);
        self.warnings.extend(later.warnings);
        self.timed_out |= later.timed_out;
        self.exports.extend(later.exports);
        self
    }
}

fn join(first: Option<String>, second: Option<String>) -> Option<String> {
    first.into_iter().chain(second).reduce(|first, second| format!("{first}\n\n{second}"))
}
