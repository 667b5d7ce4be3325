//! What Linux says of the hardware and of a running process.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::figures::Samples;

/// The unit of CPU time in `/proc`, which the kernel's interface fixes.
const TICK: Duration = Duration::from_millis(10);

fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The value of a line such as `MemTotal:  1024 kB`.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut lines = text.lines().filter_map(|line| line.split_once(':'));
    lines.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

fn number(text: &str, name: &str) -> Result<f64> {
    let value = field(text, name).with_context(|| format!("/proc does not tell {name}"))?;
    Ok(value.trim_end_matches(" kB").parse()?)
}

pub(crate) fn describe() -> Result<String> {
    let cpus = read("/proc/cpuinfo").context("the benchmarks need Linux")?;
    Ok(format!(
        "{}, {} cores, {:.0} GiB, Linux {}, load {}",
        field(&cpus, "model name").unwrap_or(std::env::consts::ARCH),
        std::thread::available_parallelism()?,
        number(&read("/proc/meminfo")?, "MemTotal")? / 1024.0 / 1024.0,
        read("/proc/sys/kernel/osrelease")?.trim(),
        read("/proc/loadavg")?.split(' ').next().unwrap_or_default(),
    ))
}

/// Appends a page and syncs it, as a commit of the journal does.
pub(crate) fn time_disk_sync(folder: &Path) -> Result<Samples> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let sync = |_| {
        let began = Instant::now();
        file.write_all(&[1; 4096])?;
        file.as_file().sync_all()?;
        Ok(began.elapsed().as_secs_f64() * 1e3)
    };
    Ok(Samples((0..100).map(sync).collect::<Result<_>>()?))
}

/// Some running processes, by their folders in `/proc`.
pub(crate) struct Processes(Vec<PathBuf>);

impl Processes {
    pub(crate) fn one(id: u32) -> Self {
        Self(vec![format!("/proc/{id}").into()])
    }

    /// All that a trial can see, other than itself, its first process and tmux.
    pub(crate) fn of_the_product() -> Result<Self> {
        let mut folders = Vec::new();
        for entry in fs::read_dir("/proc")? {
            let entry = entry?;
            let Ok(id) = entry.file_name().to_string_lossy().parse::<u32>() else { continue };
            // One that has ended has no command line.
            let command = fs::read(entry.path().join("cmdline")).unwrap_or_default();
            if id != 1
                && id != std::process::id()
                && !command.is_empty()
                && !command.starts_with(b"tmux")
            {
                folders.push(entry.path());
            }
        }
        ensure!(!folders.is_empty(), "the product is not running");
        Ok(Self(folders))
    }

    fn total(&self, file: &str, name: &str) -> Result<f64> {
        self.0.iter().map(|folder| number(&read(folder.join(file))?, name)).sum()
    }

    /// Their proportional set size, which counts a page that they share once.
    pub(crate) fn mebibytes(&self) -> Result<f64> {
        Ok(self.total("smaps_rollup", "Pss")? / 1024.0)
    }

    pub(crate) fn peak_mebibytes(&self) -> Result<f64> {
        Ok(self.total("status", "VmHWM")? / 1024.0)
    }

    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        let ticks = |folder: &PathBuf| -> Result<u32> {
            let stat = read(folder.join("stat"))?;
            let (_, fields) = stat.rsplit_once(") ").context("/proc names no command")?;
            let user_and_system = fields.split(' ').skip(11).take(2).map(str::parse::<u32>);
            Ok(user_and_system.sum::<Result<u32, _>>()?)
        };
        Ok(TICK * self.0.iter().map(ticks).sum::<Result<u32>>()?)
    }

    /// The CPU time that their threads use during the next `window`, and how often they wake and go back to sleep.
    pub(crate) fn activity(&self, window: Duration) -> Result<(Duration, f64)> {
        let before = self.threads()?;
        std::thread::sleep(window);
        let (mut nanoseconds, mut sleeps) = (0, 0.0);
        for (thread, now) in self.threads()? {
            let then = before.get(&thread).copied().unwrap_or_default();
            nanoseconds += now.0 - then.0;
            sleeps += now.1 - then.1;
        }
        Ok((Duration::from_nanos(nanoseconds), sleeps))
    }

    fn threads(&self) -> Result<HashMap<PathBuf, (u64, f64)>> {
        let counts = |thread: PathBuf| {
            let nanoseconds =
                read(thread.join("schedstat")).ok()?.split(' ').next()?.parse().ok()?;
            let sleeps =
                number(&read(thread.join("status")).ok()?, "voluntary_ctxt_switches").ok()?;
            Some((thread, (nanoseconds, sleeps)))
        };
        let mut threads = HashMap::new();
        for folder in &self.0 {
            // A thread may end while it is being read.
            threads.extend(
                fs::read_dir(folder.join("task"))?.filter_map(|it| counts(it.ok()?.path())),
            );
        }
        ensure!(!threads.is_empty(), "/proc does not tell the CPU time of threads");
        Ok(threads)
    }
}
