//! Suggests commands after `/` and the project's files after `@`.

use std::path::Path;

use regex::{Regex, RegexBuilder};

use crate::slash::SlashCommand;

/// The most suggestions that are made.
const SUGGESTIONS: usize = 100;
/// The most files that are listed. A keystroke searches them all.
const FILES: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Suggestion {
    /// What replaces the word.
    pub(crate) text: String,
    pub(crate) about: String,
}

/// The suggestions for the word at the cursor.
#[derive(Debug, Default)]
pub(crate) struct Menu {
    pub(crate) suggestions: Vec<Suggestion>,
    pub(crate) selected: usize,
}

impl Menu {
    pub(crate) fn of_commands<'a>(
        typed: &str,
        commands: impl Iterator<Item = &'a SlashCommand>,
    ) -> Self {
        let mut found: Vec<_> = commands.filter(|command| command.name.contains(typed)).collect();
        found.sort_by_key(|command| (command.name != typed, !command.name.starts_with(typed)));
        let suggest = |command: &SlashCommand| Suggestion {
            text: format!("/{}", command.name),
            about: command.description.clone(),
        };
        Self {
            suggestions: found.into_iter().take(SUGGESTIONS).map(suggest).collect(),
            selected: 0,
        }
    }

    /// Files whose own name matches come first, and otherwise the order of `files` holds.
    pub(crate) fn of_files(typed: &str, files: &[String]) -> Self {
        let Some(pattern) = literal(typed) else { return Self::default() };
        let matching = files.iter().filter(|path| pattern.is_match(path));
        let mut found: Vec<_> = matching.take(SUGGESTIONS * 10).collect();
        found.sort_by_cached_key(|path| !pattern.is_match(path.rsplit('/').next().unwrap_or(path)));
        let suggest = |path: &String| Suggestion { text: format!("@{path}"), about: String::new() };
        Self {
            suggestions: found.into_iter().take(SUGGESTIONS).map(suggest).collect(),
            selected: 0,
        }
    }

    pub(crate) fn current(&self) -> Option<&Suggestion> {
        self.suggestions.get(self.selected)
    }
}

/// Matches `text` whatever its case, unless it is too long to compile.
pub(crate) fn literal(text: &str) -> Option<Regex> {
    RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build().ok()
}

/// The files under `root` that git would not ignore, the shortest paths first. It blocks.
pub(crate) fn list_files(root: &Path) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false).git_global(false).filter_entry(|entry| entry.file_name() != ".git");
    let files =
        walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|t| t.is_file()));
    let relative =
        |entry: ignore::DirEntry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.to_owned());
    let mut files: Vec<_> = files.filter_map(relative).take(FILES).collect();
    files.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    files
}
