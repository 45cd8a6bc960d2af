//! A running Claude Code session: its state comes from its record and from its hooks.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::asks::Asks;
use super::inbox::{self, Record};
use super::limits;
use super::settings::Settings;
use crate::base::backoff::Backoff;
use crate::base::children::{self, Program};
use crate::base::error::{Error, Result};
use crate::base::process::Process;
use crate::base::{files, process_table};
use crate::harness::live::event::{Description, Event, Leaving, State, Work};
use crate::harness::live::standing::{Reports, Standing};
use crate::harness::live::{AttendedSession, Live, Taken, dialog};
use crate::state::mail::{MessageId, Mode};
use crate::state::session::SessionId;
use crate::state::session_limits::Limits;
use crate::window::layers;

/// For the record of a session that a hook has just told of.
const RECORD_WAIT: Duration = Duration::from_secs(2);
/// How often pix looks whether a person has come to the terminal, while it holds a subagent's prompt.
const TERMINAL_LOOK: Duration = Duration::from_millis(500);
/// Claude Code may fire a timer this much later than it says.
const TIMER_SLACK: SignedDuration = SignedDuration::from_secs(120);
/// A key that comes this soon after an answer from elsewhere was meant for the dialog that has gone.
const LATE_KEY_TIME: Duration = Duration::from_secs(1);
/// A workflow keeps its agents' transcripts this far below the subagents' folder.
const SUBAGENT_DEPTH: usize = 3;

pub struct Session {
    home: PathBuf,
    attended: AttendedSession,
    process: Process,
    record: RefCell<Record>,
    file: RefCell<Option<PathBuf>>,
    asks: RefCell<Asks>,
    /// The session that its process ran at the last look. After `/clear` or `/resume` that is another.
    running: RefCell<SessionId>,
    /// When the last timer that the model has set is due.
    timer: Cell<Option<Timestamp>>,
    /// Its hook has said that it ends for a reason other than a person's.
    is_signalled: Cell<bool>,
    brake: RefCell<Option<String>>,
    limits: RefCell<Limits>,
    answered_at: Cell<Option<Instant>>,
    reports: Rc<Reports>,
}

impl Session {
    pub async fn attach(home: PathBuf, attended: &AttendedSession, reports: Rc<Reports>) -> Result<Self> {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(Duration::from_millis(200)));
        let (record, process) = loop {
            let found = Record::all(&home).find(|(record, _)| record.session_id == attended.id);
            let may_come = match (&found, &attended.launched) {
                (None, Some(launched)) if attended.is_opening => launched.is_running(),
                (None, _) => started.elapsed() < RECORD_WAIT,
                (Some(_), _) => true,
            };
            match found.filter(|(record, _)| record.has_started()) {
                Some(found) => break found,
                None if may_come => backoff.pause().await,
                None => return Err(Error::failed("Claude Code has no record of the session as running")),
            }
        };
        // If this fails so does each message, which then tells its sender why.
        let _ = record.catch_up().await;
        let own_args = || process_table::arguments_of(process.pid).into_iter().skip(1).collect();
        let args = record.flags_of_job(&home).unwrap_or_else(own_args);
        let mut limits = limits::in_flags(&args, &record.cwd);
        limits.endpoint = Some(Settings::read(&home, &record.cwd, &args).endpoint());
        let transcript = || attended.file.clone().or_else(|| transcript_of(&home, attended.id.as_str()));
        if let Some(mode) =
            limits::mode_of(&limits).is_none().then(|| limits::last_mode(&transcript()?)).flatten()
        {
            limits::set_mode(&mut limits, &mode);
        }
        Ok(Self {
            limits: limits.into(),
            answered_at: Cell::default(),
            home,
            process,
            record: record.into(),
            file: attended.file.clone().into(),
            attended: attended.clone(),
            asks: RefCell::default(),
            brake: RefCell::default(),
            running: attended.id.clone().into(),
            timer: Cell::default(),
            is_signalled: Cell::default(),
            reports,
        })
    }

    fn record_file(&self) -> PathBuf {
        Record::file(&self.home, self.process.pid)
    }

    /// A hook names it. Without one, it is found once it exists.
    fn transcript(&self) -> Option<PathBuf> {
        let mut known = self.file.borrow_mut();
        if !known.as_deref().is_some_and(Path::exists) {
            *known = transcript_of(&self.home, self.attended.id.as_str()).or(known.take());
        }
        known.clone()
    }

    fn subagents_folder(&self) -> Option<PathBuf> {
        Some(self.transcript()?.with_extension("").join("subagents"))
    }

    /// Returns the hook's output, or None to leave the prompt to the terminal.
    async fn ask(&self, event: &Value) -> Option<Value> {
        let (id, decided) = self.asks.borrow_mut().add(event, Instant::now());
        self.reports.wake.notify_one();
        let is_allowed = tokio::select! {
            biased;
            decided = decided => decided.ok()?,
            () = self.watch_terminal(&id) => return None,
        };
        let decision = match is_allowed {
            true => json!({ "behavior": "allow" }),
            false => json!({ "behavior": "deny", "message": "The user refused this." }),
        };
        Some(json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } }))
    }

    /// Returns when a held prompt has to go to the terminal: a person is there, or pix cannot tell.
    async fn watch_terminal(&self, id: &str) {
        loop {
            if self.asks.borrow().is_held(id) {
                if !self.has_terminal() || !matches!(layers::is_visible().await, Ok(Some(false))) {
                    return self.asks.borrow_mut().leave_to_terminal(id, Instant::now());
                }
            } else if self.has_terminal() && self.asks.borrow().is_ambiguous() {
                let question = layers::own_screen().await.and_then(|screen| dialog::from_screen(id, &screen));
                self.asks.borrow_mut().set_screen(question);
                self.reports.wake.notify_one();
            }
            tokio::time::sleep(TERMINAL_LOOK).await;
        }
    }

    fn is_succeeded(&self) -> bool {
        self.record.borrow().session_id != self.attended.id
    }

    fn standing(&self, record: &Record) -> Standing {
        let prompt = self.asks.borrow_mut().first(record.is_prompting(), Instant::now());
        let dialog = match record.waiting_for() {
            Some(what) => {
                prompt.filter(|_| record.is_prompting()).or_else(|| Some(dialog::undescribed(what)))
            }
            None => prompt,
        };
        let has_timer = self.timer.get().is_some_and(|due| Timestamp::now() < due + TIMER_SLACK);
        let background = [(record.runs_commands(), Work::Command), (has_timer, Work::Timer)];
        // A suffix such as `[1m]` chooses the size of the context.
        let model = self.attended.model.as_ref().and_then(|model| model.split('[').next());
        Standing {
            description: Description {
                name: record.given_name(),
                cwd: record.cwd.clone(),
                model: model.map(|model| format!("anthropic/{model}")),
            },
            state: if record.is_working() { State::Working } else { State::Idle },
            dialog,
            background: background.into_iter().filter_map(|(runs, work)| runs.then_some(work)).collect(),
            transcript: self.transcript(),
            subagents: self
                .subagents_folder()
                .iter()
                .flat_map(|folder| transcripts_in(folder, SUBAGENT_DEPTH))
                .collect(),
        }
    }
}

fn transcript_of(home: &Path, id: &str) -> Option<PathBuf> {
    let projects = files::list(&home.join("projects"));
    projects.iter().map(|project| project.join(format!("{id}.jsonl"))).find(|file| file.exists())
}

fn transcripts_in(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let at = |entry: PathBuf| match files::has_extension(&entry, "jsonl") {
        true => vec![entry],
        false if depth > 1 && entry.extension().is_none() => transcripts_in(&entry, depth - 1),
        false => Vec::new(),
    };
    files::list(folder).into_iter().flat_map(at).collect()
}

#[async_trait(?Send)]
impl Live for Session {
    fn process(&self) -> &Process {
        &self.process
    }

    fn has_terminal(&self) -> bool {
        self.record.borrow().is_in_terminal()
    }

    fn owns_process(&self) -> bool {
        self.record.borrow().job_id.is_none()
    }

    fn memory(&self) -> Value {
        json!(self.timer.get())
    }

    fn recall(&self, memory: &Value) {
        self.timer.set(self.timer.get().or(serde_json::from_value(memory.clone()).ok()));
    }

    fn look(&self) {
        // A record that is being rewritten is unreadable for a moment.
        Record::read(&self.record_file()).into_iter().for_each(|latest| _ = self.record.replace(latest));
        let record = self.record.borrow().clone();
        self.reports.saw(self.standing(&record));
        let id = &record.session_id;
        if self.running.replace(id.clone()) != *id {
            let beside_own = || Some(self.transcript()?.with_file_name(format!("{id}.jsonl")));
            let next = transcript_of(&self.home, id.as_str()).or_else(beside_own);
            self.reports.report(next.map_or(Event::Closed, Event::Succeeded));
        }
    }

    fn next_look(&self) -> Option<Instant> {
        self.asks.borrow().next_look()
    }

    async fn leaving(&self) -> Leaving {
        match self.is_signalled.get() {
            _ if self.is_succeeded() => Leaving::Switched,
            true => Leaving::Signalled,
            // It removes its record on every way out that it lives to see.
            false if self.record_file().exists() => Leaving::Died,
            false => Leaving::Quit,
        }
    }

    fn watched(&self) -> Vec<PathBuf> {
        [self.record_file()].into_iter().chain(self.subagents_folder()).collect()
    }

    fn limits(&self) -> Limits {
        let limits = self.limits.borrow().clone();
        Limits { is_narrowed: limits.is_narrowed || limits::mode_of(&limits) == Some("plan"), ..limits }
    }

    async fn deliver(&self, id: &MessageId, text: &str, mode: Mode) -> Result<Taken> {
        let record = self.record.borrow().clone();
        record.send(&self.attended.id, id, text, mode).await.map(|()| Taken::Yes(None))
    }

    async fn stop(&self) -> Result<()> {
        self.look();
        let job = self.record.borrow().job_id.clone();
        match job {
            _ if self.is_succeeded() => {
                Err(Error::failed("a person has gone on to another session in its window"))
            }
            // Claude Code starts a session in the background again if its process just ends.
            Some(job) => {
                let argv = vec!["claude".into(), "stop".into(), job];
                let output = children::run(Program { argv, ..Program::default() }).await?;
                let said = String::from_utf8_lossy(&output.stderr);
                (output.code == 0)
                    .then_some(())
                    .ok_or_else(|| Error::failed(format!("`claude stop` failed: {}", said.trim())))
            }
            None => {
                self.process.signal(Signal::TERM);
                Ok(())
            }
        }
    }

    async fn answer(&self, dialog: &str, is_allowed: bool) -> Result<()> {
        self.asks.borrow_mut().answer(dialog, is_allowed)?;
        self.answered_at.set(Some(Instant::now()));
        self.reports.wake.notify_one();
        Ok(())
    }

    async fn brake(&self, reason: Option<String>) {
        self.brake.replace(reason);
    }

    async fn hook(&self, event: Value) -> Option<Value> {
        if let Some(file) = event["transcript_path"].as_str().filter(|_| event["agent_id"].is_null()) {
            self.file.replace(Some(file.into()));
        }
        if let Some(mode) = event[limits::MODE].as_str().filter(|_| event["agent_id"].is_null()) {
            limits::set_mode(&mut self.limits.borrow_mut(), mode);
        }
        match event["hook_event_name"].as_str()? {
            "PermissionRequest" => self.ask(&event).await,
            "PostToolUse" => {
                self.asks.borrow_mut().note_ran(&event);
                None
            }
            "Stop" => {
                self.timer.set(inbox::last_timer(&event));
                None
            }
            "SessionEnd" => {
                self.is_signalled.set(event["reason"] == "other");
                None
            }
            "PreToolUse" => {
                // pix cannot take keys from this terminal, so it holds the next dialog back instead.
                let since_answer = self.answered_at.get().map_or(LATE_KEY_TIME, |at| at.elapsed());
                if let Some(rest) = LATE_KEY_TIME.checked_sub(since_answer).filter(|rest| !rest.is_zero()) {
                    tokio::time::sleep(rest).await;
                }
                let reason = self.brake.borrow().clone()?;
                let refusal = json!({
                    "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason,
                });
                Some(json!({ "continue": false, "stopReason": reason, "hookSpecificOutput": refusal }))
            }
            _ => None,
        }
    }
}
