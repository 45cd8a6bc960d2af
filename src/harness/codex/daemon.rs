//! What pix uses of Codex that is labelled experimental: the JSON-RPC protocol of its app server, through the
//! shared daemon or a private server, and the transcript's rows about turns. `pix doctor` probes the daemon.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::process::Command;
use tokio::sync::mpsc;

use super::json_rpc::Connection;
use crate::base::error::{Context, Error, Result};
use crate::base::process::Process;
use crate::base::{self, json, socket};
use crate::harness::history::field::Markers;
use crate::harness::live::{self, Ending, Mark};
use crate::state::mail::MessageId;
use crate::state::session::{Dialog, SessionId};

/// Codex's own terminal gives its prompts ids too.
const TAG: &str = "pix:";

static MAY_MARK: Markers =
    Markers::within(400, &[r#""UserMessage""#, r#""type":"task_complete""#, r#""type":"turn_aborted""#]);
static COMMENTARY: Markers = Markers::anywhere(&[r#""phase":"commentary""#]);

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
    Named(SessionId, Option<String>),
    Asked(Box<Approval>),
    /// By the request's id. Someone has answered it, or its turn is over.
    Resolved(Value),
}

/// A request for a person's consent, which the first client to answer decides.
pub struct Approval {
    pub request: Value,
    pub dialog: Dialog,
    /// The item whose changes it is about. The request itself does not tell them.
    edit: Option<Value>,
    /// The replies that refuse and that allow.
    replies: [Value; 2],
}

pub struct Client(Connection);

pub type Events = mpsc::UnboundedReceiver<Event>;

pub fn socket_in(home: &Path) -> PathBuf {
    home.join("app-server-control/app-server-control.sock")
}

impl Client {
    /// The events end when the daemon does.
    pub async fn of_daemon(home: &Path) -> Result<(Self, Events, Process)> {
        let doing = || "cannot reach Codex's daemon".to_owned();
        let stream = socket::connect(&socket_in(home)).await.context(doing)?;
        let pid = stream.peer_cred().context(doing)?.pid().map(i32::cast_unsigned);
        let process = pid.and_then(Process::find).ok_or_else(|| Error::failed(doing()))?;
        let (events, heard) = mpsc::unbounded_channel();
        let on_request = move |frame| event_in(frame).into_iter().for_each(|event| _ = events.send(event));
        let connection = Connection::over_websocket(stream, on_request).await.context(doing)?;
        Ok((Self::greeted(connection).await?, heard, process))
    }

    /// Runs `work` on a server of pix's own, and returns when that has ended and so has written its files.
    pub async fn with_private_server<T>(work: impl AsyncFnOnce(&Self) -> Result<T>) -> Result<T> {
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
        let greeting = json!({ "clientInfo": own, "capabilities": { "experimentalApi": true } });
        connection.call("initialize", greeting).await?;
        connection.write(json!({ "method": "initialized" })).map(|()| Self(connection))
    }

    pub async fn loaded_threads(&self) -> Result<Vec<SessionId>> {
        understood(self.0.call("thread/loaded/list", json!({})).await?["data"].take())
    }

    pub async fn thread(&self, id: &SessionId) -> Result<Thread> {
        understood(self.0.call("thread/read", json!({ "threadId": id })).await?["thread"].take())
    }

    /// Naming a thread also writes its transcript, without which it could not be resumed.
    pub async fn new_thread(&self, cwd: &Path, name: Option<&str>) -> Result<SessionId> {
        let thread: Thread =
            understood(self.0.call("thread/start", json!({ "cwd": cwd })).await?["thread"].take())?;
        let id = thread.id.as_str();
        let name = name.map_or_else(|| format!("pix-{}", &id[id.len().saturating_sub(8)..]), Into::into);
        self.0.call("thread/name/set", json!({ "threadId": id, "name": name })).await.map(|_| thread.id)
    }

    /// Only a subscriber hears of approvals, but it also keeps the thread loaded after its terminal has closed.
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

    /// Starts a turn or joins the running one, and returns its id.
    pub async fn send(
        &self,
        thread: &SessionId,
        id: &MessageId,
        text: &str,
        effort: Option<String>,
    ) -> Result<String> {
        let input = json!([{ "type": "text", "text": text }]);
        let params = json!({ "threadId": thread, "input": input, "effort": effort, "clientUserMessageId": format!("{TAG}{id}") });
        understood(self.0.call("turn/start", params).await?["turn"]["id"].take())
    }

    /// Returns before the turn has ended. Codex would refuse the id of a turn that has not begun yet. With an empty id,
    /// it queues the interruption behind the messages that it has accepted.
    pub async fn interrupt(&self, thread: &SessionId) -> Result<()> {
        self.0.call("turn/interrupt", json!({ "threadId": thread, "turnId": "" })).await.map(drop)
    }

    /// Adds the diff to an approval of edits. Without it, only Codex's own screen may approve them.
    pub async fn describe(&self, thread: &SessionId, approval: &mut Approval) {
        let Some(id) = &approval.edit else { return };
        // No other request returns an item that is still in progress.
        let page = json!({ "limit": 1, "sortDirection": "desc", "itemsView": "full" });
        let params = json!({ "threadId": thread, "excludeTurns": true, "initialTurnsPage": page });
        let resumed = self.0.call("thread/resume", params).await.unwrap_or_default();
        let turn = &resumed["initialTurnsPage"]["data"][0];
        let item = turn["items"].as_array().into_iter().flatten().find(|item| item["id"] == *id);
        let Some(changes) = item.and_then(|item| item["changes"].as_array()) else {
            return approval.dialog.kind = "custom".into();
        };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let describe = |change: &Value| {
            let (kind, path) = (&change["kind"], text(&change["path"]));
            let to = kind["move_path"].as_str().map(|to| format!(" to {to}")).unwrap_or_default();
            format!("{} {path}{to}\n{}", text(&kind["type"]), text(&change["diff"]))
        };
        let parts: Vec<_> =
            approval.dialog.message.take().into_iter().chain(changes.iter().map(describe)).collect();
        approval.dialog.message = Some(parts.join("\n").trim().into());
    }

    pub fn decide(&self, approval: &Approval, is_allowed: bool) -> Result<()> {
        self.0.write(json!({ "id": approval.request, "result": approval.replies[usize::from(is_allowed)] }))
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

fn event_in(mut frame: Value) -> Option<Event> {
    let params = frame["params"].take();
    let thread = || Some(SessionId(params["threadId"].as_str().or(params["thread"]["id"].as_str())?.into()));
    Some(match frame["method"].as_str()? {
        "thread/started" => Event::Started(thread()?),
        "thread/status/changed" => Event::Status(thread()?, Status::deserialize(&params["status"]).ok()?),
        "thread/closed" => Event::Status(thread()?, Status { kind: "notLoaded".into(), ..Status::default() }),
        "thread/name/updated" => Event::Named(thread()?, params["threadName"].as_str().map(Into::into)),
        "serverRequest/resolved" => Event::Resolved(params["requestId"].clone()),
        method => Event::Asked(approval_in(method, frame.get("id")?, &params)?.into()),
    })
}

fn approval_in(method: &str, request: &Value, params: &Value) -> Option<Approval> {
    let decisions = || ["decline", "accept"].map(|decision| json!({ "decision": decision }));
    let asks_for_nothing =
        params["requestedSchema"]["properties"].as_object().is_some_and(|all| all.is_empty());
    let (title, replies) = match method {
        "item/commandExecution/requestApproval" => ("Allow this command?", decisions()),
        "item/fileChange/requestApproval" => ("Allow these edits?", decisions()),
        "item/permissions/requestApproval" => (
            "Grant these permissions?",
            [json!({}), params["permissions"].clone()].map(|all| json!({ "permissions": all })),
        ),
        "mcpServer/elicitation/request" if asks_for_nothing => (
            params["message"].as_str()?,
            [json!({ "action": "decline" }), json!({ "action": "accept", "content": {} })],
        ),
        _ => return None,
    };
    let names = [
        "command",
        "cwd",
        "reason",
        "grantRoot",
        "permissions",
        "additionalPermissions",
        "networkApprovalContext",
    ];
    let facts = names
        .map(|name| (name, &params[name]))
        .into_iter()
        .chain([("arguments", &params["_meta"]["tool_params"])]);
    let dialog = live::permission_dialog(title.into(), facts.filter(|(_, value)| !value.is_null()));
    let edit = method.starts_with("item/fileChange").then(|| params["itemId"].clone());
    Some(Approval { request: request.clone(), dialog, edit, replies })
}

pub fn marks(line: &[u8]) -> Option<Mark> {
    if COMMENTARY.mark(line) {
        return Some(Mark::Aside);
    }
    let row = MAY_MARK.mark(line).then(|| json::parse::<Value>(line).ok())??;
    let event = Some(&row["payload"]).filter(|_| row["type"] == "event_msg")?;
    let turn = event["turn_id"].as_str().map(str::to_owned);
    Some(match event["type"].as_str()? {
        "item_completed" if event["item"]["type"] == "UserMessage" => {
            let tag = event["item"]["client_id"].as_str().and_then(|id| id.strip_prefix(TAG));
            Mark::Prompt { tag: tag.map(|id| MessageId(id.into())), is_typed: tag.is_none(), turn }
        }
        "task_complete" => Mark::Ended(match event["error"]["message"].as_str() {
            Some(why) => Ending::Failed(why.into()),
            None => Ending::Answered,
        }),
        "turn_aborted" => Mark::Ended(Ending::Aborted { dropping: turn }),
        _ => return None,
    })
}
