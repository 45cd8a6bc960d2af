//! Keeps the session's record and links true.

use std::mem;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::base::paths::Paths;
use crate::base::process::Process;
use crate::base::{log, text};
use crate::client::protocol::StatusReport;
use crate::client::sessions::{self, Directory};
use crate::harness;
use crate::harness::wire::frames::{Hello, LiveState};
use crate::state::ledger::{Cap, OUT_OF_BUDGET};
use crate::state::live::links;
use crate::state::live::record::{self, Pi, Publisher, Record};
use crate::state::projects::Projects;
use crate::state::refusal::Refusal;
use crate::state::session::{self, Budget, Dialog, Session, Status, Waiting};
use crate::state::title;
use crate::window::layers;
use crate::window::terminal::Terminal;

const TEXT_CHARACTERS: usize = 1_000;
const ANSWER_COLUMNS: usize = 200;
/// A person must be able to read all of a command before they allow it.
const DIALOG_CHARACTERS: usize = 32_000;
const MOST_OPTIONS: usize = 500;

pub struct Presence {
    paths: Paths,
    publisher: Publisher,
    record: Record,
    is_working: bool,
    tool: Option<String>,
    dialog: Option<String>,
    failure: Option<String>,
    refusal: Option<Refusal>,
    /// When pix will tell a delegate to go on.
    next_try: Option<Timestamp>,
    /// Why a budget allows no more, and whether that holds mail back.
    spent_budget: Option<(String, bool)>,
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
            harness: hello.harness(),
            estimated: !harness::format_of(hello.harness()).priced_as().is_empty(),
            pid: Some(hello.pid),
            mode: Some(hello.mode.clone()),
            live: true,
            subagent: hello.owner.is_some(),
            parent: hello.owner.clone(),
            terminal: layers::built_in_terminal().into_field(),
            ..Session::default()
        };
        let pi = Pi {
            process: Process::find(hello.pid),
            command: hello.command.clone(),
            is_shared: hello.attended.as_ref().is_some_and(|attended| !attended.owns_process),
            ..Pi::default()
        };
        let mut presence = Self {
            paths: paths.clone(),
            publisher: Publisher::new(&paths.live()),
            record: Record {
                version: crate::base::VERSION.into(),
                format: record::FORMAT,
                instance: hello.instance.clone(),
                session,
                pi,
            },
            is_working: true,
            tool: None,
            dialog: None,
            failure: None,
            refusal: None,
            next_try: None,
            spent_budget: None,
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

    pub fn record_file(&self) -> &Path {
        self.publisher.path()
    }

    /// Whether the last write of the record has failed.
    pub fn is_behind(&self) -> bool {
        self.is_outdated && self.record.session.live
    }

    /// Writes the record and the links again where they are missing or outdated.
    pub fn mend(&mut self) -> Result<()> {
        if self.is_outdated || !self.record_file().exists() {
            self.publisher.publish(&self.record)?;
            self.is_outdated = false;
        }
        if !links::of(&self.paths, self.session()).iter().all(|link| link.exists()) {
            self.update_links();
        }
        Ok(())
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

    /// Once the plugins' window layers have had a look.
    pub fn set_terminal(&mut self, terminal: Terminal) {
        self.record.session.terminal = terminal.into_field();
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
        let is_replaced =
            |old: &Record| old.session.pid == own.pid && (!old.pi.is_shared || old.session.id == own.id);
        for dead in record::sweep(&self.paths.live(), is_replaced) {
            let _ = links::update(&self.paths, &dead.session.id);
        }
        self.update_links();
        own.file
            .iter()
            .try_for_each(|file| harness::format_of(own.harness).remember(&self.paths, file))
            .unwrap_or_else(log::failure);
        // Looking a worktree up makes pix remember its repository.
        own.cwd.iter().for_each(|cwd| _ = Projects::new(&self.paths, &Vec::new).project_of(cwd));
        let peers = Directory { paths: self.paths.clone(), caller: None }.live()?;
        let listed = peers.iter().map(|peer| &peer.session).find(|session| session.is_same_pi(own));
        Ok(listed.unwrap_or(own).short_id.clone())
    }

    pub fn leave(&mut self) {
        self.record.session.live = false;
        self.publisher.withdraw();
        self.update_links();
    }

    pub fn update(&mut self, state: &LiveState) {
        let (session, pi) = (&mut self.record.session, &state.session);
        [self.tool, self.dialog, self.failure] =
            [&state.tool, &state.dialog, &state.failure].map(|text| text.as_deref().map(capped));
        self.refusal.clone_from(&state.refusal);
        session.dialog = state.question.as_ref().map(|dialog| capped_dialog(dialog).into());
        if let Some(title) = state.question.as_ref().and_then(|dialog| dialog.title.as_deref()) {
            self.dialog = Some(capped(title));
        }
        session.last_answer =
            pi.last_answer.as_deref().map(|answer| text::fit(&text::one_line(answer), ANSWER_COLUMNS).into());
        (session.has_price, session.uncounted) = (pi.has_price, pi.uncounted.clone());
        (session.unseen, session.loaded_at, session.context) = (state.unseen, state.loaded_at, pi.context);
        session.name = pi.name.clone();
        session.cwd = Some(pi.cwd.clone());
        session.model = pi.model.clone();
        session.file = pi.file.clone();
        session.title = pi.title.as_deref().and_then(title::of);
        session.thinking = pi.thinking.clone();
        if !session.subagent {
            session.parent = pi.delegator.clone().or_else(|| session::id_in_name(pi.parent.as_deref()?));
        }
        session.messages = pi.messages;
        session.cost = pi.cost;
        session.unpriced.clone_from(&pi.unpriced);
        session.tokens = pi.tokens;
        session.started_at = pi.started_at;
        session.updated_at = pi.updated_at;
        let pi = &mut self.record.pi;
        self.is_outdated |= (pi.hops, pi.trusts) != (state.hops, state.trusts);
        (pi.hops, pi.trusts) = (state.hops, state.trusts);
    }

    pub fn set_budget(&mut self, cap: Option<&Cap>, has_waiting_mail: bool) {
        let budget =
            |cap: &Cap| Budget { of: cap.name.clone(), limit: cap.limit, spent: cap.spent, stopped: None };
        self.record.session.budget = cap.map(|cap| budget(cap).into());
        self.spent_budget = cap.and_then(Cap::refusal).map(|reason| (reason, has_waiting_mail));
    }

    pub fn set_working(&mut self, is_working: bool) {
        self.is_working = is_working;
    }

    pub fn set_next_try(&mut self, time: Option<Timestamp>) {
        self.next_try = time;
    }

    /// Writes the record and returns the news, if there is any.
    pub fn publish(&mut self) -> Option<StatusReport> {
        let current = self.current();
        let is_news = current != self.published;
        if current.session.live && (mem::take(&mut self.is_outdated) || is_news) {
            self.is_outdated = self.publisher.publish(&self.record).is_err();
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
        let was_cut_off = self.failure.as_ref().is_some_and(|failure| failure.starts_with(OUT_OF_BUDGET));
        let stopped = self
            .spent_budget
            .clone()
            .filter(|(_, holds_mail)| !self.is_working && (*holds_mail || was_cut_off));
        let stopped = stopped.map(|(reason, _)| reason);
        session.budget.iter_mut().for_each(|budget| budget.stopped.clone_from(&stopped));
        let problem = stopped.or_else(|| self.failure.clone());
        let next_try = self.next_try.filter(|_| !self.is_working);
        let refusal = self.refusal.as_ref().filter(|refusal| refusal.goes_on || next_try.is_some());
        session.waiting = refusal.filter(|_| self.dialog.is_none()).map(|refusal| {
            Waiting { reason: capped(&refusal.reason), until: next_try.or(refusal.until) }.into()
        });
        let waiting = session.waiting.as_ref().map(|waiting| Waiting::detail(waiting.until));
        let (status, detail) = match (session.live, &self.dialog, self.is_working, &problem) {
            (false, ..) => (Status::Closed, &None),
            (_, Some(_), ..) => (Status::NeedsYou, &self.dialog),
            (_, _, true, _) if waiting.is_some() => (Status::Working, &waiting),
            _ if waiting.is_some() => (Status::Idle, &waiting),
            (_, _, true, _) => (Status::Working, &self.tool),
            (.., Some(_)) => (Status::NeedsYou, &problem),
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
    cut_at(TEXT_CHARACTERS, text)
}

fn cut_at(characters: usize, text: &str) -> String {
    match text.chars().nth(characters) {
        Some(_) => text.chars().take(characters - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

fn capped_dialog(Dialog { id, kind, title, message, options, .. }: &Dialog) -> Dialog {
    let is_longer = |text: &String, most| text.chars().nth(most).is_some();
    let is_cut = title.iter().chain(message).any(|text| is_longer(text, DIALOG_CHARACTERS))
        || options.iter().flatten().any(|option| is_longer(option, TEXT_CHARACTERS))
        || options.as_ref().is_some_and(|all| all.len() > MOST_OPTIONS);
    let [title, message] = [title, message]
        .map(|text| Some(cut_at(DIALOG_CHARACTERS, text.as_deref().filter(|text| !text.is_empty())?)));
    let options =
        options.as_ref().map(|all| all.iter().take(MOST_OPTIONS).map(|option| capped(option)).collect());
    Dialog { id: id.clone(), kind: kind.clone(), title, message, options, is_cut }
}
