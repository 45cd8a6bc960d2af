//! One message of a conversation.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::call::ToolCall;
use crate::base::moment;

/// Who or what a piece of text is from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    User,
    Assistant,
    /// Injected by an extension, or sent by another agent.
    Custom,
    Summary,
    Name,
    /// The paths and commands of tool calls, and the user's own `!` commands.
    Tool,
    ToolOutput,
}

impl Role {
    pub const ALL: [Self; 7] =
        [Self::User, Self::Assistant, Self::Custom, Self::Summary, Self::Name, Self::Tool, Self::ToolOutput];
}

/// How much of a row to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Like `Outline`, but only the row's place in the tree is needed, so its item may be left out.
    Place,
    /// Like `Outline`, but a row that has nothing for the index may be left out unparsed.
    Index,
    /// Without tools' arguments and output.
    Outline,
    Full,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Item {
    pub id: Option<String>,
    pub role: Role,
    #[serde(serialize_with = "moment::serialize")]
    pub at: Option<Timestamp>,
    /// The message's own, in Unix milliseconds.
    pub timestamp: Option<i64>,
    pub text: String,
    pub images: usize,
    pub model: Option<String>,
    pub calls: Vec<ToolCall>,
    /// Whose output it is.
    pub tool: Option<String>,
    pub error: Option<String>,
    /// For tool output: the id of its call, or the command that the user ran with `!`.
    #[serde(skip)]
    pub call: Option<String>,
    #[serde(skip)]
    pub own_command: Option<String>,
}

pub const TOOL_FAILED: &str = "the tool failed";

impl Item {
    pub fn new(id: Option<String>, role: Role, at: Option<i64>) -> Self {
        Self { id, role, at: at.and_then(|ms| Timestamp::from_millisecond(ms).ok()), ..Self::default() }
    }

    /// Unix milliseconds, or 0.
    pub fn time(&self) -> i64 {
        self.at.map_or(0, Timestamp::as_millisecond)
    }

    /// The texts that the index holds, which is all but tool output.
    pub fn indexed_texts(&self) -> impl Iterator<Item = (Role, Cow<'_, str>)> {
        let own = match self.role {
            Role::ToolOutput => (Role::Tool, self.own_command.as_deref().unwrap_or_default()),
            role => (role, self.text.as_str()),
        };
        let subjects: Vec<_> =
            self.calls.iter().filter(|call| call.is_searched).map(|call| call.subject.as_str()).collect();
        let texts = [(own.0, Cow::from(own.1)), (Role::Tool, subjects.join("\n").into())];
        texts.into_iter().filter(|(_, text)| !text.is_empty())
    }

    /// As a transcript has it. None if it has nothing to show.
    pub fn shown(mut self, detail: Detail) -> Option<Self> {
        if let Some(command) = self.own_command.take() {
            (self.role, self.text) = (Role::User, format!("!{command}\n{}", self.text).trim_end().to_owned());
        }
        let is_hidden = matches!(self.role, Role::Name | Role::Tool)
            || (self.role == Role::ToolOutput && detail != Detail::Full);
        let is_empty =
            self.text.is_empty() && self.calls.is_empty() && self.error.is_none() && self.images == 0;
        (!is_hidden && !is_empty).then_some(self)
    }
}
