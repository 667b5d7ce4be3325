//! Measures what protection adds to a short command in a large repository.

use std::time::{Duration, Instant};

use crate::team::{Machine, Team};

const FILES: usize = 20_000;
const RUNS: usize = 41;

async fn median(mut work: impl AsyncFnMut()) -> Duration {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        work().await;
        times.push(start.elapsed());
    }
    times.sort();
    times[RUNS / 2]
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a measurement; docs/files.md has the command"]
async fn a_short_command_among_twenty_thousand_files() {
    for machine in [Machine::Overlay, Machine::NoSandbox] {
        let team = Team::new(machine, &[(".gitignore", "target\n"), ("target/a", "")]);
        for number in 0..FILES {
            team.save(
                &format!("src/{}/{number}.rs", number % 500),
                format!("// {number}\n").repeat(100),
            );
        }
        team.sh("git init -q; git add -A; git -c gc.auto=0 commit -qm first");
        let a = team.member("a").await;
        let start = Instant::now();
        a.ok("true").await;
        let first = start.elapsed();
        let bare = median(async || drop(team.sh("exec bash -c true"))).await;
        let reading = median(async || drop(a.ok("true").await)).await;
        let writing = median(async || drop(a.ok("echo x >> src/0/0.rs").await)).await;
        assert_eq!(team.history().summary(None).unwrap()[0].added, RUNS);
        println!(
            "{machine:?}: first {first:.1?}, bare {bare:.1?}, `true` {reading:.1?}, one edit {writing:.1?}"
        );
    }
}
