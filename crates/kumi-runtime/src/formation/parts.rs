//! Words a diff for reviewers, with line numbers, in parts that each fit in a conversation.

use kumi_core::{Listed, Reviewed};
use kumi_workspace::{Change, FileDiff};

use super::context::section;
use crate::Error;
use crate::setup::Setup;

/// Each part has a team of its own, and nobody reads the findings of more.
const MAX_PARTS: usize = 200;

/// All of a diff, or as much as fits.
#[derive(Default)]
pub(super) struct Part<'a> {
    /// Which it is, of how many, unless it is the whole.
    pub(super) number: Option<(usize, usize)>,
    pub(super) files: Vec<&'a FileDiff>,
    pub(super) text: String,
}

impl Part<'_> {
    /// The part as members are shown it.
    pub(super) fn context(&self, change: &Change) -> String {
        let mut guide = "Lines start with their number in the new version.".to_owned();
        if !change.is_checked_out {
            guide +=
                " The files on disk are at another version: where they differ, trust the diff.";
        }
        guide.extend(self.number.map(|(number, parts)| {
            format!(" This is part {number} of {parts}; other members have the rest.")
        }));
        section(&format!("the diff of {}", change.title), &format!("{guide}\n{}", self.text))
    }

    pub(super) fn reviewed(&self, change: &Change) -> Reviewed {
        let counted = |file: &&FileDiff| Some((file.path.display().to_string(), file.lines?));
        Reviewed {
            lines: self.files.iter().filter_map(counted).collect(),
            commit: change.commit.clone(),
        }
    }
}

/// Cuts `change` into parts of about `room` bytes: between files if it can, else between hunks,
/// else between lines. Files that the user's rules keep models from reading are only named.
pub(super) fn split<'a>(
    setup: &Setup,
    change: &'a Change,
    room: usize,
) -> Result<Vec<Part<'a>>, Error> {
    let (mut parts, mut part, mut unseen) = (Vec::new(), Part::default(), Vec::new());
    for file in &change.files {
        let is_readable = may_read(setup, file);
        if !is_readable || file.is_only_named() {
            unseen.push(file.path.display());
        }
        let withheld =
            || vec![format!("({} changed too, but may not be read.)\n", file.path.display())];
        for piece in if is_readable { pieces(file, room) } else { withheld() } {
            if !part.text.is_empty() && part.text.len() + piece.len() > room {
                parts.push(std::mem::take(&mut part));
            }
            part.files.push(file);
            part.text += &piece;
        }
        if parts.len() >= MAX_PARTS {
            return Err(Error::DiffTooLarge(format!("it would have over {MAX_PARTS} parts")));
        }
    }
    if !unseen.is_empty() {
        let files: Listed = unseen.into_iter().collect();
        setup.warn(format!(
            "the diff only names what is binary, over 1 MiB or denied by a rule: {files}"
        ));
    }
    parts.push(part);
    let count = parts.len();
    for (part, number) in parts.iter_mut().zip(1..) {
        part.number = (count > 1).then_some((number, count));
    }
    Ok(parts)
}

fn may_read(setup: &Setup, file: &FileDiff) -> bool {
    let root = &setup.places.project;
    let standing =
        kumi_permissions::Standing { mode: setup.mode(), root, read_only: true, confined: true };
    setup.policy.lock().may_read(&root.join(&file.path), &standing)
}

/// One file's diff in pieces of at most `room` bytes, each under the file's header.
fn pieces(file: &FileDiff, room: usize) -> Vec<String> {
    let room = room.saturating_sub(file.header().len()).max(room / 2);
    let mut hunks = vec![String::new()];
    for (number, line) in file.numbered() {
        if line.starts_with("@@ ") {
            hunks.push(String::new());
        }
        let number = number.map(|number| format!("{number} ")).unwrap_or_default();
        hunks.last_mut().into_iter().for_each(|hunk| hunk.extend([&number, line, "\n"]));
    }
    let mut bodies = vec![String::new()];
    for chunk in hunks.iter().flat_map(|hunk| chunks(hunk, room)) {
        match bodies.last_mut().filter(|body| body.len() + chunk.len() <= room) {
            Some(body) => *body += chunk,
            None => bodies.push(chunk.to_owned()),
        }
    }
    let piece =
        |body: String| format!("{}{}\n", file.header(), body.strip_suffix('\n').unwrap_or(&body));
    bodies.into_iter().map(piece).collect()
}

/// `text` in chunks of at most `room` bytes, which end with a line unless that is longer.
fn chunks(mut text: &str, room: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = text.floor_char_boundary(room);
        let chunk;
        (chunk, text) = text.split_at(text[..most].rfind('\n').map_or(most, |end| end + 1));
        Some(chunk).filter(|chunk| !chunk.is_empty())
    })
}
