//! The terminal: results on stdout, everything else on stderr.

pub mod check;
pub mod line_editor;
pub mod pager;
pub mod prompt;
pub mod screen;
pub mod table;
pub mod view;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, process};

use clap::builder::StyledStr;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::error::Error;
use crate::base::log::Level;
use crate::base::waiting::{self, Voice};
use crate::base::{children, streams, text};

/// A full-screen view has the terminal, and notes would scribble over it.
static IS_SCREEN_OPEN: AtomicBool = AtomicBool::new(false);
static IS_PROGRESS_SHOWN: AtomicBool = AtomicBool::new(false);
/// The last output had no line break at its end.
static IS_LINE_UNFINISHED: AtomicBool = AtomicBool::new(false);

/// A workflow's log.
static COPY: OnceLock<File> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Bold,
    Dim,
    Red,
    Green,
    Yellow,
    Cyan,
    Blue,
    Magenta,
}

impl Style {
    pub fn paint(self, text: &str, colour: bool) -> String {
        let code = match self {
            Self::Bold => 1,
            Self::Dim => 2,
            Self::Red => 31,
            Self::Green => 32,
            Self::Yellow => 33,
            Self::Blue => 34,
            Self::Magenta => 35,
            Self::Cyan => 36,
        };
        if colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

/// From now on, all output and all notes go to this file too.
pub fn copy_output_to(file: File) {
    COPY.get_or_init(|| file);
}

/// Ends the program when nobody reads its output any more.
pub fn write(bytes: &[u8]) {
    COPY.get().map(|mut file| file.write_all(bytes));
    progress(None);
    bytes.last().inspect(|last| IS_LINE_UNFINISHED.store(**last != b'\n', Ordering::Relaxed));
    let mut stdout = io::stdout().lock();
    let written =
        pager::write(bytes).unwrap_or_else(|| stdout.write_all(bytes).and_then(|()| stdout.flush()));
    let Err(error) = written else { return };
    children::end_all();
    pager::finish();
    if error.kind() == io::ErrorKind::BrokenPipe {
        process::exit(0);
    }
    report(&Error::failed(format!("cannot write the output: {error}")));
    process::exit(1);
}

/// Prints text that ends in one line break, or nothing.
pub fn print(text: &str) {
    if !text.is_empty() {
        write(format!("{}\n", text.strip_suffix('\n').unwrap_or(text)).as_bytes());
    }
}

pub fn print_json(value: &Value) {
    print(&if streams::stdout().is_terminal { format!("{value:#}") } else { value.to_string() });
}

pub fn print_help(help: &StyledStr) {
    print(&if streams::stdout().has_colour { help.ansi().to_string() } else { help.to_string() });
}

pub fn note(text: &str) {
    COPY.get().map(|mut file| file.write_all(format!("{}\n", text::printable(text)).as_bytes()));
    if IS_SCREEN_OPEN.load(Ordering::SeqCst) {
        return;
    }
    progress(None);
    // A reason for failing may quote a model, a provider or another session.
    let shown = if streams::stderr().is_terminal { &text::colours_only(text) } else { text };
    write_to_stderr(&format!("{shown}\n"));
}

/// Stderr has no buffer, so `write!` would send each piece on its own. A redrawn line would then flicker, and the
/// lines of commands that run side by side would mix.
fn write_to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn say(text: &str, level: Level) {
    let marked =
        |style: Style, mark| note(&format!("{} {text}", style.paint(mark, streams::stderr().has_colour)));
    match level {
        Level::Debug if env::var_os("PIX_DEBUG").is_none() => {}
        Level::Debug | Level::Info => note(text),
        Level::Warning => marked(Style::Yellow, "warning:"),
        Level::Error => marked(Style::Red, "error:"),
    }
}

pub fn warn(text: &str) {
    say(text, Level::Warning);
}

pub fn report(error: &Error) {
    say(&debugged(error, &error.explain()), Level::Error);
}

/// `text` is about the error, whose traceback is added under `PIX_DEBUG`.
pub fn debugged(error: &Error, text: &str) -> String {
    if env::var_os("PIX_DEBUG").is_some() { error.with_traceback(text) } else { text.into() }
}

/// A line on a terminal that the next output replaces. None removes it.
pub fn progress(text: Option<&str>) {
    IS_PROGRESS_SHOWN.store(text.is_some(), Ordering::Relaxed);
    draw_passing_line(text);
}

/// Lets waits speak on stderr.
pub fn voice_waits() {
    waiting::speak_with(Voice { say: note, show: io::stderr().is_terminal().then_some(show_wait) });
}

/// Gives way to whatever else is on the terminal's last line, which for a job in the background is the shell's prompt.
fn show_wait(text: Option<&str>) {
    let is_taken = [&IS_PROGRESS_SHOWN, &IS_LINE_UNFINISHED].iter().any(|flag| flag.load(Ordering::Relaxed));
    if !is_taken && rustix::termios::tcgetpgrp(io::stderr()) == Ok(rustix::process::getpgrp()) {
        draw_passing_line(text);
    }
}

fn draw_passing_line(text: Option<&str>) {
    static IS_SHOWN: AtomicBool = AtomicBool::new(false);
    let line = text.filter(|_| !IS_SCREEN_OPEN.load(Ordering::Relaxed)).and_then(|text| {
        let width = usize::from(rustix::termios::tcgetwinsize(io::stderr()).ok()?.ws_col);
        Some(text::fit(&text::one_line(text), width.max(2) - 1).into_owned())
    });
    if IS_SHOWN.swap(line.is_some(), Ordering::Relaxed) || line.is_some() {
        write_to_stderr(&format!("\r\x1b[K{}", line.unwrap_or_default()));
    }
}

/// `text`, and a bar for how much of it is done.
pub fn with_bar(text: &str, done: f64, total: f64) -> String {
    const WIDTH: usize = 20;
    let share = if total > 0.0 { (done / total).clamp(0.0, 1.0) } else { 1.0 };
    let filled = (share * WIDTH as f64) as usize;
    format!("{}{} {:3.0}% {text}", "█".repeat(filled), "░".repeat(WIDTH - filled), share * 100.0)
}
