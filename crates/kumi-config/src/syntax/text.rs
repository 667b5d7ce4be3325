//! The one way in which files are read and replaced.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::{FileError, limits};

/// A file's text, with `\n` for line ends.
pub(crate) struct Text {
    pub(crate) text: String,
    /// Set if some bytes were not text, and so were replaced.
    pub(crate) damage: Option<FileError>,
}

impl Text {
    /// The text, for formats in which a replaced character could change the meaning.
    pub(crate) fn intact(self) -> Result<String, FileError> {
        self.damage.map_or(Ok(self.text), Err)
    }
}

/// Reads a file of at most `limit` bytes, or finds that there is none.
pub(crate) fn read_up_to(path: &Path, limit: usize) -> Result<Option<Text>, FileError> {
    let bytes = match read_bytes(path, limit) {
        Ok(bytes) => bytes,
        Err(error) if is_absence(&error) => return Ok(None),
        Err(error) => return Err(FileError::new(path, format!("cannot be read: {error}"))),
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    };
    let damage = (malformed || text.contains('\0')).then(|| {
        FileError::new(path, "has bytes that are not text in UTF-8, or in UTF-16 with a BOM")
            .at(&text, text.find(['\0', char::REPLACEMENT_CHARACTER]).unwrap_or(0))
            .with_hint("save the file as UTF-8")
    });
    Ok(Some(Text { text, damage }))
}

/// Reads a configuration file, or finds that there is none.
pub(crate) fn read(path: &Path) -> Result<Option<Text>, FileError> {
    read_up_to(path, limits::FILE_BYTES)
}

/// Reads a configuration file that must be there.
pub(crate) fn require(path: &Path) -> Result<Text, FileError> {
    read(path)?.ok_or_else(|| FileError::new(path, "there is no such file"))
}

pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn read_bytes(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    // Checked before opening, because opening a named pipe would wait for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit as u64 {
        return Err(io::Error::other(format!("it is over the limit of {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces a file with what `change` makes of its text, atomically and one process at a time.
pub(crate) fn update(
    path: &Path,
    change: impl FnOnce(&str) -> Result<String, FileError>,
) -> Result<(), FileError> {
    let failed = |error: io::Error| FileError::new(path, format!("cannot be written: {error}"));
    // People link such files into a dotfiles repository, and the link has to survive.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(failed)?;
    let turn = File::open(folder).map_err(failed)?;
    turn.lock().map_err(failed)?;

    let before = read(path)?.map(Text::intact).transpose()?.unwrap_or_default();
    let after = change(&before)?;
    if after == before { Ok(()) } else { replace(&target, folder, &after).map_err(failed) }
}

fn replace(target: &Path, folder: &Path, text: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    if let Ok(metadata) = fs::metadata(target) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

/// Cuts `text` to at most `bytes`, marking the cut.
pub(crate) fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    const MARK: &str = "…";
    match bytes.checked_sub(MARK.len()) {
        _ if text.len() <= bytes => text.into(),
        Some(room) => format!("{}{MARK}", &text[..text.floor_char_boundary(room)]).into(),
        None => "".into(),
    }
}

/// Makes text from a file short and safe to show on one line of a terminal.
pub(crate) fn printable(text: &str) -> String {
    clip(text, limits::MESSAGE_BYTES).replace(char::is_control, " ")
}
