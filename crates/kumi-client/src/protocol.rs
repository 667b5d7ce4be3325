//! The control socket, by which every front end steers and watches a host.
//!
//! Each line is one JSON value. A client sends [`Command`]s and gets one [`Response`] to each.
//! After [`Command::Watch`] the host sends nothing but [`kumi_journal::Update`]s. The socket lies
//! in the team's private folder, which members' commands cannot see, so whoever reaches it is the user.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use kumi_core::{Address, ApprovalId, Cap, MemberName, MemberSpec, PermissionMode, Reset, Verdict};
use serde::{Deserialize, Serialize};
use tokio::net::{UnixListener, UnixStream};

use crate::error::At;
use crate::{Error, TeamDir, Tenure};

/// The longest command, well above the longest message that a team takes.
pub const COMMAND_BYTES: usize = 4 << 20;

/// What the user asks of a running team.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the fields are named for what they hold")]
pub enum Command {
    /// Sends a message. One that starts with `/` and the name of a skill runs that skill.
    Send { to: Address, text: String },
    /// Adds a teammate.
    Spawn { member: Box<MemberSpec> },
    /// Stops a member for good, and frees its tasks.
    Stop { member: String },
    /// Ends a member's turn.
    Interrupt { member: String },
    /// Decides on an entry in the approval queue.
    Answer { approval: ApprovalId, verdict: Verdict },
    /// Clears or compacts a member's conversation.
    Reset { member: String, reset: Reset },
    /// Changes a member's model.
    SetModel { member: String, model: String },
    /// Changes the permission mode of a member and of those that inherited theirs from it.
    SetMode { member: String, mode: PermissionMode },
    /// Turns delegate mode on or off.
    SetDelegate { on: bool },
    /// Replaces the ceilings, and starts turns and time afresh.
    SetLimits { run: Cap, member: Cap, task: Cap },
    /// Ends the host. The team can be resumed.
    Suspend,
    /// Follows the team. A viewer that `stays` keeps the host up when there is nothing to do.
    Watch { stays: bool },
    /// Gives up the user's powers: after the response, the connection is this teammate's MCP stream.
    Join { name: MemberName },
}

/// What came of a command: a sentence for the user either way. A success is on disk.
pub type Response = Result<String, String>;

/// The socket's address. On Linux it is short however deep the folder lies, for as long as the
/// file is open: an address has room for only about a hundred bytes.
pub(crate) fn address(path: &Path) -> io::Result<(PathBuf, File)> {
    use std::os::fd::AsRawFd;
    let folder = File::open(path)?;
    let base = if cfg!(target_os = "linux") {
        PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()))
    } else {
        path.to_owned()
    };
    Ok((base.join("control.sock"), folder))
}

/// Connects to the [`Listener`] in `folder`.
pub async fn connect_in(folder: &Path) -> io::Result<UnixStream> {
    let (address, _folder) = address(folder)?;
    UnixStream::connect(address).await
}

/// A host's socket, which is removed when this is dropped.
#[derive(Debug)]
pub struct Listener {
    socket: UnixListener,
    address: (PathBuf, File),
}

impl Listener {
    /// Listens for the clients of `team`.
    pub fn bind(team: &TeamDir, _: &Tenure) -> Result<Self, Error> {
        Self::bind_in(team.path()).at(team.path())
    }

    /// Listens in `folder`, which must be the caller's alone.
    pub fn bind_in(folder: &Path) -> io::Result<Self> {
        let address = address(folder)?;
        // One that is there was left by a host that was killed.
        drop(fs::remove_file(&address.0));
        let socket = UnixListener::bind(&address.0)?;
        fs::set_permissions(&address.0, Permissions::from_mode(0o600))?;
        Ok(Self { socket, address })
    }

    /// The next client.
    pub async fn accept(&self) -> io::Result<UnixStream> {
        self.socket.accept().await.map(|(stream, _)| stream)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.address.0));
    }
}
