//! The envelopes around Pi's own records. They are put on and taken off without parsing what is inside.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::protocol::Response;
use crate::base::error::{Context, Result};
use crate::state::session::SessionId;

pub fn event_start(event: &str, subscription: &str) -> String {
    format!(r#"{{"type":"event","event":"{event}","subscriptionId":{},"data":"#, json!(subscription))
}

pub fn events<'a>(event: &str, subscription: &str, records: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let start = event_start(event, subscription);
    records.flat_map(|record| [&start, record, "}\n"]).collect::<String>().into_bytes()
}

pub fn response(id: Option<&str>, record: &str, moved_to: Option<&SessionId>) -> Vec<u8> {
    let field = |name: &str, value: Option<&str>| value.map(|value| format!(r#","{name}":{}"#, json!(value)));
    let more = [field("id", id), field("movedTo", moved_to.map(SessionId::as_str))].into_iter().flatten();
    format!(
        "{{\"type\":\"response\",\"command\":\"rpc\",\"success\":true{},\"data\":{record}}}\n",
        more.collect::<String>()
    )
    .into_bytes()
}

/// The record in an event that `event_start` began.
pub fn record_in<'a>(line: &'a [u8], start: &str) -> Option<&'a [u8]> {
    line.strip_prefix(start.as_bytes())?.trim_ascii_end().strip_suffix(b"}")
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Answer<'a> {
    pub id: Option<String>,
    success: bool,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    pub moved_to: Option<SessionId>,
}

impl<'a> Answer<'a> {
    /// With Pi's response, if it gives one for that command.
    pub fn read(line: &'a [u8]) -> Result<(Self, Result<Option<&'a str>>)> {
        let unreadable = || "unexpected reply from the session".into();
        let answer: Self = serde_json::from_slice(line).context(unreadable)?;
        let record = match answer.success {
            true => Ok(answer.data.map(RawValue::get)),
            false => {
                serde_json::from_slice::<Response>(line).context(unreadable)?.into_result().map(|_| None)
            }
        };
        Ok((answer, record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_comes_out_as_it_went_in() {
        let record = r#"{"text":"\ud83d","number":1.50}"#;
        let line = response(Some("a\"b"), record, Some(&SessionId("next".into())));
        let (answer, inside) = Answer::read(&line).unwrap();
        assert_eq!((answer.id.as_deref(), inside.unwrap()), (Some("a\"b"), Some(record)));
        assert_eq!(answer.moved_to, Some(SessionId("next".into())));
        let line = events("rpc", "s", [record].into_iter());
        assert_eq!(record_in(&line, &event_start("rpc", "s")), Some(record.as_bytes()));
    }
}
