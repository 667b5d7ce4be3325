//! One call of a program, and how rules are matched against it.

use super::FileUse;
use super::programs::{base_name, git_subcommand};
use super::word::Word;
use crate::wildcard::Phrase;

/// Programs whose second word says what they do, so that a rule for the two words is narrow enough to suggest.
const WITH_SUBCOMMANDS: &[&str] = &[
    "bun", "cargo", "dotnet", "gh", "git", "go", "gradle", "just", "make", "mvn", "npm", "pip",
    "pnpm", "yarn",
];

/// A program and its arguments.
#[derive(Debug)]
pub(crate) struct Call {
    /// Never empty.
    words: Vec<Word>,
    /// Other ways to write the same call, which restrictions match too. The first is the call itself.
    spellings: Vec<Spelling>,
    /// False for a wrapper that rules see through, and for what an allowed launcher goes on to run.
    pub(super) needs_grant: bool,
    /// It can run or delete anything, so no wildcard grants it.
    pub(super) exact_only: bool,
    /// The files that it reads, if that is all it does.
    pub(crate) reads_only: Option<Vec<FileUse>>,
}

#[derive(Debug)]
struct Spelling {
    text: String,
    /// How much of `text` is certain, if not all of it.
    known: Option<usize>,
}

impl Spelling {
    fn of<'a>(words: impl Iterator<Item = &'a Word>, keep_home: bool) -> Self {
        let (mut text, mut known) = (String::new(), None);
        for (index, word) in words.enumerate() {
            if index > 0 {
                text.push(' ');
            }
            match word.from_home.as_ref().filter(|_| keep_home) {
                Some(written) => text.push_str(written),
                None => {
                    known = known.or(word.unknown_from.map(|offset| text.len() + offset));
                    text.push_str(&word.text);
                }
            }
        }
        Self { text, known }
    }
}

impl Call {
    pub(super) fn new(words: &[Word]) -> Self {
        let mut spellings = vec![Spelling::of(words.iter(), true)];
        // An unknown path can end in any name.
        let name =
            words[0].known().map_or_else(Word::unknown, |path| Word::literal(base_name(path)));
        let mut tails = vec![&words[1..]];
        if name.text == "git" {
            tails.push(git_subcommand(&words[1..]));
        }
        for tail in tails {
            spellings.extend(
                [true, false]
                    .map(|keep_home| Spelling::of([&name].into_iter().chain(tail), keep_home)),
            );
        }
        spellings.dedup_by(|a, b| a.text == b.text && a.known == b.known);
        Self {
            words: words.to_vec(),
            spellings,
            needs_grant: true,
            exact_only: false,
            reads_only: None,
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.spellings[0].text
    }

    pub(crate) fn is(&self, program: &str) -> bool {
        self.words[0].known() == Some(program)
    }

    /// Whether a restriction certainly covers it.
    pub(crate) fn matches(&self, phrase: &Phrase) -> bool {
        self.spellings.iter().any(|spelling| phrase.matches(&spelling.text))
    }

    /// Whether a restriction could cover it, once its unknown words are known.
    pub(crate) fn may_match(&self, phrase: &Phrase) -> bool {
        self.matches(phrase)
            || self.spellings.iter().any(|Spelling { text, known }| {
                known.is_some_and(|end| phrase.may_match(&text[..end]))
            })
    }

    pub(crate) fn is_granted_by(&self, phrase: &Phrase) -> bool {
        // Joined by spaces, the program `"npm test"` would look like two words.
        let is_plain =
            self.words[0].known().is_some_and(|name| !name.contains(char::is_whitespace));
        is_plain
            && if self.exact_only {
                phrase.is_exactly(self.text())
            } else {
                phrase.matches(self.text())
            }
    }

    /// The program and its subcommand, if it has one.
    pub(crate) fn prefix(&self) -> Option<String> {
        let (program, subcommand) = (self.words[0].known()?, self.words.get(1)?.known()?);
        let is_word = subcommand.starts_with(|c: char| c.is_ascii_alphabetic())
            && subcommand.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        (WITH_SUBCOMMANDS.contains(&program) && is_word).then(|| format!("{program} {subcommand}"))
    }
}
