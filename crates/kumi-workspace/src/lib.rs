//! Files, search, commands and git for Kumi's members.
