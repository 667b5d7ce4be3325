//! Starts a long-lived program in a member's tree.

use kumi_shell::{Access as View, Piped};

use crate::member::Member;
use crate::{Program, Refusal};

impl Member {
    pub(crate) async fn spawn(&self, program: Program) -> Result<Piped, Refusal> {
        let Program { script, env, writable, read_only, hidden } = program;
        let writes = self.access.may_write && self.access.isolated;
        let view = if writes { View::Direct } else { View::ReadOnly };
        let mut confinement = self.confinement(view, writes, &script, true).await;
        let denied = self.warden.unreadable();
        let is_denied = |path: &_| denied.iter().any(|rule| rule.base == *path);
        let is_own = |path: &std::path::PathBuf| {
            let in_own_folder = writable.iter().any(|folder| path.parent() == Some(folder));
            read_only.contains(path) || (in_own_folder && !path.is_dir())
        };
        confinement.hidden.retain(|path| !is_own(path) || is_denied(path));
        confinement.hidden.extend(hidden);
        confinement.writable.extend(writable);
        confinement.readable.extend(read_only.iter().cloned());
        confinement.read_only.extend(read_only);
        let shell = self.site.sandbox().await.shell(env);
        Ok(shell.spawn(&script, &self.cwd, &confinement).await?)
    }
}
