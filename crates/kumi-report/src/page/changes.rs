//! The run's changes to files, as coloured diffs.

use kumi_client::{count, printable};
use kumi_workspace::{Error, FileSummary, History};
use maud::{Markup, html};

/// Lines of one file's diff that are shown. More is generated text, which nobody reads here.
const MAX_LINES: usize = 2_000;
/// Diffs start open if they have no more lines than this in all.
const OPEN_LINES: usize = 300;

pub(super) fn list(history: &History) -> Result<Option<Markup>, Error> {
    let (files, diff) = (history.summary(None)?, history.diff(None)?);
    let diff = printable(&diff);
    let lines: Vec<_> = diff.lines().collect();
    // A file that changed in several steps has the same header above each.
    let mut patches: Vec<Vec<&str>> = Vec::new();
    for &line in &lines {
        match patches
            .last_mut()
            .filter(|patch| !line.starts_with("diff --git ") || patch[0] == line)
        {
            Some(patch) => patch.push(line),
            None => patches.push(vec![line]),
        }
    }
    Ok((!files.is_empty()).then(|| html! {
        .card.list { @for (file, patch) in files.iter().zip(&patches) { (entry(file, patch, lines.len() <= OPEN_LINES)) } }
    }))
}

fn entry(file: &FileSummary, patch: &[&str], is_open: bool) -> Markup {
    let body = &patch[patch.iter().position(|line| line.starts_with("@@")).unwrap_or(1)..];
    let class = |line: &str| match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some(' ') => "kept",
        _ => "muted",
    };
    html! {
        details open[is_open] {
            summary {
                code.wide { (printable(&file.path.to_string_lossy())) }
                @for author in &file.authors { span.muted { (author) } }
                span.plus { "+" (file.added) }
                span.minus { "−" (file.removed) }
            }
            pre.diff { @for line in body.iter().take(MAX_LINES) { span class=(class(line)) { (line) "\n" } } }
            @if body.len() > MAX_LINES {
                p.muted { code { "kumi diff" } " has " (count(body.len() - MAX_LINES, "more line")) "." }
            }
        }
    }
}
