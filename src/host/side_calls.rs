//! Model calls beside the conversation: replayed on the prompt cache if possible, and otherwise rebuilt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Host;
use crate::base::error::{Error, Result};
use crate::base::json;
use crate::client::protocol::Request;
use crate::harness::replay::{self, Api, Fork, Inherited};
use crate::lua::hooks::SIDE_CALL;
use crate::state::session::Tokens;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Question {
    pub prompt: String,
    #[serde(deserialize_with = "json::list")]
    pub exchanges: Vec<Exchange>,
    pub max_tokens: Option<u64>,
    pub through: Option<i64>,
    /// The plugin that asks from one of its own handlers.
    pub asker: Option<String>,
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

/// A call that gave no usable answer. It may have cost something all the same.
pub struct Failed {
    pub error: Error,
    /// What the call returned, with its `tokens` and `cost`.
    pub spent: Value,
}

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self { error, spent: Value::Null }
    }
}

impl Failed {
    /// Describes the answer of the call that took this one's place, and adds what this one cost.
    pub fn made_up_by(&self, answer: Value) -> Value {
        let mut answer = described(answer, Some(&self.error));
        let tokens = |call: &Value| Tokens::deserialize(&call["tokens"]).unwrap_or_default();
        let cost = |call: &Value| call["cost"].as_f64().unwrap_or_default();
        let mut total = tokens(&answer);
        total += tokens(&self.spent);
        (answer["tokens"], answer["cost"]) = (json!(total), json!(cost(&answer) + cost(&self.spent)));
        answer
    }
}

/// `method` is `replay`, `rebuild` or `summarize`.
pub async fn call_model(host: &Host, method: &str, question: impl Serialize) -> Result<Value, Failed> {
    let answer: Value = host.link.call(method, question).await?;
    match answer["error"].as_str() {
        Some(error) => Err(Failed { error: Error::failed(error), spent: answer }),
        None => Ok(answer),
    }
}

pub async fn replay(host: &Host, question: &Question) -> Result<Value, Failed> {
    capture(host, false).await?;
    let answer = call_model(host, "replay", question).await;
    answer
        .map(|answer| described(answer, None))
        .map_err(|failed| Failed { error: failed.error.within("the replay failed"), ..failed })
}

/// `reason` is why it was not replayed.
fn described(mut answer: Value, reason: Option<&Error>) -> Value {
    answer["replayed"] = reason.is_none().into();
    answer["reason"] = reason.map(|reason| reason.message.as_str()).into();
    answer
}

pub async fn ask(host: &Host, request: &Request) -> Result<Value> {
    let mut question: Question = serde_json::from_value(request.whole())
        .map_err(|error| Error::usage(format!("Invalid side call: {error}")))?;
    if question.prompt.trim().is_empty() {
        return Err(Error::usage("Missing prompt"));
    }
    host.link.ask::<Value>("ping", ()).await?;
    if question.asker.is_none() {
        for text in
            question.exchanges.iter_mut().map(|earlier| &mut earlier.question).chain([&mut question.prompt])
        {
            *text = host.plugins.pass_input(text, SIDE_CALL).await?;
        }
    }
    match replay(host, &question).await {
        Err(failed) if request.field("fallback")?.unwrap_or(true) => {
            call_model(host, "rebuild", &question).await.map(|answer| failed.made_up_by(answer))
        }
        outcome => outcome,
    }
    .map_err(|failed| failed.error)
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
        let fork = Fork { is_from_bridge: true, ..Fork::default() };
        host.inherited.replace(Some(Inherited { api: Api::named(&text("api"))?, body: text("body"), fork }));
    }
    let note = request.field::<String>("note")?.ok_or_else(|| Error::usage("Missing note"))?;
    host.link
        .call(
            "inherit",
            json!({ "note": note, "capture": capture, "onEnd": request.field::<String>("onEnd")? }),
        )
        .await
}

pub fn splice_fork(host: &Host, own: &Value) -> Result<Value> {
    let mut inherited = host.inherited.borrow_mut();
    let Inherited { api, body, fork } =
        inherited.as_mut().ok_or_else(|| Error::failed("pix's host has restarted"))?;
    fork.splice(*api, body, own.as_str().unwrap_or_default()).map(Value::String)
}

/// The fork waits for this, so that its plugin knows before there is any result.
pub async fn end_fork(host: &Host, ending: &Value) -> Result<Value> {
    host.inherited.take();
    let reason = ending["reason"].as_str().or(ending.as_str()).unwrap_or_default();
    host.warn(&format!("this fork no longer reads its parent's cache: {reason}"));
    let Some(listener) = ending["onEnd"].as_str() else { return Ok(Value::Null) };
    host.plugins
        .handle_request(&Request::parse(&json::line(&json!({ "type": listener, "reason": reason })))?)
        .await
}
