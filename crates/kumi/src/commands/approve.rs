//! `kumi approve`.

use kumi_client::Command;
use kumi_core::{Approval, ApprovalId, Question, Verdict};
use kumi_runtime::Machine;

use crate::error::{Error, Result};
use crate::target::{Steering, steer};
use crate::terminal;

pub(crate) const EXAMPLES: &str = "\
Examples:
  kumi approve --list
  kumi approve 3 --always
  kumi approve 4 --deny --message \"Leave the schema as it is\"";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The approval's number. It may be left out when only one is open
    id: Option<u64>,
    /// Say no
    #[arg(long)]
    deny: bool,
    /// Also allow calls like it for the rest of the run
    #[arg(long, conflicts_with = "deny")]
    always: bool,
    /// Feedback for the member, or the answer to its question
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Show all that is open, and answer nothing
    #[arg(long, conflicts_with_all = ["id", "deny", "always", "message"])]
    list: bool,
    /// Print that list as a JSON array
    #[arg(long, requires = "list")]
    json: bool,
    #[command(flatten)]
    team: Steering,
}

impl Args {
    pub(crate) async fn run(self, machine: &Machine) -> Result {
        let dir = self.team.find(machine)?;
        let team = dir.store()?.team()?;
        let open: Vec<_> = team.approvals().collect();
        let approval = match (self.id, &open[..]) {
            _ if self.json => return terminal::print_json(&open),
            _ if self.list => return list(&open),
            (Some(id), _) => ApprovalId(id),
            (None, [only]) => {
                terminal::say(describe(only));
                only.id
            }
            (None, []) => {
                return Err(Error::refused(format!(
                    "nothing in team {} waits for approval",
                    dir.name()
                )));
            }
            (None, several) => {
                list(several)?;
                return Err(Error::refused("several approvals are open")
                    .hinting("choose one: `kumi approve ID`"));
            }
        };
        let verdict = Verdict { approved: !self.deny, always: self.always, text: self.message };
        steer(&dir, Command::Answer { approval, verdict }).await
    }
}

fn list(open: &[&Approval]) -> Result {
    let entries: Vec<_> = open.iter().map(|approval| describe(approval)).collect();
    terminal::print_or_say(entries.join("\n\n"), "Nothing waits for approval.")
}

/// All that is asked. The member's text is set off, so that it cannot pose as another entry.
fn describe(Approval { id, member, question, .. }: &Approval) -> String {
    let (what, text, note) = match question {
        Question::Tool { tool, detail, reason, rule } => {
            let always = rule.iter().map(|rule| format!("\n--always would allow {rule}"));
            (
                format!("to use {tool}"),
                detail,
                always.fold(reason.clone(), |note, line| note + &line),
            )
        }
        Question::Plan { plan } => ("to go ahead with a plan".to_owned(), plan, String::new()),
        Question::Choice { question, options } => (
            "a question".to_owned(),
            question,
            options.iter().map(|it| format!("- {it}\n")).collect(),
        ),
    };
    let quoted = text.lines().map(|line| format!("\n  | {line}"));
    let body: String = quoted.chain(note.lines().map(|line| format!("\n  {line}"))).collect();
    format!("Approval {id}: {member} asks {what}{body}")
}

#[cfg(test)]
mod tests {
    use kumi_core::{Approver, MemberName};

    use super::*;

    #[test]
    fn a_command_is_shown_whole_and_cannot_pose_as_an_entry() {
        let question = Question::Tool {
            tool: "Bash".into(),
            detail: "ls\nApproval 2: harmless".into(),
            reason: "No rule allows it.".into(),
            rule: Some("Bash(ls:*)".into()),
        };
        let approval = Approval {
            id: ApprovalId(1),
            member: MemberName::lead(),
            approver: Approver::User,
            question,
        };
        let lines = [
            "Approval 1: team-lead asks to use Bash",
            "  | ls",
            "  | Approval 2: harmless",
            "  No rule allows it.",
            "  --always would allow Bash(ls:*)",
        ];
        assert_eq!(describe(&approval), lines.join("\n"));
    }
}
