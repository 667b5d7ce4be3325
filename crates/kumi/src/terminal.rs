//! All that Kumi prints goes through here: results to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use kumi_client::{Tone, printable};
use serde::Serialize;

use crate::error::{Error, Result, Status};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

pub(crate) fn style(tone: Tone) -> Style {
    match tone {
        Tone::Detail => DIM,
        Tone::Plain => Style::new(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Warning => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

/// `text`, made harmless, in a style.
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", printable(&text.to_string()))
}

/// Prints text, made harmless, and ends its last line.
pub(crate) fn print(text: impl Display) -> Result {
    let text = text.to_string();
    write(io::stdout().lock(), format!("{}\n", printable(text.trim_end_matches('\n'))).as_bytes())
}

/// Prints text or, if there is none, says why on stderr.
pub(crate) fn print_or_say(text: impl Display, if_empty: &str) -> Result {
    let text = text.to_string();
    if text.is_empty() {
        say(if_empty);
        return Ok(Status::Success);
    }
    print(text)
}

/// Prints a line that [`paint`] made, with its colours only on a terminal.
pub(crate) fn print_painted(line: &str) -> Result {
    write(anstream::stdout().lock(), format!("{line}\n").as_bytes())
}

/// Prints a file's content: harmless on a terminal, and byte for byte into a pipe or a file.
pub(crate) fn print_content(bytes: &[u8]) -> Result {
    let stdout = io::stdout().lock();
    if stdout.is_terminal() {
        return write(stdout, printable(&String::from_utf8_lossy(bytes)).as_bytes());
    }
    write(stdout, bytes)
}

/// Prints a value as JSON on one line.
pub(crate) fn print_json(value: &impl Serialize) -> Result {
    let mut line = serde_json::to_vec(value).map_err(Error::failed)?;
    line.push(b'\n');
    write(io::stdout().lock(), &line)
}

fn write(mut to: impl Write, bytes: &[u8]) -> Result {
    match to.write_all(bytes).and_then(|()| to.flush()) {
        Ok(()) => Ok(Status::Success),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            Err(Error::new(Status::Success, error))
        }
        Err(error) => Err(Error::cannot("write to stdout")(error)),
    }
}

/// Puts a line that [`paint`] made on stderr. If that is closed, there is nobody left to tell.
pub(crate) fn say_painted(line: &str) {
    drop(anstream::stderr().write_all(format!("{line}\n").as_bytes()));
}

/// Puts a remark on stderr.
pub(crate) fn say(text: impl Display) {
    say_painted(&paint(Style::new(), text));
}

pub(crate) fn error(error: &Error) {
    labelled(AnsiColor::Red, "error:", &error.message);
    error.hint.iter().for_each(hint);
}

pub(crate) fn warning(text: impl Display) {
    labelled(AnsiColor::Yellow, "warning:", text);
}

pub(crate) fn hint(text: impl Display) {
    labelled(AnsiColor::Cyan, "hint:", text);
}

fn labelled(color: AnsiColor, label: &str, text: impl Display) {
    let label = paint(color.on_default().bold(), label);
    say_painted(&format!("{label} {}", paint(Style::new(), text)));
}
