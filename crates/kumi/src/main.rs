//! The `kumi` command.

fn main() {}
