//! A running Claude Code session: its state comes from its record, and its permission prompts from a hook.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use super::inbox::Record;
use super::limits;
use super::settings::Settings;
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::process::Process;
use crate::base::process_table;
use crate::harness::live::{self, AttendedSession, Live, Look, START_WAIT};
use crate::state::mail::{MessageId, Mode};
use crate::state::session::Dialog;
use crate::state::session_limits::Limits;

/// A hook goes on running after the person has answered in the terminal. After this long without a dialog, it is let go.
const DIALOG_WAIT: Duration = Duration::from_secs(2);
/// A key that comes this soon after an answer from elsewhere was meant for the dialog that has gone.
const LATE_KEY_TIME: Duration = Duration::from_secs(1);
/// A workflow keeps its agents' transcripts this far below the subagents' folder.
const SUBAGENT_DEPTH: usize = 3;
/// Their dialogs ask for more than yes or no.
const QUESTIONS: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

struct Ask {
    dialog: Dialog,
    /// When it came, or was last seen waiting.
    seen: Instant,
    has_shown: bool,
    decision: oneshot::Sender<bool>,
}

pub struct Session {
    home: PathBuf,
    attended: AttendedSession,
    process: Process,
    record: RefCell<Record>,
    file: RefCell<Option<PathBuf>>,
    asks: RefCell<Vec<Ask>>,
    brake: RefCell<Option<String>>,
    limits: RefCell<Limits>,
    answered_at: Cell<Option<Instant>>,
    changed: Rc<Notify>,
}

impl Session {
    pub async fn attach(home: PathBuf, attended: &AttendedSession, changed: Rc<Notify>) -> Result<Self> {
        let (started, mut backoff) = (Instant::now(), Backoff::up_to(Duration::from_millis(200)));
        let (record, process) = loop {
            let found = Record::all(&home).find(|(record, _)| record.session_id == attended.id);
            let may_come = match (&found, &attended.launched) {
                (None, Some(launched)) => launched.is_running(),
                (None, None) => started.elapsed() < DIALOG_WAIT,
                (Some(_), _) => true,
            };
            match found.filter(|(record, _)| record.has_started()) {
                Some(found) => break found,
                None if may_come && started.elapsed() < START_WAIT => backoff.pause().await,
                None => return Err(Error::failed("Claude Code has no record of the session as running")),
            }
        };
        // If this fails so does each message, which then tells its sender why.
        let _ = record.catch_up().await;
        let args = process_table::arguments_of(process.pid);
        let mut limits = limits::in_flags(args.get(1..).unwrap_or_default(), &record.cwd);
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
            changed,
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

    fn dialog(&self, is_waiting: bool) -> Option<Dialog> {
        let mut asks = self.asks.borrow_mut();
        asks.retain(|ask| !ask.decision.is_closed());
        if !is_waiting {
            asks.retain(|ask| !ask.has_shown && ask.seen.elapsed() < DIALOG_WAIT);
            return None;
        }
        asks.iter_mut().for_each(|ask| (ask.seen, ask.has_shown) = (Instant::now(), true));
        asks.last().map(|ask| ask.dialog.clone())
    }

    async fn ask(&self, event: &Value) -> Option<Value> {
        let (decision, decided) = oneshot::channel();
        let ask = Ask { dialog: dialog_of(event), seen: Instant::now(), has_shown: false, decision };
        self.asks.borrow_mut().push(ask);
        self.changed.notify_one();
        let decision = match decided.await.ok()? {
            true => json!({ "behavior": "allow" }),
            false => json!({ "behavior": "deny", "message": "The user refused this." }),
        };
        Some(json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } }))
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

fn dialog_of(event: &Value) -> Dialog {
    let (tool, input) = (event["tool_name"].as_str().unwrap_or("a tool"), &event["tool_input"]);
    let fields = input.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    match QUESTIONS.contains(&tool) {
        true => Dialog { kind: "custom".into(), ..live::permission_dialog(tool.into(), fields) },
        false => live::permission_dialog(format!("Allow {tool}?"), fields),
    }
}

#[async_trait(?Send)]
impl Live for Session {
    fn process(&self) -> &Process {
        &self.process
    }

    fn has_terminal(&self) -> bool {
        self.record.borrow().is_in_terminal()
    }

    fn look(&self) -> Option<Look> {
        // A record that is being rewritten is unreadable for a moment.
        Record::read(&self.record_file()).into_iter().for_each(|latest| _ = self.record.replace(latest));
        let record = self.record.borrow();
        (record.session_id == self.attended.id).then(|| Look {
            is_working: record.is_working(),
            waiting_for: record.waiting_for().map(Into::into),
            dialog: self.dialog(record.waiting_for().is_some()),
            name: record.given_name(),
            cwd: record.cwd.clone(),
            file: self.transcript(),
            // A suffix such as `[1m]` chooses the size of the context.
            model: self
                .attended
                .model
                .as_ref()
                .and_then(|model| Some(format!("anthropic/{}", model.split('[').next()?))),
            subagent_files: self
                .subagents_folder()
                .map(|folder| transcripts_in(&folder, SUBAGENT_DEPTH))
                .unwrap_or_default(),
        })
    }

    fn watched(&self) -> Vec<PathBuf> {
        [self.record_file()].into_iter().chain(self.subagents_folder()).collect()
    }

    fn limits(&self) -> Limits {
        let limits = self.limits.borrow().clone();
        Limits { is_narrowed: limits.is_narrowed || limits::mode_of(&limits) == Some("plan"), ..limits }
    }

    async fn deliver(&self, id: &MessageId, text: &str, mode: Mode) -> Result<Option<String>> {
        let record = self.record.borrow().clone();
        record.send(id, text, mode).await.map(|()| None)
    }

    async fn stop(&self) -> Result<()> {
        self.process.signal(Signal::TERM);
        Ok(())
    }

    async fn answer(&self, dialog: &str, is_allowed: bool) -> Result<()> {
        let mut asks = self.asks.borrow_mut();
        asks.retain(|ask| !ask.decision.is_closed());
        let at = live::answerable(dialog, asks.iter().map(|ask| &ask.dialog))?;
        let _ = asks.remove(at).decision.send(is_allowed);
        self.answered_at.set(Some(Instant::now()));
        Ok(())
    }

    async fn brake(&self, reason: Option<String>) {
        self.brake.replace(reason);
    }

    async fn hook(&self, event: Value) -> Option<Value> {
        if let Some(file) = event["transcript_path"].as_str().filter(|_| event["agent_id"].is_null()) {
            self.file.replace(Some(file.into()));
            self.changed.notify_one();
        }
        if let Some(mode) = event[limits::MODE].as_str().filter(|_| event["agent_id"].is_null()) {
            limits::set_mode(&mut self.limits.borrow_mut(), mode);
        }
        match event["hook_event_name"].as_str()? {
            "PermissionRequest" => self.ask(&event).await,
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
