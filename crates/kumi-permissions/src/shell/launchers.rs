//! Programs that run other commands, and where in their arguments those commands are.

use super::programs::base_name;
use super::word::Word;

/// What a call goes on to run.
pub(super) enum Launch {
    /// These commands. Allow rules look straight at them if `transparent`.
    Commands { commands: Vec<Vec<Word>>, transparent: bool },
    /// This text, as a script.
    Script(Word),
    /// Its standard input, as a script.
    Input,
    /// Something that cannot be told.
    Unknown,
}

/// A program that takes options, then a fixed number of operands, then a command.
struct Wrapper {
    name: &'static str,
    /// Its short options that take a value.
    valued: &'static str,
    operands: usize,
    transparent: bool,
}

const fn wrapper(
    name: &'static str,
    valued: &'static str,
    operands: usize,
    transparent: bool,
) -> Wrapper {
    Wrapper { name, valued, operands, transparent }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", "", 0, true),
    wrapper("command", "", 0, true),
    wrapper("nice", "n", 0, true),
    wrapper("noglob", "", 0, true),
    wrapper("nohup", "", 0, true),
    wrapper("stdbuf", "ioe", 0, true),
    wrapper("time", "fo", 0, true),
    wrapper("timeout", "ks", 1, true),
    wrapper("xargs", "adEILnPs", 0, true),
    wrapper("busybox", "", 0, false),
    wrapper("caffeinate", "tw", 0, false),
    wrapper("chroot", "", 1, false),
    wrapper("chrt", "", 1, false),
    wrapper("doas", "Cu", 0, false),
    wrapper("env", "aCu", 0, false),
    wrapper("exec", "a", 0, false),
    wrapper("flock", "Ew", 1, false),
    wrapper("ionice", "cn", 0, false),
    wrapper("setsid", "", 0, false),
    wrapper("strace", "eEoOpPsSu", 0, false),
    wrapper("sudo", "CDghpRrTtUu", 0, false),
    wrapper("taskset", "", 1, false),
    wrapper("unshare", "GRSw", 0, false),
    wrapper("watch", "nq", 0, false),
];

/// Long options of wrappers that are known to take no value.
const LONG_SWITCHES: &[&str] = &[
    "--foreground",
    "--ignore-environment",
    "--no-run-if-empty",
    "--null",
    "--preserve-status",
    "--verbose",
];

const SHELLS: &[&str] = &["ash", "bash", "dash", "fish", "ksh", "sh", "zsh"];
const FIND_RUNS: &[&str] = &["-exec", "-execdir", "-ok", "-okdir"];

/// Whether only a rule without wildcards may allow the call.
pub(super) fn needs_exact_rule(name: &str, args: &[Word]) -> bool {
    let acts = |arg: &Word| {
        arg.computed || arg.text == "-delete" || FIND_RUNS.contains(&arg.text.as_str())
    };
    match base_name(name) {
        "flock" | "ionice" | "setsid" | "watch" => true,
        "find" => args.iter().any(acts),
        _ => false,
    }
}

/// What the program runs, if it is one that runs commands.
pub(super) fn launch(path: &str, args: &[Word]) -> Option<Launch> {
    let name = base_name(path);
    match name {
        "eval" => Some(Launch::Script(joined(after_dashes(args)))),
        "trap" => after_dashes(args).first().cloned().map(Launch::Script),
        "find" => Some(Launch::Commands { commands: find_commands(args), transparent: false }),
        "command" if args.first().is_some_and(|arg| matches!(arg.known(), Some("-v" | "-V"))) => {
            None
        }
        "source" | "." => args.first().and_then(script_file),
        "alias" | "enable" | "hash" | "parallel" | "script" | "su" if !args.is_empty() => {
            Some(Launch::Unknown)
        }
        _ if SHELLS.contains(&name) => shell(args),
        _ => {
            let wrapper = WRAPPERS.iter().find(|wrapper| wrapper.name == name)?;
            // `./nice` is whatever the project says it is.
            wrapper.launch(args, path == name)
        }
    }
}

impl Wrapper {
    fn launch(&self, args: &[Word], is_standard: bool) -> Option<Launch> {
        let Some(start) = self.command_start(args) else { return Some(Launch::Unknown) };
        let (options, command) =
            args.split_at_checked(start).filter(|(_, command)| !command.is_empty())?;
        let has_flags = options.iter().any(Word::is_flag);
        let mut command = command.to_vec();
        match self.name {
            "watch" => return Some(Launch::Script(joined(&command))),
            "flock" if command[0].is_flag() => return Some(Launch::Script(joined(&command[1..]))),
            "xargs"
                if options
                    .iter()
                    .any(|option| option.is_flag() && option.text.contains(['I', 'i'])) =>
            {
                mark_placeholders(&mut command, placeholder(options));
            }
            "xargs" => command.push(Word::unknown()),
            _ => {}
        }
        // With options, `time` can write a file and `xargs` can rearrange the command.
        let transparent = self.transparent
            && is_standard
            && !(has_flags && matches!(self.name, "time" | "xargs"));
        Some(Launch::Commands { commands: vec![command], transparent })
    }

    /// The index of the command's first word, unless the options cannot be understood.
    fn command_start(&self, args: &[Word]) -> Option<usize> {
        let mut index = 0;
        while let Some(arg) = args.get(index).filter(|arg| arg.text.starts_with('-')) {
            let option = arg.known()?;
            index += 1;
            if option == "--" {
                break;
            } else if self.name == "env" && (option.contains('S') || option.starts_with("--s")) {
                return None;
            } else if option.starts_with("--") {
                (option.contains('=') || LONG_SWITCHES.contains(&option)).then_some(())?;
            } else if option.find(|c| self.valued.contains(c)) == Some(option.len() - 1) {
                index += 1;
            }
        }
        index += self.operands;
        if args.iter().take(index).any(|arg| arg.known().is_none()) {
            return None;
        }
        let assigns = |arg: &&Word| matches!(self.name, "env" | "sudo") && arg.text.contains('=');
        Some(index + args.iter().skip(index).take_while(assigns).count())
    }
}

fn shell(args: &[Word]) -> Option<Launch> {
    let (mut has_command, mut reads_input) = (false, false);
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        match arg.known() {
            Some("--version" | "--help") => return None,
            Some("--rcfile" | "--init-file") => return Some(Launch::Unknown),
            Some(option) if option.starts_with("--") => has_command |= option == "--command",
            Some(options) if options.starts_with(['-', '+']) => {
                has_command |= options.contains('c');
                reads_input |= options.contains('s');
                args.by_ref().take(options.matches(['o', 'O']).count()).for_each(drop);
            }
            _ if has_command => return Some(Launch::Script(arg.clone())),
            _ if reads_input => break,
            _ => return script_file(arg),
        }
    }
    Some(Launch::Input)
}

/// A script in a file is a program like any other, unless the command line itself feeds it.
fn script_file(path: &Word) -> Option<Launch> {
    let is_stream = path.text.starts_with("/dev/") || path.text.starts_with("/proc/");
    (is_stream || path.unknown_from == Some(0)).then_some(Launch::Input)
}

fn find_commands(args: &[Word]) -> Vec<Vec<Word>> {
    let mut commands = Vec::new();
    let mut args = args.iter();
    while args.any(|arg| FIND_RUNS.contains(&arg.text.as_str())) {
        let mut command: Vec<Word> = args
            .by_ref()
            .take_while(|arg| !matches!(arg.text.as_str(), ";" | "+"))
            .cloned()
            .collect();
        mark_placeholders(&mut command, "{}");
        commands.push(command);
    }
    commands
}

/// What `xargs -I` replaces.
fn placeholder(options: &[Word]) -> &str {
    let found = options.iter().enumerate().find_map(|(index, option)| {
        match option.text.split_once('I')? {
            (_, "") => options.get(index + 1).map(|value| value.text.as_str()),
            (_, attached) => Some(attached),
        }
    });
    found.unwrap_or("{}")
}

fn mark_placeholders(command: &mut [Word], placeholder: &str) {
    for word in command {
        if let Some(index) = word.text.find(placeholder) {
            word.unknown_from = Some(word.unknown_from.map_or(index, |earlier| earlier.min(index)));
            word.computed = true;
        }
    }
}

fn after_dashes(args: &[Word]) -> &[Word] {
    args.split_first().filter(|(first, _)| first.text == "--").map_or(args, |(_, rest)| rest)
}

fn joined(words: &[Word]) -> Word {
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let is_known = words.iter().all(|word| word.known().is_some());
    Word { unknown_from: (!is_known).then_some(0), ..Word::literal(&texts.join(" ")) }
}
