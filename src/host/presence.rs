//! Keeps the session's record and links true.

use std::path::PathBuf;
use std::{env, mem};

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::log;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::client::protocol::StatusReport;
use crate::client::sessions::{self, Directory};
use crate::harness::pi::bridge::frames::{Hello, PiState};
use crate::harness::pi::session_file::folders;
use crate::state::live::links;
use crate::state::live::record::{self, Pi, Publisher, Record};
use crate::state::session::{self, Session, Status};
use crate::window::tmux::pane::Pane;

const TEXT_CHARACTERS: usize = 1_000;
/// The variables in which terminals and other multiplexers identify a window or pane.
const PLACE_VARIABLES: &str = "REX_SERVER REX_SESSION REX_BLOCK ITERM_SESSION_ID TERM_SESSION_ID KITTY_WINDOW_ID \
    WEZTERM_PANE ZELLIJ_SESSION_NAME ZELLIJ_PANE_ID STY WINDOW TERM_PROGRAM";

pub struct Presence {
    paths: Paths,
    publisher: Publisher,
    record: Record,
    is_working: bool,
    tool: Option<String>,
    dialog: Option<String>,
    failure: Option<String>,
    /// The plugins' part of `work`.
    planned: Vec<Value>,
    queued: Vec<Value>,
    /// The record must be written again, although nothing that subscribers see has changed.
    is_outdated: bool,
    published: StatusReport,
}

impl Presence {
    pub fn new(paths: &Paths, hello: &Hello) -> Self {
        let id = hello.state.session.id.clone();
        let short_id = sessions::short_id(id.as_str()).to_owned();
        let session = Session {
            id,
            short_id,
            pid: Some(hello.pid),
            mode: Some(hello.mode.clone()),
            live: true,
            terminal: terminal(),
            ..Session::default()
        };
        let pi = Pi { process: Process::find(hello.pid), command: hello.command.clone(), ..Pi::default() };
        let mut presence = Self {
            paths: paths.clone(),
            publisher: Publisher::new(&paths.live()),
            record: Record {
                version: crate::base::VERSION.into(),
                instance: hello.instance.clone(),
                session,
                pi,
            },
            is_working: true,
            tool: None,
            dialog: None,
            failure: None,
            planned: Vec::new(),
            queued: Vec::new(),
            is_outdated: false,
            published: StatusReport::default(),
        };
        presence.update(&hello.state);
        presence
    }

    pub fn socket(&self) -> PathBuf {
        self.publisher.socket()
    }

    pub fn session(&self) -> &Session {
        &self.record.session
    }

    /// Sets what plugins have published. `priority` and `work` become fields of the session itself.
    pub fn set_fields(&mut self, mut fields: Map<String, Value>) {
        let session = &mut self.record.session;
        session.priority =
            fields.shift_remove("priority").and_then(|value| serde_json::from_value(value).ok());
        self.planned = fields
            .shift_remove("work")
            .and_then(|work| serde_json::from_value(work).ok())
            .unwrap_or_default();
        for text in self.planned.iter_mut().filter_map(Value::as_object_mut).flat_map(Map::values_mut) {
            text.as_str().map(capped).into_iter().for_each(|short| *text = short.into());
        }
        session.fields = fields;
    }

    pub fn set_queued(&mut self, queued: Vec<Value>) {
        self.queued = queued;
    }

    pub fn published(&self) -> &StatusReport {
        &self.published
    }

    /// Makes the session findable, clears away what killed hosts left, and returns its short id.
    pub fn arrive(&mut self) -> Result<String> {
        self.published = self.current();
        self.publisher.publish(&self.record).inspect_err(|_| self.publisher.withdraw())?;
        let own = &self.record.session;
        for dead in record::sweep(&self.paths.live(), own.pid) {
            let _ = links::update(&self.paths, &dead.session.id);
        }
        self.update_links();
        own.file
            .iter()
            .try_for_each(|file| folders::remember(&self.paths, file))
            .unwrap_or_else(log::failure);
        let peers = Directory { paths: self.paths.clone(), caller: None }.live()?;
        let listed = peers.iter().map(|peer| &peer.session).find(|session| session.is_same_pi(own));
        Ok(listed.unwrap_or(own).short_id.clone())
    }

    pub fn leave(&mut self) {
        self.record.session.live = false;
        self.publisher.withdraw();
        self.update_links();
    }

    pub fn update(&mut self, state: &PiState) {
        let (session, pi) = (&mut self.record.session, &state.session);
        [self.tool, self.dialog, self.failure] =
            [&state.tool, &state.dialog, &state.failure].map(|text| text.as_deref().map(capped));
        (session.unseen, session.loaded_at, session.context) = (state.unseen, state.loaded_at, pi.context);
        session.name = pi.name.clone();
        session.cwd = Some(pi.cwd.clone());
        session.model = pi.model.clone();
        session.file = pi.file.clone();
        session.title = pi.title.as_deref().and_then(session::title_of);
        session.thinking = pi.thinking.clone();
        session.parent = pi.delegator.clone().or_else(|| session::id_in_name(pi.parent.as_deref()?));
        session.messages = pi.messages;
        session.cost = pi.cost;
        session.tokens = pi.tokens;
        session.started_at = pi.started_at;
        session.updated_at = pi.updated_at;
        let pi = &mut self.record.pi;
        self.is_outdated |= (pi.hops, pi.trusts) != (state.hops, state.trusts);
        (pi.hops, pi.trusts) = (state.hops, state.trusts);
    }

    pub fn set_working(&mut self, is_working: bool) {
        self.is_working = is_working;
    }

    /// Writes the record and returns the news, if there is any.
    pub fn publish(&mut self) -> Option<StatusReport> {
        let current = self.current();
        let is_news = current != self.published;
        if current.session.live && (mem::take(&mut self.is_outdated) || is_news) {
            if let Err(error) = self.publisher.publish(&self.record) {
                log::failure(error);
            }
            if current.session.name != self.published.session.name {
                self.update_links();
            }
        }
        if !is_news {
            return None;
        }
        self.published = current.clone();
        Some(current)
    }

    fn current(&mut self) -> StatusReport {
        let session = &mut self.record.session;
        let (status, detail) = match (session.live, &self.dialog, self.is_working, &self.failure) {
            (false, ..) => (Status::Closed, &None),
            (_, Some(_), ..) => (Status::NeedsYou, &self.dialog),
            (_, _, true, _) => (Status::Working, &self.tool),
            (.., Some(_)) => (Status::NeedsYou, &self.failure),
            _ => (Status::Idle, &None),
        };
        if mem::replace(&mut session.status, status) != status {
            session.status_at = Timestamp::from_millisecond(Timestamp::now().as_millisecond()).ok();
        }
        session.detail = detail.clone();
        session.settled = session.live && self.dialog.is_none() && !self.is_working;
        session.work = [&self.planned[..], &self.queued].concat();
        StatusReport { session: if session.live { session.clone() } else { session.clone().closed() } }
    }

    fn update_links(&self) {
        if let Err(error) = links::update(&self.paths, &self.record.session.id) {
            log::failure(error);
        }
    }
}

fn capped(text: &str) -> String {
    match text.chars().nth(TEXT_CHARACTERS) {
        Some(_) => text.chars().take(TEXT_CHARACTERS - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// Where Pi is on screen, as far as its environment tells.
fn terminal() -> Option<Map<String, Value>> {
    let mut place = Pane::of_this_process().map(|pane| pane.describe()).unwrap_or_default();
    let variable = |name: &str| Some((name.to_lowercase(), env::var(name).ok()?.into()));
    place.extend(PLACE_VARIABLES.split(' ').filter_map(variable));
    Some(place).filter(|place| !place.is_empty())
}
