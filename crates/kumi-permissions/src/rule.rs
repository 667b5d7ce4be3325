//! One permission rule: its syntax, and the actions that it is about.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use url::{Host, Url};

use crate::path_pattern::PathPattern;
use crate::places::normalize;
use crate::shell::Script;
use crate::wildcard::{Phrase, Wildcard};
use crate::{Action, Effect, Places};

/// A rule such as `Bash(npm test *)`, `Read(.env)` or `mcp__github`. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Rule(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    text: String,
    tool: Wildcard,
    spec: Spec,
    /// The reading as `Tool(param:value)`, which a spec may have besides its own.
    param: Option<(String, Wildcard)>,
}

#[derive(Debug)]
enum Spec {
    Everything,
    Command(Phrase),
    Path(Box<PathPattern>),
    Domain(Wildcard),
    Name(Phrase),
    ParamOnly,
}

/// A rule is read narrowly when it grants and widely when it restricts.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Grant,
    Restrict,
}

/// A rule that cannot be understood.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("the permission rule `{rule}` is not valid: {problem}")]
pub struct RuleError {
    rule: String,
    problem: String,
}

impl RuleError {
    /// What the user can do about it.
    pub fn hint(&self) -> Option<String> {
        Some(
            "Write Tool or Tool(pattern), as in Bash(npm test *), Edit(src/**) or WebFetch(domain:example.com)."
                .to_owned(),
        )
    }
}

impl Rule {
    /// Parses a rule. A path pattern that begins with a single `/` starts from `anchor`.
    pub fn parse(text: &str, anchor: &Path) -> Result<Self, RuleError> {
        let text = text.trim();
        let invalid =
            |problem: &str| RuleError { rule: text.to_owned(), problem: problem.to_owned() };
        let (tool, spec) = match text.split_once('(') {
            None => (text, "*"),
            Some((tool, rest)) => {
                let spec =
                    rest.strip_suffix(')').ok_or_else(|| invalid("it does not end with `)`"))?;
                (tool.trim_end(), spec.trim())
            }
        };
        if tool.is_empty() || !tool.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c)) {
            return Err(invalid("it does not begin with a tool's name"));
        }
        let tool = if tool == "Task" { "Agent" } else { tool };
        let param = parse_param(tool, spec);
        let spec = parse_spec(tool, spec, anchor).map_err(|problem| invalid(&problem))?;
        if matches!(spec, Spec::ParamOnly) && param.is_none() {
            return Err(invalid(&format!("{tool} takes only a pattern of the form param:value")));
        }
        Ok(Self(Arc::new(Parsed { text: text.to_owned(), tool: Wildcard::new(tool), spec, param })))
    }

    /// A rule to suggest to the user.
    pub(crate) fn suggest(text: &str) -> Option<Self> {
        Self::parse(text, Path::new("/")).ok()
    }

    /// The rule as it was written.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// Whether the action is, or may be, what this rule is about, as a hook's `if` asks.
    /// `root` is the root of the acting member's tree.
    pub fn concerns(&self, action: &Action<'_>, places: &Places, root: &Path) -> bool {
        self.covers(action, Use::Restrict)
            || match action.effect {
                Effect::Read(target) | Effect::Edit(target) => [target.written, target.resolved]
                    .map(|path| places.in_project(&normalize(path), root))
                    .iter()
                    .any(|path| self.covers_path(action.tool, path, places, Use::Restrict)),
                Effect::Run(command) => self.command().is_some_and(|phrase| {
                    let script = Script::parse(command.text, command.cwd, &places.home);
                    script.doubt.is_some() || script.calls.iter().any(|call| call.may_match(phrase))
                }),
                _ => false,
            }
    }

    /// Whether it covers the action on grounds other than a path or a command's text.
    pub(crate) fn covers(&self, action: &Action<'_>, using: Use) -> bool {
        if !self.names(action.tool, using) {
            return false;
        }
        let by_spec = match (&self.0.spec, action.effect) {
            (Spec::Everything, _) => true,
            (Spec::Domain(pattern), Effect::Fetch(url)) => pattern.matches(host(url)),
            (Spec::Name(phrase), Effect::Agent(kind)) => phrase.matches(&kind.to_lowercase()),
            (Spec::Name(phrase), Effect::Skill { name, args }) => {
                let name = name.trim_start_matches('/').to_lowercase();
                phrase.matches(&name) || phrase.matches(&format!("{name} {}", args.to_lowercase()))
            }
            _ => false,
        };
        by_spec || (using == Use::Restrict && self.covers_input(action.input))
    }

    fn covers_input(&self, input: &Value) -> bool {
        self.0.param.as_ref().is_some_and(|(name, pattern)| match input.get(name) {
            Some(Value::String(text)) => pattern.matches(text),
            Some(other) => pattern.matches(&other.to_string()),
            None => false,
        })
    }

    pub(crate) fn covers_whole_tool(&self, tool: &str, using: Use) -> bool {
        matches!(self.0.spec, Spec::Everything) && self.names(tool, using)
    }

    pub(crate) fn covers_path(&self, tool: &str, path: &Path, places: &Places, using: Use) -> bool {
        self.path(tool).is_some_and(|pattern| pattern.covers(path, places, using))
    }

    /// Its path pattern, if it has one that applies to `tool`.
    pub(crate) fn path(&self, tool: &str) -> Option<&PathPattern> {
        match &self.0.spec {
            Spec::Path(pattern) if self.names(tool, Use::Restrict) => Some(pattern),
            _ => None,
        }
    }

    pub(crate) fn command(&self) -> Option<&Phrase> {
        match &self.0.spec {
            Spec::Command(phrase) => Some(phrase),
            _ => None,
        }
    }

    fn names(&self, tool: &str, using: Use) -> bool {
        let pattern = &self.0.tool;
        if !pattern.is_exact() {
            return pattern.matches(tool)
                && (using == Use::Restrict || mcp_server(pattern.head()).is_some());
        }
        let family = match tool {
            "Glob" | "Grep" => Some("Read"),
            "Write" => Some("Edit"),
            _ => mcp_server(tool),
        };
        // A server's name may itself hold `__`.
        let may_be_server = using == Use::Restrict
            && pattern.head().starts_with("mcp__")
            && tool.strip_prefix(pattern.head()).is_some_and(|rest| rest.starts_with("__"));
        pattern.matches(tool) || family == Some(pattern.head()) || may_be_server
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

/// The `mcp__SERVER` part of `mcp__SERVER__TOOL`.
fn mcp_server(tool: &str) -> Option<&str> {
    let (server, _) = tool.strip_prefix("mcp__")?.split_once("__")?;
    tool.get(.."mcp__".len() + server.len())
}

pub(crate) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

fn parse_spec(tool: &str, spec: &str, anchor: &Path) -> Result<Spec, String> {
    Ok(match (tool, spec) {
        (_, "") => return Err("there is nothing between its parentheses".to_owned()),
        (_, "*") => Spec::Everything,
        // A rule pasted from a web page may have no-break spaces, and would silently match nothing.
        ("Bash", _) => Spec::Command(Phrase::new(&spec.replace('\u{a0}', " "))),
        ("Read" | "Edit" | "Write" | "Glob" | "Grep" | "MultiEdit" | "NotebookEdit", _) => {
            if spec.starts_with('!') {
                return Err("a pattern cannot be negated".to_owned());
            }
            Spec::Path(Box::new(
                PathPattern::parse(spec, anchor).map_err(|error| error.kind().to_string())?,
            ))
        }
        ("WebFetch", _) if spec.contains("://") && !spec.starts_with("url:") => {
            return Err("it must name a host as domain:HOST, not a URL".to_owned());
        }
        ("WebFetch", _) if let Some(domain) = spec.strip_prefix("domain:") => {
            // URLs spell their hosts in lower case and Punycode, so the pattern must too.
            let domain = Host::parse(domain.trim().trim_end_matches('.'))
                .map_err(|_| "it must name a host without a port or a path")?;
            Spec::Domain(Wildcard::new(&domain.to_string()))
        }
        ("Agent" | "Skill", _) => {
            Spec::Name(Phrase::new(&spec.trim_start_matches('/').to_lowercase()))
        }
        _ => Spec::ParamOnly,
    })
}

fn parse_param(tool: &str, spec: &str) -> Option<(String, Wildcard)> {
    let (name, value) = spec.split_once(':')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    // `Bash(timeout:*)` is about the program `timeout`, not the parameter.
    let is_prefix = tool == "Bash" && value == "*";
    (is_name && !is_prefix).then(|| (name.to_owned(), Wildcard::new(value.trim())))
}

/// Splits a list of rules, as `--allowedTools` takes it, at commas and spaces outside parentheses.
pub fn split_rules(list: &str) -> Vec<&str> {
    let mut depth = 0_usize;
    let is_separator = |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    list.split(is_separator).filter(|rule| !rule.is_empty()).collect()
}
