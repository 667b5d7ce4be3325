//! One shell word with its quotes removed, and the commands that expanding it would run.

use std::path::Path;

use brush_parser::word::{Parameter, ParameterExpr, TildeExpr, WordPiece, WordPieceWithSource};

use super::bounds::{self, UNPARSABLE};

/// A word as the program will get it, as far as that can be known.
#[derive(Debug, Clone, Default)]
pub(super) struct Word {
    /// Expansions stay as they were written.
    pub(super) text: String,
    /// Where in `text` the first expansion or wildcard is.
    pub(super) unknown_from: Option<usize>,
    /// Whether something other than a wildcard is unknown.
    pub(super) computed: bool,
    /// The word as it was written, if it begins with `~` or `$HOME`.
    pub(super) from_home: Option<String>,
}

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    /// Stands for arguments that a program such as `xargs` adds.
    pub(super) fn unknown() -> Self {
        Self { text: "…".to_owned(), unknown_from: Some(0), computed: true, from_home: None }
    }

    pub(super) fn known(&self) -> Option<&str> {
        self.unknown_from.is_none().then_some(&self.text)
    }

    pub(super) fn is_flag(&self) -> bool {
        self.text.len() > 1 && self.text.starts_with('-')
    }

    fn push_unknown(&mut self, source: &str) {
        self.unknown_from.get_or_insert(self.text.len());
        self.computed = true;
        self.text.push_str(source);
    }
}

/// A word, and what else the shell would evaluate on meeting it.
#[derive(Default)]
pub(super) struct Expansion {
    pub(super) word: Word,
    /// Command substitutions.
    pub(super) commands: Vec<String>,
    /// The insides of `${…}` and `$((…))`, which may hold substitutions of their own.
    pub(super) nested: Vec<String>,
    /// It can assign a variable, or evaluate one's value as code.
    pub(super) evaluates: bool,
}

impl Expansion {
    pub(super) fn of(source: &str, as_document: bool, home: &Path) -> Result<Self, &'static str> {
        let mut expansion = Self::default();
        let shortened = without_quoted_document(source).filter(|_| !as_document);
        let source = shortened.as_deref().unwrap_or(source);
        let pieces = bounds::parse_word(source, as_document)?;
        expansion.add(&pieces, source, as_document, home)?;
        Ok(expansion)
    }

    fn add(
        &mut self,
        pieces: &[WordPieceWithSource],
        source: &str,
        quoted: bool,
        home: &Path,
    ) -> Result<(), &'static str> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = &source[*start_index..*end_index];
            match piece {
                // The parser passes over an expansion that it cannot read as if it were text.
                WordPiece::Text(text)
                    if text == "$" && source[*end_index..].starts_with(['(', '{', '[']) =>
                {
                    return Err(UNPARSABLE);
                }
                WordPiece::Text(text) if text.contains('`') || text.contains("$\\\n") => {
                    return Err(UNPARSABLE);
                }
                WordPiece::Text(text) if quoted => {
                    self.word.text.push_str(&text.replace("\\\n", ""))
                }
                // Bash would have ended the word here, so the tokenizer has misread its quoting.
                WordPiece::Text(text)
                    if text.contains([' ', '\t', '\n', ';', '&', '|', '<', '>']) =>
                {
                    return Err(UNPARSABLE);
                }
                WordPiece::Text(text) => self.add_unquoted(text, &source[*start_index..]),
                WordPiece::SingleQuotedText(text) => self.word.text.push_str(text),
                WordPiece::AnsiCQuotedText(text) if !text.contains('\\') => {
                    self.word.text.push_str(text)
                }
                WordPiece::EscapeSequence(text) => {
                    self.word.text.push_str(text[1..].trim_matches('\n'))
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.add(inner, source, true, home)?;
                }
                _ if self.word.text.is_empty() && is_home(piece) => {
                    self.word.text.push_str(&home.to_string_lossy());
                    self.word.from_home = Some(source.replace(['"', '\''], ""));
                }
                _ => self.add_expansion(piece, written),
            }
        }
        Ok(())
    }

    fn add_unquoted(&mut self, text: &str, rest_of_word: &str) {
        let braces = rest_of_word.contains('}')
            && (rest_of_word.contains(',') || rest_of_word.contains(".."));
        let brackets = rest_of_word.contains(']');
        let special = |c| matches!(c, '*' | '?') || (c == '[' && brackets) || (c == '{' && braces);
        if let Some(index) = text.find(special) {
            self.word.unknown_from.get_or_insert(self.word.text.len() + index);
            self.word.computed |= braces && text.contains('{');
        }
        self.word.text.push_str(text);
    }

    fn add_expansion(&mut self, piece: &WordPiece, written: &str) {
        self.word.push_unknown(written);
        match piece {
            WordPiece::CommandSubstitution(command) => self.commands.push(command.clone()),
            WordPiece::BackquotedCommandSubstitution(_) => {
                self.commands.push(unescape_backquoted(written))
            }
            WordPiece::ArithmeticExpression(expression) => {
                self.evaluates |=
                    expression.value.contains(|c: char| c.is_alphabetic() || "$_`".contains(c));
                self.nested.push(expression.value.clone());
            }
            WordPiece::ParameterExpansion(expression) => {
                self.evaluates |= !only_reads_a_variable(expression);
                self.nested.extend(written.strip_prefix("${").map(str::to_owned));
            }
            _ => {}
        }
    }
}

/// Empties the document in a word that begins `"$(cat <<'END'`, which is how models write commit
/// messages. The document is only text, but the word parser would trip over its quotes and brackets.
fn without_quoted_document(source: &str) -> Option<String> {
    let (before, rest) = source.split_once("\"$(cat <<'")?;
    let (end, rest) = rest.split_once("'\n")?;
    let is_plain =
        |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_-=".contains(c));
    let (_, after) = rest.split_once(&format!("\n{end}"))?;
    (is_plain(before) && is_plain(end) && !rest.starts_with(end) && after.starts_with('\n'))
        .then(|| format!("{before}\"$(cat <<'{end}'\n{end}{after}"))
}

fn is_home(piece: &WordPiece) -> bool {
    match piece {
        WordPiece::TildeExpansion(tilde) => matches!(tilde, TildeExpr::Home),
        WordPiece::ParameterExpansion(ParameterExpr::Parameter {
            parameter: Parameter::Named(name),
            indirect,
        }) => name == "HOME" && !indirect,
        _ => false,
    }
}

fn only_reads_a_variable(expression: &ParameterExpr) -> bool {
    use ParameterExpr as E;
    match expression {
        E::Parameter { parameter, indirect }
        | E::ParameterLength { parameter, indirect }
        | E::UseDefaultValues { parameter, indirect, .. }
        | E::UseAlternativeValue { parameter, indirect, .. }
        | E::RemoveSmallestPrefixPattern { parameter, indirect, .. }
        | E::RemoveLargestPrefixPattern { parameter, indirect, .. }
        | E::RemoveSmallestSuffixPattern { parameter, indirect, .. }
        | E::RemoveLargestSuffixPattern { parameter, indirect, .. }
        | E::ReplaceSubstring { parameter, indirect, .. } => {
            !indirect && !matches!(parameter, Parameter::NamedWithIndex { .. })
        }
        _ => false,
    }
}

/// The command between backquotes, where a backslash quotes `$`, a backquote or itself.
fn unescape_backquoted(written: &str) -> String {
    let mut chars = written[1..written.len() - 1].chars().peekable();
    std::iter::from_fn(|| match chars.next()? {
        '\\' => chars.next_if(|c| matches!(c, '$' | '`' | '\\')).or(Some('\\')),
        other => Some(other),
    })
    .collect()
}
