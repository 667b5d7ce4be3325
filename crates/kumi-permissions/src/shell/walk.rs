//! Walks a command's syntax tree and collects its calls and files.

use std::path::Path;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};

use super::bounds::{self, TOO_COMPLEX};
use super::folders::Folders;
use super::launchers::{self, Launch};
use super::word::{Expansion, Word};
use super::{Access, Call, Script, programs};

/// How deeply substitutions, scripts and wrappers may nest.
const MAX_DEPTH: usize = 16;
/// How many of them a command may hold in all.
const MAX_NESTED: usize = 1000;

const COMPUTED: &str = "it runs text that is known only when it runs";

/// Variables that change how a program reports or which profile it uses, never what code it runs.
const SAFE_VARIABLES: &[&str] = &[
    "CARGO_TERM_COLOR",
    "CGO_ENABLED",
    "CI",
    "COLUMNS",
    "DEBUG",
    "FORCE_COLOR",
    "GOARCH",
    "GOOS",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TERM",
    "TZ",
];

/// Redirecting to or from these touches no file.
const STREAMS: &[&str] = &["/dev/null", "/dev/stderr", "/dev/stdin", "/dev/stdout"];

pub(super) struct Walker<'a> {
    script: Script,
    home: &'a Path,
    folders: Folders,
    /// Where the call just walked leaves the shell if it succeeds, if it was a `cd`.
    entered: Option<Folders>,
    /// Inside a loop or a function, which may run any number of times.
    repeating: bool,
    /// Inside what a launcher runs, which the launcher's own permission covers.
    launched: bool,
    depth: usize,
    nested: usize,
}

/// The parts of a simple command.
#[derive(Default)]
struct Parts {
    words: Vec<Word>,
    /// Here-documents and here-strings.
    input: Vec<String>,
}

impl<'a> Walker<'a> {
    pub(super) fn new(cwd: &Path, home: &'a Path) -> Self {
        Self {
            script: Script::default(),
            home,
            folders: Folders::at(cwd),
            entered: None,
            repeating: false,
            launched: false,
            depth: 0,
            nested: 0,
        }
    }

    pub(super) fn finish(mut self, text: &str) -> Script {
        self.program(text);
        self.script
    }

    fn doubt(&mut self, why: &'static str) {
        self.script.doubt.get_or_insert(why);
    }

    fn descend(&mut self, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH || self.nested == MAX_NESTED {
            return self.doubt(TOO_COMPLEX);
        }
        self.nested += 1;
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    fn in_subshell(&mut self, walk: impl FnOnce(&mut Self)) {
        let folders = self.folders.clone();
        walk(self);
        self.folders = folders;
    }

    fn repeatedly(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.repeating, true);
        walk(self);
        self.repeating = outer;
    }

    fn program(&mut self, text: &str) {
        self.descend(|this| match bounds::parse_program(text) {
            Ok(program) => program.complete_commands.iter().for_each(|list| this.list(list)),
            Err(why) => this.doubt(why),
        });
    }

    fn list(&mut self, list: &ast::CompoundList) {
        list.0.iter().for_each(|item| self.chain(&item.0));
    }

    /// After `cd x &&` the shell is certainly in x. After `cd x;` or `cd x ||` it may not be.
    fn chain(&mut self, chain: &ast::AndOrList) {
        let mut visited = self.folders.clone();
        let mut entered = self.pipeline(&chain.first);
        for link in &chain.additional {
            visited.include(&self.folders);
            entered = match link {
                ast::AndOr::And(pipeline) => {
                    if let Some(folders) = entered {
                        self.folders = folders;
                    }
                    self.pipeline(pipeline)
                }
                ast::AndOr::Or(pipeline) => {
                    self.folders = visited.clone();
                    self.pipeline(pipeline);
                    None
                }
            };
        }
        self.folders.include(&visited);
    }

    /// Returns where the shell is if the pipeline is a lone `cd` and succeeds.
    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Option<Folders> {
        pipeline.seq.iter().for_each(|command| self.command(command));
        let is_lone = !pipeline.bang && matches!(pipeline.seq[..], [ast::Command::Simple(_)]);
        self.entered.take().filter(|_| is_lone)
    }

    fn command(&mut self, command: &ast::Command) {
        match command {
            ast::Command::Simple(simple) => self.simple(simple),
            ast::Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref());
                self.compound(compound);
            }
            ast::Command::Function(function) => {
                self.script.alters_shell = true;
                self.redirects(function.body.1.as_ref());
                self.repeatedly(|this| this.compound(&function.body.0));
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref());
                self.test(&test.expr);
            }
        }
    }

    fn compound(&mut self, compound: &Compound) {
        match compound {
            Compound::BraceGroup(group) => self.list(&group.list),
            Compound::Subshell(subshell) => self.in_subshell(|this| this.list(&subshell.list)),
            Compound::Coprocess(coprocess) => {
                self.script.alters_shell = true;
                self.command(&coprocess.body);
            }
            Compound::Arithmetic(command) => self.arithmetic_command(command),
            Compound::ArithmeticForClause(clause) => {
                for expression in
                    [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten()
                {
                    self.arithmetic(&expression.value);
                }
                self.repeatedly(|this| this.list(&clause.body.list));
            }
            Compound::ForClause(clause) => {
                self.script.alters_shell |= !is_private_variable(&clause.variable_name);
                self.words(clause.values.iter().flatten());
                self.repeatedly(|this| this.list(&clause.body.list));
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.repeatedly(|this| {
                    this.list(&clause.0);
                    this.list(&clause.1.list);
                })
            }
            Compound::CaseClause(clause) => {
                self.word(&clause.value.value);
                for case in &clause.cases {
                    self.words(&case.patterns);
                    case.cmd.iter().for_each(|list| self.list(list));
                }
            }
            Compound::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|arm| arm.condition.iter().chain([&arm.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(elses)
                    .for_each(|list| self.list(list));
            }
        }
    }

    /// The parser takes `( (x) )` for arithmetic, though Bash runs x, so it is read both ways.
    fn arithmetic_command(&mut self, command: &ast::ArithmeticCommand) {
        self.arithmetic(&command.expr.value);
        if bounds::parse_program(&command.expr.value).is_ok() {
            self.in_subshell(|this| this.program(&command.expr.value));
        } else if command.expr.value.contains([';', '\n', '&', '|']) {
            self.doubt(bounds::UNPARSABLE);
        }
    }

    fn arithmetic(&mut self, expression: &str) {
        self.script.alters_shell = true;
        self.expand(expression, true);
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) {
        use ast::ExtendedTestExpr as Test;
        // Several of its operators evaluate their operands as arithmetic.
        self.script.alters_shell = true;
        match test {
            Test::And(left, right) | Test::Or(left, right) => {
                self.test(left);
                self.test(right);
            }
            Test::Not(inner) | Test::Parenthesized(inner) => self.test(inner),
            Test::UnaryTest(_, word) => self.words([word]),
            Test::BinaryTest(ast::BinaryPredicate::StringMatchesRegex, text, regex) => {
                self.word(&text.value);
                self.expand(&regex.value, true);
            }
            Test::BinaryTest(_, left, right) => self.words([left, right]),
        }
    }

    fn simple(&mut self, command: &ast::SimpleCommand) {
        let mut parts = Parts::default();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            if let Item::AssignmentWord(assignment, word) = item {
                let name = assignment.name.to_string();
                let stays_private = command.word_or_name.is_none() && is_private_variable(&name);
                self.script.alters_shell |=
                    !stays_private && !SAFE_VARIABLES.contains(&name.as_str());
                self.assignment(assignment, word);
            } else {
                self.item(item, &mut parts);
            }
        }
        parts.words.extend(command.word_or_name.iter().map(|name| self.word(&name.value)));
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut parts);
        }
        self.call(&parts.words, &parts.input);
    }

    fn item(&mut self, item: &Item, parts: &mut Parts) {
        match item {
            Item::AssignmentWord(assignment, word) => {
                parts.words.push(self.assignment(assignment, word))
            }
            Item::Word(word) => parts.words.push(self.word(&word.value)),
            Item::IoRedirect(redirect) => parts.input.extend(self.redirect(redirect)),
            Item::ProcessSubstitution(_, subshell) => {
                self.in_subshell(|this| this.list(&subshell.list));
                parts.words.push(Word::unknown());
            }
        }
    }

    /// An array is several words, which are searched for substitutions as one text.
    fn assignment(&mut self, assignment: &ast::Assignment, word: &ast::Word) -> Word {
        match assignment.value {
            ast::AssignmentValue::Scalar(_) => self.word(&word.value),
            ast::AssignmentValue::Array(_) => {
                self.script.alters_shell = true;
                self.expand(&word.value, true)
            }
        }
    }

    fn redirects(&mut self, redirects: Option<&ast::RedirectList>) {
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect);
        }
    }

    /// Returns the text that the redirect feeds to the command, if any.
    fn redirect(&mut self, redirect: &ast::IoRedirect) -> Option<String> {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as To, IoRedirect as Redirect};
        match redirect {
            Redirect::HereString(_, word) => return Some(self.word(&word.value).text),
            Redirect::HereDocument(_, here) => return Some(self.document(here)),
            Redirect::OutputAndError(word, _) => self.redirect_file(word, Access::Output),
            Redirect::File(_, _, To::Fd(_)) => {}
            Redirect::File(_, _, To::Duplicate(word))
                if word.value.chars().all(|c| c.is_ascii_digit() || c == '-') => {}
            Redirect::File(_, _, To::ProcessSubstitution(_, subshell)) => {
                self.in_subshell(|this| this.list(&subshell.list));
            }
            Redirect::File(_, kind, To::Filename(word) | To::Duplicate(word)) => {
                let reads = matches!(kind, Kind::Read | Kind::DuplicateInput);
                self.redirect_file(word, if reads { Access::Input } else { Access::Output });
            }
        }
        None
    }

    fn document(&mut self, here: &ast::IoHereDocument) -> String {
        let end = brush_parser::unquote_str(&here.here_end.value);
        let text = match here.requires_expansion {
            true => here.doc.value.replace("\\\n", ""),
            false => here.doc.value.clone(),
        };
        // Bash also ends a document at a joined line and, inside `$(…)`, at a line such as `END)`.
        let ends_early = |rest: &str| rest.is_empty() || (self.depth > 1 && rest.contains(')'));
        // It reads on when the last line is joined to the one that seems to end the document.
        let ends_late = here.requires_expansion && here.doc.value.ends_with("\\\n");
        if ends_late || text.lines().filter_map(|line| line.strip_prefix(&end)).any(ends_early) {
            self.doubt(bounds::UNPARSABLE);
        }
        if here.requires_expansion { self.expand(&text, true).text } else { text }
    }

    fn redirect_file(&mut self, word: &ast::Word, access: Access) {
        let word = self.word(&word.value);
        self.file(&word, access);
    }

    fn file(&mut self, word: &Word, access: Access) {
        if !STREAMS.contains(&word.text.as_str()) {
            self.script.files.push(self.folders.file(word, access));
        }
    }

    fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w ast::Word>) {
        for word in words {
            self.word(&word.value);
        }
    }

    fn word(&mut self, source: &str) -> Word {
        let word = self.expand(source, false);
        // Builtins such as `declare` and `test -v` run a substitution in a subscript, even a quoted one.
        if word.known().is_some_and(|text| text.contains("[$(") || text.contains("[`")) {
            self.doubt(COMPUTED);
        }
        word
    }

    fn expand(&mut self, source: &str, as_document: bool) -> Word {
        let expansion = match Expansion::of(source, as_document, self.home) {
            Ok(expansion) => expansion,
            Err(why) => {
                self.doubt(why);
                return Word::unknown();
            }
        };
        self.script.alters_shell |= expansion.evaluates;
        for command in &expansion.commands {
            self.in_subshell(|this| this.program(command));
        }
        for text in &expansion.nested {
            // `${x@P}` runs the substitutions in x's value, and `${x:-<(y)}` runs y.
            if text.ends_with("@P}") || text.contains("<(") || text.contains(">(") {
                self.doubt(COMPUTED);
            }
            self.descend(|this| drop(this.expand(text, true)));
        }
        expansion.word
    }

    fn call(&mut self, words: &[Word], input: &[String]) {
        let Some((program, args)) = words.split_first() else { return };
        let mut call = Call::new(words);
        call.needs_grant = !self.launched;
        let Some(name) = program.known() else { return self.script.calls.push(call) };
        let launch = launchers::launch(name, args);
        call.needs_grant &= !matches!(launch, Some(Launch::Commands { transparent: true, .. }));
        call.exact_only = launchers::needs_exact_rule(name, args);
        call.reads_only = programs::reads_only(name, args)
            .map(|paths| paths.iter().map(|path| self.folders.file(path, Access::Read)).collect());
        for (word, access) in programs::files(name, args) {
            self.file(word, access);
        }
        if matches!(name, "cd" | "pushd" | "popd") {
            let folders =
                if self.repeating { Folders::UNKNOWN } else { self.folders.after_cd(args) };
            call.reads_only.take_if(|_| self.repeating);
            self.folders.include(&folders);
            self.entered = Some(folders);
        }
        self.script.calls.push(call);
        if let Some(launch) = launch {
            self.launch(launch, input);
            self.entered = None;
        }
    }

    fn launch(&mut self, launch: Launch, input: &[String]) {
        let outer = self.launched;
        self.launched |= !matches!(launch, Launch::Commands { transparent: true, .. });
        match launch {
            Launch::Commands { commands, .. } => {
                commands.iter().for_each(|words| self.descend(|this| this.call(words, input)));
            }
            Launch::Script(text) => {
                if text.known().is_none() {
                    self.doubt(COMPUTED);
                }
                self.program(&text.text);
            }
            Launch::Input => {
                self.doubt(COMPUTED);
                input.iter().for_each(|text| self.program(text));
            }
            Launch::Unknown => self.doubt("what it goes on to run cannot be told"),
        }
        self.launched = outer;
    }
}

/// Whether a variable is of the lower-case kind that only the script itself reads.
fn is_private_variable(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        && !name.ends_with("_proxy")
        && !name.starts_with("npm_")
}
