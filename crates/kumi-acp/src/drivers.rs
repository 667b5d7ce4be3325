//! The agents that Kumi knows by name, and what each needs from the machine.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use kumi_shell::{Command, Env};

use crate::Error;

/// An agent that Kumi knows by name.
#[derive(Debug)]
pub struct Known {
    /// What a team file calls it.
    pub name: &'static str,
    /// The command that starts it.
    pub command: &'static str,
    package: &'static str,
    /// What Kumi adds to any command that starts it.
    arguments: &'static str,
    /// A variable that only the user can decide to set, and what it is for.
    consent: Option<(&'static str, &'static str)>,
    /// The mode in which it asks before it acts.
    mode: Option<&'static str>,
    /// Arguments that have it ask about everything and do without a sandbox of its own, which
    /// cannot always start inside Kumi's. They take the place of `mode` there.
    when_sandboxed: Option<&'static str>,
    /// Variables that have it ask, and keep its team tools in sight.
    settings: &'static [(&'static str, &'static str)],
    /// How the names of its own variables begin.
    variables: &'static [&'static str],
    /// Where it keeps its sign-in and sessions.
    folders: &'static [Folder],
    /// Its files directly in the home folder, which it may read.
    files: &'static [&'static str],
    /// Whether the cost that it reports begins at zero in each process, not in each session.
    counts_cost_by_process: bool,
    /// Whether it gives a call's shell command as the title, and not in the input.
    titles_commands: bool,
}

/// What is true of an agent unless its entry says otherwise.
const USUAL: Known = Known {
    name: "",
    command: "",
    package: "",
    arguments: "",
    consent: None,
    mode: None,
    when_sandboxed: None,
    settings: &[],
    variables: &[],
    folders: &[],
    files: &[],
    counts_cost_by_process: false,
    titles_commands: false,
};

#[derive(Debug)]
struct Folder {
    /// A variable that moves it, and the way on from there.
    moved_by: (&'static str, &'static str),
    /// Otherwise, its place in the home folder.
    usual: &'static str,
    /// What in it can make a later, unconfined run start a program or follow instructions.
    guarded: &'static [&'static str],
}

/// Guarded even where they are missing. An agent may have to make the others itself.
const NEVER_CREATED: [&str; 2] = ["settings.json", "settings.local.json"];

const fn opencode(variable: &'static str, usual: &'static str) -> Folder {
    Folder { moved_by: (variable, "opencode"), usual, guarded: &[] }
}

/// The agents that Kumi knows by name.
pub const KNOWN: &[Known] = &[
    Known {
        name: "claude",
        command: "claude-agent-acp",
        package: "@agentclientprotocol/claude-agent-acp",
        mode: Some("default"),
        settings: &[("ENABLE_TOOL_SEARCH", "false")],
        variables: &["ANTHROPIC_", "CLAUDE_"],
        folders: &[Folder {
            moved_by: ("CLAUDE_CONFIG_DIR", ""),
            usual: ".claude",
            guarded: &[
                // It lies here when the folder is moved, and names MCP servers and trusted projects.
                ".claude.json",
                "settings.json",
                // A run in the home folder takes this for its project's.
                "settings.local.json",
                "CLAUDE.md",
                "agents",
                "commands",
                "hooks",
                "plugins",
                "rules",
                "skills",
            ],
        }],
        files: &[".claude.json"],
        counts_cost_by_process: true,
        ..USUAL
    },
    Known {
        name: "codex",
        command: "codex-acp",
        package: "@zed-industries/codex-acp",
        mode: Some("read-only"),
        when_sandboxed: Some("-c approval_policy=untrusted -c sandbox_mode=danger-full-access"),
        settings: &[("INITIAL_AGENT_MODE", "read-only")],
        variables: &["OPENAI_", "CODEX_"],
        folders: &[Folder {
            moved_by: ("CODEX_HOME", ""),
            usual: ".codex",
            guarded: &["config.toml", "AGENTS.md", "hooks.json", "rules"],
        }],
        ..USUAL
    },
    Known {
        name: "gemini",
        command: "gemini --acp",
        package: "@google/gemini-cli",
        // Its requests do not say which server a tool is from.
        arguments: " --allowed-tools 'mcp_kumi_*'",
        consent: Some((
            "GEMINI_CLI_TRUST_WORKSPACE",
            "it has the team tools only in a folder that it trusts, and every worktree is a new one",
        )),
        titles_commands: true,
        mode: Some("default"),
        variables: &["GEMINI_", "GOOGLE_"],
        folders: &[Folder {
            moved_by: ("GEMINI_CLI_HOME", ".gemini"),
            usual: ".gemini",
            guarded: &["settings.json", "GEMINI.md", "commands", "extensions"],
        }],
        ..USUAL
    },
    Known {
        name: "opencode",
        command: "opencode acp",
        package: "opencode-ai",
        settings: &[("OPENCODE_PERMISSION", r#"{"edit":"ask","bash":"ask","webfetch":"ask"}"#)],
        variables: &["OPENCODE_"],
        folders: &[
            opencode("XDG_DATA_HOME", ".local/share/opencode"),
            opencode("XDG_STATE_HOME", ".local/state/opencode"),
            opencode("XDG_CACHE_HOME", ".cache/opencode"),
            Folder {
                guarded: &["opencode.json", "opencode.jsonc", "AGENTS.md", "plugin", "plugins"],
                ..opencode("XDG_CONFIG_HOME", ".config/opencode")
            },
        ],
        ..USUAL
    },
];

impl Known {
    /// The command that installs it.
    pub fn install(&self) -> String {
        format!("npm install -g {}", self.package)
    }

    fn program(&self) -> &'static str {
        self.command.split(' ').next().unwrap_or_default()
    }

    fn owns(&self, variable: &OsStr) -> bool {
        self.variables.iter().any(|start| variable.as_encoded_bytes().starts_with(start.as_bytes()))
    }
}

impl Folder {
    fn path(&self, env: &Env, home: &Path) -> PathBuf {
        let (variable, below) = self.moved_by;
        let moved = env.get(OsStr::new(variable)).map(Path::new).filter(|it| it.is_absolute());
        moved.map_or_else(|| home.join(self.usual), |base| base.join(below).components().collect())
    }
}

/// How an agent is started: by a known name, or by any command.
#[derive(Debug, Clone)]
pub struct Driver {
    written: String,
    command: String,
    program: String,
    mode: Option<&'static str>,
    /// Also for a command that runs a known agent's program with other arguments.
    known: Option<&'static Known>,
}

/// What an agent's process gets from the machine.
// Not `Debug`, because the environment may hold keys.
#[derive(Default)]
pub struct Footprint {
    /// Its whole environment.
    pub env: Env,
    /// Its own folders, which need not exist yet.
    pub writable: Vec<PathBuf>,
    /// Its own files and folders that it must not change.
    pub read_only: Vec<PathBuf>,
    /// The folders and files of the other agents.
    pub hidden: Vec<PathBuf>,
}

impl Driver {
    /// The driver that a team file or a flag names as `written`.
    pub fn parse(written: &str) -> Result<Self, Error> {
        let named = KNOWN.iter().find(|known| known.name == written);
        let command = named.map_or(written, |known| known.command).to_owned();
        let program = shlex::split(&command).and_then(|words| words.into_iter().next());
        let program = program.ok_or_else(|| Error::NoCommand(written.to_owned()))?;
        let file = Path::new(&program).file_name();
        let known = KNOWN.iter().find(|known| file == Some(OsStr::new(known.program())));
        let Known { mode, arguments, .. } = *known.unwrap_or(&USUAL);
        let command = command + arguments;
        Ok(Self { written: written.to_owned(), command, program, mode, known })
    }

    /// This driver, for a process that Kumi confines.
    #[must_use]
    pub fn sandboxed(self) -> Self {
        match self.known.and_then(|known| known.when_sandboxed) {
            Some(arguments) => {
                Self { command: format!("{} {arguments}", self.command), mode: None, ..self }
            }
            None => self,
        }
    }

    /// The shell command that starts the agent.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// The mode in which it asks before it acts, if it has modes.
    pub fn mode(&self) -> Option<&'static str> {
        self.mode
    }

    /// Whether the running cost that it reports starts again when a session is loaded.
    pub fn counts_cost_by_process(&self) -> bool {
        self.known.is_some_and(|known| known.counts_cost_by_process)
    }

    /// Whether it gives a call's shell command as the title.
    pub fn titles_commands(&self) -> bool {
        self.known.is_some_and(|known| known.titles_commands)
    }

    /// Checks that the user has set what only they can decide to.
    pub fn check_consent(&self, env: &Env) -> Result<(), Error> {
        match self.known.and_then(|known| known.consent) {
            Some((variable, why))
                if env.get(OsStr::new(variable)).is_none_or(|it| it != "true") =>
            {
                Err(Error::NeedsConsent { driver: self.written.clone(), variable, why })
            }
            _ => Ok(()),
        }
    }

    /// Checks, without running it, that the program would be found from `cwd`.
    pub fn find(&self, cwd: &Path, env: &Env) -> Result<(), Error> {
        if Command::new(&self.program, cwd, env).exists() {
            return Ok(());
        }
        let (driver, program) = (self.written.clone(), self.program.clone());
        Err(Error::Missing { driver, program, install: self.known.map(Known::install) })
    }

    /// What the agent gets, given the user's `env` and what is left of it without providers' keys.
    pub fn footprint(&self, env: &Env, keyless: &Env, home: &Path) -> Footprint {
        let mut footprint = Footprint { env: keyless.clone(), ..Footprint::default() };
        for other in KNOWN.iter().filter(|it| self.known.is_none_or(|own| own.name != it.name)) {
            footprint.env.retain(|name, _| !other.owns(name));
            footprint.hidden.extend(other.folders.iter().map(|folder| folder.path(env, home)));
            footprint.hidden.extend(other.files.iter().map(|file| home.join(file)));
        }
        let Some(own) = self.known else { return footprint };
        footprint.env.extend(env.clone().into_iter().filter(|(name, _)| own.owns(name)));
        footprint.env.extend(own.settings.iter().map(|(name, value)| (name.into(), value.into())));
        footprint.read_only.extend(own.files.iter().map(|file| home.join(file)));
        for folder in own.folders {
            let path = folder.path(env, home);
            let guarded = folder.guarded.iter().map(|name| path.join(name));
            let guarded = guarded.filter(|path| {
                path.exists() || NEVER_CREATED.iter().any(|name| path.ends_with(name))
            });
            footprint.read_only.extend(guarded);
            footprint.writable.push(path);
        }
        footprint
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(names: &[&str]) -> Env {
        names.iter().map(|name| (name.into(), "/value".into())).collect()
    }

    fn footprint(driver: &str) -> Footprint {
        let keyless = ["CODEX_HOME", "GEMINI_API_KEY", "LANG"];
        let all = [&keyless[..], &["ANTHROPIC_API_KEY", "OPENAI_API_KEY"]].concat();
        Driver::parse(driver).unwrap().footprint(&env(&all), &env(&keyless), Path::new("/home"))
    }

    #[test]
    fn an_agent_gets_its_own_keys_and_folders_and_no_others() {
        for driver in ["codex", "/opt/bin/codex-acp -c model=o3"] {
            let Footprint { env: given, writable, hidden, .. } = footprint(driver);
            let names = Vec::from_iter(given.keys());
            assert_eq!(names, ["CODEX_HOME", "INITIAL_AGENT_MODE", "LANG", "OPENAI_API_KEY"]);
            assert_eq!(writable, [Path::new("/value")]);
            assert!(hidden.contains(&"/home/.claude".into()) && !hidden.contains(&writable[0]));
        }
    }

    #[test]
    fn claude_cannot_change_its_settings_or_servers_in_a_moved_folder() {
        let moved = tempfile::tempdir().unwrap();
        std::fs::write(moved.path().join(".claude.json"), "{}").unwrap();
        let env = Env::from([("CLAUDE_CONFIG_DIR".into(), moved.path().into())]);
        let footprint = Driver::parse("claude").unwrap().footprint(&env, &env, Path::new("/home"));
        for name in [".claude.json", "settings.json", "settings.local.json"] {
            assert!(footprint.read_only.contains(&moved.path().join(name)), "{name}");
        }
    }

    #[test]
    fn an_unknown_agent_gets_no_keys() {
        assert_eq!(footprint("my-agent --acp").env, env(&["LANG"]));
    }

    #[test]
    fn gemini_is_not_made_to_trust_a_folder_behind_the_users_back() {
        let gemini = Driver::parse("gemini").unwrap();
        assert!(matches!(gemini.check_consent(&Env::new()), Err(Error::NeedsConsent { .. })));
        let given = Env::from([("GEMINI_CLI_TRUST_WORKSPACE".into(), "true".into())]);
        assert!(gemini.check_consent(&given).is_ok());
    }

    #[test]
    fn text_that_is_no_command_is_refused() {
        for text in ["", "  ", "agent 'open"] {
            assert!(matches!(Driver::parse(text), Err(Error::NoCommand(_))), "{text}");
        }
    }
}
