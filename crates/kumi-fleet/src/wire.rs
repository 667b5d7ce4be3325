//! What a host and a worker say to each other, as JSON. Paths are relative to the tree's root.
//!
//! Any message may be lost or repeated. The host's pulse lists the calls that it still waits for.
//! The worker asks again for those that it never got, answers again those that it has finished,
//! and ends and forgets all others.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use kumi_core::{JobId, Label, MemberName, WorkerName};
use kumi_workspace::{Command, Edit, Effects, Glob, Grep, Refusal, Snapshot, Unreadable};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

/// A random name, which is safe in a subject whoever sent it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Id(u64);

impl Id {
    pub(crate) fn random() -> Self {
        Self(fastrand::u64(..))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// One stay of one workspace on one worker.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct LeaseId {
    pub team: Id,
    pub workspace: Id,
    /// The revision of the workspace's entry that a claim must replace.
    pub epoch: u64,
    /// Names its subjects. The epoch cannot, as a server that has lost its store counts anew.
    pub channel: Id,
}

/// A workspace that wants a worker.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub lease: LeaseId,
    pub member: MemberName,
    pub labels: Vec<Label>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToWorker {
    Call { id: u64, request: Parcel },
    Pulse(Pulse),
    End,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Pulse {
    pub serial: u64,
    /// The id that the next call will have.
    pub next: u64,
    /// The earlier calls that the host waits for.
    pub open: BTreeSet<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum ToHost {
    /// `process` tells apart workers of the same name.
    Claimed {
        worker: WorkerName,
        process: Id,
    },
    Reply {
        id: u64,
        reply: Parcel,
    },
    /// The answer to a pulse, with the output so far of the command that is running.
    Beat {
        missing: Vec<u64>,
        printed: Option<String>,
    },
    /// The worker has drained: the host has its answer to every command that it began.
    Gone,
}

/// A [`Request`] or a [`Reply`], or the objects that hold it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Parcel {
    Inline(Box<RawValue>),
    Shelved(Vec<Id>),
}

/// A snapshot, and the objects with its bundle, which are none if the receiver has it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Shipment {
    pub snapshot: Snapshot,
    pub bundle: Vec<Id>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    /// Asks for the snapshot that the worker last got from this team.
    Latest,
    Open(Opening),
    /// Has the checkout hold exactly this.
    Reset(Shipment),
    Work(Call, Terms),
    /// Ends the jobs of the caller with this id, and forgets what it was shown.
    Leave(Id),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Opening {
    pub tree: Shipment,
    /// What the model knows the tree's root as.
    pub alias: String,
}

/// A member that works in the tree: its owner, or a subagent.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Caller {
    pub id: Id,
    pub name: MemberName,
    pub cwd: PathBuf,
    pub may_write: bool,
}

/// What the host's rules say for one call.
#[derive(Serialize, Deserialize)]
pub(crate) struct Terms {
    pub caller: Caller,
    /// A base is relative to the tree, starts with `~`, or is absolute.
    pub unreadable: Vec<Unreadable>,
    /// The files that a search must leave out.
    pub withheld: BTreeSet<PathBuf>,
}

/// A method of [`kumi_workspace::Workspace`].
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Call {
    Resolve(PathBuf),
    Read { path: PathBuf, offset: Option<usize>, limit: Option<usize> },
    Glob(Glob),
    Grep(Grep),
    Write { path: PathBuf, text: String },
    Edit { path: PathBuf, edit: Edit },
    Run(Command),
    Start { job: JobId, script: String, network: bool, effects: Effects },
    JobOutput(JobId),
    Wait(JobId),
    Stop(JobId),
    ChangesUnseen,
    ForgetShown,
}

impl Call {
    /// Whether it may change the tree.
    pub(crate) fn acts(&self) -> bool {
        matches!(self, Self::Write { .. } | Self::Edit { .. } | Self::Run(_))
    }

    /// Whether it starts a command, and so must never be made twice.
    pub(crate) fn runs(&self) -> bool {
        matches!(self, Self::Run(_) | Self::Start { .. })
    }
}

/// An error means that the workspace on that worker is of no more use.
pub(crate) type Reply = Result<Answer, String>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    /// What the method returned.
    pub result: Result<Value, Refusal>,
    /// The tree after the call, if that changed it.
    pub checkpoint: Option<Shipment>,
    /// The files that a search would show.
    pub found: BTreeSet<PathBuf>,
}

impl From<Result<Value, Refusal>> for Answer {
    fn from(result: Result<Value, Refusal>) -> Self {
        Self { result, checkpoint: None, found: BTreeSet::new() }
    }
}
