//! The standing instructions that members are given.

/// What every member is told first.
pub const BASE: &str = include_str!("../prompts/base.md");
/// What another vendor's agent is told instead.
pub const OUTSIDE: &str = include_str!("../prompts/outside.md");
/// The lead's part.
pub const LEAD: &str = include_str!("../prompts/lead.md");
/// A teammate's part.
pub const TEAMMATE: &str = include_str!("../prompts/teammate.md");
/// A subagent's part.
pub const SUBAGENT: &str = include_str!("../prompts/subagent.md");
/// For a member whose plan must be approved first.
pub const PLAN: &str = include_str!("../prompts/plan.md");
/// For a lead that may only coordinate.
pub const DELEGATE: &str = include_str!("../prompts/delegate.md");
pub(crate) const SUMMARIZE: &str = include_str!("../prompts/summarize.md");
