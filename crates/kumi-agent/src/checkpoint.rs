//! The one place that every call passes: hooks, permission rules, and if need be the user.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kumi_core::{Denial, PermissionMode, Question, clip};
use kumi_hooks::{Event, HookEvent, Permission};
use kumi_journal::ToolOutput;
use kumi_model::ToolCall;
use kumi_permissions::{Action, Command, Decision, Effect, Rule, Rules, Target};
use kumi_workspace::{Protection, Warden};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{Call, Completion, Conduct, Intent, Permit, Seat, Tool, ToolError, Toolbox};

/// How much of a change is shown with a request for approval. A command is always shown whole.
const DETAIL_BYTES: usize = 20_000;

/// A call with its paths worked out.
pub(crate) struct Attempt {
    id: String,
    tool: String,
    /// As hooks are shown it: with an absolute `file_path`.
    input: Value,
    intent: Intent,
    written: PathBuf,
    resolved: PathBuf,
    cwd: PathBuf,
    /// Whether Kumi will do it for the model, rather than the model itself.
    on_behalf: bool,
    /// Whether it calls an MCP tool that does not claim to be read-only.
    changes_remotely: bool,
}

/// A call that has run.
pub(crate) struct Passed {
    attempt: Attempt,
    duration: Duration,
}

enum Ruling {
    Granted(Permit),
    /// A hook has put another input in its place, which must pass too.
    Rewritten(Value),
}

/// Runs `call` if it may run.
pub(crate) async fn run(
    seat: &Seat,
    tools: &Toolbox,
    call: &ToolCall,
    said: &str,
    after_failure: bool,
) -> (Completion, Option<Passed>) {
    let admit = async {
        let input = call.input.clone().map_err(|malformed| malformed.to_string())?;
        if call.name == "WebSearch" {
            return Err(
                "WebSearch is not available in Kumi. The user can add an MCP server that searches."
                    .into(),
            );
        }
        let tool = tools.get(&call.name)?;
        admit(seat, tool, call, input).await.map(|(attempt, permit)| (tool, attempt, permit))
    };
    let (tool, attempt, permit) = match admit.await {
        Ok(admitted) => admitted,
        Err(reason) => return (Completion::error(reason), None),
    };
    let started = Instant::now();
    let Attempt { id, tool: name, input, .. } = &attempt;
    let call = Call { seat, id, tool: name, input, permit: &permit, said, after_failure };
    let completion =
        tool.call(call).await.unwrap_or_else(|ToolError(reason)| Completion::error(reason));
    seat.authority.end_clearance();
    (completion, Some(Passed { attempt, duration: started.elapsed() }))
}

async fn admit(
    seat: &Seat,
    tool: &dyn Tool,
    call: &ToolCall,
    input: Value,
) -> Result<(Attempt, Permit), String> {
    let attempt = async |input: Value| {
        let intent = tool.intent(&input)?;
        let changes_remotely = intent == Intent::Mcp && tool.conduct(&input) == Conduct::Acting;
        let attempt = Attempt::new(seat, &call.id, &call.name, intent, input).await;
        attempt.map(|attempt| Attempt { changes_remotely, ..attempt })
    };
    let mut current = attempt(input).await?;
    let hooks = seat.fire(Event::PreToolUse(current.for_hooks())).await;
    if let Some(reason) = hooks.block {
        return Err(current.deny(seat, format!("A hook refused this call: {reason}")));
    }
    if let Some(input) = hooks.updated_input {
        current = attempt(input).await?;
    }
    let mut permission = hooks.permission;
    let mut ask_hooks = true;
    loop {
        match current.rule(seat, permission, ask_hooks).await? {
            Ruling::Granted(permit) => return Ok((current, permit)),
            Ruling::Rewritten(input) => current = attempt(input).await?,
        }
        (permission, ask_hooks) = (Some(Permission::Allow), false);
    }
}

impl Seat {
    /// Checks a command, read or write that this member's model has asked Kumi to make for it,
    /// such as a task's `verify`, as if the model had called `tool` itself.
    pub async fn authorize(
        &self,
        call_id: &str,
        tool: &str,
        intent: Intent,
    ) -> Result<Permit, String> {
        self.admit_as_it_is(Attempt::on_behalf(self, call_id, tool, intent).await?).await
    }

    /// Checks a call that another vendor's agent wants to make itself, as a call of `tool`.
    pub async fn approve(
        &self,
        call_id: &str,
        tool: &str,
        intent: Intent,
        input: Value,
    ) -> Result<Permit, String> {
        self.admit_as_it_is(Attempt::new(self, call_id, tool, intent, input).await?).await
    }

    async fn admit_as_it_is(&self, attempt: Attempt) -> Result<Permit, String> {
        let hooks = self.fire(Event::PreToolUse(attempt.for_hooks())).await;
        if let Some(reason) = hooks.block {
            return Err(attempt.deny(self, format!("A hook refused it: {reason}")));
        }
        // What a hook approves in another form is not what would be run.
        let permission =
            hooks.permission.filter(|it| hooks.updated_input.is_none() || *it != Permission::Allow);
        match attempt.rule(self, permission, true).await? {
            Ruling::Granted(permit) => Ok(permit),
            Ruling::Rewritten(_) => {
                Err(attempt.deny(self, "A hook allows it only in another form.".into()))
            }
        }
    }

    /// Checks a task's `output`, which is relative to the project's root, as this member's write.
    pub async fn authorize_output(&self, call_id: &str, path: &Path) -> Result<(), String> {
        let root = self.workspace.root();
        let permit = self.authorize(call_id, "Write", Intent::Edit(root.join(path))).await?;
        self.authority.may_change(permit.path.strip_prefix(root).unwrap_or(&permit.path))
    }

    /// Whether the rules, with these `extra` ones, let a command of this member's run unasked, and
    /// if so whether it gets the network.
    pub async fn allows_unasked(&self, command: &str, extra: Rules) -> Result<bool, String> {
        let intent = Intent::Run { command: command.to_owned(), network: false };
        match Attempt::on_behalf(self, "", "Bash", intent).await?.decide(self, extra).await {
            Decision::Allow { explicit } => Ok(explicit),
            Decision::Ask { reason, .. } | Decision::Deny { reason } => Err(reason),
        }
    }
}

impl Attempt {
    async fn new(
        seat: &Seat,
        id: &str,
        tool: &str,
        intent: Intent,
        mut input: Value,
    ) -> Result<Self, String> {
        let (mut written, mut resolved) = (PathBuf::new(), PathBuf::new());
        if let Intent::Read(path) | Intent::Edit(path) = &intent {
            written = match path.strip_prefix("~") {
                Ok(below) => seat.commons.home.join(below),
                Err(_) => seat.workspace.cwd().join(path),
            };
            resolved =
                seat.workspace.resolve(&written).await.map_err(|refusal| refusal.to_string())?;
            if let Some(file_path) = input.get_mut("file_path") {
                *file_path = written.to_string_lossy().into();
            }
        }
        let (id, tool, cwd) = (id.to_owned(), tool.to_owned(), seat.workspace.cwd().to_owned());
        let (on_behalf, changes_remotely) = (false, false);
        Ok(Self { id, tool, input, intent, written, resolved, cwd, on_behalf, changes_remotely })
    }

    async fn on_behalf(seat: &Seat, id: &str, tool: &str, intent: Intent) -> Result<Self, String> {
        let input = match &intent {
            Intent::Read(path) | Intent::Edit(path) => json!({"file_path": path.to_string_lossy()}),
            Intent::Run { command, .. } => json!({"command": command}),
            Intent::Fetch(url) => json!({"url": url}),
            Intent::Agent(kind) => json!({"subagent_type": kind}),
            Intent::Skill { name, args } => json!({"skill": name, "args": args}),
            Intent::Mcp | Intent::Team => json!({}),
        };
        Ok(Self { on_behalf: true, ..Self::new(seat, id, tool, intent, input).await? })
    }

    fn action(&self) -> Action<'_> {
        let target = Target { written: &self.written, resolved: &self.resolved };
        let effect = match &self.intent {
            Intent::Read(_) => Effect::Read(target),
            Intent::Edit(_) => Effect::Edit(target),
            Intent::Run { command, network } => Effect::Run(Command {
                text: command,
                cwd: &self.cwd,
                network: *network,
                resolve: &kumi_workspace::real,
            }),
            Intent::Fetch(url) => Effect::Fetch(url),
            Intent::Mcp => Effect::Mcp,
            Intent::Agent(kind) => Effect::Agent(kind),
            Intent::Skill { name, args } => Effect::Skill { name, args },
            Intent::Team => Effect::Other,
        };
        Action { tool: &self.tool, input: &self.input, effect }
    }

    fn for_hooks(&self) -> kumi_hooks::ToolCall<'_> {
        kumi_hooks::ToolCall { id: &self.id, action: self.action() }
    }

    async fn decide(&self, seat: &Seat, extra: Rules) -> Decision {
        if self.changes_remotely {
            return seat.authority.decide_remote_change(&self.action());
        }
        let runs = matches!(self.intent, Intent::Run { .. });
        let acts = runs || matches!(self.intent, Intent::Edit(_));
        if acts && !self.on_behalf && seat.authority.is_delegating() {
            let reason =
                "You are in delegate mode: give edits and commands to a teammate.".to_owned();
            return Decision::Deny { reason };
        }
        let confined =
            runs && !matches!(seat.commons.site.protection().await, Protection::None { .. });
        seat.authority.decide(&self.action(), confined, extra)
    }

    async fn rule(
        &self,
        seat: &Seat,
        hooks: Option<Permission>,
        ask_hooks: bool,
    ) -> Result<Ruling, String> {
        let (reason, suggestion, by_rule) = match (self.decide(seat, Rules::default()).await, hooks)
        {
            (Decision::Deny { reason }, _) => return Err(self.deny(seat, reason)),
            (_, Some(Permission::Ask(reason))) => {
                (format!("A hook asks for approval: {reason}"), None, true)
            }
            (Decision::Allow { explicit }, _) => return Ok(self.grant(seat, explicit)),
            (Decision::Ask { by_rule: false, .. }, Some(Permission::Allow)) => {
                return Ok(self.grant(seat, true));
            }
            (Decision::Ask { reason, suggestion, by_rule }, _) => (reason, suggestion, by_rule),
        };
        if ask_hooks {
            let hooks = seat.fire(Event::PermissionRequest(self.for_hooks())).await;
            match (hooks.block, hooks.permission, hooks.updated_input) {
                (Some(reason), ..) => {
                    return Err(self.deny(seat, format!("A hook refused this call: {reason}")));
                }
                (_, Some(Permission::Allow), Some(input)) if !by_rule => {
                    return Ok(Ruling::Rewritten(input));
                }
                // This hook is the user's stand-in at the prompt, so it answers for an ask rule too.
                (_, Some(Permission::Allow), None) => return Ok(self.grant(seat, true)),
                _ => {}
            }
        }
        self.ask_user(seat, reason, suggestion).await
    }

    async fn ask_user(
        &self,
        seat: &Seat,
        reason: String,
        suggestion: Option<Rule>,
    ) -> Result<Ruling, String> {
        if seat.authority.mode() == PermissionMode::DontAsk {
            return Err(self.deny(seat, format!("{reason} Nobody is asked in dontAsk mode.")));
        }
        let question = Question::Tool {
            tool: self.tool.clone(),
            detail: self.detail(),
            reason: reason.clone(),
            rule: suggestion.as_ref().map(|rule| rule.text().to_owned()),
        };
        let Some(verdict) = seat.ask_user(question).await else {
            return Err(self.deny(seat, reason));
        };
        if !verdict.approved {
            let feedback =
                verdict.text.map(|text| format!(" They say: {text}")).unwrap_or_default();
            return Err(self.deny(seat, format!("The user refused this call.{feedback}")));
        }
        if let Some(rule) = suggestion.filter(|_| verdict.always) {
            seat.authority.allow_always(rule);
        }
        Ok(self.grant(seat, true))
    }

    fn grant(&self, seat: &Seat, explicit: bool) -> Ruling {
        if matches!(self.intent, Intent::Edit(_)) {
            seat.authority.clear_for_editing(&self.resolved);
        }
        Ruling::Granted(Permit { path: self.resolved.clone(), network: explicit })
    }

    /// Records the refusal, and returns its reason for the model.
    fn deny(&self, seat: &Seat, reason: String) -> String {
        let (tool_name, tool_use_id) = (self.tool.clone(), self.id.clone());
        let denial = Denial {
            tool_name,
            tool_use_id,
            tool_input: self.input.clone(),
            reason: reason.clone(),
        };
        seat.journal.transact(|team| team.denied(&seat.name, denial));
        reason
    }

    /// What the user is shown.
    fn detail(&self) -> String {
        let lines = |field: &str, sign: char| -> String {
            let text = self.input[field].as_str().unwrap_or_default();
            text.lines().map(|line| format!("\n{sign}{line}")).collect()
        };
        match &self.intent {
            Intent::Run { command, .. } => command.clone(),
            Intent::Read(_) => self.resolved.display().to_string(),
            Intent::Edit(_) => {
                let change =
                    lines("old_string", '-') + &lines("new_string", '+') + &lines("content", '+');
                format!("{}{}", self.resolved.display(), clip(&change, DETAIL_BYTES))
            }
            Intent::Fetch(url) => url.to_string(),
            _ => clip(&self.input.to_string(), DETAIL_BYTES),
        }
    }
}

impl Passed {
    /// Runs the hooks that follow a call, and returns its output as they leave it.
    pub(crate) async fn tell_hooks(&self, seat: &Seat, output: ToolOutput) -> ToolOutput {
        let kind =
            if output.is_error { HookEvent::PostToolUseFailure } else { HookEvent::PostToolUse };
        if !seat.has_hooks(kind) {
            return output;
        }
        let (call, text) = (self.attempt.for_hooks(), output.text());
        let response = match self.attempt.intent {
            Intent::Run { .. } => json!({"stdout": text, "stderr": "", "interrupted": false}),
            Intent::Edit(_) => {
                json!({"filePath": self.attempt.input["file_path"], "success": true})
            }
            _ => json!({"content": text}),
        };
        let event = match kind {
            HookEvent::PostToolUse => {
                Event::PostToolUse { call, response, duration: self.duration }
            }
            _ => Event::PostToolUseFailure { call, error: text },
        };
        let hooks = seat.fire(event).await;
        if let Some(feedback) = hooks.block {
            seat.journal.transact(|team| team.relay_hook(&seat.name, &feedback, true));
        }
        match hooks.updated_output {
            Some(Value::String(text)) => ToolOutput::ok(text),
            Some(other) => ToolOutput::ok(other.to_string()),
            None => output,
        }
    }
}
