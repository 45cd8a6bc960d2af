//! The terminal: results on stdout, everything else on stderr.

pub mod check;
pub mod prompt;
pub mod table;

use std::io::{self, IsTerminal, Write};
use std::{env, process};

use clap::builder::StyledStr;
use serde::Deserialize;
use serde_json::Value;

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
    Cyan,
}

impl Style {
    pub fn paint(self, text: &str, colour: bool) -> String {
        let code = match self {
            Self::Bold => 1,
            Self::Dim => 2,
            Self::Red => 31,
            Self::Green => 32,
            Self::Yellow => 33,
            Self::Cyan => 36,
        };
        if colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// How wide stdout is, if it is a terminal.
pub fn columns() -> Option<usize> {
    rustix::termios::tcgetwinsize(io::stdout())
        .ok()
        .map(|size| size.ws_col.into())
        .filter(|columns| *columns > 0)
}

/// Ends the program when nobody reads its output any more.
pub fn write(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(0),
        Err(error) => {
            report(&Error::failed(format!("cannot write the output: {error}")));
            process::exit(1);
        }
    }
}

/// Prints text that ends in one line break, or nothing.
pub fn print(text: &str) {
    if !text.is_empty() {
        write(format!("{}\n", text.strip_suffix('\n').unwrap_or(text)).as_bytes());
    }
}

pub fn print_json(value: &Value) {
    print(&if io::stdout().is_terminal() { format!("{value:#}") } else { value.to_string() });
}

pub fn print_help(help: &StyledStr) {
    print(&if has_colour(&io::stdout()) { help.ansi().to_string() } else { help.to_string() });
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(text: &str) {
    note(&format!("{} {text}", Style::Yellow.paint("warning:", has_colour(&io::stderr()))));
}

pub fn report(error: &Error) {
    note(&format!("{} {}", Style::Red.paint("error:", has_colour(&io::stderr())), error.explain()));
}
