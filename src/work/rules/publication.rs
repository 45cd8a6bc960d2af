//! What pix has pushed of a delegation's work, and what it has heard from the forge since.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::json;

/// Where the work goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Route {
    /// The git remote that has `into` and the pull request.
    pub remote: String,
    /// The one that gets `branch`. It differs for a fork.
    pub push_remote: String,
    pub into: String,
    pub branch: String,
    pub is_draft: bool,
    /// How many rounds the forge's feedback gets.
    pub retries: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Push {
    pub commit: String,
    /// The git tree of the worktree then.
    pub content: String,
    /// The worktree's last commit then.
    pub head: String,
    /// The commit from which its own work began then.
    pub origin: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PullRequest {
    pub url: String,
    pub number: u64,
    pub state: PrState,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrState {
    #[default]
    Open,
    Merged,
    Closed,
}

/// Comments and failed CI runs that the delegate has not had yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Feedback {
    #[serde(deserialize_with = "json::list")]
    pub ids: Vec<String>,
    /// For a person, such as "2 new comments".
    pub summary: String,
    /// The message for the delegate.
    pub request: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Publication {
    pub route: Route,
    pub pushed: Option<Push>,
    /// It is stored before the push, so after a crash it may or may not be on the remote.
    pub pushing: Option<Push>,
    pub pr: Option<PullRequest>,
    /// The round whose work was pushed.
    pub round: u32,
    /// The commit with which the forge has merged all that was pushed.
    pub merged_as: Option<String>,

    /// The ids of the feedback that the delegate has had.
    pub seen: Vec<String>,
    /// What the round that is planned or running is about.
    pub feedback: Option<Feedback>,
    /// Since a person last asked for a push.
    pub feedback_rounds: u32,
    /// pix has asked for a fix, and will push that.
    pub owes_push: bool,
    /// Why its open pull request needs a person.
    pub obstacle: Option<String>,

    /// Tells the answer to the latest poll from a late one.
    pub polls: u32,
    /// None while a poll is due.
    pub poll_at: Option<Timestamp>,
    /// Why the last poll got no answer.
    pub trouble: Option<String>,
    /// Since when no poll has got one.
    pub trouble_since: Option<Timestamp>,
    /// That has lasted so long that pix no longer asks.
    pub is_given_up: bool,
}
