//! Tells a member how files have changed since it was shown them.

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use crate::error::Result;
use crate::member::Member;
use crate::shown::{ALL_LINES, Seen};
use crate::version::State;
use crate::{Notice, text};

/// The most diff to show for one file, and for all files before one request.
pub(crate) const FILE_BYTES: usize = 2000;
const TOTAL_BYTES: usize = 8000;

/// The most files to name before one request. The others wait for the next.
const MAX_NOTICES: usize = 30;

/// Lines around each change: enough to place it in a file that the member knows.
const CONTEXT: usize = 2;

impl Member {
    pub(crate) fn changes_unseen(&self) -> Result<Vec<Notice>> {
        let mut notices = Vec::new();
        let mut room = TOTAL_BYTES;
        for (path, mut seen) in self.shown.suspects()? {
            if notices.len() == MAX_NOTICES {
                break;
            }
            let read_at = SystemTime::now();
            // A file that cannot be read now is reported when the member next uses it.
            let Ok(found) = self.store().capture(&path) else { continue };
            if found.state != seen.told && found.state != seen.version {
                let (diff, lines) =
                    self.describe(&path, seen.version, found.state, room.min(FILE_BYTES))?;
                room = room.saturating_sub(diff.len());
                seen.version = self.shown.after_seeing(seen.version, found.state, lines)?;
                let (name, author) = (self.name_of(&path), self.last_author(&path, found.state)?);
                let text = format!("{} has changed, last {author}:\n{diff}", name.display());
                notices.push(Notice { path: name.to_owned(), text });
            }
            let stamp = found.stamp.and_then(|stamp| stamp.settled(read_at));
            self.shown.set(&path, Seen { told: found.state, stamp, ..seen })?;
        }
        Ok(notices)
    }

    fn last_author(&self, path: &Path, now: State) -> Result<String> {
        let last = self.store().last_at(path)?.filter(|record| record.after == now);
        Ok(match last.map(|record| record.credit.member) {
            Some(Some(member)) if member == self.name => "by you".to_owned(),
            Some(Some(member)) => format!("by {member}"),
            Some(None) => "by Kumi".to_owned(),
            None => "by the user or one of their programs".to_owned(),
        })
    }

    /// How `old` became `new`, in about `room` bytes, and which lines of `new` that accounts for.
    pub(crate) fn describe(
        &self,
        path: &Path,
        old: State,
        new: State,
        room: usize,
    ) -> Result<(String, Range<usize>)> {
        let whole = |text: &str| Ok((text.to_owned(), ALL_LINES));
        let Some(version) = new else { return whole("It was deleted.") };
        if !self.warden.may_read(path) {
            return Ok(("You may not read it.".to_owned(), 0..0));
        }
        if old.is_some_and(|old| old.hash == version.hash) {
            return whole(&format!("Its mode is now {:o}.", version.mode));
        }
        let (Some(old), Some(new)) = (self.store().text(old)?, self.store().text(new)?) else {
            return whole("It is too large or not text, so there is no diff.");
        };
        let text::Hunks { text, cut_at } = text::hunks(&old, &new, CONTEXT, room);
        Ok(match cut_at {
            None => (text, ALL_LINES),
            Some(line) => {
                let advice = format!("Read it from line {} to see what else changed.", line + 1);
                (text + &advice, 0..line)
            }
        })
    }
}
