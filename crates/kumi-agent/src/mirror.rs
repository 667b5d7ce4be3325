//! Copies of a team's state in Claude Code's file shapes, for the scripts that hooks run.
//!
//! Kumi never reads them back.

use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::io::{self, Write as _};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use kumi_core::{Address, Member, MemberName, Task, TaskStatus, Team};
use kumi_journal::{Entry, Journal, Line};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// A file of this name marks a folder as the mirror of the team whose folder it names.
const MARK: &str = ".kumi";

/// A team's mirror under Claude Code's folder, and its members' transcripts.
#[derive(Debug)]
pub struct Mirror {
    team: String,
    team_dir: PathBuf,
    claude_dir: PathBuf,
    /// What each file was last written with. The lock also keeps writers in order.
    written: Arc<tokio::sync::Mutex<HashMap<PathBuf, Value>>>,
    /// The last journal entry in each member's transcript.
    transcribed: Arc<Mutex<HashMap<MemberName, i64>>>,
}

impl Mirror {
    /// The mirror of the team called `team`, whose own folder is `team_dir`. It writes nothing yet.
    pub fn new(team: &str, team_dir: &Path, claude_dir: &Path) -> Self {
        let (written, transcribed) = Default::default();
        Self {
            team: team.into(),
            team_dir: team_dir.into(),
            claude_dir: claude_dir.into(),
            written,
            transcribed,
        }
    }

    fn folders(&self) -> [PathBuf; 2] {
        ["tasks", "teams"].map(|kind| self.claude_dir.join(kind).join(&self.team))
    }

    /// Brings the tasks, the roster and the inboxes up to date.
    pub async fn refresh(&self, journal: &Journal) -> io::Result<()> {
        let mut written = self.written.clone().lock_owned().await;
        let files = journal.read(|team| self.files(team));
        let (folders, owner) = (self.folders(), self.team_dir.clone());
        tokio::task::spawn_blocking(move || {
            folders.iter().try_for_each(|folder| claim(folder, &owner))?;
            for (gone, _) in written.extract_if(|path, _| !files.contains_key(path)) {
                fs::remove_file(gone)?;
            }
            for (path, content) in files {
                if written.get(&path) != Some(&content) {
                    write_json(&path, &content)?;
                    written.insert(path, content);
                }
            }
            Ok(())
        })
        .await?
    }

    /// Removes the folders that this team made.
    pub async fn remove(&self) -> io::Result<()> {
        let _writers = self.written.lock().await;
        let mut ours =
            self.folders().into_iter().filter(|folder| is_marked(folder, &self.team_dir));
        ours.try_for_each(fs::remove_dir_all)
    }

    fn files(&self, team: &Team) -> HashMap<PathBuf, Value> {
        let [tasks, folder] = self.folders();
        let task_file =
            |task: &Task| (tasks.join(format!("{}.json", task.id)), describe_task(task));
        let inbox = |member: &Member| {
            (folder.join(format!("inboxes/{}.json", member.name())), inbox(team, member))
        };
        let id = |name: &MemberName| format!("{name}@{}", self.team);
        let members = team.roster().map(|member| {
            let spec = &member.profile.spec;
            json!({
                "agentId": id(&spec.name), "name": spec.name, "agentType": agent_type(member),
                "model": spec.model, "color": spec.color, "planModeRequired": spec.require_plan.is_some(),
                "backendType": "in-process", "isActive": member.has_work(),
            })
        });
        let config = json!({
            "name": self.team, "leadAgentId": id(&MemberName::lead()), "leadSessionId": self.team,
            "members": members.collect::<Vec<_>>(),
        });
        let files = team.tasks().map(task_file).chain(team.roster().map(inbox));
        files.chain([(folder.join("config.json"), config)]).collect()
    }

    pub(crate) fn transcript_path(&self, member: &MemberName) -> PathBuf {
        self.team_dir.join(format!("transcripts/{member}.jsonl"))
    }

    /// Brings a member's transcript up to date.
    pub(crate) async fn transcribe(
        &self,
        journal: &Journal,
        member: &MemberName,
    ) -> io::Result<()> {
        let (path, member, transcribed) =
            (self.transcript_path(member), member.clone(), self.transcribed.clone());
        let session = self.team.clone();
        journal.sync().await;
        let write = move |store: &mut kumi_journal::Store| {
            let mut transcribed = transcribed.lock();
            let last = transcribed.entry(member.clone()).or_default();
            let mut lines = Vec::new();
            let latest =
                store.each_line_after(Some(member.as_str()), *last, |line| lines.push(line));
            let latest = latest.map_err(io::Error::other)?;
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let mut options = fs::File::options();
            let file = options
                .create(true)
                .write(true)
                .append(*last > 0)
                .truncate(*last == 0)
                .open(path)?;
            let mut file = io::BufWriter::new(file);
            for line in lines.iter().filter_map(|line| describe_line(line, &session)) {
                writeln!(file, "{line}")?;
            }
            *last = latest;
            file.flush()
        };
        journal.with_store(write).await
    }
}

/// The agent type as Claude Code names it.
pub(crate) fn agent_type(member: &Member) -> &str {
    let unnamed = if member.name().is_lead() { "team-lead" } else { "general-purpose" };
    member.profile.spec.agent.as_deref().unwrap_or(unnamed)
}

fn is_marked(folder: &Path, owner: &Path) -> bool {
    fs::read(folder.join(MARK)).is_ok_and(|mark| mark == owner.as_os_str().as_encoded_bytes())
}

fn claim(folder: &Path, owner: &Path) -> io::Result<()> {
    if is_marked(folder, owner) {
        return Ok(());
    }
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    DirBuilder::new().mode(0o700).create(folder).map_err(|error| {
        io::Error::new(
            error.kind(),
            format!("{} is not this team's to write to: {error}", folder.display()),
        )
    })?;
    fs::write(folder.join(MARK), owner.as_os_str().as_encoded_bytes())
}

/// Replaces a file at once, since a script may be reading it.
pub fn write_json(path: &Path, content: &Value) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&serde_json::to_vec_pretty(content)?)?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

fn describe_task(task: &Task) -> Value {
    let mut file = json!({
        "id": task.id, "subject": task.spec.subject, "description": task.spec.description,
        "activeForm": task.spec.subject, "status": task.status(), "blocks": task.blocks,
        "blockedBy": task.spec.blocked_by,
    });
    if let Some(owner) = task.owner() {
        file["owner"] = json!(owner);
    }
    if task.status() == TaskStatus::Completed {
        file["metadata"] = json!({"result": task.result});
    }
    file
}

fn inbox(team: &Team, member: &Member) -> Value {
    let own = team.mail().iter().filter(|mail| match &mail.letter.to {
        Address::Member(name) => name == member.name(),
        Address::Everyone => mail.from.member() != Some(member.name()),
    });
    own.map(|mail| {
        json!({
            "from": mail.from.member().map_or("user", MemberName::as_str), "text": mail.letter.text,
            "timestamp": iso_time(mail.at), "type": "message", "read": !member.has_unread(mail.id),
        })
    })
    .collect()
}

fn iso_time(at: kumi_core::Timestamp) -> String {
    jiff::Timestamp::from_millisecond(at.0.cast_signed()).unwrap_or_default().to_string()
}

fn describe_line(line: &Line, session: &str) -> Option<Value> {
    let text = |text: &str| json!({"type": "text", "text": text});
    let (role, content): (_, Vec<_>) = match &line.entry {
        Entry::Opened { .. } => return None,
        Entry::Input(inputs) => ("user", inputs.iter().map(|input| text(&input.text)).collect()),
        Entry::Result { call, output } => {
            let result = json!({"type": "tool_result", "tool_use_id": call, "content": output.text(), "is_error": output.is_error});
            ("user", vec![result])
        }
        Entry::Reply(reply) => {
            let calls = reply.calls().into_iter().map(|call| {
                json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.input.ok()})
            });
            let said = Some(reply.text()).filter(|said| !said.is_empty());
            ("assistant", said.iter().map(|said| text(said)).chain(calls).collect())
        }
    };
    let message = json!({"role": role, "content": content});
    Some(
        json!({"type": role, "sessionId": session, "timestamp": iso_time(line.at), "message": message}),
    )
}
