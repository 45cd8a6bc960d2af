//! What a delegation was asked to do, and on which terms.

use std::path::PathBuf;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::worktree::Worktree;
use crate::base::{duration, json};
use crate::state::ledger::AccountId;
use crate::state::session::{Harness, SessionId};

/// What was asked for. It never changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assignment {
    /// The id that a workflow's step knows it by, if its harness chose another.
    pub asked_as: Option<String>,
    /// As it was typed. The name may have a suffix.
    pub label: Option<String>,
    pub agent: String,
    pub harness: Harness,
    pub parent: Option<SessionId>,
    pub workflow: Option<String>,
    /// That workflow is a backlog.
    pub is_in_backlog: bool,
    /// Whose budget covers it.
    pub payer: Option<AccountId>,
    /// How many of its parent's delegates may work at once. A backlog has its own number.
    pub max_running: Option<u32>,
    /// The provider in the name of the model that was asked for.
    pub provider: String,
    /// Its work goes into the merge queue when it is ready.
    pub merges: bool,
    /// Its work is pushed when it is ready, and gets a pull request.
    pub pr: Option<PrTerms>,
    /// Its harness takes side calls, and the setting `debrief` is on.
    pub may_debrief: bool,
    /// A person's own session in a worktree, which has no task.
    pub is_plain: bool,
    pub auto_exit: bool,
    /// As arguments for Pi.
    #[serde(deserialize_with = "json::list")]
    pub tool_limits: Vec<String>,
    /// Where it works.
    pub cwd: Option<PathBuf>,
    /// The copy of a checkout that it works on, whose contents are thrown away. It has no branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<Worktree>,
    /// It was to work on a copy, but its folder is in no repository.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_read_only: bool,
    pub check: Option<Check>,
    /// How long it may take, from its start.
    #[serde(deserialize_with = "duration::optional")]
    pub time_limit: Option<SignedDuration>,
    #[serde(deserialize_with = "duration::optional")]
    pub wait_for_provider: Option<SignedDuration>,
    #[serde(deserialize_with = "duration::optional")]
    pub stall_after: Option<SignedDuration>,
    /// The models to go on with when its own is refused.
    #[serde(deserialize_with = "json::list")]
    pub fallback: Vec<String>,
    /// What only its start needs, such as its budget and where its window opens.
    pub launch: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PrTerms {
    /// How many more rounds a conflict gets, and how many the forge's feedback does.
    pub retries: u32,
}

/// What pix remembers of the environment that a delegation was given, so that it can tell whether another will do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    /// Only the names of the variables that hold keys.
    pub keys: Vec<String>,
    /// For each variable that says where requests go, a digest of its value.
    pub addresses: std::collections::BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    pub command: String,
    /// Where it runs, if that is not the delegate's folder.
    pub cwd: Option<PathBuf>,
    /// How many more rounds a failure gets.
    pub retries: u32,
}
