//! Any text, as a team file in YAML and in JSON: a team that loads can be saved and loaded again.
#![no_main]

use std::path::Path;

use kumi_config::{TeamError, TeamFile, team_to_yaml};
use kumi_core::TeamSpec;
use libfuzzer_sys::fuzz_target;

fn load(name: &str, text: &str) -> Result<TeamSpec, TeamError> {
    TeamFile::parse(Path::new(name), text.to_owned())?.instantiate(&[])
}

fuzz_target!(|text: &str| {
    for name in ["team.yaml", "team.json"] {
        match load(name, text) {
            Ok(team) => drop(load("saved.yaml", &team_to_yaml(&team).unwrap()).unwrap()),
            Err(error) => assert!(!error.to_string().contains('\x1b')),
        }
    }
});
