//! The loopback-only network namespace that one member's commands share.
//!
//! Bubblewrap makes it once, and open descriptors keep it alive, so it needs no process and goes with the host.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;

use command_fds::FdMapping;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::timeout;

use crate::bubblewrap::Bubblewrap;
use crate::command::{Command, Piped};
use crate::env::Env;
use crate::error::Error;
use crate::output::Output;
use crate::running::SETUP_TIME;

#[derive(Debug)]
pub(crate) struct Network {
    net: File,
    /// The user namespace that owns it, unless that is the host's.
    user: Option<File>,
}

impl Network {
    pub(crate) async fn create(bubblewrap: &Bubblewrap) -> Result<Self, Error> {
        let failed = Error::io("make the member's network");
        let Piped { mut process, stdin, stdout, stderr } =
            Command::new(&bubblewrap.program, "/", Env::new())
                .args(bubblewrap.user_namespace.then_some("--unshare-user"))
                .args([
                    "--unshare-net",
                    "--dev-bind",
                    "/",
                    "/",
                    "/bin/sh",
                    "-c",
                    "echo $$; read -r _",
                ])
                .spawn()?;
        let create = async {
            let Some(pid) = BufReader::new(stdout).lines().next_line().await.map_err(failed)?
            else {
                return Err(Error::Sandbox(
                    Output::collect(stderr, 1024).await.to_string().trim().into(),
                ));
            };
            let open = |kind| File::open(format!("/proc/{pid}/ns/{kind}")).map_err(failed);
            let network = Self {
                net: open("net")?,
                user: bubblewrap.user_namespace.then(|| open("user")).transpose()?,
            };
            drop(stdin);
            process.wait().await?;
            Ok(network)
        };
        timeout(SETUP_TIME, create).await.map_err(|elapsed| failed(elapsed.into()))?
    }

    /// The start of a command line that joins the network, and what it needs as descriptors 5 and 6.
    pub(crate) fn join(&self, nsenter: &Path) -> io::Result<(Vec<OsString>, Vec<FdMapping>)> {
        let mut line = vec![nsenter.into(), "--net=/proc/self/fd/5".into()];
        let mut fds = vec![FdMapping { parent_fd: self.net.try_clone()?.into(), child_fd: 5 }];
        if let Some(user) = &self.user {
            line.extend(["--user=/proc/self/fd/6", "--preserve-credentials"].map(OsString::from));
            fds.push(FdMapping { parent_fd: user.try_clone()?.into(), child_fd: 6 });
        }
        Ok((line, fds))
    }
}
