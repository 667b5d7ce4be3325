//! Decides which tools, sources or agent types a hook fires for.

use std::str::FromStr;

use crate::tools;

/// A hook's `matcher`: everything, a list of exact names, or a JavaScript regular expression.
#[derive(Debug, Clone, Default)]
pub struct Matcher {
    text: String,
    regex: Option<regress::Regex>,
}

impl Matcher {
    /// The matcher as it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it covers `name`. A retired tool's name covers the tool that replaced it.
    pub fn matches(&self, name: &str) -> bool {
        match &self.regex {
            _ if matches!(self.as_str(), "" | "*") => true,
            Some(regex) => std::iter::once(name)
                .chain(tools::former_names(name))
                .any(|name| regex.find(name).is_some()),
            None => {
                self.text.split(['|', ',']).any(|item| tools::current_name(item.trim()) == name)
            }
        }
    }
}

impl FromStr for Matcher {
    type Err = regress::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let is_list = text.chars().all(|c| c.is_alphanumeric() || "_- ,|".contains(c));
        let regex = if is_list || text == "*" { None } else { Some(regress::Regex::new(text)?) };
        Ok(Self { text: text.to_owned(), regex })
    }
}

impl PartialEq for Matcher {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
