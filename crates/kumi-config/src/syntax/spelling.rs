//! Finds the word that somebody meant.

/// A word's letters, so that `max_turns`, `max-turns` and `maxTurns` compare equal.
fn letters(word: &str) -> impl Iterator<Item = char> {
    word.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).map(|c| c.to_ascii_lowercase())
}

/// Whether two words differ at most in case and separators.
pub(crate) fn same(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// The known word that `word` looks like a slip for.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = letters(word).collect();
    let slips = |candidate: &'a str| {
        let meant: String = letters(candidate).collect();
        let allowed = match meant.chars().count() {
            0..=3 => 0,
            4..=7 => 1,
            _ => 2,
        };
        let comparable = word.chars().count().abs_diff(meant.chars().count()) <= allowed;
        let distance = comparable.then(|| strsim::osa_distance(&word, &meant))?;
        (distance <= allowed).then_some((distance, candidate))
    };
    known.into_iter().filter_map(slips).min().map(|(_, candidate)| candidate)
}

/// A question to end a message with, or nothing.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, known).map(|meant| format!(" (did you mean `{meant}`?)")).unwrap_or_default()
}
