//! A member's writes and edits.

use std::path::Path;

use bstr::ByteSlice;

use crate::error::Refusal;
use crate::ledger::{Applied, Proposal};
use crate::member::Member;
use crate::shown::Seen;
use crate::store::MAX_TEXT_BYTES;
use crate::version::{Found, State};
use crate::{Edit, Written, style};

const NOT_UTF8: &str = "is not UTF-8, so only its ASCII can be matched or written, and its other \
    characters are shown as U+FFFD. Use Edit on ASCII text, or `iconv` in a command.";

const TOO_LARGE: &str = "is or would be over 8 MiB, too large for Write and Edit. Use a command.";

/// The most line numbers to give for a text that matches several times.
const PLACES_NAMED: usize = 10;

impl Member {
    pub(crate) fn write(&self, path: &Path, text: &str) -> Result<Written, Refusal> {
        let seen = self.shown.get(path)?.filter(|seen| seen.read);
        let applied = self.change(path, |found| {
            let base = match (seen, found.state) {
                (Some(seen), _) => seen.version,
                (None, None) => None,
                (None, Some(_)) => {
                    return Err(
                        self.invalid(path, "already exists. Read it before you replace it.")
                    );
                }
            };
            let old = self.editable(path, base)?;
            let new =
                style::restyle(&old, text.as_bytes(), |line| line.to_str_lossy().into_owned());
            if style::mixes_encodings(&old, &new) {
                return Err(self.invalid(path, NOT_UTF8));
            }
            Ok(Proposal::new(base, self.successor(path, base, &new)?, found.state))
        })?;
        self.shown.set(path, Seen::exactly(applied.mine, true))?;
        Ok(self.written(path, applied))
    }

    pub(crate) fn edit(&self, path: &Path, edit: &Edit) -> Result<Written, Refusal> {
        if edit.old == edit.new {
            return Err(Refusal::Invalid("old_string and new_string are the same.".to_owned()));
        }
        let seen = self.shown.get(path)?.map(|seen| seen.version);
        let applied = self.change(path, |found| {
            let on = |base| Ok(Proposal::new(base, self.edited(path, base, edit)?, found.state));
            // An edit that fits only what the member saw goes to the merge, which explains why.
            on(found.state).or_else(|refusal: Refusal| match seen {
                Some(seen) if seen != found.state => on(seen).map_err(|_| refusal),
                _ => Err(refusal),
            })
        })?;
        if applied.before.is_none() {
            self.shown.set(path, Seen::exactly(applied.mine, true))?;
        } else {
            self.shown.changed(path, applied)?;
        }
        Ok(self.written(path, applied))
    }

    fn change(
        &self,
        path: &Path,
        propose: impl Fn(Found) -> Result<Proposal, Refusal>,
    ) -> Result<Applied, Refusal> {
        let permit = |path: &Path| self.permit(path);
        let denied = |reason| Refusal::Denied { path: self.name_of(path).to_owned(), reason };
        permit(path).map_err(denied)?;
        match self.open(path)? {
            Some((_, size, _)) if size > MAX_TEXT_BYTES => {
                return Err(self.invalid(path, TOO_LARGE));
            }
            Some((.., mode)) if mode & 0o222 == 0 => return Err(denied("it is read-only".into())),
            _ => {}
        }
        let verdict = self.site.ledger.apply_one(path, &self.author(&permit), propose)?;
        verdict.or_else(|rejected| Err(self.refusal(path, rejected, true)?))
    }

    fn written(&self, path: &Path, applied: Applied) -> Written {
        Written {
            path: self.name_of(path).to_owned(),
            created: applied.before.is_none(),
            changed: applied.before != applied.after,
            merged: applied.after != applied.mine,
        }
    }

    fn editable(&self, path: &Path, state: State) -> Result<Vec<u8>, Refusal> {
        let Some(version) = state else { return Ok(Vec::new()) };
        if version.is_link() {
            return Err(self.invalid(path, "has been a link since you read it. Read it again."));
        }
        let bytes = self.store().small(version)?.ok_or_else(|| self.invalid(path, TOO_LARGE))?;
        self.require_text(path, &bytes)?;
        Ok(bytes)
    }

    /// The version that has `bytes` and the mode of `base`.
    fn successor(&self, path: &Path, base: State, bytes: &[u8]) -> Result<State, Refusal> {
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(self.invalid(path, TOO_LARGE));
        }
        let mode = base.map_or_else(|| self.store().new_file_mode(), |base| Ok(base.mode))?;
        Ok(Some(self.store().keep(bytes, mode)?))
    }

    fn edited(&self, path: &Path, base: State, edit: &Edit) -> Result<State, Refusal> {
        let original = self.editable(path, base)?;
        if base.is_none() && !edit.old.is_empty() {
            return Err(self.missing(path));
        }
        if !(original.is_utf8() || edit.new.is_ascii() || !edit.old.is_ascii()) {
            return Err(self.invalid(path, NOT_UTF8));
        }
        let replaced =
            replace(&style::plain(&original), edit).map_err(|why| self.invalid(path, why))?;
        self.successor(path, base, &style::restyle(&original, &replaced, <[u8]>::to_vec))
    }
}

/// Applies `edit`, or says what is wrong with it, in words that follow the file's name.
fn replace(text: &[u8], edit: &Edit) -> Result<Vec<u8>, String> {
    let old = style::plain(edit.old.as_bytes());
    if old.is_empty() {
        let problem = "is not empty, so old_string must hold the text to replace.";
        return if text.is_empty() { Ok(edit.new.clone().into()) } else { Err(problem.into()) };
    }
    let matches = text.find_iter(&old).count();
    if matches == 0 {
        return Err(no_match(text, &old));
    }
    if !text.is_utf8()
        && let Some(at) = text.find_iter(&old).find(|at| style::may_split_character(text, *at))
    {
        return Err(format!(
            "is not UTF-8, and the match at line {} may start with the second half of a character. \
             Start old_string with other text, or use `iconv` in a command.",
            line_of(text, at)
        ));
    }
    if matches > 1 && !edit.replace_all {
        let places = text.find_iter(&old).take(PLACES_NAMED);
        let lines: Vec<_> = places.map(|at| line_of(text, at).to_string()).collect();
        return Err(format!(
            "has old_string {matches} times, first at lines {}. Add the lines around the one that \
             you mean, or set replace_all.",
            lines.join(", ")
        ));
    }
    if matches.saturating_mul(edit.new.len()) as u64 > MAX_TEXT_BYTES {
        return Err(TOO_LARGE.to_owned());
    }
    Ok(text.replace(&old, &edit.new))
}

fn line_of(text: &[u8], offset: usize) -> usize {
    text[..offset].find_iter("\n").count() + 1
}

fn no_match(text: &[u8], old: &[u8]) -> String {
    if !text.is_utf8() && !old.is_ascii() {
        return NOT_UTF8.to_owned();
    }
    let first_line = old.lines().map(<[u8]>::trim_ascii).find(|line| !line.is_empty());
    let advice = match first_line.and_then(|line| text.find(line)) {
        Some(at) => format!("Its first line is at line {}: read there", line_of(text, at)),
        None => "Read the file".to_owned(),
    };
    format!(
        "does not contain old_string. {advice}, and copy the text exactly, with its indentation \
         and without the line numbers."
    )
}
