//! Keeps the parser within bounds. It recurses and backtracks, so its input is measured first.

use std::panic::{AssertUnwindSafe, catch_unwind};

use brush_parser::word::WordPieceWithSource;
use brush_parser::{ParserOptions, Token, ast};

pub(super) const UNPARSABLE: &str = "it cannot be parsed";
pub(super) const TOO_COMPLEX: &str = "it is too long or too deeply nested to check";

/// The longest command that is parsed; about what Linux takes as one argument.
const MAX_BYTES: usize = 128 * 1024;
/// The most constructs that could each add a level of recursion.
const MAX_OPENERS: usize = 500;
/// The deepest nesting of constructs that the parser may try more than once.
const MAX_BACKTRACKING: usize = 10;
/// Ample for [`MAX_OPENERS`] levels. Pages that are not touched cost nothing.
const STACK_BYTES: usize = 64 * 1024 * 1024;

/// Runs `parse` on a stack of its own. The parser panics on a few inputs, such as huge descriptors.
pub(super) fn contain<T>(parse: impl FnOnce() -> T) -> Option<T> {
    stacker::grow(STACK_BYTES, || catch_unwind(AssertUnwindSafe(parse)).ok())
}

fn options() -> ParserOptions {
    // As in `bash -c`, where `!(x)` runs x.
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

pub(super) fn parse_program(text: &str) -> Result<ast::Program, &'static str> {
    let expansions: usize =
        ["$(", "${", "$["].iter().map(|opener| text.matches(opener).count()).sum();
    if text.len() > MAX_BYTES || expansions > MAX_OPENERS {
        return Err(TOO_COMPLEX);
    }
    let tokens = brush_parser::uncached_tokenize_str(text, &options().tokenizer_options())
        .map_err(|_| UNPARSABLE)?;
    if !tokens_are_shallow(&tokens) {
        return Err(TOO_COMPLEX);
    }
    brush_parser::parse_tokens(&tokens, &options()).map_err(|_| UNPARSABLE)
}

/// Parses a word or, if `as_document`, text in which quotes mean nothing.
pub(super) fn parse_word(
    text: &str,
    as_document: bool,
) -> Result<Vec<WordPieceWithSource>, &'static str> {
    let is_quoted =
        !as_document && text.starts_with('\'') && text[1..].find('\'') == text.len().checked_sub(2);
    if !is_quoted && !word_is_shallow(text, false) {
        return Err(TOO_COMPLEX);
    }
    let parse =
        if as_document { brush_parser::word::parse_heredoc } else { brush_parser::word::parse };
    parse(text, &options()).map_err(|_| UNPARSABLE)
}

fn tokens_are_shallow(tokens: &[Token]) -> bool {
    let (mut openers, mut cases, mut depth) = (0, 0, 0_usize);
    tokens.iter().all(|token| {
        match token.to_str() {
            "(" => (openers, depth) = (openers + 1, depth + 1),
            ")" => depth = depth.saturating_sub(1),
            "case" => cases += 1,
            "{" | "!" | "if" | "for" | "while" | "until" | "coproc" | "&&" | "||" => openers += 1,
            // The parser tries every word as an assignment, which may have a subscript.
            word if has_subscript(word) && !word_is_shallow(word, true) => return false,
            _ => {}
        }
        openers <= MAX_OPENERS && cases + depth <= MAX_BACKTRACKING
    })
}

fn has_subscript(word: &str) -> bool {
    word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
        .starts_with(['[', '=', '+'])
}

/// Overestimates nesting: a bracket that may be quoted opens a level but never closes one.
fn word_is_shallow(word: &str, subscripted: bool) -> bool {
    let mut open: Vec<(char, bool)> = Vec::new();
    let mut previous = ' ';
    word.chars().all(|c| {
        let counts = previous == '$' || !open.is_empty() || (subscripted && c == '[');
        match c {
            '(' if counts => open.push((')', true)),
            '{' if counts => open.push(('}', true)),
            '[' if counts => open.push((']', true)),
            '\'' | '"' | '\\' | '`' => open.iter_mut().for_each(|(_, closes)| *closes = false),
            _ if open.last() == Some(&(c, true)) => drop(open.pop()),
            _ => {}
        }
        previous = c;
        // A subscript is tried once for each form that `${…}` can take.
        let cost: usize = open.iter().map(|(closer, _)| if *closer == ']' { 3 } else { 1 }).sum();
        cost <= MAX_BACKTRACKING
    })
}
