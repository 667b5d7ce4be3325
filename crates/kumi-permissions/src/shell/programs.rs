//! What well-known programs do with their arguments: which only read, and which files they use.

use super::Access;
use super::word::Word;

/// How a program in the read-only set treats its operands.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    /// They are not files.
    Text,
    /// It shows their names or sizes, so a wildcard that meets a symlink gives little away.
    Listed,
    /// It shows their contents.
    Shown,
    /// The first is a pattern, and it shows the contents of the rest.
    Searched,
}

/// A program that only reads, unless it is given an option that writes, runs something, follows
/// symlinks or takes paths from a file.
struct Reader {
    names: &'static [&'static str],
    operands: Operands,
    unsafe_short: &'static str,
    unsafe_long: &'static [&'static str],
}

const fn reader(
    names: &'static [&'static str],
    operands: Operands,
    unsafe_short: &'static str,
    unsafe_long: &'static [&'static str],
) -> Reader {
    Reader { names, operands, unsafe_short, unsafe_long }
}

const READERS: &[Reader] = &[
    reader(
        &["basename", "dirname", "echo", "false", "pwd", "seq", "sleep", "tr"],
        Operands::Text,
        "",
        &[],
    ),
    reader(&[":", "true", "uname", "which", "whoami"], Operands::Text, "", &[]),
    reader(&["printf"], Operands::Text, "v", &[]),
    reader(&["test", "["], Operands::Shown, "vR", &[]),
    reader(&["ls", "stat", "readlink", "realpath"], Operands::Listed, "L", &["dereference"]),
    reader(&["du"], Operands::Listed, "LX", &["dereference", "files0-from"]),
    reader(&["wc"], Operands::Listed, "", &["files0-from"]),
    reader(
        &["cat", "cmp", "comm", "cut", "head", "nl", "tac", "tail", "uniq"],
        Operands::Shown,
        "",
        &[],
    ),
    reader(&["diff"], Operands::Shown, "lrX", &["paginate", "recursive"]),
    reader(
        &["sort"],
        Operands::Shown,
        "oT",
        &["compress-program", "files0-from", "output", "temporary-directory"],
    ),
    reader(
        &["grep", "egrep", "fgrep"],
        Operands::Searched,
        "fRS",
        &["dereference-recursive", "file"],
    ),
    reader(
        &["rg"],
        Operands::Searched,
        "fLz",
        &["file", "follow", "hostname-bin", "pre", "search-zip"],
    ),
];

const GIT: Reader = reader(
    &[
        "blame",
        "cat-file",
        "describe",
        "diff",
        "grep",
        "log",
        "ls-files",
        "ls-tree",
        "merge-base",
        "rev-list",
        "rev-parse",
        "shortlog",
        "show",
        "show-ref",
        "status",
    ],
    Operands::Listed,
    "OX",
    &[
        "ext-diff",
        "filters",
        "help",
        "no-index",
        "open-files-in-pager",
        "output",
        "show-signature",
        "textconv",
    ],
);

/// Whole git calls that only list, although their subcommands can also change things.
const GIT_LISTINGS: &[(&str, &[&str])] = &[
    ("branch", &["--all", "--list", "--remotes", "--show-current", "-a", "-r", "-v", "-vv"]),
    ("remote", &["-v"]),
    ("tag", &["--list", "-l"]),
];

const FIND_UNSAFE: &[&str] = &[
    "-L",
    "-delete",
    "-exec",
    "-execdir",
    "-files0-from",
    "-fls",
    "-follow",
    "-fprint",
    "-fprint0",
    "-fprintf",
    "-ok",
    "-okdir",
];

/// Programs outside the read-only set that read the files they are given.
const OTHER_READERS: &[&str] = &[
    ".", "awk", "base64", "cp", "hexdump", "jq", "less", "more", "od", "sed", "source", "strings",
    "xxd",
];

/// Programs that change the files they are given.
const WRITERS: &[&str] = &["mv", "rm", "shred", "tee", "touch", "truncate", "unlink"];

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Git's arguments from its subcommand on.
pub(super) fn git_subcommand(mut args: &[Word]) -> &[Word] {
    while let [option, rest @ ..] = args
        && option.known().is_some_and(|text| text.starts_with('-'))
    {
        let valued = ["-C", "-c", "--config-env", "--git-dir", "--namespace", "--work-tree"];
        args = rest.get(usize::from(valued.contains(&option.text.as_str()))..).unwrap_or_default();
    }
    args
}

/// The paths that the call reads, if it does nothing else.
pub(super) fn reads_only(name: &str, args: &[Word]) -> Option<Vec<Word>> {
    let known: Option<Vec<&str>> = args.iter().map(Word::known).collect();
    match (name, known.as_deref()) {
        ("cd", Some([folder])) if !folder.starts_with('-') => Some(args.to_vec()),
        ("command", Some(["-v" | "-V", ..])) => Some(Vec::new()),
        ("find", Some(texts)) if !texts.iter().any(|text| FIND_UNSAFE.contains(text)) => {
            Some(find_paths(args).chain([Word::literal(".")]).collect())
        }
        ("sed", Some(["-n", script, files @ ..])) if prints_lines(script) => {
            files.iter().all(|file| !file.starts_with('-')).then(|| args[2..].to_vec())
        }
        ("git", _) => git_reads(args),
        // Its second operand is a file to write.
        ("uniq", _) if operands(args).count() > 1 => None,
        _ => READERS.iter().find(|reader| reader.names.contains(&name))?.reads(args),
    }
}

/// The files that the call reads or changes, as far as its program is known.
pub(super) fn files<'a>(path: &str, args: &'a [Word]) -> Vec<(&'a Word, Access)> {
    let name = base_name(path);
    let kind =
        READERS.iter().find(|reader| reader.names.contains(&name)).map(|reader| reader.operands);
    let skipped = usize::from(kind == Some(Operands::Searched) && has_pattern_operand(args));
    let operands: Vec<&Word> = operands(args).skip(skipped).collect();
    let shows =
        matches!(kind, Some(Operands::Shown | Operands::Searched)) && !matches!(name, "test" | "[");
    let read = if shows || OTHER_READERS.contains(&name) { &operands[..] } else { &[] };
    let written = match name {
        "cp" | "ln" => &operands[operands.len().saturating_sub(1)..],
        "sed" if args.iter().any(edits_in_place) => operands.get(1..).unwrap_or_default(),
        _ if WRITERS.contains(&name) => &operands[..],
        _ => &[],
    };
    let read = read.iter().map(|word| (*word, Access::Read));
    read.chain(written.iter().map(|word| (*word, Access::Write))).collect()
}

impl Reader {
    fn reads(&self, args: &[Word]) -> Option<Vec<Word>> {
        let takes_anything = self.operands == Operands::Text && self.unsafe_short.is_empty();
        if takes_anything {
            return Some(Vec::new());
        }
        if args.iter().any(|arg| arg.computed || (arg.is_flag() && self.is_unsafe(arg))) {
            return None;
        }
        if self.operands == Operands::Text {
            return Some(Vec::new());
        }
        let skipped = usize::from(self.operands == Operands::Searched && has_pattern_operand(args));
        let values =
            args.iter().filter(|arg| arg.is_flag()).filter_map(|flag| flag.text.split_once('='));
        let mut paths: Vec<Word> = values.map(|(_, value)| Word::literal(value)).collect();
        for (index, operand) in operands(args).enumerate() {
            match operand.unknown_from {
                None if index < skipped => {}
                None => paths.push(operand.clone()),
                Some(wildcard) if self.operands == Operands::Listed => {
                    paths.push(folder_of(operand, wildcard)?)
                }
                Some(_) => return None,
            }
        }
        paths.push(Word::literal("."));
        Some(paths)
    }

    fn is_unsafe(&self, flag: &Word) -> bool {
        let Some(text) = flag.known() else { return !flag.text.starts_with("--include=") };
        match text.strip_prefix("--") {
            Some("") => false,
            // A long option may be cut short.
            Some(long) => {
                let name = long.split('=').next().unwrap_or(long);
                self.unsafe_long.iter().any(|option| option.starts_with(name))
            }
            None => text.contains(|c| self.unsafe_short.contains(c)),
        }
    }
}

fn git_reads(args: &[Word]) -> Option<Vec<Word>> {
    let args = match args {
        [first, rest @ ..] if first.known() == Some("--no-pager") => rest,
        _ => args,
    };
    let (subcommand, args) = args.split_first()?;
    let subcommand = subcommand.known()?;
    if let Some((_, options)) = GIT_LISTINGS.iter().find(|(name, _)| *name == subcommand) {
        return args
            .iter()
            .all(|arg| options.contains(&arg.text.as_str()))
            .then(|| vec![Word::literal(".")]);
    }
    // A wildcard at the start of a word could match a file that is named like an option.
    let may_be_option = args.iter().any(|arg| arg.unknown_from == Some(0));
    // These take a file in the same word as the option.
    let hides_path =
        |arg: &Word| arg.is_flag() && !arg.text.starts_with("--") && arg.text.contains('/');
    (GIT.names.contains(&subcommand) && !may_be_option && !args.iter().any(hides_path))
        .then(|| GIT.reads(args))?
}

/// The arguments that are not options.
fn operands(args: &[Word]) -> impl Iterator<Item = &Word> {
    let end = args.iter().position(|arg| arg.text == "--").unwrap_or(args.len());
    let is_file = |arg: &&Word| arg.text != "/dev/null";
    args[..end].iter().filter(|arg| !arg.is_flag()).chain(args.iter().skip(end + 1)).filter(is_file)
}

/// Whether a search's first operand is its pattern, which an option may give instead.
fn has_pattern_operand(args: &[Word]) -> bool {
    !args.iter().filter(|arg| arg.is_flag()).any(|flag| match flag.text.strip_prefix("--") {
        Some(long) => {
            long.starts_with("reg") || long.starts_with("file=") || matches!(long, "file" | "files")
        }
        None => flag.text.contains(['e', 'f']),
    }) && args.iter().all(|arg| arg.text != "/dev/null")
}

/// Every argument of `find` that is neither an option nor a pattern.
fn find_paths(args: &[Word]) -> impl Iterator<Item = Word> {
    let takes_pattern = |word: &Word| {
        ["name", "path", "regex"].iter().any(|end| word.is_flag() && word.text.ends_with(end))
    };
    let is_pattern = move |index: usize| index > 0 && takes_pattern(&args[index - 1]);
    args.iter()
        .enumerate()
        .filter(move |(index, arg)| !arg.is_flag() && !is_pattern(*index))
        .map(|(_, arg)| arg.clone())
}

/// Whether an argument of sed's is `-i`, which may follow other switches, as in `-Ei`.
fn edits_in_place(arg: &Word) -> bool {
    let switches = arg.text.strip_prefix('-').unwrap_or_default();
    switches.trim_start_matches(['E', 'n', 'r', 's', 'u', 'z']).starts_with('i')
        || arg.text.starts_with("--in-place")
}

/// Whether a sed script is of the form `10,20p`.
fn prints_lines(script: &str) -> bool {
    script
        .strip_suffix('p')
        .is_some_and(|range| range.chars().all(|c| c.is_ascii_digit() || ",$".contains(c)))
}

/// The folder that holds all that a wildcard can match, unless the wildcard could climb out of it.
fn folder_of(word: &Word, wildcard: usize) -> Option<Word> {
    let start = word.text[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
    let (folder, pattern) = word.text.split_at(start);
    (!pattern.split('/').any(|part| part.starts_with('.'))).then(|| Word::literal(folder))
}
