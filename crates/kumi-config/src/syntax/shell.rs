//! Puts values into a shell command so that they stay text, whatever quotes surround them.

/// How far back the start of a variable's name is looked for.
const LONGEST_VARIABLE: usize = 64;

/// A value with special characters, at a place in a command where no quoting is sure to hold.
#[derive(Debug, thiserror::Error)]
#[error(
    "a value with spaces or punctuation cannot be kept as text after a here-document, backquote, \
     comment, `case`, `${{…}}` operator or arithmetic, or right after `$` or `\\`"
)]
pub(crate) struct Unquotable;

#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Single,
    Double,
    Parentheses,
}

/// A command under construction, which follows the quoting of what its author wrote.
#[derive(Default)]
pub(crate) struct CommandText {
    text: String,
    open: Vec<Nesting>,
    /// Whether it has passed syntax with quoting rules of its own, which are not followed.
    lost: bool,
    /// Whether the author's last character would act on the next one.
    dangling: bool,
}

impl CommandText {
    /// Appends what the author wrote.
    pub(crate) fn code(&mut self, code: &str) {
        let mut chars = code.char_indices();
        while let Some((at, c)) = chars.next() {
            let rest = &code[at..];
            let inside = self.open.last().copied();
            self.dangling = false;
            match (inside, c) {
                (Some(Nesting::Single), '\'') | (Some(Nesting::Double), '"') => _ = self.open.pop(),
                (Some(Nesting::Single), _) => {}
                (_, '\\') => self.dangling = chars.next().is_none(),
                (_, '`') => self.lost = true,
                (_, '$') => {
                    self.dangling = rest == "$";
                    self.lost |= has_own_quoting(rest, inside == Some(Nesting::Double));
                    if rest.starts_with("$(") {
                        chars.next();
                        self.open.push(Nesting::Parentheses);
                    } else if rest.starts_with("$$") {
                        chars.next();
                    }
                }
                (Some(Nesting::Double), _) => {}
                (_, '\'') => self.open.push(Nesting::Single),
                (_, '"') => self.open.push(Nesting::Double),
                (_, '(') if !rest.starts_with("((") => self.open.push(Nesting::Parentheses),
                (_, ')') => _ = self.open.pop(),
                (_, '<') if rest.starts_with("<<<") => _ = chars.nth(1),
                _ => {
                    let starts_word = !code[..at].ends_with(char::is_alphanumeric);
                    self.lost |= rest.starts_with("<<")
                        || rest.starts_with("((")
                        || starts_word
                            && (c == '#' || inside.is_some() && rest.starts_with("case"));
                }
            }
        }
        self.text.push_str(code);
    }

    /// Appends a value as one piece of text.
    pub(crate) fn value(&mut self, value: &str) -> Result<(), Unquotable> {
        let is_inert = value.chars().all(|c| c.is_alphanumeric() || "_-./:@%+".contains(c));
        if self.dangling || self.lost && !is_inert {
            return Err(Unquotable);
        }
        // A bare value would become part of the name in `$HOME` and a placeholder after it.
        let mut before = self.text.chars().rev().take(LONGEST_VARIABLE);
        let extends_name = before.find(|c| !(c.is_alphanumeric() || *c == '_')) == Some('$');
        if self.lost || is_inert && !value.is_empty() && !extends_name {
            self.text.push_str(value);
            return Ok(());
        }
        let escaped = value.replace('\'', r"'\''");
        let (before, after) = match self.open.last() {
            Some(Nesting::Single) => ("", ""),
            Some(Nesting::Double) => ("\"'", "'\""),
            _ => ("'", "'"),
        };
        self.text.extend([before, &escaped, after]);
        Ok(())
    }

    /// Whether the next value would land between the author's quotes.
    pub(crate) fn is_quoted(&self) -> bool {
        matches!(self.open.last(), Some(Nesting::Single | Nesting::Double))
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }
}

/// Whether the expansion at the start of `code` is more than a variable or a nested command.
fn has_own_quoting(code: &str, in_double_quotes: bool) -> bool {
    if let Some(braced) = code.strip_prefix("${") {
        return !braced
            .trim_start_matches(|c: char| c.is_alphanumeric() || "_:-".contains(c))
            .starts_with('}');
    }
    code.starts_with("$((") || code.starts_with("$[") || !in_double_quotes && code.starts_with("$'")
}

/// Where a template's own text and the values put into it go.
pub(crate) enum Output {
    Prose(String),
    Command(CommandText),
}

impl Output {
    pub(crate) fn new(is_command: bool) -> Self {
        if is_command { Self::Command(CommandText::default()) } else { Self::Prose(String::new()) }
    }

    pub(crate) fn literal(&mut self, literal: &str) {
        match self {
            Self::Prose(text) => text.push_str(literal),
            Self::Command(command) => command.code(literal),
        }
    }

    pub(crate) fn value(&mut self, value: &str) -> Result<(), Unquotable> {
        match self {
            Self::Prose(text) => text.push_str(value),
            Self::Command(command) => command.value(value)?,
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> String {
        match self {
            Self::Prose(text) => text,
            Self::Command(command) => command.finish(),
        }
    }
}
