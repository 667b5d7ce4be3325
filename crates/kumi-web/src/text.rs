//! Turns a response's bytes into text that a model can read.

use encoding_rs::{Encoding, UTF_8};
use htmd::HtmlToMarkdown;
use htmd::options::{NestingDepthLimit, Options};
use mime::Mime;

use crate::Error;

/// Elements that hold nothing to read.
const SKIPPED: [&str; 7] = ["head", "iframe", "noscript", "script", "style", "svg", "template"];

/// The most elements that are parsed, because time grows with the square of their nesting.
/// Ordinary pages reach the limit on text long before this one.
const MAX_ELEMENTS: usize = 20_000;
/// Deeper elements are left out, because the conversion recurses.
const MAX_DEPTH: usize = 128;

/// How a response is to be read.
pub(crate) struct Format {
    encoding: &'static Encoding,
    is_html: bool,
}

impl Format {
    pub(crate) fn of(kind: &Mime) -> Result<Self, Error> {
        let syntax = kind.suffix().unwrap_or(kind.subtype()).as_str();
        if kind.type_() != mime::TEXT
            && !matches!(syntax, "json" | "xml" | "javascript" | "yaml" | "toml")
        {
            return Err(Error::NotText(kind.essence_str().to_owned()));
        }
        let encoding = kind
            .get_param(mime::CHARSET)
            .and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
        Ok(Self {
            encoding: encoding.unwrap_or(UTF_8),
            is_html: matches!(kind.subtype().as_str(), "html" | "xhtml"),
        })
    }

    /// The text, and whether its end was cut off.
    pub(crate) fn to_text(&self, bytes: &[u8]) -> Result<(String, bool), Error> {
        let (text, ..) = self.encoding.decode(bytes);
        if !self.is_html {
            return Ok((text.into_owned(), false));
        }
        let mut starts =
            text.match_indices('<').map(|(at, _)| at).filter(|at| !text[*at..].starts_with("</"));
        let cut = starts.nth(MAX_ELEMENTS);
        let options = Options {
            nesting_depth_limit: NestingDepthLimit::Omit(MAX_DEPTH),
            ..Options::default()
        };
        let converter =
            HtmlToMarkdown::builder().options(options).skip_tags(SKIPPED.to_vec()).build();
        let markdown = converter.convert(&text[..cut.unwrap_or(text.len())]);
        Ok((markdown.map_err(|error| Error::Unreadable(error.to_string()))?, cut.is_some()))
    }
}
