//! `CLAUDE_ENV_FILE`: a script that a `SessionStart` hook writes to set variables for later commands.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::time::Duration;

use kumi_shell::{Command, Env, Limits};
use tempfile::{NamedTempFile, TempPath};

const VARIABLE: &str = "CLAUDE_ENV_FILE";
/// Its lines may refer to other variables, so only a shell can tell what they export.
const LIST_EXPORTS: &str = r#". "$CLAUDE_ENV_FILE" >&2; exec /usr/bin/env -0"#;
const LIMITS: Limits =
    Limits { timeout: Duration::from_secs(10), stdout: 1024 * 1024, stderr: Some(1024) };
/// What the shell sets by itself.
const SHELLS_OWN: [&str; 4] = ["OLDPWD", "PWD", "SHLVL", "_"];

/// The file, which is removed when this is dropped.
pub(crate) struct EnvFile(TempPath);

impl EnvFile {
    /// Makes an empty file in `folder`, and names it in `env`.
    pub(crate) fn create(folder: &Path, env: &mut Env) -> io::Result<Self> {
        let path = NamedTempFile::with_prefix_in("env-", folder)?.into_temp_path();
        env.insert(VARIABLE.into(), path.as_os_str().to_owned());
        Ok(Self(path))
    }

    /// The variables that differ from `env` once the file has run.
    pub(crate) async fn exports(
        self,
        cwd: &Path,
        env: &Env,
    ) -> Result<Vec<(String, String)>, String> {
        if !self.0.metadata().is_ok_and(|file| file.len() > 0) {
            return Ok(Vec::new());
        }
        let failed = |why: String| format!("wrote a {VARIABLE} that could not be run: {why}");
        let finished = Command::shell(LIST_EXPORTS, cwd, env)
            .run(None, LIMITS)
            .await
            .map_err(|error| failed(error.to_string()))?;
        let listing = finished.stdout.complete().filter(|_| finished.exit.success());
        let listing =
            String::from_utf8_lossy(listing.ok_or_else(|| failed(finished.stderr.to_string()))?);
        let is_new = |(name, value): &(&str, &str)| {
            !SHELLS_OWN.contains(name)
                && env.get(OsStr::new(name)).is_none_or(|old| old.to_string_lossy() != *value)
        };
        let variables = listing.split('\0').filter_map(|entry| entry.split_once('='));
        Ok(variables
            .filter(is_new)
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect())
    }
}
