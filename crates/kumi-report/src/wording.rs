//! A review as text for a terminal, and as Markdown for a pull request.

use kumi_client::count;
use pulldown_cmark::{Event, Parser, Tag};

use crate::{Finding, Opinion, Remark, Review};

#[derive(Clone, Copy)]
enum Style {
    Text,
    Markdown,
}

impl Review {
    /// All of it, for a terminal.
    pub fn text(&self) -> String {
        self.word(Style::Text)
    }

    /// All of it, in Markdown. HTML and pictures in what members wrote stay text.
    pub fn markdown(&self) -> String {
        self.word(Style::Markdown)
    }

    /// How many findings stand, by severity.
    pub(crate) fn tally(&self) -> String {
        let groups = self.findings.chunk_by(|a, b| a.severity == b.severity);
        let groups: Vec<_> =
            groups.map(|group| format!("{} {}", group.len(), group[0].severity)).collect();
        match self.findings.len() {
            0 if !self.gaps.is_empty() => "No findings so far".to_owned(),
            0 if !self.unstructured.is_empty() => "No structured findings".to_owned(),
            0 => "No findings".to_owned(),
            all => format!("{}: {}", count(all, "finding"), groups.join(", ")),
        }
    }

    fn word(&self, style: Style) -> String {
        let remarks =
            |remarks: &[Remark]| Vec::from_iter(remarks.iter().map(|it| style.remark(it)));
        let findings = |all: &[Finding]| Vec::from_iter(all.iter().map(|it| style.finding(it)));
        let mut blocks = match &self.verdicts[..] {
            [only] => vec![style.inert(&only.text)],
            several => remarks(several),
        };
        blocks.push(style.heading(&self.tally()));
        blocks.extend(findings(&self.findings));
        for (title, section) in [
            ("Missing from this review", remarks(&self.gaps)),
            ("Dismissed", findings(&self.dismissed)),
            ("In the reviewers' own words", remarks(&self.remarks)),
        ] {
            blocks.extend((!section.is_empty()).then(|| style.heading(title)));
            blocks.extend(section);
        }
        blocks.join("\n\n")
    }
}

impl Finding {
    /// Each reason and fix, and then why it does not count.
    pub(crate) fn paragraphs(&self) -> impl Iterator<Item = String> {
        let word = |Opinion { reason, fix }: &Opinion| {
            std::iter::once(reason.clone()).chain(fix.as_ref().map(|fix| format!("Fix: {fix}")))
        };
        self.opinions().flat_map(word).chain(self.dismissed.clone()).filter(|text| !text.is_empty())
    }
}

impl Style {
    fn heading(self, title: &str) -> String {
        match self {
            Self::Text => format!("{title}\n{}", "-".repeat(title.len())),
            Self::Markdown => format!("## {title}"),
        }
    }

    fn finding(self, finding: &Finding) -> String {
        let (severity, place, by) = (finding.severity, finding.place(), finding.reported_by());
        let title = match self {
            Self::Text => format!("{}  {place}  ({by})", severity.to_string().to_uppercase()),
            Self::Markdown => format!("**{severity}** {} ({by})", code_span(&place)),
        };
        self.entry(&title, finding.paragraphs())
    }

    fn remark(self, Remark { author, text }: &Remark) -> String {
        let title = match self {
            Self::Text => format!("{author}:"),
            Self::Markdown => format!("**{author}**"),
        };
        self.entry(&title, [text.clone()].into_iter())
    }

    /// The indentation also keeps a code fence that was never closed from taking in what follows.
    fn entry(self, title: &str, paragraphs: impl Iterator<Item = String>) -> String {
        let gap = if let Self::Text = self { "\n" } else { "\n\n" };
        let body = paragraphs.collect::<Vec<_>>().join(gap);
        let indent = |line: &str| format!("  {line}").trim_end().to_owned();
        let body = body.lines().map(indent).collect::<Vec<_>>().join("\n");
        match self {
            Self::Text => format!("{title}{gap}{body}"),
            Self::Markdown => self.inert(&format!("- {title}{gap}{body}")),
        }
    }

    fn inert(self, text: &str) -> String {
        match self {
            Self::Text => text.to_owned(),
            Self::Markdown => escape_markup(text),
        }
    }
}

/// Escapes HTML and pictures, but not what only looks like them, in code.
fn escape_markup(markdown: &str) -> String {
    let (mut safe, mut done) = (String::new(), 0);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        if range.start >= done
            && matches!(
                event,
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. })
            )
        {
            safe += &markdown[done..range.start];
            safe += &markdown[range.clone()].replace('<', "&lt;").replace("![", "!\\[");
            done = range.end;
        }
    }
    safe + &markdown[done..]
}

fn code_span(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", text.replace(['\n', '\r'], " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_and_pictures_are_escaped_but_code_is_not() {
        let text = "Use `Vec<T>`, not <img src=x> or ![a](http://x/y).\n\n<div>\n![b](z)\n</div>";
        let safe = Style::Markdown.inert(text);
        assert!(safe.starts_with("Use `Vec<T>`, not &lt;img src=x> or !\\[a]"));
        assert!(!Parser::new(&safe).any(|event| {
            matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }))
        }));
    }

    #[test]
    fn a_file_name_cannot_close_its_code_span() {
        let span = code_span("a`b``<i>.rs:1");
        assert!(Parser::new(&span).any(|event| event == Event::Code("a`b``<i>.rs:1".into())));
    }
}
