//! Reads findings and refutations out of a result, as models really write them.
//!
//! Whatever is not clearly one or the other stays prose, and is never dropped.

use std::sync::LazyLock;

use kumi_core::lenient::Scalar;
use regex::{Captures, Regex};
use serde::Deserialize;

use crate::{Finding, Opinion, Severity};

/// Bullets, numbers, headings and emphasis at the start of a line.
const LEAD: &str = r"^[\s>#*_+•|-]*(?:[0-9]+[.)][\s*_]*)?";
/// What follows a file's name: its line, and perhaps a column or the end of a range.
const LINE: &str = r"[`*]*(?::L?|,? line )(?<line>[0-9]{1,9})(?:[-–:]L?[0-9]+)*";
/// Closing marks and punctuation between the fields.
const GAP: &str = r"[`*_)\]]*[\s:,.|—–-]*";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants")
}

static SEVERITY_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"{LEAD}(?:[Ss]everity[*:\s]*)?(?<open>[\[(]?)[*_]*(?<severity>[A-Za-z]+)(?: severity)?(?<mark>[\])*_:]+|\s+[|—–-]|)[\s:|—–-]+(?<rest>.*)"
    ))
});
static PLACE_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"{LEAD}`?(?<file>\S+?){LINE}{GAP}[\[(*]*(?<severity>[A-Za-z]+)[\])*:]+[\s:|—–-]*(?<reason>.*)"
    ))
});
static PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^(?<before>.*?\S){LINE}{GAP}(?<after>.*)")));
static FIX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:(?m)^[\s*_-]*|\s[*_]*)(?:Suggested fix|Fix|FIX)[*_]*:[*_]*\s*"));
static REFUTATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"{LEAD}\[?(?i:refuted)[\]*_:]+\s*`?(?<file>.+?){LINE}[`*]*\s*(?:\((?<by>[^)]*)\))?[\s:—–-]*(?<why>.*)"
    ))
});

/// Splits a reviewer's `result` into its findings, which name no reviewer yet, and the rest.
pub(crate) fn findings(
    result: &str,
    is_file: &mut dyn FnMut(&str) -> bool,
) -> (Vec<Finding>, String) {
    if let Some(read) = from_json(result) {
        return read;
    }
    let (mut findings, mut prose) = (Vec::<Finding>::new(), String::new());
    let (mut is_open, mut after_blank, mut in_code) = (false, false, false);
    for line in unfenced(result).lines() {
        let is_blank = line.trim().is_empty();
        let is_fence = line.trim_start().starts_with("```");
        if let Some(finding) = opening(line, is_file) {
            findings.push(finding);
            (is_open, in_code) = (true, false);
        } else {
            let reason = findings.last_mut().map(|finding| &mut finding.opinion.reason);
            let belongs = |reason: &&mut String| {
                let follows = is_blank || is_fence || line.starts_with("  ") || FIX.is_match(line);
                is_open && (in_code || !after_blank || follows || reason.trim().is_empty())
            };
            match reason.filter(belongs) {
                Some(reason) => reason.extend(["\n", line]),
                None => {
                    is_open = false;
                    prose.extend([line, "\n"]);
                }
            }
            in_code ^= is_fence;
        }
        after_blank = is_blank;
    }
    for Finding { opinion, .. } in &mut findings {
        let mut halves = FIX.splitn(&opinion.reason, 2).map(|half| half.trim().to_owned());
        *opinion = Opinion { reason: halves.next().unwrap_or_default(), fix: halves.next() };
    }
    (findings, prose.trim().to_owned())
}

/// `text` without a code fence around all of it.
fn unfenced(text: &str) -> &str {
    let inside = || text.trim().strip_prefix("```")?.split_once('\n')?.1.strip_suffix("```");
    inside().filter(|inside| !inside.contains("```")).unwrap_or(text)
}

/// The finding that `line` starts.
fn opening(line: &str, is_file: &mut dyn FnMut(&str) -> bool) -> Option<Finding> {
    let severity = |found: &Captures<'_>| found["severity"].parse::<Severity>().ok();
    if let Some(found) = PLACE_FIRST.captures(line)
        && let Some(severity) = severity(&found)
    {
        return Some(finding(
            severity,
            &found["file"],
            found["line"].parse().ok()?,
            &found["reason"],
        ));
    }
    let found = SEVERITY_FIRST.captures(line)?;
    let (severity, rest) = (severity(&found)?, &found["rest"]);
    let Some(place) = PLACE.captures(rest) else {
        return (&found["open"] == "[").then(|| finding(severity, "", 0, rest));
    };
    let (before, line) =
        (place["before"].trim_start_matches(['`', '*']), place["line"].parse().ok()?);
    match before.rsplit_once(' ').filter(|_| !is_file(before)) {
        None => Some(finding(severity, before, line, &place["after"])),
        // "High latency is fine in a.rs:3" is a sentence, but "High: slow query in a.rs:3" is not.
        Some((_, file)) => (!found["mark"].is_empty())
            .then(|| finding(severity, file.trim_start_matches(['`', '*', '(']), line, rest)),
    }
}

fn finding(severity: Severity, file: &str, line: usize, reason: &str) -> Finding {
    let opinion = Opinion { reason: reason.to_owned(), fix: None };
    let (file, also, reviewers) = (file.to_owned(), Vec::new(), Vec::new());
    Finding { severity, file, line, opinion, also, reviewers, dismissed: None }
}

/// A finding from an agent whose own instructions ask for JSON.
#[derive(Deserialize)]
struct Written {
    severity: String,
    #[serde(alias = "path")]
    file: String,
    line: Scalar,
    #[serde(alias = "message", alias = "description", alias = "issue")]
    reason: String,
    #[serde(alias = "suggestion")]
    fix: Option<String>,
}

/// Reads a list of findings, bare or under `findings`, that is all of `result` or its JSON block.
fn from_json(result: &str) -> Option<(Vec<Finding>, String)> {
    let block = || {
        let (before, rest) = result.split_once("```json")?;
        rest.rsplit_once("```").map(|(json, after)| (json, format!("{before}{after}")))
    };
    let (json, mut prose) = block().unwrap_or((result, String::new()));
    let list = match serde_json::from_str(json).ok()? {
        serde_json::Value::Object(mut fields) => {
            let list = fields.remove("findings")?;
            for (name, value) in fields {
                prose += &format!(
                    "\n{name}: {}",
                    value.as_str().map_or(value.to_string(), str::to_owned)
                );
            }
            list
        }
        list => list,
    };
    let read = |Written { severity, file, line, reason, fix }| {
        let line = line.0.split('-').next()?.parse().ok()?;
        Some(Finding {
            opinion: Opinion { reason, fix },
            ..finding(severity.parse().ok()?, &file, line, "")
        })
    };
    let findings = Vec::<Written>::deserialize(list).ok()?.into_iter().map(read);
    Some((findings.collect::<Option<_>>()?, prose.trim().to_owned()))
}

/// A claim that what was reported at a line is wrong.
pub(crate) struct Refutation {
    pub(crate) file: String,
    pub(crate) line: usize,
    /// Whose findings it means, as written. With no names, it means everybody's.
    pub(crate) reviewers: Vec<String>,
    pub(crate) why: String,
}

/// The refutation that `line` is. One that gives no evidence is none.
pub(crate) fn refutation(line: &str) -> Option<Refutation> {
    let found = REFUTATION.captures(line).filter(|found| !found["why"].trim().is_empty())?;
    let names = found.name("by").into_iter().flat_map(|names| names.as_str().split(','));
    Some(Refutation {
        file: found["file"].to_owned(),
        line: found["line"].parse().ok()?,
        reviewers: names.map(|name| name.trim().to_lowercase()).collect(),
        why: found["why"].trim().to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(result: &str) -> (Vec<Finding>, String) {
        findings(result, &mut |name| name == "my app.py")
    }

    #[test]
    fn a_finding_is_read_however_it_is_decorated() {
        for result in [
            "[high] src/a.py:12 It leaks.\nFix: Close it.",
            "1. **[HIGH]** `src/a.py:12` — It leaks. **Fix:** Close it.",
            "- High: src/a.py:12-14: It leaks.\n  - Fix: Close it.",
            "HIGH src/a.py:12 It leaks.\n\nFix: Close it.",
            "### Major - src/a.py, line 12\n\nIt leaks.\n\nSuggested fix: Close it.",
            "src/a.py:12:4: high: It leaks. Fix: Close it.",
            "```\n[high] src/a.py:12 It leaks.\nFix: Close it.\n```",
            r#"[{"severity": "high", "file": "src/a.py", "line": 12, "reason": "It leaks.", "fix": "Close it."}]"#,
        ] {
            let mut expected = finding(Severity::High, "src/a.py", 12, "It leaks.");
            expected.opinion.fix = Some("Close it.".into());
            assert_eq!(read(result), (vec![expected], String::new()), "{result}");
        }
    }

    #[test]
    fn a_sentence_that_starts_with_a_severity_is_prose() {
        let result =
            "High latency is fine in a.rs:3.\nLow-level code at a.rs:9 is sound.\nLow: none";
        assert_eq!(read(result), (vec![], result.to_owned()));
    }

    #[test]
    fn prose_around_findings_is_kept_and_code_stays_with_its_fix() {
        let (found, prose) =
            read("Two.\n[low] a:1 One\nFix: this\n```\nx\n\ny\n```\n[low] b:2 Two\n\nThat is all.");
        assert_eq!(found[0].opinion.fix.as_deref(), Some("this\n```\nx\n\ny\n```"));
        assert_eq!((found.len(), prose.as_str()), (2, "Two.\nThat is all."));
    }

    #[test]
    fn a_file_may_have_spaces_or_be_named_in_the_sentence() {
        let (found, _) =
            read("[low] my app.py:3 Slow\n[low] Slow loop in `b.py:4`\n[low] No tests");
        assert_eq!(
            Vec::from_iter(found.iter().map(Finding::place)),
            ["my app.py:3", "b.py:4", "(no file)"]
        );
        assert_eq!(found[1].opinion.reason, "Slow loop in `b.py:4`");
    }

    #[test]
    fn json_that_is_not_findings_is_prose() {
        let result = r#"[{"severity": "odd", "file": "a", "line": 1, "reason": "Hm"}]"#;
        assert_eq!(read(result), (vec![], result.to_owned()));
    }

    #[test]
    fn a_refutation_needs_evidence() {
        let read =
            refutation("- **[Refuted]** `a b.py:3` (Security, tests): Checked above.").unwrap();
        assert_eq!(
            (read.file.as_str(), read.line, read.why.as_str()),
            ("a b.py", 3, "Checked above.")
        );
        assert_eq!(read.reviewers, ["security", "tests"]);
        assert!(refutation("[refuted] a.py:3 (security)").is_none());
    }
}
