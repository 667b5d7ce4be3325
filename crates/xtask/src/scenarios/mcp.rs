//! Round trips of the team tools through `kumi mcp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kumi_testkit::{Value, json};

use crate::figures::Figures;
use crate::rig::Bench;

/// How many of the last calls are timed.
const TIMED: usize = 20;

struct Client {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    requests: u64,
}

impl Client {
    fn request(&mut self, method: &str, params: Value) -> Result<Duration> {
        self.requests += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params});
        let (line, began) = (format!("{request}\n"), Instant::now());
        self.input.write_all(line.as_bytes())?;
        let line = self.output.next().context("the server has ended")??;
        let (time, answer) = (began.elapsed(), line.parse::<Value>()?);
        ensure!(answer["result"].is_object() && answer["result"]["isError"] != true, "{answer}");
        Ok(time)
    }

    fn call(&mut self, tool: &str, input: Value) -> Result<Duration> {
        self.request("tools/call", json!({"name": tool, "arguments": input}))
    }
}

pub(super) fn run(bench: &Bench, figures: &mut Figures) -> Result<()> {
    for tasks in [100, 1000] {
        let rig = bench.rig()?;
        let mut run = rig.spawn(rig.kumi(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let (input, output) =
            run.child.stdin.take().zip(run.child.stdout.take()).context("no pipes")?;
        let mut client = Client { input, output: BufReader::new(output).lines(), requests: 0 };
        let me = json!({"name": "bench", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me});
        client.request("initialize", hello)?;
        figures.time("MCP: exec to the answer to `initialize`", run.began.elapsed());
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        writeln!(client.input, "{ready}")?;
        figures.time("MCP: the call that starts the team", client.call("TaskList", json!({}))?);

        for n in 0..tasks {
            let time = client.call("TaskCreate", json!({"subject": "Step"}))?;
            if n + TIMED >= tasks {
                figures.time(format!("MCP: `TaskCreate`, {tasks} tasks"), time);
            }
        }
        for (tool, input) in [("TaskGet", json!({"taskId": "1"})), ("TaskList", json!({}))] {
            for _ in 0..TIMED {
                let time = client.call(tool, input.clone())?;
                figures.time(format!("MCP: `{tool}`, {tasks} tasks"), time);
            }
        }
    }
    Ok(())
}
