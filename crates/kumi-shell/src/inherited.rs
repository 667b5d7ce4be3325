//! Keeps out of the sandbox the descriptors that the host itself inherited: each is a way past the mounts.

use std::fs::{self, File};
use std::io;
use std::os::fd::RawFd;
use std::sync::LazyLock;

use command_fds::FdMapping;
use rustix::fs::OFlags;

/// Lower ones are replaced or closed on the way into the sandbox.
const FIRST_UNUSED: RawFd = 7;

/// Found once, because whatever the host opens later is closed on exec.
static INHERITED: LazyLock<Vec<RawFd>> = LazyLock::new(|| {
    let entries = fs::read_dir("/proc/self/fdinfo").into_iter().flatten().flatten();
    let inherited = entries.filter_map(|entry| {
        let info = fs::read_to_string(entry.path()).ok()?;
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let flags = OFlags::from_bits_retain(u32::from_str_radix(flags.trim(), 8).ok()?);
        entry.file_name().to_str()?.parse().ok().filter(|_| !flags.contains(OFlags::CLOEXEC))
    });
    inherited.filter(|&fd| fd >= FIRST_UNUSED).collect()
});

/// Puts `/dev/null` in the place of each.
pub(crate) fn blanks() -> io::Result<Vec<FdMapping>> {
    INHERITED
        .iter()
        .map(|&child_fd| Ok(FdMapping { parent_fd: File::open("/dev/null")?.into(), child_fd }))
        .collect()
}
