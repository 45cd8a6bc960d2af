//! The whole terminal, for the board: a heading, a list, a panel and a last line.

use std::io::{self, BufWriter, IsTerminal, Stdout};
use std::sync::atomic::Ordering;
use std::thread;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    self, DisableBracketedPaste, EnableBracketedPaste, Event, KeyCode, KeyEvent, KeyModifiers,
};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use tokio::sync::mpsc;

use super::IS_SCREEN_OPEN;
use super::line_editor::LineEditor;
use super::view::View;
use crate::base::error::{Context, Error, Result};
use crate::base::{signals, streams};

/// Room for a whole frame. Stdout's own small buffer would send it in pieces, and the terminal would show each.
const FRAME_BYTES: usize = 256 * 1024;

pub enum Input {
    /// Such as `enter`, `up`, `ctrl+c` or `resize`.
    Key(String),
    Text(String),
    Paste(String),
}

pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    first_row: usize,
    view: View,
    /// While it is there, it takes the last line.
    pub editor: Option<LineEditor>,
}

/// What the person does, in order.
pub struct Inputs {
    events: mpsc::UnboundedReceiver<Event>,
    put_back: Option<KeyEvent>,
}

impl Screen {
    pub fn open() -> Result<(Self, Inputs)> {
        if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(
                Error::usage("this needs a terminal").hint("`pix sessions` and `pix events` do without.")
            );
        }
        let doing = || "cannot use the terminal".into();
        let output = BufWriter::with_capacity(FRAME_BYTES, io::stdout());
        let screen = Self {
            terminal: Terminal::new(CrosstermBackend::new(output)).context(doing)?,
            first_row: 0,
            view: View::default(),
            editor: None,
        };
        signals::before_exit(restore);
        IS_SCREEN_OPEN.store(true, Ordering::SeqCst);
        terminal::enable_raw_mode()
            .and_then(|()| execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste))
            .context(doing)?;
        let (sender, events) = mpsc::unbounded_channel();
        thread::spawn(move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {});
        Ok((screen, Inputs { events, put_back: None }))
    }

    /// Returns the terminal's height, how many lines of the panel do not fit, and its width.
    pub fn show(&mut self, view: View) -> Result<(u16, usize, u16)> {
        self.view = view;
        self.redraw()
    }

    pub fn redraw(&mut self) -> Result<(u16, usize, u16)> {
        let (colour, mut overflow) = (streams::stdout().has_colour, 0);
        let drawn = self.terminal.draw(|frame| {
            overflow = self.view.draw(frame, &mut self.first_row, colour);
            let last_line = frame.area().rows().next_back();
            self.editor.as_ref().zip(last_line).inspect(|(editor, area)| editor.draw(frame, *area));
        });
        drawn.map(|frame| (frame.area.height, overflow, frame.area.width)).context(|| "cannot draw".into())
    }
}

impl Inputs {
    /// None once the terminal has gone.
    pub async fn next_event(&mut self) -> Option<Event> {
        match self.put_back.take() {
            Some(key) => Some(Event::Key(key)),
            None => self.events.recv().await,
        }
    }

    pub fn put_back(&mut self, key: KeyEvent) {
        self.put_back = Some(key);
    }

    pub async fn next(&mut self) -> Option<Input> {
        loop {
            let event = self.next_event().await?;
            // A key that follows Escape quickly arrives as that key with Alt.
            if let Some(key) = event.as_key_event().filter(|key| key.modifiers.contains(KeyModifiers::ALT)) {
                self.put_back(KeyEvent { modifiers: key.modifiers - KeyModifiers::ALT, ..key });
                return Some(Input::Key("esc".into()));
            }
            if let Some(input) = input_of(event) {
                return Some(input);
            }
        }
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
