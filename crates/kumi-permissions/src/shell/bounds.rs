//! Keeps the parser within bounds. It recurses and backtracks, so its input is measured first.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::str::FromStr;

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

/// Runs `parse` on a stack of its own. Input that is known to make the parser panic is kept from
/// it, because a panic prints even if it is caught.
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
    // The tokenizer never returns if the text ends on the line of a `<<''`.
    let text = if text.contains("<<") { &format!("{text}\n\n") } else { text };
    let tokens = brush_parser::uncached_tokenize_str(text, &options().tokenizer_options())
        .map_err(|_| UNPARSABLE)?;
    if !tokens_are_shallow(&tokens) {
        return Err(TOO_COMPLEX);
    }
    if tokens.windows(2).any(|pair| is_huge_descriptor(&pair[0], &pair[1])) {
        return Err(UNPARSABLE);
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
    if text.split('~').skip(1).any(starts_with_huge_number) {
        return Err(UNPARSABLE);
    }
    let parse =
        if as_document { brush_parser::word::parse_heredoc } else { brush_parser::word::parse };
    parse(text, &options()).map_err(|_| UNPARSABLE)
}

fn is_huge_descriptor(number: &Token, redirect: &Token) -> bool {
    overflows::<ast::IoFd>(number.to_str())
        && redirect.to_str().starts_with(['<', '>'])
        && number.location().end.index == redirect.location().start.index
}

/// After a `~`, a number is a place in the stack of folders.
fn starts_with_huge_number(text: &str) -> bool {
    let mut numbers = text.trim_start_matches(['+', '-']).split(|c: char| !c.is_ascii_digit());
    numbers.next().is_some_and(overflows::<usize>)
}

fn overflows<T: FromStr>(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|c| c.is_ascii_digit()) && word.parse::<T>().is_err()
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Outside [`contain`], where a panic would fail the test.
    #[test]
    fn input_that_makes_the_parser_panic_never_reaches_it() {
        assert!(parse_program("ls 99999999999>a").is_err());
        assert!(parse_program("echo 99999999999 >a").is_ok());
        for word in ["~99999999999999999999", "~-99999999999999999999/a"] {
            assert!(parse_word(word, false).is_err());
        }
    }
}
