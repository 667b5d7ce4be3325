//! Parses JSON as people write it, with comments and trailing commas.

use std::path::Path;

use jsonc_parser::errors::ParseError;
use jsonc_parser::tokens::Token;
use jsonc_parser::{ParseOptions, Scanner, ScannerOptions};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::text;
use crate::{FileError, limits};

pub(crate) type Object = Map<String, Value>;

/// A missing comma or quote may hide a mistake that changes the meaning, so those stay errors.
pub(crate) fn options() -> ParseOptions {
    ParseOptions {
        allow_missing_commas: false,
        allow_loose_object_property_names: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    }
}

pub(crate) fn error(path: &Path, text: &str, error: &ParseError) -> FileError {
    FileError::new(path, error.kind().to_string()).at(text, error.range().start).or_pasted(text)
}

/// Refuses a text with more values than fit in memory, before any of them is built.
pub(crate) fn check_size(path: &Path, text: &str) -> Result<(), FileError> {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    // Up to any error, which the parser will report.
    let tokens = std::iter::from_fn(|| scanner.scan().ok().flatten());
    let mut values = tokens.filter(|token| {
        matches!(token, Token::OpenBracket | Token::OpenBrace | Token::Colon | Token::Comma)
    });
    match values.nth(limits::VALUES) {
        Some(_) => {
            Err(FileError::new(path, format!("it has too many values: over {}", limits::VALUES)))
        }
        None => Ok(()),
    }
}

/// Parses `text`. If it is empty, the value is the default.
pub(crate) fn parse<T: DeserializeOwned + Default>(
    path: &Path,
    text: &str,
) -> Result<T, FileError> {
    jsonc_parser::parse_to_serde_value::<Option<T>>(text, &options())
        .map(Option::unwrap_or_default)
        .map_err(|cause| error(path, text, &cause))
}

/// Reads a file. If it is missing or empty, the value is the default.
pub(crate) fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T, FileError> {
    match text::read(path)? {
        Some(file) => {
            let text = file.intact()?;
            check_size(path, &text)?;
            parse(path, &text)
        }
        None => Ok(T::default()),
    }
}
