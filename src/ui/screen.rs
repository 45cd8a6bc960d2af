//! The whole terminal, for the board: a heading, a list, a panel and a last line.

use std::io::{self, IsTerminal, Stdout};
use std::sync::atomic::Ordering;
use std::thread;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyModifiers,
};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use tokio::sync::mpsc;

use super::IS_SCREEN_OPEN;
use super::view::View;
use crate::base::error::{Context, Error, Result};
use crate::base::signals;

pub enum Input {
    /// Such as `enter`, `up`, `ctrl+c` or `resize`.
    Key(String),
    Text(String),
    Paste(String),
}

pub struct Screen {
    terminal: Terminal<CrosstermBackend<Stdout>>,
    first_row: usize,
}

impl Screen {
    /// The receiver ends with the terminal.
    pub fn open() -> Result<(Self, mpsc::UnboundedReceiver<Input>)> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(
                Error::usage("this needs a terminal").hint("`pix sessions` and `pix events` do without.")
            );
        }
        let doing = || "cannot use the terminal".into();
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(io::stdout())).context(doing)?,
            first_row: 0,
        };
        signals::before_exit(restore);
        IS_SCREEN_OPEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()
            .and_then(|()| execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste))
            .context(doing)?;
        let (inputs, receiver) = mpsc::unbounded_channel();
        thread::spawn(move || {
            while let Ok(event) = event::read() {
                // A key that follows Escape quickly arrives as that key with Alt.
                if event.as_key_event().is_some_and(|key| key.modifiers.contains(KeyModifiers::ALT)) {
                    let _ = inputs.send(Input::Key("esc".into()));
                }
                if input_of(event).is_some_and(|input| inputs.send(input).is_err()) {
                    break;
                }
            }
        });
        Ok((screen, receiver))
    }

    /// Returns the terminal's height.
    pub fn draw(&mut self, view: &View) -> Result<u16> {
        let colour = super::has_colour(&io::stdout());
        self.terminal
            .draw(|frame| view.draw(frame, &mut self.first_row, colour))
            .map(|frame| frame.area.height)
            .context(|| "cannot draw".into())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

fn restore() {
    if IS_SCREEN_OPEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}

fn input_of(event: Event) -> Option<Input> {
    Some(match event {
        Event::Paste(text) => Input::Paste(text.replace('\r', "\n")),
        Event::Resize(..) => Input::Key("resize".into()),
        Event::Key(key) if !key.is_release() => match key.code {
            KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                Input::Key(format!("ctrl+{letter}"))
            }
            KeyCode::Char(character) => Input::Text(character.into()),
            // By the variant, as the display names differ between systems.
            other => Input::Key(format!("{other:?}").to_lowercase()),
        },
        _ => return None,
    })
}
