//! A review in SARIF 2.1.0, which code hosts show beside the lines.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Finding, Remark, Review, Severity};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const RULES: [Severity; 4] = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];

impl Review {
    /// The findings that stand as results, and all else as notifications. `errors` are those of a
    /// run that did not finish.
    pub fn sarif(&self, errors: &[&str]) -> Value {
        let rules = RULES.map(|severity| {
            let about = format!("A fault of {severity} severity, found in review");
            json!({"id": severity, "shortDescription": message(&about), "defaultConfiguration": {"level": level(severity)}})
        });
        let said = |Remark { author, text }: &Remark| format!("{author}: {text}");
        let dismissed = |it: &Finding| format!("Dismissed at {}: {}", it.place(), explain(it));
        let notes = self
            .verdicts
            .iter()
            .chain(&self.remarks)
            .map(said)
            .chain(self.dismissed.iter().map(dismissed));
        let failures = errors.iter().map(ToString::to_string).chain(self.gaps.iter().map(said));
        let notifications =
            notes.map(|text| ("note", text)).chain(failures.map(|text| ("error", text)));
        let notifications: Vec<_> = notifications
            .map(|(level, text)| json!({"level": level, "message": message(&text)}))
            .collect();
        json!({
            "$schema": SCHEMA,
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "Kumi", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "invocations": [{
                    "executionSuccessful": errors.is_empty() && self.gaps.is_empty(),
                    "toolExecutionNotifications": notifications,
                }],
                "results": Vec::from_iter(self.findings.iter().map(result)),
            }],
        })
    }
}

fn result(finding: &Finding) -> Value {
    let uri = utf8_percent_encode(&finding.file, IN_A_PATH).to_string();
    json!({
        "ruleId": finding.severity,
        "level": level(finding.severity),
        "message": message(&explain(finding)),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": finding.line},
        }}],
        "properties": {"reviewers": finding.reviewers},
    })
}

fn explain(finding: &Finding) -> String {
    let text = finding.paragraphs().collect::<Vec<_>>().join("\n");
    if text.is_empty() { "The reviewer gave no reason.".to_owned() } else { text }
}

/// In SARIF, braces are placeholders and `[text](target)` is a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    }
}
