//! Supervision and output, with and without a sandbox.

use std::path::Path;
use std::time::Duration;

use kumi_shell::{Access, Command, Confinement, Env, Error, Exit, Limits, Piped, Sandbox};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::fixture::{LIMITS, Member, Pulse, env};

/// Three grandchildren that ignore polite signals: a plain one, one in its own group and one in its own session.
const FAMILY: &str = r#"exec 9>"$ROOT/pulse"
    child='trap "" TERM HUP; sleep 600 & echo >&9; wait'
    sh -c "$child" & timeout 600 sh -c "$child" & setsid sh -c "$child" & wait"#;

async fn both() -> [Member; 2] {
    [Member::new().await, Member::unconfined().await]
}

#[tokio::test]
async fn dropping_the_future_ends_the_whole_tree() {
    for member in both().await {
        let (mut pulse, confinement) = (Pulse::new(&member), member.confine(Access::Discard));
        tokio::select! {
            outcome = member.run(FAMILY, &confinement) => panic!("{outcome:?}"),
            () = pulse.up(3) => {}
        }
        pulse.gone().await;
    }
}

#[tokio::test]
async fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
    for member in both().await {
        let (mut pulse, confinement) = (Pulse::new(&member), member.confine(Access::Discard));
        let (script, limits) =
            (format!("echo early; {FAMILY}"), Limits { timeout: Duration::from_secs(1), ..LIMITS });
        let finished =
            member.shell.run(&script, &member.tree, &confinement, limits).await.unwrap().finished;
        assert_eq!(finished.exit, Exit::TimedOut);
        assert!(finished.stdout.to_string().starts_with("early\n"));
        pulse.up(1).await;
        pulse.gone().await;
    }
}

#[tokio::test]
async fn killing_the_host_ends_the_whole_tree() {
    for path in [std::env::var("PATH").unwrap(), "/nowhere".into()] {
        let member = Member::unconfined().await;
        let mut pulse = Pulse::new(&member);
        let mut host = std::process::Command::new(std::env::current_exe().unwrap());
        host.args(["--ignored", "--exact", "processes::host"])
            .env("PATH", path)
            .env("ROOT", member.outside(""));
        let mut host = host.stdout(std::process::Stdio::null()).spawn().unwrap();
        pulse.up(3).await;
        host.kill().unwrap();
        host.wait().unwrap();
        pulse.gone().await;
    }
}

#[tokio::test]
#[ignore = "the host that killing_the_host_ends_the_whole_tree starts"]
async fn host() {
    let Some(root) = std::env::var_os("ROOT") else { return };
    let mut given = env();
    given.insert("ROOT".into(), root.clone());
    let (state, home) = (Path::new(&root).join("state"), Path::new(&root).join("home"));
    let shell = Sandbox::probe(&std::env::vars_os().collect(), &state).await.shell(given);
    shell.run(FAMILY, &home, &Confinement::new(&home, Access::Discard), LIMITS).await.unwrap();
}

#[tokio::test]
async fn a_child_left_in_the_background_is_ended_and_reported() {
    for member in both().await {
        let (mut pulse, confinement) = (Pulse::new(&member), member.confine(Access::Discard));
        let outcome = member
            .succeeds("exec 9>$ROOT/pulse; sleep 600 & echo >&9; echo done", &confinement)
            .await;
        assert!(outcome.finished.ended_children);
        assert_eq!(outcome.finished.stdout.to_string(), "done\n");
        pulse.up(1).await;
        pulse.gone().await;
        assert!(
            !member
                .succeeds("true & wait; echo a | cat", &confinement)
                .await
                .finished
                .ended_children
        );
    }
}

#[tokio::test]
async fn a_job_shows_its_output_so_far_and_ends_when_dropped() {
    for member in both().await {
        let (mut pulse, confinement) = (Pulse::new(&member), member.confine(Access::ReadOnly));
        // More than a pipe holds, so some has been read by the time the family is up.
        let job = member.start(&format!("seq 100000; {FAMILY}"), &confinement).await;
        pulse.up(3).await;
        assert!(job.output().to_string().starts_with("1\n2\n"));
        assert_eq!(job.exit(), None);
        let end = job.wait();
        drop(job);
        assert_eq!(end.await.exit, Exit::Code(137));
        pulse.gone().await;

        let job = member.start("echo bye >&2; exit 3", &confinement).await;
        assert_eq!(job.wait().await.stdout.to_string(), "bye\n");
        assert_eq!(job.exit(), Some(Exit::Code(3)));
    }
}

#[tokio::test]
async fn a_command_has_no_input_no_terminal_and_no_lifeline() {
    for member in both().await {
        let confinement = member.confine(Access::ReadOnly);
        assert_eq!(
            member
                .prints(
                    "cat; for fd in 3 4 5 6; do test ! -e /proc/$$/fd/$fd || exit; done",
                    &confinement
                )
                .await,
            ""
        );
        member.fails(": </dev/tty", &confinement, "No such device").await;
        assert_eq!(member.run("kill -9 $$", &confinement).await.finished.exit, Exit::Code(137));
    }
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail() {
    let command =
        Command::shell("echo head; head -c 100000000 /dev/zero; echo tail >&2", "/", env());
    let output = command.run(None, Limits { stdout: 10, ..LIMITS }).await.unwrap().stdout;
    assert_eq!(output.to_string(), "head\n\n[100000000 bytes left out]\ntail\n");
    assert_eq!(output.complete(), None);
}

#[tokio::test]
async fn input_and_both_outputs_flow_at_once() {
    let input = vec![b'x'; 1_000_000];
    let limits = Limits { stdout: input.len(), stderr: Some(100), ..LIMITS };
    let finished =
        Command::shell("cat; echo note >&2", "/", env()).run(Some(&input), limits).await.unwrap();
    assert!(finished.stdout.complete() == Some(&input));
    assert_eq!(finished.stderr.to_string(), "note\n");
    assert!(
        Command::new("true", "/", env()).run(Some(&input), limits).await.unwrap().exit.success()
    );
}

#[tokio::test]
async fn the_environment_is_the_one_given() {
    let finished = Command::new("env", "/", [("A", "b c")]).run(None, LIMITS).await.unwrap();
    assert_eq!(finished.stdout.to_string(), "A=b c\n");

    let member = Member::new().await;
    let shell = member.sandbox.shell(Env::from([("odd-name".into(), "kept".into())]));
    let outcome = shell
        .run("/usr/bin/env", &member.tree, &member.confine(Access::ReadOnly), LIMITS)
        .await
        .unwrap();
    let printed = outcome.finished.stdout.to_string();
    let is_from_bash =
        |line: &&str| ["PWD=", "SHLVL=", "_="].iter().any(|name| line.starts_with(name));
    assert_eq!(
        printed.lines().filter(|line| !is_from_bash(line)).collect::<Vec<_>>(),
        ["odd-name=kept"]
    );
}

#[test]
fn a_server_outlives_the_thread_that_started_it() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let start = || runtime.block_on(async { Command::new("cat", "/", env()).spawn().unwrap() });
    let Piped { mut process, mut stdin, stdout, .. } =
        std::thread::scope(|scope| scope.spawn(start).join().unwrap());
    runtime.block_on(async {
        stdin.write_all(b"ping\n").await.unwrap();
        assert_eq!(BufReader::new(stdout).lines().next_line().await.unwrap().unwrap(), "ping");
        drop(stdin);
        assert_eq!(process.wait().await.unwrap(), Exit::Code(0));
    });
}

#[tokio::test]
async fn what_cannot_start_says_why() {
    assert!(matches!(
        Command::new("no-such-program", "/", env()).spawn(),
        Err(Error::NotFound { .. })
    ));
    assert!(matches!(
        Command::new("true", "/no/such/folder", env()).spawn(),
        Err(Error::NoFolder(_))
    ));
    assert!(matches!(Command::shell("echo \0", "/", env()).spawn(), Err(Error::Io { .. })));
    let too_long = Command::shell(&"#".repeat(5_000_000), "/", env()).spawn().unwrap_err();
    assert_eq!(too_long.hint().unwrap(), "write the script to a file and run that");
}
