//! The few styles that the UI uses. Text keeps the terminal's own colours, and every accent is a
//! mid-tone, so that one theme reads on dark and light backgrounds.

use kumi_core::{Color as Named, MemberStatus, Stage};
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub(crate) const FAINT: Style = Style::new().fg(Color::Indexed(244));
pub(crate) const RULE: Style = FAINT.add_modifier(Modifier::DIM);
pub(crate) const MARKED: Style = Style::new().add_modifier(Modifier::REVERSED);
pub(crate) const ACCENT: Style = Style::new().fg(Color::Indexed(32));
pub(crate) const GOOD: Style = Style::new().fg(Color::Indexed(35));
pub(crate) const BAD: Style = Style::new().fg(Color::Indexed(167));
pub(crate) const URGENT: Style = Style::new().fg(Color::Indexed(172));

/// The colours of teammates that name none, in the order in which they join.
pub(crate) const ROTATION: [Named; 7] = [
    Named::Blue,
    Named::Green,
    Named::Purple,
    Named::Orange,
    Named::Cyan,
    Named::Pink,
    Named::Yellow,
];

/// The style of a member's name.
pub(crate) fn member(color: Named) -> Style {
    STRONG.fg(Color::Indexed(match color {
        Named::Blue => 33,
        Named::Green => 71,
        Named::Yellow => 136,
        Named::Purple => 134,
        Named::Orange => 166,
        Named::Pink => 168,
        Named::Cyan => 37,
        Named::Red => 160,
    }))
}

/// Each state has a shape of its own, so none depends on colour.
pub(crate) fn status_mark(status: MemberStatus) -> Span<'static> {
    match status {
        MemberStatus::Working => Span::styled("● ", GOOD),
        MemberStatus::Waiting => Span::styled("◐ ", URGENT),
        MemberStatus::Idle => Span::styled("○ ", FAINT),
        MemberStatus::Stopped => Span::styled("- ", FAINT),
        MemberStatus::Failed => Span::styled("✗ ", BAD),
    }
}

pub(crate) fn stage_mark(stage: &Stage) -> Span<'static> {
    match stage {
        Stage::Pending | Stage::Dropped => Span::styled("○ ", FAINT),
        Stage::Working => Span::styled("● ", GOOD),
        Stage::HandedIn | Stage::AtGate(_) | Stage::Parked(_) | Stage::InReview(_) => {
            Span::styled("◐ ", URGENT)
        }
        Stage::Completed => Span::styled("✓ ", GOOD),
        Stage::Failed => Span::styled("✗ ", BAD),
    }
}
