//! A child process that a test can wait for, and that does not outlive the test.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::Duration;

use kumi_testkit::Value;
use wait_timeout::ChildExt;

/// Long enough for a busy machine. A test that passes never waits for it.
const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) struct Running {
    child: Child,
    output: [File; 2],
}

#[derive(Debug)]
pub(crate) struct Finished {
    /// Its exit status, or the signal that killed it, negated.
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let output = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = output.each_ref().map(|file| file.try_clone().unwrap());
        Self { child: command.stdout(stdout).stderr(stderr).spawn().unwrap(), output }
    }

    pub(crate) fn wait(mut self) -> Finished {
        let status = self.child.wait_timeout(PATIENCE).unwrap();
        let [stdout, stderr] = self.output.each_mut().map(|file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        let status = status.unwrap_or_else(|| panic!("it did not end:\n{stderr}"));
        Finished {
            status: status.code().or(status.signal().map(|it| -it)).unwrap(),
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}

impl Finished {
    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
