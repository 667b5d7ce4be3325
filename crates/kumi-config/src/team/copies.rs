//! Weighs a team before its members and tasks are copied, since a small file can ask for billions.

use std::collections::HashMap;
use std::num::NonZeroU32;

use kumi_core::{MemberSpec, TeamSpec};
use serde::Serialize;

use crate::limits;

/// The section, and the place in it, of the item whose copies take the team past its limit.
pub(super) fn first_too_many(team: &TeamSpec) -> Option<(&'static str, usize)> {
    let copies_by_name: HashMap<_, _> =
        team.members.iter().map(|member| (&member.name, copies(member))).collect();
    let members = team.members.iter().enumerate();
    let members = members.map(|(at, member)| (("members", at), weigh(member, copies(member))));
    let tasks = team.tasks.iter().enumerate().map(|(at, task)| {
        let voices = task.each.iter().map(|name| copies_by_name.get(name).copied().unwrap_or(1));
        let voices = voices.fold(0, usize::saturating_add).max(1);
        (("tasks", at), weigh(task, voices.saturating_mul(times(task.rounds))))
    });
    let mut total = 0_usize;
    members.chain(tasks).find_map(|(place, bytes)| {
        total = total.saturating_add(bytes);
        (total > limits::COPIED_BYTES).then_some(place)
    })
}

fn copies(member: &MemberSpec) -> usize {
    times(member.count).saturating_mul(member.agents.as_ref().map_or(1, Vec::len))
}

fn times(number: Option<NonZeroU32>) -> usize {
    number.map_or(1, |number| number.get() as usize)
}

fn weigh(item: &impl Serialize, copies: usize) -> usize {
    serde_json::to_vec(item).map_or(0, |json| json.len()).saturating_mul(copies)
}
