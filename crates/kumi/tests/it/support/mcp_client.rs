//! An MCP client that a test drives by hand, one JSON-RPC line at a time.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use kumi_testkit::{Value, json};
use wait_timeout::ChildExt;

/// Long enough for a busy machine, and shorter than a `Wait`.
const PATIENCE: Duration = Duration::from_secs(40);

pub(crate) struct McpClient {
    child: Child,
    lines: Receiver<String>,
    requests: u64,
    /// What the server said of itself.
    pub(crate) info: Value,
}

impl McpClient {
    pub(crate) fn connect(mut server: Command) -> Self {
        let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).for_each(|line| drop(sender.send(line)));
        });
        let mut client = Self { child, lines, requests: 0, info: Value::Null };
        let me = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me});
        let id = client.request("initialize", hello);
        client.info = client.result(id);
        client.write(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}).to_string());
        client
    }

    pub(crate) fn write(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Sends a request, and returns its id.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        let id = self.requests;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.write(&request.to_string());
        id
    }

    pub(crate) fn cancel(&mut self, id: u64) {
        let (method, params) = ("notifications/cancelled", json!({"requestId": id}));
        self.write(&json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
    }

    /// The server's next message.
    #[track_caller]
    pub(crate) fn next(&mut self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    /// The result of a request. Messages that come before it are dropped.
    #[track_caller]
    pub(crate) fn result(&mut self, id: u64) -> Value {
        loop {
            let message = self.next();
            if message["id"] == id {
                return message.get("result").unwrap_or_else(|| panic!("{message}")).clone();
            }
        }
    }

    pub(crate) fn tools(&mut self) -> Vec<String> {
        let id = self.request("tools/list", json!({}));
        let name = |tool: &Value| tool["name"].as_str().unwrap().to_owned();
        self.result(id)["tools"].as_array().unwrap().iter().map(name).collect()
    }

    pub(crate) fn begin(&mut self, tool: &str, input: Value) -> u64 {
        self.request("tools/call", json!({"name": tool, "arguments": input}))
    }

    /// Begins a `Wait`, and returns once the member's turn has ended and the call is blocking.
    pub(crate) fn begin_waiting(&mut self) -> u64 {
        let id =
            self.request("tools/call", json!({"name": "Wait", "_meta": {"progressToken": "t"}}));
        let beat = self.next();
        assert_eq!(beat["params"]["progressToken"], "t", "{beat}");
        id
    }

    /// The text of a call's result, as an `Err` if the call failed.
    #[track_caller]
    pub(crate) fn finish(&mut self, id: u64) -> Result<String, String> {
        let result = self.result(id);
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, input: Value) -> Result<String, String> {
        let id = self.begin(tool, input);
        self.finish(id)
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> String {
        self.call("Wait", json!({})).unwrap()
    }

    /// Closes the server's input, and returns its exit status.
    pub(crate) fn disconnect(mut self) -> i32 {
        drop(self.child.stdin.take());
        self.child.wait_timeout(PATIENCE).unwrap().unwrap().code().unwrap()
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

/// Asserts that `text` has `part` in it, and shows all of it if not.
#[track_caller]
pub(crate) fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
