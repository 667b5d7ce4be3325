//! Runs the commands of Kumi's members, confined and bounded.
