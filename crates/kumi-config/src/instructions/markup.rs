//! Finds the imports in an instruction file, and takes out its comments.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// An instruction file as a model gets it.
pub(super) struct Markup {
    pub(super) text: String,
    /// What follows each `@` outside code, which may or may not name a file.
    pub(super) mentions: Vec<String>,
}

pub(super) fn read(source: &str) -> Markup {
    if !source.contains('@') && !source.contains("<!--") {
        return Markup { text: source.to_owned(), mentions: Vec::new() };
    }
    let (mut inert, mut comments) = (Vec::new(), Vec::new());
    for (event, range) in Parser::new(source).into_offset_iter() {
        match event {
            Event::Code(_) | Event::InlineHtml(_) | Event::Start(Tag::CodeBlock(_)) => {
                inert.push(range)
            }
            Event::Start(Tag::HtmlBlock) => comments.extend(comment(source, range)),
            _ => {}
        }
    }
    inert.extend(comments.iter().cloned());
    inert.sort_by_key(|range| range.start);
    Markup {
        text: between(source, &comments).collect::<String>().trim().to_owned(),
        mentions: between(source, &inert).flat_map(mentions).collect(),
    }
}

/// The comment that a block of HTML starts with.
fn comment(source: &str, block: Range<usize>) -> Option<Range<usize>> {
    let html = &source[block.clone()];
    let end = html.find("-->").filter(|_| html.trim_start().starts_with("<!--"))?;
    Some(block.start..block.start + end + "-->".len())
}

/// The parts of `source` outside `ranges`, which are in order.
fn between<'a>(source: &'a str, ranges: &'a [Range<usize>]) -> impl Iterator<Item = &'a str> {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([source.len()]);
    starts.zip(ends).filter_map(|(start, end)| source.get(start..end))
}

fn mentions(prose: &str) -> Vec<String> {
    // No text has a NUL, so one can stand for an escaped space while words are split.
    let prose = prose.replace("\\ ", "\0");
    let words = prose.split(|c: char| c.is_whitespace() || "、。（）「」：".contains(c));
    let paths =
        words.filter_map(|word| word.trim_start_matches(['*', '_', '(', '[']).strip_prefix('@'));
    let paths = paths.map(|path| path.split(['#', ']']).next().unwrap_or(path));
    let paths =
        paths.map(|path| path.trim_end_matches(['*', '_', ')', '.', ',', ';', ':', '!', '?']));
    paths.filter(|path| !path.is_empty()).map(|path| path.replace('\0', " ")).collect()
}
