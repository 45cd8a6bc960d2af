//! What a handler may answer to each event. The shapes are Pi's, with a few shorthands.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Chain, Flaw, Hook, text_block};
use crate::base::text;
use crate::base::tier::Tiered;

type Answer = Map<String, Value>;

/// Whoever returns one of these from `tool_result` means `content`.
const OTHER_WORDS_FOR_CONTENT: &[&str] = &["text", "output", "result", "block"];

impl Hook {
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Input => &["action", "text", "images"],
            Self::UserBash => &["result", "block", "reason"],
            Self::BeforeAgentStart => {
                &["context", "system", "systemPrompt", "message", "block", "cancel", "reason"]
            }
            Self::Context => &["messages"],
            Self::ToolCall => &["block", "reason", "terminate", "input"],
            Self::ToolResult => &["content", "details", "isError", "structuredContent", "usage"],
            Self::BeforeCompact => &["summary"],
            Self::BeforeLeaving => &["cancel", "skipConversationRestore"],
            Self::Notice => &[],
        }
    }

    /// Writes a shorthand out.
    fn as_table(self, answer: Value) -> Value {
        match (self, &answer) {
            (Self::ToolCall | Self::UserBash, Value::String(_)) => json!({ "block": true, "reason": answer }),
            (Self::ToolResult, Value::String(_)) => json!({ "content": answer }),
            (Self::BeforeAgentStart, _) if answer.is_string() || answer["default"].is_string() => {
                json!({ "context": answer })
            }
            _ => answer,
        }
    }

    fn advice(self) -> String {
        match self.keys() {
            [] => "This event takes no result.".into(),
            keys => format!("Return nothing, or a table with: {}.", keys.join(", ")),
        }
    }

    fn unknown_key(self, key: &str) -> Flaw {
        let near = text::did_you_mean(key, self.keys().iter().copied());
        // Handlers that only watch may happen to return some other table.
        let is_misspelt = near.is_some() || OTHER_WORDS_FOR_CONTENT.contains(&key);
        let why = format!("pix does not know the key `{key}`. {}", near.unwrap_or_else(|| self.advice()));
        match self.fails_closed() && (!self.can_hide_text() || is_misspelt) {
            true => Flaw::Unusable(why),
            false => Flaw::Ignored(why),
        }
    }
}

impl Chain {
    pub fn take(&mut self, plugin: &str, answer: Value) -> Result<(), Flaw> {
        let hook = self.hook;
        let mut answer = match hook.as_table(answer) {
            Value::Null | Value::Bool(false) => return Ok(()),
            // Lua drops a field whose value is nil, so this is what a slip in a redaction looks like.
            Value::Object(answer) if hook == Hook::ToolResult && answer.is_empty() => {
                return Err(Flaw::Ignored(format!("it returned an empty table. {}", hook.advice())));
            }
            Value::Object(answer) => answer,
            Value::Array(items) if hook.fails_closed() && !items.is_empty() => {
                return Err(Flaw::Unusable(format!("it returned a list. {}", hook.advice())));
            }
            other => {
                let shown = text::fit(&other.to_string(), 60).into_owned();
                return Err(Flaw::Ignored(format!("it returned {shown}. {}", hook.advice())));
            }
        };
        answer.retain(|_, value| !value.is_null());
        let unknown = answer.keys().filter(|key| !hook.keys().contains(&key.as_str()));
        let flaws: Vec<_> = unknown.map(|key| hook.unknown_key(key)).collect();
        let flaw = flaws.into_iter().min_by_key(|flaw| matches!(flaw, Flaw::Ignored(_)));
        let is_refusal = hook.keys().contains(&"block")
            && (is_true(&answer, "block") || (hook == Hook::BeforeAgentStart && is_true(&answer, "cancel")));
        if is_refusal {
            self.refuse(plugin, &answer);
            return flaw.map_or(Ok(()), |(Flaw::Ignored(why) | Flaw::Unusable(why))| Err(Flaw::Ignored(why)));
        }
        if let Some(flaw @ Flaw::Unusable(_)) = flaw {
            return Err(flaw);
        }
        let has_lone_reason = (answer.contains_key("reason") || is_true(&answer, "terminate"))
            && answer.keys().all(|key| key == "reason" || key == "terminate");
        self.take_changes(answer).map_err(Flaw::Unusable)?;
        let lone_reason = || Flaw::Ignored("that stops nothing. Add `block = true`.".into());
        flaw.or_else(|| has_lone_reason.then(lone_reason)).map_or(Ok(()), Err)
    }

    fn refuse(&mut self, plugin: &str, answer: &Answer) {
        let reason = answer.get("reason").and_then(Value::as_str);
        self.block(reason.map_or_else(|| format!("Blocked by the pix plugin {plugin}."), Into::into));
        if self.hook == Hook::ToolCall && is_true(answer, "terminate") {
            self.outcome.insert("terminate".into(), true.into());
        }
    }

    fn take_changes(&mut self, mut answer: Answer) -> Result<(), String> {
        match self.hook {
            Hook::Input => self.take_input(answer)?,
            Hook::BeforeAgentStart => self.take_additions(&answer)?,
            Hook::ToolResult => self.take_tool_result(answer)?,
            Hook::ToolCall => match answer.remove("input") {
                Some(input @ Value::Object(_)) => self.change("input", input),
                Some(_) => return Err("`input` must be a table of the tool's arguments".into()),
                None => {}
            },
            Hook::UserBash => {
                if let Some(result) = answer.get("result") {
                    self.decide(json!({ "result": bash_result(result)? }));
                }
            }
            Hook::Context => match answer.remove("messages") {
                Some(messages) if is_list_of(&messages, |message| message["role"].is_string()) => {
                    self.change("messages", messages)
                }
                Some(_) => return Err("`messages` must be a list of messages, each with a `role`".into()),
                None => {}
            },
            Hook::BeforeCompact => match answer.get("summary") {
                Some(summary @ Value::String(_)) => self.decide(json!({ "summary": summary })),
                Some(_) => return Err("`summary` must be text".into()),
                None => {}
            },
            Hook::BeforeLeaving if is_true(&answer, "cancel") => self.decide(json!({ "cancel": true })),
            Hook::BeforeLeaving if is_true(&answer, "skipConversationRestore") => {
                self.outcome.insert("skipConversationRestore".into(), true.into());
            }
            Hook::BeforeLeaving | Hook::Notice => {}
        }
        Ok(())
    }

    fn take_input(&mut self, mut answer: Answer) -> Result<(), String> {
        let (action, text) = (answer.remove("action"), answer.remove("text"));
        match (action.as_ref().and_then(Value::as_str), text) {
            (Some("continue"), _) => {}
            (None, None) if action.is_none() => {}
            (Some("handled"), _) => self.decide(json!({ "action": "handled" })),
            (Some("transform"), Some(text @ Value::String(_))) => {
                match answer.remove("images") {
                    Some(none) if is_empty(&none) => self.change("images", json!([])),
                    Some(images) if is_list_of(&images, is_image) => self.change("images", images),
                    Some(_) => return Err("`images` must be a list of images".into()),
                    None => {}
                }
                self.outcome.insert("action".into(), "transform".into());
                self.change("text", text);
            }
            (Some("transform"), _) => return Err("`transform` needs a `text`".into()),
            _ => return Err("`action` must be `transform`, `handled` or `continue`".into()),
        }
        Ok(())
    }

    fn take_additions(&mut self, answer: &Answer) -> Result<(), String> {
        let text = |key: &str| {
            let texts = answer.get(key).filter(|value| **value != false).map(Tiered::deserialize).transpose();
            let texts = texts.map_err(|why| format!("`{key}`: {why}"))?;
            Ok::<_, String>(texts.map(|texts| texts.for_tier(self.tier).to_owned()))
        };
        let (context, system, replacement) = (text("context")?, text("system")?, text("systemPrompt")?);
        if let Some(message) = answer.get("message") {
            self.append("messages", custom_message(message)?);
        }
        context.inspect(|text| self.append_text("context", text));
        system.inspect(|text| self.append_text("system", text));
        replacement.into_iter().for_each(|text| self.change("systemPrompt", text.into()));
        Ok(())
    }

    fn take_tool_result(&mut self, mut answer: Answer) -> Result<(), String> {
        if answer.get("isError").is_some_and(|flag| !flag.is_boolean()) {
            return Err("`isError` must be true or false".into());
        }
        if let Some(content) = answer.get_mut("content") {
            *content = blocks(content.take())?;
            // It would still hold what was taken out of the content.
            self.event.as_object_mut().and_then(|event| event.remove("structuredContent"));
            self.outcome.remove("structuredContent");
        }
        answer.retain(|key, _| Hook::ToolResult.keys().contains(&key.as_str()));
        answer.into_iter().for_each(|(key, value)| self.change(&key, value));
        Ok(())
    }
}

/// Lua's truth: anything but nil and false.
fn is_true(answer: &Answer, key: &str) -> bool {
    answer.get(key).is_some_and(|value| *value != false)
}

/// Lua's empty list arrives as an empty object.
fn is_empty(list: &Value) -> bool {
    *list == json!({}) || *list == json!([])
}

fn is_list_of(list: &Value, is_item: impl Fn(&Value) -> bool) -> bool {
    list.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(is_item))
}

fn is_image(block: &Value) -> bool {
    block["type"] == "image" && block["data"].is_string() && block["mimeType"].is_string()
}

fn blocks(content: Value) -> Result<Value, String> {
    let block =
        |item: Value| match item {
            Value::String(text) => Ok(text_block(&text)),
            block if is_image(&block) || (block["type"] == "text" && block["text"].is_string()) => Ok(block),
            _ => Err("`content` must be text, or a list of blocks such as { type = \"text\", text = … }"
                .to_owned()),
        };
    match content {
        Value::Array(items) => items.into_iter().map(block).collect(),
        none if is_empty(&none) => Ok(json!([])),
        one => Ok(json!([block(one)?])),
    }
}

fn custom_message(message: &Value) -> Result<Value, String> {
    let content = if message.is_string() { message } else { &message["content"] };
    Ok(json!({
        "customType": message["customType"].as_str().unwrap_or("pix"),
        "content": blocks(content.clone())?,
        "display": message["display"] == true,
        "details": message["details"],
    }))
}

fn bash_result(result: &Value) -> Result<Value, String> {
    let output = result["output"].as_str().ok_or("`result` needs an `output`, which is text")?;
    let code =
        result.get("exitCode").map_or(Some(0), Value::as_i64).ok_or("`exitCode` must be a whole number")?;
    let (cancelled, truncated) = (result["cancelled"] == true, result["truncated"] == true);
    Ok(json!({ "output": output, "exitCode": code, "cancelled": cancelled, "truncated": truncated }))
}
