//! What a host and its bridge or attendant say to each other. The bridge's types are generated from these.
//!
//! A frame holds up to 256 MiB.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::tier::{ModelFacts, Tier};
use crate::harness::live::AttendedSession;
use crate::state::mail::queue::Activity;
use crate::state::mail::{MessageId, Mode};
use crate::state::refusal::Refusal;
use crate::state::session::{ContextUse, Dialog, Harness, SessionId, Tokens};
use crate::state::session_limits::Limits;

/// Increase it with any change that an older bridge or host would misread.
pub const PROTOCOL: u64 = 1;

/// A call (`id` and `method`), a notification (`method` alone) or a reply (`id` alone).
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Frame {
    pub id: Option<u64>,
    pub method: Option<String>,
    #[cfg_attr(test, ts(optional, type = "unknown"))]
    pub params: Value,
    #[cfg_attr(test, ts(optional, type = "unknown"))]
    pub result: Value,
    pub error: Option<String>,
    /// When the caller stops waiting, in Unix milliseconds. From then on, the call must not be carried out.
    pub deadline: Option<i64>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Hello {
    pub protocol: u64,
    /// None from an attendant.
    #[expect(
        dead_code,
        reason = "it is read first, as the rest may be in a form that this pix does not know"
    )]
    pub bridge: Option<Installed>,
    /// Only from an attendant. The key cannot change: an attendant outlives an upgrade, and greets the new host.
    #[serde(rename = "seat")]
    #[cfg_attr(test, ts(skip))]
    pub attended: Option<AttendedSession>,
    pub instance: String,
    pub pid: u32,
    pub mode: String,
    #[serde(default)]
    pub command: Vec<String>,
    pub state: LiveState,
    /// What happened to the messages that earlier hosts handed over.
    pub mail: Vec<MailReport>,
    /// Pi's `session_start` event.
    #[cfg_attr(test, ts(type = "object"))]
    pub start: Value,
    pub started: Limits,
    /// The session whose extension runs this one as a subagent.
    pub owner: Option<SessionId>,
    /// The budget that pix started this Pi with, as JSON.
    pub terms: Option<String>,
    pub handover: Handover,
}

impl Hello {
    pub fn harness(&self) -> Harness {
        self.attended.as_ref().map(|attended| attended.harness).unwrap_or_default()
    }

    /// Whether Pi runs in print or JSON mode, and so ends by itself.
    pub fn is_one_shot(&self) -> bool {
        matches!(self.mode.as_str(), "print" | "json")
    }
}

/// What the plugins need from the bridge, which remembers it for a host that replaces an earlier one.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Handover {
    pub stuck: Vec<Stuck>,
    /// The plugins with a `tool_call` handler.
    pub guards: Vec<String>,
    #[serde(default)]
    pub model: ModelFacts,
    /// None for the session's first host.
    pub tier: Option<Tier>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Stuck {
    pub plugin: String,
    /// The plugin's file and a digest of its content.
    pub version: Option<String>,
    pub was_loading: bool,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Installed {
    pub folder: PathBuf,
    pub revision: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct LiveState {
    pub activity: Activity,
    /// The title of the dialog that is open.
    pub dialog: Option<String>,
    /// The rest of it, unless an extension has opened it past the bridge.
    pub question: Option<Dialog>,
    /// The run is working on a prompt that a person typed.
    #[serde(default)]
    pub is_typed: bool,
    pub tool: Option<String>,
    pub failure: Option<String>,
    /// In a run: why the harness is about to try again. After one: why that has failed, if its provider is the cause.
    pub refusal: Option<Refusal>,
    #[serde(default)]
    pub unseen: bool,
    #[cfg_attr(test, ts(optional, type = "string"))]
    pub loaded_at: Option<Timestamp>,
    /// A steering message waits for the running tools to end.
    pub steered: bool,
    #[serde(default)]
    pub hops: u32,
    pub trusts: Option<bool>,
    pub session: SessionFacts,
}

/// How long a session has shown no sign of life, and what may explain that. The session gives both in one
/// answer. If the host looked the tool up afterwards, a long one that had just ended would look like a stall.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Silence {
    pub seconds: f64,
    pub tool: Option<String>,
    pub refusal: Option<Refusal>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct SessionFacts {
    pub id: SessionId,
    pub name: Option<String>,
    pub cwd: PathBuf,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub context: Option<ContextUse>,
    pub file: Option<PathBuf>,
    /// The session that it is a delegate of.
    pub delegator: Option<SessionId>,
    /// The file that it was forked from.
    pub parent: Option<PathBuf>,
    pub title: Option<String>,
    pub last_answer: Option<String>,
    pub has_price: Option<bool>,
    /// Why pix cannot tell what it spends, and what to do about that.
    pub uncounted: Option<String>,
    pub messages: u64,
    pub cost: f64,
    /// The models that an estimated cost leaves out.
    #[serde(default)]
    #[cfg_attr(test, ts(skip))]
    pub unpriced: Vec<String>,
    pub tokens: Tokens,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    #[cfg_attr(test, ts(type = "number"))]
    pub started_at: Option<Timestamp>,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::optional")]
    #[cfg_attr(test, ts(type = "number"))]
    pub updated_at: Option<Timestamp>,
}

/// What other extensions add through pix's object.
#[derive(Debug, Default, Deserialize)]
pub struct Neighbours {
    pub fields: serde_json::Map<String, Value>,
    pub requests: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct MailReport {
    pub ids: Vec<MessageId>,
    pub state: Progress,
    pub text: Option<String>,
    /// Why the model ended the answer.
    pub stop_reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Progress {
    /// Pi has yet to say.
    Offered,
    /// Pi took it.
    Admitted,
    /// Pi never had it, and may be offered it again.
    Returned,
    Delivered,
    Answered,
    Failed,
    Aborted,
}

/// The host's reply to `hello`.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Welcome {
    pub short_id: String,
    /// The bridge must keep its reports for the next host.
    pub is_mail_unstored: bool,
    pub files: HostFiles,
}

/// What the bridge keeps an eye on, so that an idle host need not wake.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct HostFiles {
    /// The host itself replaces this one all the time.
    pub record: String,
    pub lasting: Vec<String>,
}

/// A message for the session.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Delivery {
    pub id: MessageId,
    pub text: String,
    pub mode: Mode,
    /// The activities in which the session may take it.
    pub when: Vec<Activity>,
    /// What the session's count of hops becomes. None leaves it.
    pub hops: Option<u32>,
    /// For an attendant: why the message is to fail instead.
    #[cfg_attr(test, ts(skip))]
    pub refusal: Option<String>,
    /// For an attendant: the session has a task, and is not done while anything runs in its background.
    #[serde(default)]
    #[cfg_attr(test, ts(skip))]
    pub is_for_delegate: bool,
}

/// What the plugins add to Pi.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Declarations {
    pub tools: Vec<ToolDeclaration>,
    pub commands: Vec<SlashDeclaration>,
    /// The events of Pi that a plugin listens to.
    pub events: Vec<String>,
    /// The plugins that check tool calls, for the next host to know.
    pub guards: BTreeSet<String>,
    /// The events that must not go on without the host.
    pub guarded: BTreeSet<String>,
    pub keys: Vec<String>,
    /// The model's tier. A restarted host keeps it, so that the tools' text and the prompt cache hold.
    pub tier: Option<Tier>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct ToolDeclaration {
    pub name: String,
    pub description: String,
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    pub parameters: Value,
    /// Only for a model that can write files itself.
    pub writes: bool,
    /// It takes the place of Pi's built-in tool of that name.
    pub replaces: bool,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct SlashDeclaration {
    pub name: String,
    pub description: String,
    /// What the typed words follow: the name, and any fixed arguments.
    pub head: String,
}
