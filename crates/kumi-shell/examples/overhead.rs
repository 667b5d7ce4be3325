//! Measures what the sandbox adds to a short command on a tree of 20,000 files.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::fs;
use std::time::{Duration, Instant};

use kumi_shell::{Access, Confinement, Env, Limits, Sandbox};

const SCRIPT: &str = "echo x >>0/0";
const RUNS: usize = 100;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let tree = root.path().join("tree");
    for folder in (0..200).map(|number| tree.join(number.to_string())) {
        fs::create_dir_all(&folder)?;
        (0..100).try_for_each(|number| fs::write(folder.join(number.to_string()), "text\n"))?;
    }
    let env: Env = std::env::vars_os().collect();
    let start = Instant::now();
    let sandbox = Sandbox::probe(&env, &root.path().join("state")).await;
    println!("probe: {:.1?}, {:?}", start.elapsed(), sandbox.level());

    let shell = sandbox.shell(env);
    let limits = Limits { timeout: Duration::from_secs(60), stdout: 1024, stderr: None };
    let (pass_through, read_only) = (vec!["1".into(), "2".into()], vec!["3".into(), "4/0".into()]);
    let confinement =
        Confinement { pass_through, read_only, ..Confinement::new(&tree, Access::Transaction) };
    measure("bare bash", async || {
        Ok(tokio::process::Command::new("bash")
            .args(["-c", SCRIPT])
            .current_dir(&tree)
            .status()
            .await?
            .success())
    })
    .await?;
    measure("transaction", async || {
        Ok(shell.run(SCRIPT, &tree, &confinement, limits).await?.finished.exit.success())
    })
    .await
}

async fn measure(
    name: &str,
    run: impl AsyncFn() -> Result<bool, Box<dyn Error>>,
) -> Result<(), Box<dyn Error>> {
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        assert!(run().await?, "the command failed");
        times.push(start.elapsed());
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    times.sort();
    println!(
        "{name}: median {:.1?}, 95th percentile {:.1?}",
        times[RUNS / 2],
        times[RUNS * 95 / 100]
    );
    Ok(())
}
