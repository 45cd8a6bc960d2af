//! The JSON-RPC protocol of Codex's app server, which is labelled experimental. `pix doctor` probes it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::process::Command;
use tokio::sync::mpsc;

use super::approval::Approval;
use super::json_rpc::Connection;
use super::runs::{self, TAG};
use crate::base::error::{Context, Error, Result};
use crate::base::process::Process;
use crate::base::{self, socket};
use crate::state::mail::MessageId;
use crate::state::refusal::Refusal;
use crate::state::session::SessionId;

/// A subscriber would get one of these for each few words.
const STREAMED: [&str; 4] = [
    "item/agentMessage/delta",
    "item/reasoning/summaryTextDelta",
    "item/reasoning/textDelta",
    "item/commandExecution/outputDelta",
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thread {
    pub id: SessionId,
    pub name: Option<String>,
    pub cwd: PathBuf,
    pub path: Option<PathBuf>,
    pub status: Status,
    pub model: Option<String>,
    pub model_provider: Option<String>,
    ephemeral: bool,
    pub parent_thread_id: Option<SessionId>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    #[serde(rename = "type")]
    kind: String,
    active_flags: Vec<String>,
}

impl Thread {
    /// Codex also has threads for subagents, and hidden ones that write titles.
    pub fn is_session(&self) -> bool {
        !self.ephemeral && self.parent_thread_id.is_none() && self.path.is_some()
    }

    pub fn model(&self) -> Option<String> {
        Some(format!("{}/{}", self.model_provider.as_ref()?, self.model.as_ref()?))
    }
}

impl Status {
    pub fn is_loaded(&self) -> bool {
        self.kind != "notLoaded"
    }

    pub fn is_active(&self) -> bool {
        self.kind == "active"
    }

    pub fn is_waiting(&self) -> bool {
        self.active_flags.iter().any(|flag| flag.starts_with("waitingOn"))
    }
}

/// What the server says unasked.
pub enum Event {
    Started(SessionId),
    Status(SessionId, Status),
    /// It has been unloaded for good. A rewind also unloads it, but only for a moment.
    Closed(SessionId),
    /// It goes on in a new transcript.
    Rewound(SessionId),
    /// Whether it has a goal to pursue.
    Goal(SessionId, bool),
    Named(SessionId, Option<String>),
    /// Only a subscriber hears this.
    Retrying(SessionId, Refusal),
    Asked(Box<Approval>),
    /// By the request's id. Someone has answered it, or its turn is over.
    Resolved(Value),
}

pub struct Client(Connection);

pub type Events = mpsc::UnboundedReceiver<Event>;

/// The daemon is the server that the sessions which a person starts share.
pub fn daemon_socket(home: &Path) -> PathBuf {
    home.join("app-server-control/app-server-control.sock")
}

impl Client {
    /// The events end when the server does.
    pub async fn at(socket: &Path) -> Result<(Self, Events, Process)> {
        let doing = || "cannot reach Codex's app server".to_owned();
        let stream = socket::connect(socket).await.context(doing)?;
        let pid = stream.peer_cred().context(doing)?.pid().map(i32::cast_unsigned);
        let process = pid.and_then(Process::find).ok_or_else(|| Error::failed(doing()))?;
        let (events, heard) = mpsc::unbounded_channel();
        let on_request = move |frame| event_in(frame).into_iter().for_each(|event| _ = events.send(event));
        let connection = Connection::over_websocket(stream, on_request).await.context(doing)?;
        Ok((Self::greeted(connection).await?, heard, process))
    }

    /// Runs `work` on a server that is started just for it, and returns when that has ended and so has written its files.
    pub async fn with_brief_server<T>(work: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<T> {
        let mut command = Command::new("codex");
        command.arg("app-server").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.kill_on_drop(true).spawn().context(|| "cannot run codex".into())?;
        let client = Self::greeted(Connection::over_pipes(&mut server)?).await?;
        let result = work(&client).await?;
        drop(client);
        let _ = server.wait().await;
        Ok(result)
    }

    async fn greeted(connection: Connection) -> Result<Self> {
        let own = json!({ "name": "pix", "version": base::VERSION });
        let capabilities = json!({ "experimentalApi": true, "optOutNotificationMethods": STREAMED });
        let greeting = json!({ "clientInfo": own, "capabilities": capabilities });
        connection.call("initialize", greeting).await?;
        connection.write(json!({ "method": "initialized" })).map(|()| Self(connection))
    }

    pub async fn loaded_threads(&self) -> Result<Vec<SessionId>> {
        understood(self.0.call("thread/loaded/list", json!({})).await?["data"].take())
    }

    pub async fn thread(&self, id: &SessionId) -> Result<Thread> {
        understood(self.0.call("thread/read", json!({ "threadId": id })).await?["thread"].take())
    }

    /// The loaded threads that are sessions. A server's other threads come and go while it is asked.
    pub async fn loaded_sessions(&self) -> Result<Vec<Thread>> {
        let mut threads = Vec::new();
        for id in self.loaded_threads().await? {
            threads
                .extend(self.thread(&id).await.ok().filter(|one| one.is_session() && one.status.is_loaded()));
        }
        Ok(threads)
    }

    /// False too where goals are switched off.
    pub async fn has_goal(&self, id: &SessionId) -> bool {
        self.0
            .call("thread/goal/get", json!({ "threadId": id }))
            .await
            .is_ok_and(|reply| is_pursued(&reply["goal"]))
    }

    /// Naming a thread also writes its transcript, without which it could not be resumed.
    pub async fn new_thread(&self, cwd: &Path, name: Option<&str>) -> Result<SessionId> {
        let thread: Thread =
            understood(self.0.call("thread/start", json!({ "cwd": cwd })).await?["thread"].take())?;
        let id = thread.id.as_str();
        let name = name.map_or_else(|| format!("pix-{}", &id[id.len().saturating_sub(8)..]), Into::into);
        self.0.call("thread/name/set", json!({ "threadId": id, "name": name })).await.map(|_| thread.id)
    }

    /// Only a subscriber hears of approvals and retries, but it also keeps the thread loaded after its terminal has closed.
    pub async fn subscribe(&self, id: &SessionId, is_wanted: bool) -> Result<()> {
        match is_wanted {
            true => self.0.call("thread/resume", json!({ "threadId": id, "excludeTurns": true })).await,
            false => self.0.call("thread/unsubscribe", json!({ "threadId": id })).await,
        }
        .map(drop)
    }

    /// The thread with its settings. This subscribes to it, so use a connection that is closed afterwards.
    pub async fn settings(&self, id: &SessionId) -> Result<Value> {
        self.0.call("thread/resume", json!({ "threadId": id, "excludeTurns": true })).await
    }

    /// They hold from the next turn on.
    pub async fn change_settings(&self, id: &SessionId, mut changes: Map<String, Value>) -> Result<()> {
        changes.insert("threadId".into(), json!(id));
        self.0.call("thread/settings/update", changes.into()).await.map(drop)
    }

    /// Starts a turn or joins the running one, and returns its id. None if that one is a compaction or a review,
    /// which take no messages.
    pub async fn send(
        &self,
        thread: &SessionId,
        id: &MessageId,
        text: &str,
        effort: Option<String>,
    ) -> Result<Option<String>> {
        let input = json!([{ "type": "text", "text": text }]);
        let params = json!({ "threadId": thread, "input": input, "effort": effort, "clientUserMessageId": format!("{TAG}{id}") });
        match self.0.call("turn/start", params).await {
            Err(error) if error.message.contains("ActiveTurnNotSteerable") => Ok(None),
            reply => understood(reply?["turn"]["id"].take()).map(Some),
        }
    }

    /// Returns before the turn has ended. Codex would refuse the id of a turn that has not begun yet. With an empty id,
    /// it queues the interruption behind the messages that it has accepted.
    pub async fn interrupt(&self, thread: &SessionId) -> Result<()> {
        self.0.call("turn/interrupt", json!({ "threadId": thread, "turnId": "" })).await.map(drop)
    }

    /// Adds the diff to an approval of edits. Without it, only Codex's own screen may approve them.
    pub async fn describe(&self, approval: &mut Approval) {
        let Some(id) = &approval.edit else { return };
        // No other request returns an item that is still in progress.
        let page = json!({ "limit": 1, "sortDirection": "desc", "itemsView": "full" });
        let params = json!({ "threadId": approval.thread, "excludeTurns": true, "initialTurnsPage": page });
        let resumed = self.0.call("thread/resume", params).await.unwrap_or_default();
        let turn = &resumed["initialTurnsPage"]["data"][0];
        let item = turn["items"].as_array().into_iter().flatten().find(|item| item["id"] == *id);
        let Some(changes) = item.and_then(|item| item["changes"].as_array()) else {
            return approval.dialog.kind = "custom".into();
        };
        approval.add_changes(changes);
    }

    pub fn decide(&self, approval: &Approval, is_allowed: bool) -> Result<()> {
        self.0.write(json!({ "id": approval.request, "result": approval.replies[usize::from(is_allowed)] }))
    }

    /// The folders that its user has said whether to trust.
    pub async fn known_projects(&self) -> Result<Vec<PathBuf>> {
        let settings = self.0.call("config/read", json!({})).await?;
        Ok(settings["config"]["projects"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .map(Into::into)
            .collect())
    }

    /// Codex keeps the file's comments and links.
    pub async fn write_setting(&self, key: &str, value: Value) -> Result<()> {
        let params = json!({ "keyPath": key, "value": value, "mergeStrategy": "replace" });
        self.0.call("config/value/write", params).await.map(drop)
    }
}

fn understood<T: serde::de::DeserializeOwned>(value: Value) -> Result<T> {
    let parsed =
        serde_json::from_value(value).context(|| "Codex has changed its app server's protocol".into());
    parsed.map_err(|error| error.hint("Look for a newer pix."))
}

fn is_pursued(goal: &Value) -> bool {
    goal["status"] == "active"
}

fn event_in(mut frame: Value) -> Option<Event> {
    let params = frame["params"].take();
    let thread = || Some(SessionId(params["threadId"].as_str().or(params["thread"]["id"].as_str())?.into()));
    Some(match frame["method"].as_str()? {
        "thread/started" => Event::Started(thread()?),
        "thread/status/changed" => Event::Status(thread()?, Status::deserialize(&params["status"]).ok()?),
        "thread/closed" | "thread/archived" | "thread/deleted" => Event::Closed(thread()?),
        "thread/reverted" => Event::Rewound(thread()?),
        "thread/goal/updated" | "thread/goal/cleared" => Event::Goal(thread()?, is_pursued(&params["goal"])),
        "thread/name/updated" => Event::Named(thread()?, params["threadName"].as_str().map(Into::into)),
        "error" if params["willRetry"] == true => {
            let error = &params["error"];
            let reason =
                error["additionalDetails"].as_str().or(error["message"].as_str()).unwrap_or_default();
            Event::Retrying(
                thread()?,
                Refusal { goes_on: true, ..runs::refusal_in(&error["codexErrorInfo"], reason)? },
            )
        }
        "serverRequest/resolved" => Event::Resolved(params["requestId"].clone()),
        method => Event::Asked(Approval::read(method, frame.get("id")?, &params)?.into()),
    })
}
