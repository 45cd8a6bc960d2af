//! A running Claude Code session: its state comes from its record, and its permission prompts from a hook.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use super::command_line;
use super::inbox::Record;
use crate::base::backoff::Backoff;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::process::Process;
use crate::base::process_table;
use crate::harness::live::{self, AttendedSession, Live, Look, START_WAIT};
use crate::state::mail::{MessageId, Mode};
use crate::state::session::Dialog;
use crate::state::start::Start;

/// A hook goes on running after the person has answered in the terminal. After this long without a dialog, it is let go.
const DIALOG_WAIT: Duration = Duration::from_secs(2);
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
        Ok(Self {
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
            model: self.attended.model.as_ref().map(|model| format!("anthropic/{model}")),
        })
    }

    fn watched(&self) -> Vec<PathBuf> {
        vec![self.record_file()]
    }

    fn limits(&self) -> Start {
        command_line::limits_in(&process_table::arguments_of(self.process.pid))
    }

    async fn deliver(&self, id: &MessageId, text: &str, mode: Mode) -> Result<Option<String>> {
        let record = self.record.borrow().clone();
        record.send(id, text, mode).await.map(|()| None)
    }

    async fn abort(&self) -> Result<()> {
        Err(Error::failed("Claude Code has no way for another program to abort its run")
            .hint("Press Escape in its terminal. `pix send --mode now` replaces the run, and `pix stop` ends the session."))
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
        match event["hook_event_name"].as_str()? {
            "PermissionRequest" => self.ask(&event).await,
            "PreToolUse" => {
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
