//! Lines on the control socket: whatever is read as a command is written as the same command.
#![no_main]

use kumi_client::Command;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|text: &str| {
    for command in text.lines().filter_map(|line| serde_json::from_str::<Command>(line).ok()) {
        let line = serde_json::to_string(&command).unwrap();
        assert!(!line.contains('\n'));
        assert_eq!(serde_json::from_str::<Command>(&line).unwrap(), command);
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    kumi_fuzz::mutate_json_lines(data, size, max_size, seed)
});
