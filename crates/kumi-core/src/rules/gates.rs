//! The way from handing a task in to its being completed.

use strum::VariantArray;

use super::Step;
use crate::notice::Notice;
use crate::{
    Actor, Blame, Event, Gate, MemberName, Origin, Stage, Task, TaskId, TaskSpec, Wait, clip,
    limits, tagged,
};

/// What the runtime found at a gate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GateOutcome {
    /// The task may go on.
    Passed,
    /// It may not, for this reason.
    Failed(String),
    /// At the review gate: the changes that the reviewer is to look at.
    ToReview(String),
}

impl Step<'_> {
    pub(super) fn hand_in(&mut self, id: &TaskId, result: String, inferred: bool) {
        self.emit(Event::TaskHandedIn { task: id.clone(), result, inferred });
        let task = &self.tasks[id];
        if let Some(owner) = task.owner().filter(|owner| !self.is_working_on_any(owner)).cloned() {
            self.end_waits(&owner, |wait| matches!(wait, Wait::Job { .. } | Wait::Hold { .. }));
        }
        // Later calls of the batch may still change files, so gates wait for its end.
        if self.next_gate(&self.tasks[id], None).is_none() {
            self.complete_task(id);
            self.conclude_review(id, Ok(()));
        }
    }

    pub(super) fn is_working_on_any(&self, member: &MemberName) -> bool {
        self.members[member].tasks.iter().any(|id| self.tasks[id].stage == Stage::Working)
    }

    pub(super) fn open_handed_in(&mut self, member: &MemberName) {
        for id in self.members[member].tasks.clone() {
            if self.tasks[&id].stage == Stage::HandedIn {
                self.pass(&id, None);
            }
        }
    }

    fn next_gate(&self, task: &Task, after: Option<Gate>) -> Option<Gate> {
        let applies = |gate: &Gate| match gate {
            Gate::Verify => task.spec.verify.is_some(),
            Gate::Hooks => self.terms.completion_hooks,
            Gate::Review => task.spec.review.is_some(),
            Gate::Landing => task.attempt.isolated,
            Gate::Output => task.spec.output.is_some(),
            Gate::Commit => self.terms.commit,
        };
        let later = Gate::VARIANTS.iter().copied().filter(|gate| Some(*gate) > after);
        later.filter(|_| task.reviews().is_none()).find(applies)
    }

    fn pass(&mut self, id: &TaskId, gate: Option<Gate>) {
        match self.next_gate(&self.tasks[id], gate) {
            Some(gate) => self.emit(Event::GateOpened { task: id.clone(), gate, decisive: false }),
            None => self.complete_task(id),
        }
    }

    /// Takes the outcome of a task's `run`-th gate. One that is no longer awaited is ignored.
    pub fn gate_done(&mut self, id: &TaskId, run: u32, outcome: GateOutcome) {
        let task = &self.tasks[id];
        let Stage::AtGate(gate) = task.stage else { return };
        match outcome {
            _ if task.gate_run != run => {}
            GateOutcome::Passed => self.pass(id, Some(gate)),
            GateOutcome::Failed(output) => self.fail_gate(id, gate, &output),
            GateOutcome::ToReview(changes) => self.ask_for_review(id, &changes),
        }
    }

    /// Notes where a task's `output` went.
    pub fn output_saved(&mut self, task: &TaskId, path: std::path::PathBuf) {
        self.emit(Event::OutputSaved { task: task.clone(), path });
    }

    fn fail_gate(&mut self, id: &TaskId, gate: Gate, output: &str) {
        let task = &self.tasks[id];
        let neighbours = self.neighbours(task, gate);
        let blame = self.blame(task, gate, &neighbours);
        let (inferred, owner) = (task.inferred, task.owner().cloned());
        let output = clip(output, limits::TEXT_BYTES);
        self.emit(Event::GateFailed { task: id.clone(), gate, output: output.clone(), blame });
        let task = &self.tasks[id];
        if blame == Blame::Deferred {
            return;
        }
        if inferred {
            let said = task.result.as_deref().unwrap_or_default();
            return self.fail_task(id, format!("{said}\n\nIts {gate} gate failed:\n{output}"));
        }
        if task.failures >= limits::GATE_FAILURES {
            let reason =
                format!("it failed its gates {} times; last at {gate}:\n{output}", task.failures);
            return self.fail_task(id, reason);
        }
        match owner.filter(|owner| self.members[owner].is_alive() || owner.is_lead()) {
            Some(owner) => {
                let neighbours = if blame == Blame::Doubtful { neighbours } else { Vec::new() };
                self.notify(
                    &owner,
                    Notice::GateFailed { task: id.clone(), gate, output, neighbours },
                );
            }
            None => {
                self.orphan(id, &format!("it left, and then the {gate} gate failed:\n{output}"))
            }
        }
    }

    /// The other members' tasks whose unfinished changes this gate could have tripped over.
    fn neighbours(&self, task: &Task, gate: Gate) -> Vec<TaskId> {
        let others = self.index.dirty.iter().filter(|id| self.tasks[*id].owner() != task.owner());
        others.filter(|_| is_exposed(task, gate)).cloned().collect()
    }

    fn blame(&self, task: &Task, gate: Gate, neighbours: &[TaskId]) -> Blame {
        let attempt = &task.attempt;
        let tree_moved = is_exposed(task, gate) && attempt.tree_epoch != self.counters.tree_epoch;
        // Telling the owner is worth a request only while the owner is still changing things.
        let worth_telling = !task.inferred
            && attempt.doubtful_failures < limits::DOUBTFUL_FAILURES
            && (attempt.doubtful_failures == 0 || attempt.changed_since_failure);
        match (tree_moved, neighbours.is_empty() || attempt.decisive) {
            (false, true) => Blame::Counted,
            (false, false) if worth_telling => Blame::Doubtful,
            (_, _) => Blame::Deferred,
        }
    }

    /// Runs parked gates again if the tree has moved on since they failed.
    pub(super) fn retry_parked(&mut self) {
        let moved = |id: &&TaskId| self.tasks[*id].attempt.tree_epoch != self.counters.tree_epoch;
        for id in self.index.parked.iter().filter(moved).cloned().collect::<Vec<_>>() {
            self.unpark(&id, false);
        }
    }

    /// With nothing else moving, has one parked gate run for a verdict that counts.
    pub(super) fn decide_a_parked_task(&mut self) -> bool {
        let next = self.index.parked.iter().min_by_key(|id| self.tasks[*id].failures).cloned();
        next.inspect(|id| self.unpark(id, true)).is_some()
    }

    fn unpark(&mut self, id: &TaskId, decisive: bool) {
        if let Stage::Parked(gate) = self.tasks[id].stage {
            self.emit(Event::GateOpened { task: id.clone(), gate, decisive });
        }
    }

    fn ask_for_review(&mut self, id: &TaskId, changes: &str) {
        let task = &self.tasks[id];
        let reviewer = task.spec.review.clone();
        let gone = reviewer
            .as_ref()
            .and_then(|name| self.members.get(name))
            .is_some_and(|m| !m.is_alive());
        let author = task.owner().map(|owner| format!(" by=\"{owner}\"")).unwrap_or_default();
        let mut description = format!("It asked for:\n{}\n", task.spec.description.trim_end());
        description += &tagged("result", &author, task.result.as_deref().unwrap_or_default());
        description += &format!("\n{}", tagged("changes", "", &clip(changes, limits::TEXT_BYTES)));
        let spec = TaskSpec {
            subject: format!("Review task {id}: {}", task.spec.subject),
            description,
            owner: reviewer.filter(|_| !gone),
            ..TaskSpec::default()
        };
        let ids = (2..).map(|number| id.suffixed(format!(".review-{number}")));
        let mut ids = std::iter::once(id.suffixed(".review")).chain(ids);
        if let Some(task) = ids.find(|id| !self.id_is_taken(id)) {
            let origin = Origin::Review(id.clone());
            self.emit(Event::TaskCreated {
                task,
                spec: Box::new(spec),
                author: Actor::User,
                origin,
            });
        }
    }

    /// Ends a review that sends the work back. The review counts as done, if anybody had begun it.
    pub(super) fn reject(&mut self, review: &TaskId, feedback: String) {
        if self.tasks[review].is_running() {
            let result = format!("Sent back: {feedback}");
            self.emit(Event::TaskHandedIn { task: review.clone(), result, inferred: false });
            self.complete_task(review);
        } else {
            self.let_go(review, Event::TaskDropped { task: review.clone() });
        }
        self.conclude_review(review, Err(feedback));
    }

    /// Passes the end of a review on to the task that it was about, if it is a review.
    pub(super) fn conclude_review(&mut self, review: &TaskId, verdict: Result<(), String>) {
        let awaited = |id: &&TaskId| self.tasks[*id].stage == Stage::InReview(review.clone());
        let Some(id) = self.tasks[review].reviews().filter(awaited).cloned() else { return };
        match verdict {
            Ok(()) => self.pass(&id, Some(Gate::Review)),
            Err(feedback) => self.fail_gate(&id, Gate::Review, &feedback),
        }
    }
}

/// Whether this gate runs commands on a tree that others change too.
fn is_exposed(task: &Task, gate: Gate) -> bool {
    matches!(gate, Gate::Verify | Gate::Hooks) && !task.attempt.isolated
}
