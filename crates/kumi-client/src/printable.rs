//! Makes text from models, tools and files harmless for a terminal.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

/// Whether `c` can move the cursor, start an escape sequence or reorder what stands around it.
fn is_harmful(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (c.is_control() && c != '\n' && c != '\t')
}

/// `text` with each harmful character spelt out, as in `\u{1b}`. Line breaks and tabs stay.
///
/// Nothing is dropped but the `\r` of a `\r\n`, so a user who approves a command sees all of it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_harmful(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// The start of `text` as one [`printable`] line of at most `columns`, with `…` if it was cut.
pub fn one_line(text: &str, columns: usize) -> String {
    let width = |c: char| c.width().unwrap_or(0);
    // Combining marks take no column, so the length needs a bound of its own.
    let bytes = columns.saturating_mul(16);
    let start = &text[..text.floor_char_boundary(bytes.saturating_add(1024))];
    let mut line = printable(&start.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned();
    let mut used: usize = line.chars().map(width).sum();
    if used > columns || start.len() < text.len() {
        while used >= columns
            && let Some(last) = line.pop()
        {
            used -= width(last);
        }
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_overrides_are_spelt_out() {
        let text = "a\x1b]0;title\x07\u{9b}2J\rb\u{202e}c";
        assert_eq!(printable(text), r"a\u{1b}]0;title\u{7}\u{9b}2J\rb\u{202e}c");
    }

    #[test]
    fn ordinary_text_stays_as_it_is() {
        assert_eq!(printable("組\tשלום\r\n👩‍💻\n"), "組\tשלום\n👩‍💻\n");
    }

    #[test]
    fn a_line_is_cut_by_columns() {
        assert_eq!(one_line(" one\n\ttwo ", 7), "one two");
        assert_eq!(one_line("one two three", 7), "one tw…");
        assert_eq!(one_line("日本語のテキスト", 8), "日本語…");
    }
}
