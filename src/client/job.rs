//! Runs prompts in a session as `pi -p` would, and stops them if the caller is cancelled.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::connection::{Client, Failure, decode};
use super::protocol::Reply;
use super::wait::{DialogWatch, Observer};
use super::{relayed, rpc};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{json, limits};
use crate::harness;
use crate::harness::prompts::Prompt;
use crate::state::live::Peer;
use crate::state::mail::{MessageId, oversized};

const JOB: &str = "job";

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    texts: Vec<String>,
    stop_reason: Option<String>,
    error_message: Option<String>,
    #[serde(default)]
    errors: Vec<String>,
}

/// Tells the host to stop the job when it is dropped. Only closing the connection would leave the run going.
struct Submitted(Client);

impl Drop for Submitted {
    fn drop(&mut self) {
        self.0.send_at_once(&json!({ "type": "stop_prompt" }));
    }
}

/// `on_record` gets the session's header and then each of the job's events, as Pi writes them.
pub async fn run(
    paths: &Paths,
    mut peer: Peer,
    (mut prompts, hops): (Vec<Prompt>, u32),
    on_record: Option<impl AsyncFn(&[u8]) -> Result<()>>,
    observer: &Observer<'_>,
) -> Result<Outcome> {
    let too_large = || limits::too_large("the job, with its files,", limits::REQUEST_BYTES);
    for Prompt { message, .. } in &mut prompts {
        if message.len() > limits::REQUEST_BYTES {
            return Err(too_large());
        }
        if let Some(file) =
            harness::file_for(paths, peer.session.harness, &peer.session.id, &MessageId::random(), message)
        {
            *message = oversized::set_aside(&file, message)?;
            (observer.note)(&oversized::notice(&file));
        }
    }
    let request = json!({ "type": "prompt", "id": JOB, "prompts": prompts, "events": on_record.is_some(), "hops": hops });
    if json::line(&request).len() > limits::REQUEST_BYTES {
        return Err(too_large());
    }
    let _waiting = observer.enter(paths, &peer.session, None)?;
    let label = peer.session.label();
    let exchange = async {
        let mut job = Submitted(rpc::connect(paths, &mut peer).await?);
        job.0.send(&request).await;
        job.0.send(&json!({ "type": "subscribe", "event": "status" })).await;
        let (start, mut dialogs) = (relayed::event_start("prompt", JOB), DialogWatch::default());
        loop {
            let line = job.0.line().await.map_err(|failure| match failure {
                Failure::Lost => Error::failed(format!(
                    "lost {label} before the job had ended: it closed, or its host restarted"
                )),
                Failure::Error(error) => error,
            })?;
            if let Some((record, on_record)) = relayed::record_in(&line, &start).zip(on_record.as_ref()) {
                on_record(record).await?;
                continue;
            }
            let status = match json::parse(&line) {
                Ok(Reply::Response(response)) if response.command != "subscribe" => {
                    return decode(response.into_result()?);
                }
                Ok(Reply::Response(response)) => response.data,
                Ok(Reply::Event(event)) => event.data,
                Err(_) => continue,
            };
            dialogs.see(&decode(status["session"].clone())?, observer);
        }
    };
    tokio::select! {
        outcome = exchange => outcome,
        error = observer.gives_up(&label) => Err(error.hint("The job was stopped.")),
    }
}
