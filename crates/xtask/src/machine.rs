//! What Linux says of the hardware and of a running process.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::figures::Figures;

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
pub(crate) fn time_disk_sync(folder: &Path) -> Result<Figures> {
    let (mut file, mut figures) = (tempfile::NamedTempFile::new_in(folder)?, Figures::default());
    for _ in 0..100 {
        let began = Instant::now();
        file.write_all(&[1; 4096])?;
        file.as_file().sync_all()?;
        figures.time("One disk sync", began.elapsed());
    }
    Ok(figures)
}

/// A running process, without its children.
pub(crate) struct Process(PathBuf);

impl Process {
    pub(crate) fn new(id: u32) -> Self {
        Self(format!("/proc/{id}").into())
    }

    pub(crate) fn peak_mebibytes(&self) -> Result<f64> {
        Ok(number(&read(self.0.join("status"))?, "VmHWM")? / 1024.0)
    }

    pub(crate) fn cpu_time(&self) -> Result<Duration> {
        let stat = read(self.0.join("stat"))?;
        let (_, fields) = stat.rsplit_once(") ").context("/proc names no command")?;
        let user_and_system = fields.split(' ').skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * user_and_system.sum::<Result<u32, _>>()?)
    }

    /// How often its threads wake and go back to sleep during the next `window`.
    pub(crate) fn wake_ups(&self, window: Duration) -> Result<f64> {
        let before = self.sleeps()?;
        std::thread::sleep(window);
        let since = |(thread, count)| count - before.get(&thread).unwrap_or(&0.0);
        Ok(self.sleeps()?.into_iter().map(since).sum())
    }

    fn sleeps(&self) -> Result<HashMap<PathBuf, f64>> {
        let count = |thread: std::io::Result<fs::DirEntry>| {
            let status = thread?.path().join("status");
            let sleeps = number(&read(&status)?, "voluntary_ctxt_switches")?;
            Ok((status, sleeps))
        };
        fs::read_dir(self.0.join("task"))?.map(count).collect()
    }
}
