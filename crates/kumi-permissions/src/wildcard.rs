//! Text patterns in which `*` spans anything and `\*` is a star.

/// A pattern over a command, a name or a value.
#[derive(Debug, Clone)]
pub(crate) struct Wildcard {
    head: String,
    /// The literal text after each star.
    rest: Vec<String>,
}

impl Wildcard {
    pub(crate) fn new(pattern: &str) -> Self {
        let mut parts = vec![String::new()];
        let mut chars = pattern.chars().peekable();
        while let Some(next) = chars.next() {
            let literal = match next {
                '*' => {
                    parts.push(String::new());
                    continue;
                }
                '\\' => chars.next_if(|c| matches!(c, '*' | '\\' | '(' | ')')).unwrap_or('\\'),
                other => other,
            };
            parts.last_mut().expect("there is always a part").push(literal);
        }
        Self { head: parts.remove(0), rest: parts }
    }

    /// The pattern that matches only `text`.
    pub(crate) fn escape(text: &str) -> String {
        text.replace('\\', r"\\").replace('*', r"\*")
    }

    /// The text before the first star.
    pub(crate) fn head(&self) -> &str {
        &self.head
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.rest.is_empty()
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let Some(text) = text.strip_prefix(&self.head) else { return false };
        let Some((last, middle)) = self.rest.split_last() else { return text.is_empty() };
        middle
            .iter()
            .try_fold(text, |text, part| Some(text.split_once(part.as_str())?.1))
            .is_some_and(|text| text.ends_with(last))
    }

    /// Whether some text that begins with `start` matches.
    pub(crate) fn may_match(&self, start: &str) -> bool {
        self.head.starts_with(start) || (!self.is_exact() && start.starts_with(&self.head))
    }
}

/// A pattern over words, in which a final ` *` or `:*` means "and any further words".
#[derive(Debug, Clone)]
pub(crate) struct Phrase(Vec<Wildcard>);

impl Phrase {
    pub(crate) fn new(pattern: &str) -> Self {
        let mut forms = vec![Wildcard::new(pattern)];
        if let Some(stem) = pattern.strip_suffix(" *").or_else(|| pattern.strip_suffix(":*")) {
            forms.extend([Wildcard::new(stem), Wildcard::new(&format!("{stem} *"))]);
        }
        Self(forms)
    }

    pub(crate) fn is_exactly(&self, text: &str) -> bool {
        matches!(&self.0[..], [only] if only.is_exact() && only.matches(text))
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|form| form.matches(text))
    }

    /// Whether `start`, followed by unknown text or by nothing, could match.
    pub(crate) fn may_match(&self, start: &str) -> bool {
        self.0.iter().any(|form| form.may_match(start)) || self.matches(start.trim_end())
    }
}
