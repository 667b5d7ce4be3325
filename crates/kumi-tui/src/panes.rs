//! Gives each teammate a pane of the terminal multiplexer that Kumi runs in.
//!
//! A pane runs `kumi attach --member` directly, with no shell to wait for and no keys to garble.
//! It only displays, so nothing here can fail a teammate, and it closes when that viewer ends.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use kumi_core::MemberName;
use tokio::process::Command;
use tokio::sync::Mutex;

/// The most panes that one UI opens. The grid shows any further teammates.
const PANES: usize = 16;
/// How long a multiplexer may take over one command.
const PATIENCE: Duration = Duration::from_secs(10);
/// The smallest pane that a split may leave, in columns and rows.
const SMALLEST: (u32, u32) = (40, 10);

/// Splits the session in which it is run, and gives the new one the command in its argument.
const ITERM2_SCRIPT: &str = "on run argv
tell application \"iTerm2\" to tell current session of current window
split vertically with default profile command (item 1 of argv)
end tell
end run";

/// A program that has panes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Multiplexer {
    /// tmux.
    Tmux {
        /// The pane that Kumi runs in, such as `%3`.
        pane: String,
    },
    /// WezTerm.
    WezTerm,
    /// Zellij.
    Zellij,
    /// iTerm2.
    ITerm2,
}

/// Opens panes, one at a time.
#[derive(Debug, Clone)]
pub struct Panes {
    multiplexer: Multiplexer,
    launcher: Vec<String>,
    cwd: PathBuf,
    opened: Arc<Mutex<usize>>,
}

/// A pane as tmux lists it.
struct Pane {
    id: String,
    columns: u32,
    rows: u32,
    /// `TEAM/MEMBER`, if Kumi opened it.
    shows: String,
}

impl Panes {
    /// `launcher` is the command line that runs Kumi with this process's state folder, in `cwd`.
    pub fn new(multiplexer: Multiplexer, launcher: Vec<String>, cwd: PathBuf) -> Self {
        Self { multiplexer, launcher, cwd, opened: Arc::default() }
    }

    pub(crate) async fn open(self, team: String, member: MemberName) -> Result<(), String> {
        let mut opened = self.opened.lock().await;
        if *opened >= PANES && !matches!(self.multiplexer, Multiplexer::Tmux { .. }) {
            return Ok(());
        }
        *opened += 1;
        let (cwd, name) = (self.cwd.to_string_lossy(), member.as_str());
        let launcher = self.launcher.iter().map(String::as_str);
        let viewer: Vec<_> = launcher.chain(["attach", &team, "--member", name]).collect();
        let outcome = match &self.multiplexer {
            Multiplexer::Tmux { pane } => tmux(pane, &team, name, &cwd, &viewer).await,
            Multiplexer::WezTerm => {
                let split = ["cli", "split-pane", "--right", "--cwd", &cwd, "--"];
                run("wezterm", split.iter().chain(&viewer)).await.map(drop)
            }
            Multiplexer::Zellij => {
                let split = ["run", "--close-on-exit", "--name", name, "--cwd", &cwd, "--"];
                run("zellij", split.iter().chain(&viewer)).await.map(drop)
            }
            Multiplexer::ITerm2 => iterm2(&cwd, &viewer).await,
        };
        outcome.map_err(|cause| format!("{member} has no pane, but ctrl+g shows it: {cause}"))
    }
}

/// Asks tmux afresh what there is to split, because the user may have closed any pane.
async fn tmux(own: &str, team: &str, name: &str, cwd: &str, viewer: &[&str]) -> Result<(), String> {
    let format = "#{pane_id} #{pane_width} #{pane_height} #{@kumi}";
    let listing = run("tmux", ["list-panes", "-s", "-t", own, "-F", format]).await?;
    let panes: Vec<_> = listing.lines().filter_map(Pane::parse).collect();
    let (family, shows) = (format!("{team}/"), format!("{team}/{name}"));
    let ours: Vec<_> = panes.iter().filter(|pane| pane.shows.starts_with(&family)).collect();
    if ours.len() >= PANES || ours.iter().any(|pane| pane.shows == shows) {
        return Ok(());
    }
    let split = match ours.iter().rev().max_by_key(|pane| pane.columns * pane.rows) {
        Some(largest) => largest.split(),
        None => panes.iter().find(|pane| pane.id == own).and_then(Pane::split_own),
    };
    let window = run("tmux", ["display-message", "-p", "-t", own, "#{session_id}:"]).await?;
    let place = split.unwrap_or(["new-window", "-t", window.trim(), "-n", team]);
    let cwd = cwd.replace('#', "##");
    let flags = ["-d", "-P", "-F", "#{pane_id}", "-c", &cwd, "--"];
    // tmux takes an argument that ends in a semicolon for the end of a command.
    let verbatim =
        |word: &&str| word.strip_suffix(';').map_or(word.to_string(), |w| format!("{w}\\;"));
    let pane = run("tmux", place.iter().chain(&flags).chain(viewer).map(verbatim)).await?;
    let set = |option, value| ["set-option", "-p", "-t", pane.trim(), option, value, ";"];
    // This fails only if the pane has closed already, which is no harm.
    let _ = run("tmux", [set("@kumi", &shows), set("remain-on-exit", "off")].concat()).await;
    Ok(())
}

impl Pane {
    fn parse(line: &str) -> Option<Self> {
        // A member's name may have spaces in it.
        let mut fields = line.splitn(4, ' ');
        Some(Self {
            id: fields.next()?.to_owned(),
            columns: fields.next()?.parse().ok()?,
            rows: fields.next()?.parse().ok()?,
            shows: fields.next().unwrap_or_default().to_owned(),
        })
    }

    /// The command that halves it, across its longer side if both halves stay readable.
    fn split(&self) -> Option<[&str; 5]> {
        let (wide, tall) = (self.columns > 2 * SMALLEST.0, self.rows > 2 * SMALLEST.1);
        let beside = wide && (!tall || self.columns > 4 * self.rows);
        (wide || tall).then(|| self.halve(if beside { "-h" } else { "-v" }))
    }

    /// The same for Kumi's own pane, which keeps its height and at least one and a half widths.
    fn split_own(&self) -> Option<[&str; 5]> {
        (self.columns >= 3 * SMALLEST.0).then(|| self.halve("-h"))
    }

    fn halve<'a>(&'a self, direction: &'a str) -> [&'a str; 5] {
        ["split-window", "-t", &self.id, direction, "-l50%"]
    }
}

async fn iterm2(cwd: &str, viewer: &[&str]) -> Result<(), String> {
    let enter = ["/bin/sh", "-c", "cd \"$0\" && exec \"$@\"", cwd];
    let line = shlex::try_join(enter.iter().chain(viewer).copied()).map_err(|e| e.to_string())?;
    run("osascript", ["-e", ITERM2_SCRIPT, &line]).await.map(drop)
}

async fn run(
    program: &str,
    arguments: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<String, String> {
    let mut command = Command::new(program);
    arguments.into_iter().for_each(|argument| _ = command.arg(argument.as_ref()));
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(PATIENCE, output)
        .await
        .map_err(|_| format!("{program} does not answer"))?
        .map_err(|error| format!("cannot run {program}: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pane_is_known_again_when_its_members_name_has_a_space() {
        assert_eq!(Pane::parse("%3 80 24 team/code reviewer").unwrap().shows, "team/code reviewer");
        assert_eq!(Pane::parse("%0 80 24 ").unwrap().shows, "");
    }
}
