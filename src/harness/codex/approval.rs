//! Codex's requests for a person's consent, as dialogs.

use serde_json::{Value, json};

use crate::harness::live::dialog;
use crate::state::session::{Dialog, SessionId};

/// A request for a person's consent, which the first client to answer decides.
pub struct Approval {
    pub request: Value,
    pub thread: SessionId,
    pub dialog: Dialog,
    /// The item whose changes it is about. The request itself does not tell them.
    pub edit: Option<Value>,
    /// The replies that refuse and that allow.
    pub replies: [Value; 2],
}

impl Approval {
    pub fn read(method: &str, request: &Value, params: &Value) -> Option<Approval> {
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
        let dialog = dialog::permission(title.into(), facts.filter(|(_, value)| !value.is_null()));
        let edit = method.starts_with("item/fileChange").then(|| params["itemId"].clone());
        Some(Approval {
            request: request.clone(),
            thread: SessionId(params["threadId"].as_str()?.into()),
            dialog,
            edit,
            replies,
        })
    }

    /// Adds the diff of an edit.
    pub fn add_changes(&mut self, changes: &[Value]) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let describe = |change: &Value| {
            let (kind, path) = (&change["kind"], text(&change["path"]));
            let to = kind["move_path"].as_str().map(|to| format!(" to {to}")).unwrap_or_default();
            format!("{} {path}{to}\n{}", text(&kind["type"]), text(&change["diff"]))
        };
        let parts: Vec<_> =
            self.dialog.message.take().into_iter().chain(changes.iter().map(describe)).collect();
        self.dialog.message = Some(parts.join("\n").trim().into());
    }
}
