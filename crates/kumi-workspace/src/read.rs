//! Shows a file to a member.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

use crate::error::{At, Refusal};
use crate::member::Member;
use crate::store::MAX_TEXT_BYTES;
use crate::version::{self, Source};
use crate::{Contents, text};

/// One read shows about 15,000 tokens at most.
const MAX_BYTES: usize = 60_000;
const MAX_LINES: usize = 2000;
const MAX_LINE_CHARS: usize = 2000;

/// Providers take 5 MB for an image, after base64 has made it a third larger.
const MAX_IMAGE_BYTES: u64 = 3_750_000;

impl Member {
    pub(crate) fn read(
        &self,
        path: &Path,
        offset: Option<usize>,
        limit: Option<usize>,
    ) -> Result<Contents, Refusal> {
        let (file, size, mode) = self.open(path)?.ok_or_else(|| self.missing(path))?;
        let mut reader = BufReader::with_capacity(text::SNIFFED_BYTES, file);
        let head = reader.fill_buf().at(path)?;
        let media_type = image_type(head);
        if media_type.is_none() {
            self.require_text(path, head)?;
        } else if size > MAX_IMAGE_BYTES {
            let problem =
                format!("is an image of over {MAX_IMAGE_BYTES} bytes. Read a smaller copy.");
            return Err(self.invalid(path, problem));
        }
        let first = offset.unwrap_or(1).saturating_sub(1);
        let count = limit.filter(|limit| *limit > 0).unwrap_or(MAX_LINES).min(MAX_LINES);
        if size > MAX_TEXT_BYTES {
            return Ok(Contents::Text(number_lines(reader, first, count).at(path)?.0));
        }
        let mut bytes = Vec::new();
        reader.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).at(path)?;
        let version = Some(self.store().keep(&bytes, mode)?);
        let (contents, lines) = match media_type {
            Some(kind) => (Contents::Image { media_type: kind.to_owned(), bytes }, 0..usize::MAX),
            None => {
                let body = bytes.strip_prefix(text::BOM).unwrap_or(&bytes);
                let (text, lines) = number_lines(body, first, count).at(path)?;
                (Contents::Text(text), lines)
            }
        };
        self.shown.read(path, version, lines)?;
        Ok(contents)
    }

    /// Opens the regular file at `path`, if anything is there, and gives its size and mode.
    pub(crate) fn open(&self, path: &Path) -> Result<Option<(File, u64, u32)>, Refusal> {
        self.require_resolved(path)?;
        if let Some((Source::File(file), meta)) = version::open(path).at(path)? {
            return Ok(Some((file, meta.len(), version::mode_of(&meta))));
        }
        match path.symlink_metadata() {
            Ok(meta) if meta.is_dir() => {
                Err(self.invalid(path, "is a folder. Use Glob to list what is in it."))
            }
            Ok(meta) if !meta.is_file() => {
                Err(self.invalid(path, "is a device, a pipe or a socket, and not a file."))
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn require_text(&self, path: &Path, head: &[u8]) -> Result<(), Refusal> {
        if head.starts_with(b"\xFF\xFE") || head.starts_with(b"\xFE\xFF") {
            let problem =
                "is UTF-16, which the file tools do not handle. Use `iconv` in a command.";
            return Err(self.invalid(path, problem));
        }
        if text::is_binary(head) {
            return Err(self.invalid(path, "is binary. Use a command that knows its format."));
        }
        Ok(())
    }
}

fn image_type(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Up to `count` lines from `first`, counted from 0, and the range that they account for.
fn number_lines(
    mut reader: impl BufRead,
    first: usize,
    count: usize,
) -> io::Result<(String, Range<usize>)> {
    let mut next = 0;
    while next < first && reader.skip_until(b'\n')? > 0 {
        next += 1;
    }
    let (mut shown, mut line) = (String::new(), Vec::new());
    while !reader.fill_buf()?.is_empty() {
        if next - first == count || shown.len() >= MAX_BYTES {
            let _ = write!(shown, "[The file goes on. Read on with offset {}.]", next + 1);
            return Ok((shown, first..next));
        }
        line.clear();
        let enough = (MAX_LINE_CHARS as u64 + 1) * 4;
        reader.by_ref().take(enough).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        next += 1;
        let _ = writeln!(shown, "{next}\t{}", text::display_line(&line, MAX_LINE_CHARS));
    }
    if next == 0 {
        shown.push_str("[The file is empty.]");
    } else if shown.is_empty() {
        let _ = write!(shown, "[The file ends at line {next}.]");
    }
    Ok((shown, first..usize::MAX))
}
