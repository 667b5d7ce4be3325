//! Works out who takes part in a team, and under which names its tasks know them.

use std::collections::HashSet;
use std::path::Path;

use kumi_core::{Condition, MemberName, MemberSpec, Refusal, TaskId, TaskSpec, limits};

/// Members, and the tasks that name them.
#[derive(Clone)]
pub(super) struct Cast {
    pub(super) members: Vec<MemberSpec>,
    pub(super) tasks: Vec<TaskSpec>,
}

impl Cast {
    /// Leaves out the members whose `when` is false. One that `holds` cannot judge stays as it is.
    pub(super) fn keep(&mut self, holds: impl Fn(&Condition) -> Option<bool>) {
        let absent = self.members.extract_if(.., |member| {
            let verdict = member.when.as_ref().and_then(&holds);
            member.when.take_if(|_| verdict.is_some());
            verdict == Some(false) || member.agents.as_ref().is_some_and(Vec::is_empty)
        });
        let absent = absent.map(|member| member.name).collect();
        self.leave_out(&absent);
    }

    /// Leaves out the members that wait for a change to other files than these.
    pub(super) fn keep_for<'a>(&mut self, changed: impl Iterator<Item = &'a Path> + Clone) {
        self.keep(|condition| match condition {
            Condition::Changed(scope) => Some(changed.clone().any(|path| scope.contains(path))),
            Condition::Exists(_) | Condition::Equals(_) => None,
        });
    }

    /// Takes out the tasks of `absent` members. What those blocked waits for their blockers.
    fn leave_out(&mut self, absent: &HashSet<MemberName>) {
        let goes = |task: &mut TaskSpec| {
            let had_voices = !task.each.is_empty();
            task.each.retain(|name| !absent.contains(name));
            reviewers(task).for_each(|review| _ = review.take_if(|name| absent.contains(name)));
            (had_voices && task.each.is_empty())
                || task.owner.as_ref().is_some_and(|name| absent.contains(name))
        };
        let mut gone: Vec<_> = self.tasks.extract_if(.., goes).collect();
        while let Some(TaskSpec { id, blocked_by, .. }) = gone.pop() {
            let is_gone = |blocker: &mut TaskId| Some(&*blocker) == id.as_ref();
            for task in self.tasks.iter_mut().chain(&mut gone) {
                if task.blocked_by.extract_if(.., is_gone).count() > 0 {
                    task.blocked_by.extend(blocked_by.iter().cloned());
                }
            }
        }
    }

    /// Adds `suffix` to every name, id and output, so that another copy of the cast can join too.
    pub(super) fn rename(&mut self, suffix: &str) {
        let rename = |name: &mut MemberName| *name = name.suffixed(suffix);
        self.members.iter_mut().for_each(|member| rename(&mut member.name));
        for task in &mut self.tasks {
            task.id.iter_mut().chain(&mut task.blocked_by).for_each(|id| *id = id.suffixed(suffix));
            task.owner.iter_mut().chain(&mut task.each).for_each(rename);
            reviewers(task).flatten().for_each(rename);
            if let Some(output) = &mut task.output {
                let extension = output.extension().unwrap_or_default().to_owned();
                let stem = output.file_stem().unwrap_or_default().display().to_string();
                output.set_file_name(stem + suffix);
                output.add_extension(extension);
            }
        }
    }

    /// Refuses a reviewer of subtasks that is not a member. The core checks the other names.
    pub(super) fn check_subtasks(&self) -> Result<(), Refusal> {
        let names = || self.members.iter().map(|member| &member.name);
        for TaskSpec { id, subtasks, .. } in &self.tasks {
            let reviewer = subtasks.as_ref().and_then(|it| it.review.clone());
            if let Some((task, name)) = id.clone().zip(reviewer)
                && !names().any(|known| *known == name)
            {
                return Err(Refusal::UnknownAssignee { task, name, known: names().collect() });
            }
        }
        Ok(())
    }

    /// Lets the name of a member with `agents` or a `count` stand for its copies.
    pub(super) fn name_copies(&mut self) {
        for mut member in std::mem::take(&mut self.members) {
            let Some(agents) = member.agents.take() else {
                self.members.push(member);
                continue;
            };
            let copy = |agent: String| MemberSpec {
                name: member.name.suffixed(suffix_for(&agent)),
                agent: Some(agent),
                ..member.clone()
            };
            let copies: Vec<_> = agents.into_iter().map(copy).collect();
            stand_for(&member.name, copies.iter().map(|it| it.name.clone()), &mut self.tasks);
            self.members.extend(copies);
        }
        for MemberSpec { name, count, .. } in &self.members {
            if let Some(count) = count {
                let numbers = 1..=(count.get() as usize).min(limits::MEMBERS);
                let copies = numbers.map(|number| name.suffixed(format!("-{number}")));
                stand_for(name, copies, &mut self.tasks);
            }
        }
    }
}

fn reviewers(task: &mut TaskSpec) -> impl Iterator<Item = &mut Option<MemberName>> {
    std::iter::once(&mut task.review).chain(task.subtasks.iter_mut().map(|it| &mut it.review))
}

/// An agent may be named by its path, which cannot be part of a member's name.
fn suffix_for(agent: &str) -> String {
    let file = agent.rsplit('/').next().unwrap_or(agent).trim_end_matches(".md");
    format!("-{}", file.replace(|c: char| !c.is_alphanumeric(), "-"))
}

/// Puts `copies` in place of `name`: all of them in `each`, and as an owner or reviewer, each in turn.
fn stand_for(
    name: &MemberName,
    copies: impl Iterator<Item = MemberName> + Clone,
    tasks: &mut [TaskSpec],
) {
    let mut next = copies.clone().cycle();
    let mut replace = |slot: &mut Option<MemberName>| {
        if slot.as_ref() == Some(name) {
            *slot = next.next();
        }
    };
    for task in tasks {
        if let Some(at) = task.each.iter().position(|voice| voice == name) {
            task.each.splice(at..=at, copies.clone());
        }
        replace(&mut task.owner);
        reviewers(task).for_each(&mut replace);
    }
}
