//! Lines and diffs of bytes, in whatever encoding a file has.

use std::collections::HashSet;
use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, DiffTag, TextDiff, capture_diff_slices};

/// The mark that some editors put at the start of UTF-8.
pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// How much of a file decides whether it is text, as in git.
pub(crate) const SNIFFED_BYTES: usize = 8000;

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0)
}

pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.lines_with_terminator().collect()
}

fn edits(old: &[&[u8]], new: &[&[u8]]) -> impl Iterator<Item = DiffOp> + use<> {
    let ops = capture_diff_slices(Algorithm::Myers, old, new);
    ops.into_iter().filter(|op| op.tag() != DiffTag::Equal)
}

/// Whether `later` has all that `changed` did to `base`: it keeps every line that was added, and
/// brings back none that was removed.
pub(crate) fn builds_on(base: &[u8], changed: &[u8], later: &[u8]) -> bool {
    let (base, changed, later) = (lines(base), lines(changed), lines(later));
    let mut added = vec![false; changed.len()];
    let mut removed = HashSet::new();
    for op in edits(&base, &changed) {
        added[op.new_range()].fill(true);
        removed.extend(base[op.old_range()].iter().copied());
    }
    edits(&changed, &later).all(|op| {
        !added[op.old_range()].contains(&true)
            && !later[op.new_range()].iter().any(|line| removed.contains(line))
    })
}

/// What somebody who knew `old` knows after seeing the lines `seen` of `new`, counted from 0.
pub(crate) fn absorb(old: &[u8], new: &[u8], seen: &Range<usize>) -> Vec<u8> {
    let (old, new) = (lines(old), lines(new));
    let mut known = Vec::new();
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, was, is) = op.as_tag_tuple();
        if tag == DiffTag::Equal || !seen.contains(&is.start) {
            known.extend(&old[was]);
        }
        if tag != DiffTag::Equal {
            known.extend(is.filter(|line| seen.contains(line)).map(|line| new[line]));
        }
    }
    known.concat()
}

/// The hunks of a unified diff that fit in some room.
pub(crate) struct Hunks {
    pub text: String,
    /// If some were left out, how many lines of the new text lie before them.
    pub cut_at: Option<usize>,
}

pub(crate) fn hunks(old: &[u8], new: &[u8], context: usize, room: usize) -> Hunks {
    let (old, new) = (lines(old), lines(new));
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
    let mut text = String::new();
    for hunk in diff.unified_diff().context_radius(context).iter_hunks() {
        let next = hunk.to_string();
        if next.len() > room - text.len() {
            return Hunks { text, cut_at: hunk.ops().first().map(|op| op.new_range().start) };
        }
        text.push_str(&next);
    }
    Hunks { text, cut_at: None }
}

/// How many lines were added and removed.
pub(crate) fn count_changes(old: &[u8], new: &[u8]) -> (usize, usize) {
    edits(&lines(old), &lines(new)).fold((0, 0), |(added, removed), op| {
        (added + op.new_range().len(), removed + op.old_range().len())
    })
}

/// One line for a model, without its ending and cut to `max_chars`.
pub(crate) fn display_line(line: &[u8], max_chars: usize) -> String {
    let mut chars = line.lines().next().unwrap_or_default().chars();
    let mut shown: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        shown.push_str("… [line cut]");
    }
    shown
}
