//! Searches in files, on ripgrep's crates.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use ignore::{DirEntry, WalkBuilder};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::Refusal;
use crate::member::Member;
use crate::version::{self, Source};
use crate::{paths, text};

/// One search shows about 7,500 tokens at most.
const MAX_BYTES: usize = 30_000;
const DEFAULT_LINES: usize = 250;
const MAX_LINES: usize = 5000;
const MAX_LINE_CHARS: usize = 500;

/// Skipped results are held in memory too, to keep their order.
const MAX_OFFSET: usize = 20_000;
const MAX_CONTEXT: usize = 1000;

/// The most memory for one line, or for one file in a multiline search.
const HEAP_LIMIT: usize = 64 << 20;

/// What a [`Grep`] reports.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GrepMode {
    /// The names of the files that match.
    #[default]
    FilesWithMatches,
    /// The lines that match.
    Content,
    /// How many lines match in each file.
    Count,
}

/// A search in files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Grep {
    /// A regular expression, as ripgrep reads it.
    pub pattern: String,
    /// The resolved file or folder to search, by default the member's `cwd`.
    pub path: Option<PathBuf>,
    /// Only files that match one of these globs, separated by spaces or commas.
    pub glob: Option<String>,
    /// Only files of this ripgrep type, such as `rust`.
    pub file_type: Option<String>,
    /// What to report.
    pub mode: GrepMode,
    /// Whether case is ignored.
    pub ignore_case: bool,
    /// Whether to leave out line numbers.
    pub no_line_numbers: bool,
    /// Whether to show only the matching part of each line.
    pub only_matching: bool,
    /// Lines of context before each match.
    pub before: usize,
    /// Lines of context after each match.
    pub after: usize,
    /// How many lines of results to show: 250 by default, and as many as fit for 0.
    pub head_limit: Option<usize>,
    /// How many lines of results to skip.
    pub offset: usize,
    /// Whether a match may span lines, with `.` matching a line's end.
    pub multiline: bool,
}

impl Grep {
    fn matcher(&self) -> Result<RegexMatcher, Refusal> {
        RegexMatcherBuilder::new()
            .case_insensitive(self.ignore_case)
            .multi_line(true)
            .crlf(true)
            .dot_matches_new_line(self.multiline)
            .line_terminator((!self.multiline).then_some(b'\n'))
            .build(&self.pattern)
            .map_err(|error| {
                Refusal::Invalid(format!(
                    "{error}\nEscape literal brackets, and set `multiline` to match across lines."
                ))
            })
    }

    fn searcher(&self) -> Searcher {
        let mut searcher = SearcherBuilder::new();
        searcher.multi_line(self.multiline).heap_limit(Some(HEAP_LIMIT));
        if self.has_context() {
            searcher.before_context(self.before.min(MAX_CONTEXT));
            searcher.after_context(self.after.min(MAX_CONTEXT));
        }
        searcher.binary_detection(BinaryDetection::quit(0)).build()
    }

    fn has_context(&self) -> bool {
        self.mode == GrepMode::Content && !self.only_matching && (self.before > 0 || self.after > 0)
    }

    /// Narrows `walker` to the files that the query names.
    fn select(&self, walker: &mut WalkBuilder, start: &Path) -> Result<(), ignore::Error> {
        let mut globs = OverrideBuilder::new(start);
        for word in self.glob.iter().flat_map(|globs| globs.split_whitespace()) {
            let separator = |c| c == ',' && !word.contains('{');
            for glob in word.split(separator).filter(|glob| !glob.is_empty()) {
                globs.add(glob)?;
            }
        }
        walker.overrides(globs.build()?);
        if let Some(name) = &self.file_type {
            walker.types(TypesBuilder::new().add_defaults().select(name).build()?);
        }
        Ok(())
    }
}

impl Member {
    pub(crate) fn grep(&self, query: &Grep) -> Result<String, Refusal> {
        if query.offset > MAX_OFFSET {
            let problem = format!("`offset` can be at most {MAX_OFFSET}. Narrow the search.");
            return Err(Refusal::Invalid(problem));
        }
        let start = self.search_start(query.path.as_deref())?;
        let matcher = query.matcher()?;
        let mut walker = self.walker(start);
        query.select(&mut walker, start).map_err(|error| Refusal::Invalid(error.to_string()))?;
        let limit = match query.head_limit {
            None => DEFAULT_LINES,
            Some(0) => MAX_LINES,
            Some(limit) => limit.min(MAX_LINES),
        };
        // One more than is shown tells whether there are more.
        let wanted = query.offset + limit + 1;
        let results = Mutex::new(Results { wanted, ..Results::default() });
        self.visit(&walker, || {
            let (mut searcher, matcher, results) = (query.searcher(), matcher.clone(), &results);
            move |entry: &DirEntry| {
                let path = entry.path();
                if results.lock().is_full_before(path) {
                    return;
                }
                let Ok(Some((Source::File(file), _))) = version::open(path) else { return };
                let name = paths::relative(path, &self.cwd);
                let mut hits =
                    Hits { query, matcher: &matcher, name, wanted, count: 0, lines: Vec::new() };
                let searched = searcher.search_file(&matcher, &file, &mut hits);
                if (hits.count > 0 || searched.is_err()) && self.warden.may_read(path) {
                    results.lock().add(path, hits.into_lines(searched));
                }
            }
        });
        Ok(results.into_inner().render(query, limit))
    }
}

/// The first `wanted` lines of results in the order of their files, whichever thread finds them.
#[derive(Default)]
struct Results {
    files: BTreeMap<PathBuf, Vec<String>>,
    lines: usize,
    wanted: usize,
}

impl Results {
    fn is_full_before(&self, path: &Path) -> bool {
        self.lines >= self.wanted
            && self.files.last_key_value().is_some_and(|(last, _)| last < path)
    }

    fn add(&mut self, path: &Path, lines: Vec<String>) {
        self.lines += lines.len();
        self.files.insert(path.to_owned(), lines);
        while let Some(last) = self.files.last_entry()
            && self.lines - last.get().len() >= self.wanted
        {
            self.lines -= last.remove().len();
        }
    }

    fn render(self, query: &Grep, limit: usize) -> String {
        let mut shown = String::new();
        for (nth, line) in self.files.into_values().flatten().skip(query.offset).enumerate() {
            if nth == limit || shown.len() >= MAX_BYTES {
                let next = query.offset + nth;
                let _ = write!(shown, "[There is more. Narrow the search, or use offset {next}.]");
                break;
            }
            let _ = writeln!(shown, "{line}");
        }
        if shown.is_empty() { "No matches found.".to_owned() } else { shown }
    }
}

/// The matches in one file.
struct Hits<'a> {
    query: &'a Grep,
    matcher: &'a RegexMatcher,
    name: &'a Path,
    wanted: usize,
    count: usize,
    lines: Vec<String>,
}

impl Hits<'_> {
    /// Adds the lines in `bytes`, and says whether more are wanted.
    fn push(&mut self, separator: char, first: Option<u64>, bytes: &[u8]) -> bool {
        let room = self.wanted - self.lines.len();
        for (number, line) in (first.unwrap_or(1)..).zip(text::lines(bytes)).take(room) {
            let mut shown = format!("{}{separator}", self.name.display());
            if !self.query.no_line_numbers {
                let _ = write!(shown, "{number}{separator}");
            }
            self.lines.push(shown + &text::display_line(line, MAX_LINE_CHARS));
        }
        self.lines.len() < self.wanted
    }

    fn into_lines(self, searched: io::Result<()>) -> Vec<String> {
        let name = self.name.display();
        match (searched, self.query.mode) {
            (Err(error), _) => vec![format!("[{name} could not be searched: {error}]")],
            (Ok(()), GrepMode::FilesWithMatches) => vec![name.to_string()],
            (Ok(()), GrepMode::Count) => vec![format!("{name}:{}", self.count)],
            (Ok(()), GrepMode::Content) => self.lines,
        }
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.count += 1;
        let (number, bytes) = (found.line_number(), found.bytes());
        Ok(match self.query.mode {
            GrepMode::FilesWithMatches => false,
            GrepMode::Count => true,
            GrepMode::Content if self.query.only_matching => {
                let matcher = self.matcher;
                matcher.find_iter(bytes, |part| self.push(':', number, &bytes[part]))?;
                self.lines.len() < self.wanted
            }
            GrepMode::Content => self.push(':', number, bytes),
        })
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        Ok(self.push('-', context.line_number(), context.bytes()))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.lines.push("--".to_owned());
        Ok(self.lines.len() < self.wanted)
    }
}
