//! Carries over to a model's text what the model cannot see in a file: its line endings, its
//! encoding mark, and bytes that are not UTF-8.

use std::hash::Hash;

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::text::{self, BOM};

/// The bytes as a model is shown them: without a mark, and with `\n` for `\r\n`.
pub(crate) fn plain(bytes: &[u8]) -> Vec<u8> {
    bytes.strip_prefix(BOM).unwrap_or(bytes).replace("\r\n", "\n")
}

/// Gives `new` the style of `original`. A line with the same `key` in both keeps its bytes, and a
/// new line ends like the one that it replaces or follows.
pub(crate) fn restyle<K: Hash + Ord>(
    original: &[u8],
    new: &[u8],
    key: impl Fn(&[u8]) -> K,
) -> Vec<u8> {
    let (mark, body) = original.split_at(if original.starts_with(BOM) { BOM.len() } else { 0 });
    let new = if mark.is_empty() { new } else { new.strip_prefix(BOM).unwrap_or(new) };
    let (old, new) = (text::lines(body), text::lines(new));
    let old_keys: Vec<_> = old.iter().map(|line| key(&line.replace("\r\n", "\n"))).collect();
    let new_keys: Vec<_> = new.iter().map(|line| key(line)).collect();
    let ends_in_crlf = |index: usize| {
        let ended = old.iter().take(index + 1).rfind(|line| line.ends_with(b"\n"));
        ended.is_some_and(|line| line.ends_with(b"\r\n"))
    };
    let mut styled = mark.to_vec();
    for op in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        let (tag, was, is) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            styled.extend(old[was].concat());
            continue;
        }
        for (nth, line) in new[is].iter().enumerate() {
            let model = (was.start + nth).min(was.end.saturating_sub(1));
            match line.strip_suffix(b"\n") {
                Some(text) if ends_in_crlf(model) && !text.ends_with(b"\r") => {
                    styled.extend([text, b"\r\n"].concat());
                }
                _ => styled.extend(*line),
            }
        }
    }
    styled
}

/// Whether `new` puts UTF-8 into an `original` that is in another encoding.
pub(crate) fn mixes_encodings(original: &[u8], new: &[u8]) -> bool {
    let foreign_lines = |bytes| {
        text::lines(bytes).into_iter().filter(|line| !line.is_ascii() && line.is_utf8()).count()
    };
    !original.is_utf8() && foreign_lines(new) > foreign_lines(original)
}

/// Whether the byte `at` may end a character: in Shift_JIS, Big5 and GBK, many end in ASCII.
pub(crate) fn may_split_character(text: &[u8], at: usize) -> bool {
    matches!(text[at.saturating_sub(1)..=at], [0x81..=0xFE, b'@'..=b'~'])
}
