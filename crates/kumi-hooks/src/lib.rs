//! Runs Claude Code hooks for Kumi's members.
