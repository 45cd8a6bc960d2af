//! What can be done about a message after it was sent.

use std::time::Duration;

use serde_json::json;

use super::client::{self, decode};
use super::wait::{self, Observer};
use crate::error::{Error, Result};
use crate::live::{self, Peer, record};
use crate::mail::store::Store;
use crate::mail::{Message, MessageId, State};
use crate::paths::Paths;
use crate::session::SessionId;
use crate::sessions::short_id;
use crate::util::text;

pub const WITHDRAWN: &str = "it was withdrawn";

pub fn unknown(id: &MessageId) -> Error {
    Error::target(format!("there is no message `{}`", text::one_line(&id.0)))
}

/// The message, and the running session that is to deliver it.
fn locate(paths: &Paths, store: &Store, id: &MessageId) -> Result<(Message, Option<Peer>)> {
    let message = store.get(id)?.ok_or_else(|| unknown(id))?;
    let owner = store.owner(id)?;
    let mut records = record::read_all(&paths.live()).into_iter();
    Ok((message, records.find(|(_, record)| owner.as_ref() == Some(&record.instance)).map(live::hosted)))
}

pub async fn collect(paths: &Paths, id: &MessageId, observer: &Observer<'_>) -> Result<Message> {
    match locate(paths, &Store::open(paths)?, id)? {
        (message, Some(peer)) if !message.state.is_final() => {
            wait::answer(paths, peer, message, observer).await
        }
        (message, _) => {
            let label = short_id(message.session.as_str()).to_owned();
            wait::verdict(message, &label)
        }
    }
}

pub async fn cancel(paths: &Paths, id: &MessageId) -> Result<Message> {
    let store = Store::open(paths)?;
    let message = match locate(paths, &store, id)? {
        (_, Some(peer)) => {
            let request = json!({ "type": "cancel_message", "messageId": id });
            decode(client::request(&peer, &request, client::PATIENCE).await?["message"].take())?
        }
        (message, None) => store.advance(id, State::Cancelled, Some(WITHDRAWN))?.unwrap_or(message),
    };
    match message.state {
        State::Cancelled => Ok(message),
        state => Err(Error::failed(format!(
            "message {id} is already {state}, and only a queued one can be withdrawn"
        ))
        .data(message)),
    }
}

/// Tells a Pi that has the session open, if there is one, of mail that nobody owns.
pub async fn pass_on(paths: &Paths, session: &SessionId) {
    for found in
        record::read_all(&paths.live()).into_iter().filter(|(_, record)| record.session.id == *session)
    {
        let _ = client::request(
            &live::hosted(found),
            &json!({ "type": "check_mail" }),
            Duration::from_millis(500),
        )
        .await;
    }
}
