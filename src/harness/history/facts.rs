//! What listings and sums need of a transcript.

use serde::{Deserialize, Serialize};

use super::charge::Speed;
use crate::state::session::Tokens;
use crate::state::title;

/// Of the lines read so far. It is stored, so that reading can go on when the file has grown.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// Empty until a line has shown that the file holds a session.
    pub id: String,
    /// Tells apart the files of a session that has several. A copy of a file has the same.
    pub part: i64,
    pub name: Option<String>,
    pub cwd: Option<String>,
    pub model: Option<String>,
    pub title: Option<String>,
    pub title_source: TitleSource,
    /// The session that it is a fork of, by its file or by its id.
    pub origin_file: Option<String>,
    pub origin: Option<String>,
    /// Those that its origin descends from, as far as the file says.
    pub earlier_origins: Vec<String>,
    /// The id of the session that it is a delegate of.
    pub delegator: Option<String>,
    /// The id of the session that ran it as a subagent, and that it is a part of.
    pub owner: Option<String>,
    pub messages: u64,
    /// What the next call is billed at, for a harness that notes only when that changes.
    pub speed: Speed,
    /// The session's tokens so far, for a harness that may note only those.
    pub running_total: Tokens,
    pub started_at: Option<i64>,
    pub updated_at: Option<i64>,
    /// For a format's own use: what it must remember of earlier lines.
    pub memory: [u64; 2],
}

/// The worst first. A title gives way to one from a better source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TitleSource {
    #[default]
    None,
    /// A command such as `/clear`, or a prompt with nothing but context.
    Makeshift,
    Request,
    Harness,
}

impl Facts {
    pub fn note_prompt(&mut self, text: impl FnOnce() -> String, is_command: bool) {
        if self.title_source >= TitleSource::Request {
            return;
        }
        let text = text();
        let is_makeshift = is_command || title::request_in(&text).is_empty();
        let source = if is_makeshift { TitleSource::Makeshift } else { TitleSource::Request };
        if let Some(title) = title::of(&text).filter(|_| source > self.title_source) {
            (self.title, self.title_source) = (Some(title), source);
        }
    }

    /// For a title that the harness has given. The latest counts.
    pub fn note_title(&mut self, text: &str) {
        if let Some(title) = title::of(text) {
            (self.title, self.title_source) = (Some(title), TitleSource::Harness);
        }
    }

    pub fn note_name(&mut self, name: Option<&str>) {
        self.name = name.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned);
    }
}
