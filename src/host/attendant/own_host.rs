//! The attendant's host process, and its end of the pipes to it.

use std::collections::HashMap;
use std::env;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::mpsc;

use crate::base::binary;
use crate::base::error::{Context, Error, Result};
use crate::base::lines::{Line, Lines};
use crate::base::paths::Paths;
use crate::base::{json, limits};
use crate::client::sessions::Caller;
use crate::harness::live::event::Leaving;
use crate::harness::wire::frames::{Frame, MailReport};
use crate::window::environment::{WINDOW_VARIABLE, is_about_terminal};

/// Longer than a delegate takes to remove its worktree.
const CLOSE_WAIT: Duration = Duration::from_secs(150);

/// What a call to the host was for.
pub enum Purpose {
    /// With the reports that the greeting held.
    Greeting(Vec<MailReport>),
    Report(MailReport),
    Budget,
    Visibility,
}

/// Writes to the host. A task may keep one to reply later.
#[derive(Clone)]
pub struct Outbox(mpsc::UnboundedSender<Vec<u8>>);

impl Outbox {
    pub fn notify(&self, method: &str, params: Value) {
        self.write(json!({ "method": method, "params": params }));
    }

    pub fn reply(&self, id: Option<u64>, result: Result<Value>) {
        match (id, result) {
            (Some(id), Ok(result)) => self.write(json!({ "id": id, "result": result })),
            (Some(id), Err(error)) => self.write(json!({ "id": id, "error": error.explain() })),
            (None, result) => result.map(drop).unwrap_or_else(crate::base::log::failure),
        }
    }

    fn write(&self, frame: Value) {
        let _ = self.0.send(json::line(&frame));
    }
}

pub struct OwnHost {
    child: Child,
    frames: Lines<ChildStdout>,
    pub outbox: Outbox,
    calls: HashMap<u64, Purpose>,
    last_call: u64,
    pub since: Instant,
}

impl OwnHost {
    pub fn start(paths: &Paths, session: &Caller, cwd: &Path, has_terminal: bool) -> Result<Self> {
        let mut command = Command::new(binary::own(paths));
        command.arg("host").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.current_dir(if cwd.is_dir() { cwd } else { &paths.home });
        // What its plugins run, such as a watch's command, runs for the session and not for a person.
        Caller::pass_on(Some(session), command.as_std_mut());
        if !has_terminal {
            let borrowed =
                env::vars_os().filter(|(name, _)| is_about_terminal(name) || name == WINDOW_VARIABLE);
            borrowed.for_each(|(name, _)| _ = command.env_remove(name));
        }
        let mut child = command.spawn().context(|| "cannot start the session's host".into())?;
        let (mut stdin, stdout) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| Error::failed("no pipes"))?;
        let (outbox, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::task::spawn_local(async move {
            while let Some(line) = lines.recv().await
                && stdin.write_all(&line).await.is_ok()
            {}
        });
        let frames = Lines::new(stdout, limits::FRAME_BYTES);
        Ok(Self {
            child,
            frames,
            outbox: Outbox(outbox),
            calls: HashMap::new(),
            last_call: 0,
            since: Instant::now(),
        })
    }

    pub fn call(&mut self, method: &str, params: Value, purpose: Purpose) {
        self.last_call += 1;
        self.calls.insert(self.last_call, purpose);
        self.outbox.write(json!({ "id": self.last_call, "method": method, "params": params }));
    }

    pub fn purpose_of(&mut self, reply: &Frame) -> Option<Purpose> {
        self.calls.remove(&reply.id?)
    }

    /// None once the host has ended.
    pub async fn next(&mut self) -> Option<Frame> {
        loop {
            if let Line::Text(line) = self.frames.next().await.ok()??
                && let Ok(frame) = json::parse(&line)
            {
                return Some(frame);
            }
        }
    }

    /// Returns when it has ended.
    pub async fn close(mut self, leaving: Leaving) {
        let (reason, cause) = match leaving {
            Leaving::Quit => ("quit", None),
            Leaving::Switched => ("new", None),
            Leaving::Signalled => ("quit", Some("signal")),
            Leaving::Died => ("quit", Some("death")),
        };
        self.outbox
            .notify("shutdown", json!({ "type": "session_shutdown", "reason": reason, "cause": cause }));
        let draining = async {
            while let Some(frame) = self.next().await {
                let call = frame.id.filter(|_| frame.method.is_some());
                call.inspect(|_| self.outbox.reply(call, Err(Error::failed("the session has ended"))));
            }
        };
        let _ = tokio::time::timeout(CLOSE_WAIT, draining).await;
        let _ = self.child.kill().await;
    }
}
