//! MCP's messages on stdin and stdout. rmcp's own transport leaves a request that it cannot read without an answer.

use std::io::{self, BufRead, Read, Write};
use std::{fmt, thread};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::base::{json, limits, streams};

pub struct Stdio(mpsc::UnboundedReceiver<ClientJsonRpcMessage>);

impl Stdio {
    pub fn open() -> Self {
        streams::want_input();
        let (sender, messages) = mpsc::unbounded_channel();
        thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Ok(Some(line)) = next_line(&mut input, limits::REQUEST_BYTES) {
                match line {
                    Line::Message(message) => drop(sender.send(*message)),
                    Line::Refused(answer) => drop(write(&answer)),
                    Line::Ignored => {}
                }
            }
        });
        Self(messages)
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &impl Serialize) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&json::line(message)).and_then(|()| output.flush())
}

enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// With the answer.
    Refused(Value),
    /// It asks for no answer.
    Ignored,
}

/// None at the end of the input.
fn next_line(input: &mut impl BufRead, limit: usize) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    if input.take(limit as u64).read_until(b'\n', &mut line)? == 0 {
        return Ok(None);
    }
    if line.len() < limit || line.ends_with(b"\n") {
        return Ok(Some(understand(&line)));
    }
    let mut rest = RestOfLine { input, has_ended: false };
    let id = id_in(io::BufReader::new(line.chain(&mut rest)));
    io::copy(&mut rest, &mut io::sink())?;
    let why = limits::too_large("the request", limit);
    Ok(Some(Line::Refused(refusal(&id, ErrorCode::INVALID_REQUEST, &why.message))))
}

fn understand(line: &[u8]) -> Line {
    let invalid = |request: &Value, why: &str| refusal(&request["id"], ErrorCode::INVALID_REQUEST, why);
    let value = match json::parse(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)) {
        _ if line.trim_ascii().is_empty() => return Line::Ignored,
        Err(why) => return Line::Refused(refusal(&id_in(line), ErrorCode::PARSE_ERROR, &why.to_string())),
        Ok(Value::Array(batch)) if !batch.is_empty() => {
            return Line::Refused(
                batch.iter().map(|one| invalid(one, "send one request on each line")).collect(),
            );
        }
        Ok(value) => value,
    };
    let has = |key| value.get(key).is_some();
    let wants_answer = if has("method") { has("id") } else { !has("result") && !has("error") };
    match ClientJsonRpcMessage::deserialize(&value) {
        Ok(message) if !wants_answer || matches!(message, JsonRpcMessage::Request(_)) => {
            Line::Message(message.into())
        }
        _ if wants_answer => Line::Refused(invalid(&value, "this is no JSON-RPC 2.0 request of MCP")),
        _ => Line::Ignored,
    }
}

fn refusal(id: &Value, code: ErrorCode, message: &str) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
}

/// The id of a request that is too large, too deep or broken. It holds none of the rest in memory, and clients put
/// the id last as often as first. Null if the JSON breaks before it.
fn id_in(request: impl Read) -> Value {
    struct Id<'a>(&'a mut Value);
    impl<'de> Visitor<'de> for Id<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a request")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(key) = fields.next_key::<String>()? {
                if key == "id" {
                    return fields.next_value().map(|id| *self.0 = id);
                }
                fields.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }
    let mut id = Value::Null;
    let _ = serde_json::Deserializer::from_reader(request).deserialize_map(Id(&mut id));
    id
}

struct RestOfLine<'a, R> {
    input: &'a mut R,
    has_ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (room, mut part) = (if self.has_ended { 0 } else { into.len() }, Vec::new());
        self.input.take(room as u64).read_until(b'\n', &mut part)?;
        self.has_ended |= part.ends_with(b"\n");
        part.as_slice().read(into)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each line: `passed`, `ignored`, or the id and the code of its refusal.
    fn outcomes(input: &str) -> Vec<String> {
        let mut input = input.as_bytes();
        let word = |line| match line {
            Line::Message(_) => "passed".to_owned(),
            Line::Ignored => "ignored".into(),
            Line::Refused(answer) => {
                let first = answer.get(0).unwrap_or(&answer);
                format!("{} {}", first["id"], first["error"]["code"])
            }
        };
        std::iter::from_fn(|| next_line(&mut input, 1_000).unwrap().map(word)).collect()
    }

    #[test]
    fn every_request_is_passed_on_or_answered_under_its_id() {
        let call = |text: &str| {
            format!(
                r#"{{"jsonrpc":"2.0","method":"tools/call","params":{{"name":"a","arguments":{{"b":{text}}}}},"id":7}}"#
            )
        };
        let (long, deep) = (format!("{:?}", "x".repeat(50_000)), "[".repeat(200) + &"]".repeat(200));
        let cases = [
            (call(r#""party \ud83c""#), "passed"),
            (call(&long), "7 -32600"),
            (call(&deep), "7 -32700"),
            (call("1e999"), "7 -32700"),
            (r#"{"id":"a","method":"ping","params":{oops"#.into(), r#""a" -32700"#),
            ("hello".into(), "null -32700"),
            (r#"{"id":3,"method":"ping"}"#.into(), "3 -32600"),
            (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#.into(), "1.5 -32600"),
            (r#"{"jsonrpc":"2.0","id":4}"#.into(), "4 -32600"),
            (format!("[{}]", call("1")), "7 -32600"),
            (" \r".into(), "ignored"),
            (r#"{"method":"notifications/odd"}"#.into(), "ignored"),
            (call("1"), "passed"),
        ];
        let (lines, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
        assert_eq!(outcomes(&lines.join("\n")), expected);
    }
}
