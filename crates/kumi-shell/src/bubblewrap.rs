//! Turns a plan into a bubblewrap command line.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};

use crate::changes::Overlay;
use crate::env::{self, Env};
use crate::error::Error;
use crate::plan::{Plan, Rule};

/// Bubblewrap's time grows with the square of the number of mounts.
const MAX_MOUNTS: usize = 1000;

/// What root needs to work on other users' files and to run servers. None of them can change a mount.
const ROOT_CAPABILITIES: [&str; 7] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_KILL",
    "CAP_NET_BIND_SERVICE",
    "CAP_SETGID",
    "CAP_SETUID",
];

/// A way of using bubblewrap.
#[derive(Debug, Clone)]
pub(crate) struct Bubblewrap {
    pub(crate) program: PathBuf,
    /// Root does without one if it can, since other users' files would be out of its reach there.
    pub(crate) user_namespace: bool,
    pub(crate) overlay: Option<Mounter>,
    /// Joins the member's network. Without it, each command has a network of its own.
    pub(crate) nsenter: Option<PathBuf>,
}

/// Who mounts an overlay.
#[derive(Debug, Clone)]
pub(crate) enum Mounter {
    /// These programs, before bubblewrap starts. They can ask for `volatile`, without which the overlay waits for the
    /// disk for each file that is changed, and flushes the whole file system at the end.
    UtilLinux { unshare: PathBuf, mount: PathBuf },
    /// Bubblewrap itself, which some systems trust more than `unshare`.
    Bubblewrap,
}

/// Takes an overlay's folder and the `mount` program. Relative names spare quoting paths in the options.
const MOUNT: &str = r#"(cd "$1" && exec "$2" -n -c -t overlay overlay merged \
    -o volatile,userxattr,lowerdir=lower,upperdir=upper,workdir=work) && shift 2 && exec "$@""#;

impl Bubblewrap {
    /// What about `tree` rules out an overlay on it, if anything.
    pub(crate) fn overlay_obstacle(&self, tree: &Path) -> Option<&'static str> {
        let tree = tree.canonicalize().ok()?;
        let metadata = tree.metadata().ok()?;
        // The overlay cannot copy a file whose owner or group the user namespace does not know.
        if self.user_namespace
            && (metadata.uid(), metadata.gid()) != (geteuid().as_raw(), getegid().as_raw())
        {
            return Some("belongs to another user or group than yours");
        }
        // The table has these characters in octal.
        let escape = |text: String, c: char| text.replace(c, &format!("\\{:03o}", u32::from(c)));
        let inside = ['\\', ' ', '\t', '\n']
            .into_iter()
            .fold(tree.join("").to_string_lossy().into_owned(), escape);
        let table = fs::read("/proc/self/mounts").ok()?;
        let table = String::from_utf8_lossy(&table);
        let mut mount_points = table.lines().filter_map(|line| line.split(' ').nth(1));
        mount_points
            .any(|point| point.starts_with(&inside))
            .then_some("has another file system mounted inside it")
    }

    /// The start of a command line; the command follows it.
    pub(crate) fn line(
        &self,
        plan: &Plan,
        overlay: Option<&Overlay>,
        tmp: &Path,
        cwd: &Path,
        env: &Env,
    ) -> Result<Vec<OsString>, Error> {
        if plan.rules.len() > MAX_MOUNTS {
            return Err(Error::Sandbox(format!(
                "more than {MAX_MOUNTS} paths are hidden, read-only or writable"
            )));
        }
        let mut line = Line(Vec::new());
        if let (Some(overlay), Some(Mounter::UtilLinux { unshare, mount })) =
            (overlay, &self.overlay)
        {
            line.0.extend([unshare.into(), "--mount".into()]);
            line.0.extend(self.user_namespace.then(|| "--map-root-user".into()));
            line.0.extend(env::script_runner(env, MOUNT));
            line.0.extend([overlay.folder().into(), mount.into()]);
        }
        line.0.push(self.program.clone().into());
        line.add("--unshare-pid", []).add("--as-pid-1", []).add("--unshare-ipc", []);
        if self.user_namespace {
            let (user, group) = (geteuid().as_raw().to_string(), getegid().as_raw().to_string());
            line.add("--unshare-user", [])
                .add("--uid", [user.as_ref()])
                .add("--gid", [group.as_ref()]);
        }
        if !plan.network && self.nsenter.is_none() {
            line.add("--unshare-net", []);
        }
        line.mounts(plan, overlay.zip(self.overlay.as_ref()), tmp);
        line.add("--cap-drop", ["ALL".as_ref()]);
        if geteuid().is_root() {
            // Root needs no capability to write kernel settings.
            line.add("--ro-bind", [Path::new("/proc/sys"); 2]);
            for capability in ROOT_CAPABILITIES {
                line.add("--cap-add", [capability.as_ref()]);
            }
        }
        line.add("--chdir", [cwd]);
        line.0.extend(env::script_runner(env, include_str!("init.sh")));
        Ok(line.0)
    }
}

struct Line(Vec<OsString>);

impl Line {
    fn add<const N: usize>(&mut self, option: &str, values: [&Path; N]) -> &mut Self {
        self.0.push(option.into());
        self.0.extend(values.map(OsString::from));
        self
    }

    fn mounts(&mut self, plan: &Plan, overlay: Option<(&Overlay, &Mounter)>, tmp: &Path) {
        let mut emptied = Vec::new();
        for (path, rule) in &plan.rules {
            match (rule, overlay) {
                (Rule::Overlay, Some((overlay, Mounter::UtilLinux { .. }))) => {
                    self.add("--bind", [&overlay.merged(), path])
                }
                (Rule::Overlay, Some((overlay, Mounter::Bubblewrap))) => self
                    .add("--overlay-src", [path])
                    .add("--overlay", [&overlay.upper(), &overlay.work(), path]),
                (Rule::Read | Rule::Overlay, _) => self.add("--ro-bind", [path, path]),
                (Rule::Write, _) => self.add("--bind", [path, path]),
                (Rule::Temporary, _) => self.add("--bind", [tmp, path]),
                (Rule::Hide, _) if path.is_dir() => {
                    emptied.push(path);
                    self.add("--tmpfs", [path])
                }
                // A device cannot be opened on such a mount, so reading fails instead of giving nothing.
                (Rule::Hide, _) => self.add("--ro-bind", ["/dev/null".as_ref(), path]),
            };
            if path.parent().is_none() {
                self.add("--dev", ["/dev".as_ref()]).add("--proc", ["/proc".as_ref()]);
            }
        }
        // Last, because mount points may have had to be made in them.
        for path in emptied {
            self.add("--remount-ro", [path]);
        }
    }
}
