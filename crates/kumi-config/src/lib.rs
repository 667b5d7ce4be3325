//! Reads Kumi's and Claude Code's configuration into values.
