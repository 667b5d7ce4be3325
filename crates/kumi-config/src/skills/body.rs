//! Turns a skill's body and its arguments into a prompt.
//!
//! The body is cut into text and commands first, and arguments are put in afterwards, in one pass.
//! So an argument can neither start a command nor be expanded again.

use std::ops::Range;

use kumi_core::Effort;

use super::Skill;
use crate::syntax::shell::Output;
use crate::syntax::{frontmatter, text};
use crate::{FileError, limits};

/// One use of a skill.
#[derive(Debug, Clone, Copy, Default)]
pub struct Invocation<'a> {
    /// All that was written after its name.
    pub arguments: &'a str,
    /// For `${CLAUDE_SESSION_ID}`.
    pub session_id: &'a str,
    /// For `${CLAUDE_EFFORT}`.
    pub effort: Option<Effort>,
}

/// Part of a skill's prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    /// Goes in as it is.
    Text(String),
    /// A shell command whose output goes in. The caller runs it only if permissions allow it
    /// without asking, and gives the skill up if it is denied or fails.
    Command(String),
}

impl Skill {
    /// Reads the body, and puts the arguments into it.
    pub fn expand(&self, invocation: &Invocation<'_>) -> Result<Vec<Piece>, FileError> {
        let file = text::require(&self.origin.path)?.text;
        let body = frontmatter::split(&file).map_or(file.as_str(), |(_, body)| body);
        let mut filler = Filler::new(self, invocation);
        let mut pieces = Vec::new();
        let mut done = 0;
        for (range, command) in spans(body) {
            pieces.push(Piece::Text(filler.fill(&body[done..range.start], false)?));
            pieces.push(if self.commands.contains(command) {
                Piece::Command(filler.fill(command, true)?)
            } else {
                Piece::Text(format!("[not run: `{command}`]"))
            });
            done = range.end;
        }
        let mut last = filler.fill(&body[done..], false)?;
        if !filler.used_arguments && !filler.arguments.is_empty() {
            last.extend(["\n\nARGUMENTS: ", filler.arguments]);
        }
        pieces.push(Piece::Text(last));
        pieces.retain(|piece| *piece != Piece::Text(String::new()));
        Ok(pieces)
    }
}

pub(super) fn commands(body: &str) -> impl Iterator<Item = &str> {
    spans(body).map(|(_, command)| command)
}

/// Each `` !`command` `` and each fence opened with `!`: where it is, and its command.
fn spans(body: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut done = 0;
    body.match_indices('!').filter_map(move |(at, _)| {
        let (before, after) = (body.get(done..at)?, &body[at + 1..]);
        let starts_word = |before: &str| before.chars().next_back().is_none_or(char::is_whitespace);
        let (open, close) = if before.strip_suffix("```").is_some_and(starts_word) {
            (at - "```".len(), "```")
        } else if starts_word(before) && after.starts_with('`') {
            (at, "`")
        } else {
            return None;
        };
        let inside = if close == "`" { &after[1..] } else { after };
        let (command, rest) = inside.split_once(close)?;
        if command.trim().is_empty() || close == "`" && command.contains('\n') {
            return None;
        }
        done = body.len() - rest.len();
        Some((open..done, command.trim()))
    })
}

enum Placeholder {
    Arguments,
    Word(usize),
    Value(String),
}

struct Filler<'a> {
    skill: &'a Skill,
    arguments: &'a str,
    words: Vec<String>,
    variables: Vec<(&'static str, String)>,
    used_arguments: bool,
    inserted_bytes: usize,
}

impl<'a> Filler<'a> {
    fn new(skill: &'a Skill, invocation: &Invocation<'a>) -> Self {
        let arguments = invocation.arguments.trim();
        // Prose has lone apostrophes, and `#12` is no comment in it.
        let quoted = shlex::split(arguments).filter(|_| !arguments.contains('#'));
        let words =
            quoted.unwrap_or_else(|| arguments.split_whitespace().map(Into::into).collect());
        let mut variables = skill.origin.variables(&skill.project_root);
        variables.extend([
            ("CLAUDE_SKILL_DIR", skill.dir().display().to_string()),
            ("CLAUDE_SESSION_ID", invocation.session_id.to_owned()),
            (
                "CLAUDE_EFFORT",
                invocation.effort.map(|effort| effort.to_string()).unwrap_or_default(),
            ),
        ]);
        Self { skill, arguments, words, variables, used_arguments: false, inserted_bytes: 0 }
    }

    fn fill(&mut self, template: &str, is_command: bool) -> Result<String, FileError> {
        let mut output = Output::new(is_command);
        let mut done = 0;
        for (at, _) in template.match_indices('$') {
            let Some((placeholder, rest)) = self.placeholder(&template[at + 1..]) else { continue };
            let before = &template[done..at];
            if let Some(before) = before.strip_suffix('\\') {
                output.literal(before);
                done = at;
                continue;
            }
            output.literal(before);
            self.insert(placeholder, &mut output)?;
            done = template.len() - rest.len();
        }
        output.literal(&template[done..]);
        Ok(output.finish())
    }

    /// The placeholder that `text` starts with, after its `$`, and what follows it.
    fn placeholder<'t>(&self, text: &'t str) -> Option<(Placeholder, &'t str)> {
        if let Some(braced) = text.strip_prefix('{') {
            return self.variables.iter().find_map(|(name, value)| {
                Some((
                    Placeholder::Value(value.clone()),
                    braced.strip_prefix(name)?.strip_prefix('}')?,
                ))
            });
        }
        let split = |text: &'t str, is_part: fn(char) -> bool| {
            text.split_at(text.find(|c| !is_part(c)).unwrap_or(text.len()))
        };
        let word = |digits: &str| {
            digits.parse().ok().filter(|n| *n < self.words.len()).map(Placeholder::Word)
        };
        if let Some(indexed) = text.strip_prefix("ARGUMENTS[") {
            let (digits, rest) = split(indexed, |c| c.is_ascii_digit());
            return Some((word(digits)?, rest.strip_prefix(']')?));
        }
        let (name, rest) = split(text, |c| c.is_ascii_alphanumeric() || c == '_');
        let placeholder = match self.skill.arguments.iter().position(|known| known == name) {
            _ if name == "ARGUMENTS" => Placeholder::Arguments,
            Some(position) => Placeholder::Word(position),
            None => word(name)?,
        };
        Some((placeholder, rest))
    }

    fn insert(&mut self, placeholder: Placeholder, output: &mut Output) -> Result<(), FileError> {
        self.used_arguments |= !matches!(placeholder, Placeholder::Value(_));
        let as_words = matches!(output, Output::Command(command) if !command.is_quoted());
        let values = match &placeholder {
            Placeholder::Arguments if as_words => self.words.iter().map(String::as_str).collect(),
            Placeholder::Arguments => vec![self.arguments],
            Placeholder::Word(position) => {
                self.words.get(*position).map(String::as_str).into_iter().collect()
            }
            Placeholder::Value(value) => vec![value.as_str()],
        };
        let failed = |why: String| FileError::new(&self.skill.origin.path, why);
        for (index, value) in values.into_iter().enumerate() {
            self.inserted_bytes += value.len() + 1;
            if self.inserted_bytes > limits::EXPANDED_BYTES {
                return Err(failed(format!(
                    "its arguments expand to over {} MiB",
                    limits::EXPANDED_BYTES >> 20
                )));
            }
            output.literal(if index == 0 { "" } else { " " });
            output.value(value).map_err(|why| failed(why.to_string()))?;
        }
        Ok(())
    }
}
