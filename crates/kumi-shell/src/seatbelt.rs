//! Turns a plan into a command line for Seatbelt, the macOS sandbox.

use std::ffi::OsString;

use crate::plan::{Plan, Rule};

pub(crate) const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Closes the ways to look into another process, or to have one started outside the sandbox.
const BASE: &str = "(version 1)
(allow default)
(deny appleevent-send lsopen job-creation)
(deny signal process-info*)
(allow signal process-info* (target same-sandbox))
";

const DEVICES: &str = r#"(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))
"#;

const LOOPBACK_ONLY: &str = r#"(deny network*)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

/// The start of a command line; the command follows it. Paths are parameters, so none is ever read as profile text.
pub(crate) fn line(plan: &Plan) -> Vec<OsString> {
    let mut line = vec![PROGRAM.into()];
    // The last rule that matches wins, and the plan has parents first.
    let mut profile = BASE.to_owned();
    for (number, (path, rule)) in plan.rules.iter().enumerate() {
        let mut definition = OsString::from(format!("-DP{number}="));
        definition.push(path);
        line.push(definition);

        let filter = format!("(subpath (param \"P{number}\"))");
        profile += &match rule {
            Rule::Write | Rule::Temporary => {
                format!("(allow file-read-data file-write* {filter})\n")
            }
            Rule::Read | Rule::Overlay => {
                format!("(allow file-read-data {filter})\n(deny file-write* {filter})\n")
            }
            Rule::Hide => format!(
                "(deny file-read-data file-write* {filter})\n(deny network-outbound (remote unix-socket {filter}))\n"
            ),
        };
    }
    profile += DEVICES;
    if !plan.network {
        profile += LOOPBACK_ONLY;
    }
    line.extend(["-p".into(), profile.into()]);
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_parameters_of_the_profile() {
        let rules = [
            ("/", Rule::Read),
            ("/private/tmp", Rule::Temporary),
            ("/state", Rule::Hide),
            ("/state/a \"tree\")", Rule::Write),
            ("/state/a \"tree\")/.git", Rule::Read),
        ];
        let rules = rules.map(|(path, rule)| (path.into(), rule)).into();
        let plan = Plan {
            tree: "/state/a \"tree\")".into(),
            network: false,
            rules,
            protected: Vec::new(),
        };
        insta::assert_snapshot!(line(&plan).join("\n".as_ref()).to_string_lossy());
    }
}
