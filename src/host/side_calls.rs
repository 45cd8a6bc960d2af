//! Model calls beside the conversation: replayed on the prompt cache if possible, and otherwise rebuilt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Host;
use crate::base::error::{Context, Error, Result};
use crate::base::json;
use crate::client::protocol::Request;
use crate::harness::pi::replay::{self, Api, Fork, Inherited};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Question {
    pub prompt: String,
    #[serde(deserialize_with = "json::list")]
    pub exchanges: Vec<Exchange>,
    pub max_tokens: Option<u64>,
    pub through: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub struct Exchange {
    question: String,
    answer: String,
}

/// The session's last request. If none can be replayed, the error says why.
pub async fn capture(host: &Host, with_body: bool) -> Result<Value> {
    // Check that Pi responds. The real call has no time limit, because the bridge may first have to load its
    // code for side calls.
    host.link.ask::<Value>("ping", ()).await?;
    let capture: Value = host.link.call("capture", with_body).await?;
    Api::named(capture["api"].as_str().unwrap_or_default()).map(|_| capture)
}

pub async fn replay(host: &Host, question: &Question) -> Result<Value> {
    capture(host, false).await?;
    let answer = host.link.call("replay", question).await;
    answer.map(|answer| described(answer, None)).context(|| "the replay failed".into())
}

/// `reason` is why it was not replayed.
pub fn described(mut answer: Value, reason: Option<&Error>) -> Value {
    answer["replayed"] = reason.is_none().into();
    answer["reason"] = reason.map(|reason| reason.message.as_str()).into();
    answer
}

pub async fn ask(host: &Host, request: &Request) -> Result<Value> {
    let question: Question = serde_json::from_value(request.whole())
        .map_err(|error| Error::usage(format!("Invalid side call: {error}")))?;
    if question.prompt.trim().is_empty() {
        return Err(Error::usage("Missing prompt"));
    }
    host.link.ask::<Value>("ping", ()).await?;
    match replay(host, &question).await {
        Err(reason) if request.field("fallback")?.unwrap_or(true) => {
            Ok(described(host.link.call("rebuild", &question).await?, Some(&reason)))
        }
        outcome => outcome,
    }
}

/// Request bodies arrive as JSON text inside strings, so that half of a surrogate pair in one survives as an escape.
pub fn splice(params: &Value) -> Result<Value> {
    let text = |name: &str| params[name].as_str().unwrap_or_default();
    replay::extend(Api::named(text("api"))?, text("capture"), text("tail"), params["limit"].as_u64())
        .map(Value::String)
}

pub async fn inherit(host: &Host, request: &Request) -> Result<Value> {
    let mut capture = request.field::<serde_json::Map<String, Value>>("capture")?;
    if let Some(capture) = &mut capture {
        let mut text = |name: &str| {
            serde_json::from_value::<String>(capture.shift_remove(name).unwrap_or_default())
                .unwrap_or_default()
        };
        let fork = Fork { has_exact_cap: true, ..Fork::default() };
        host.inherited.replace(Some(Inherited { api: Api::named(&text("api"))?, body: text("body"), fork }));
    }
    let note = request.field::<String>("note")?.ok_or_else(|| Error::usage("Missing note"))?;
    host.link.call("inherit", json!({ "note": note, "capture": capture })).await
}

pub fn splice_fork(host: &Host, own: &Value) -> Result<Value> {
    let mut inherited = host.inherited.borrow_mut();
    let Inherited { api, body, fork } =
        inherited.as_mut().ok_or_else(|| Error::failed("pix's host has restarted"))?;
    fork.splice(*api, body, own.as_str().unwrap_or_default()).map(Value::String)
}

pub fn end_fork(host: &Host, reason: &Value) {
    host.inherited.take();
    host.warn(&format!(
        "this fork no longer reads its parent's cache: {}",
        reason.as_str().unwrap_or_default()
    ));
}
