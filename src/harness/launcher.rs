//! How a harness's sessions are started, and what a new start takes over from an earlier one.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use jiff::Timestamp;

use super::history::prices::price::Price;
use super::tool_limits::ToolLimits;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::paths::Paths;
use crate::state::live::Peer;
use crate::state::session::{Harness, Session, SessionId};
use crate::state::session_limits::{Carried, Limits};

/// What a new or woken session is started with.
pub struct CommandOptions<'a> {
    /// None only if `Launcher::id_for` gave none.
    pub id: Option<&'a SessionId>,
    pub name: Option<&'a str>,
    pub cwd: &'a Path,
    /// The folder that `cwd` is a copy of.
    pub project: Option<&'a Path>,
    /// The transcript to go on with.
    pub resumes: Option<&'a Path>,
    /// The transcript to start from a copy of.
    pub fork: Option<&'a Path>,
    /// The calling session, if it is of the same harness.
    pub caller: Option<&'a Peer>,
    pub is_headless: bool,
    /// For a harness that translates them.
    pub tools: ToolLimits,
    pub inherited: &'a [String],
    pub args: &'a [String],
}

/// From a session's earlier start, or from its parent.
#[derive(Clone, Debug, Default)]
pub struct Inheritance {
    /// For the same harness.
    pub flags: Vec<String>,
    /// For another: the flags that limit tools, to be translated.
    pub tool_limits: Vec<String>,
    pub carried: Carried,
    pub projects: Vec<PathBuf>,
    /// In words.
    pub lost: Vec<String>,
}

#[async_trait(?Send)]
pub trait Launcher: Sync {
    /// Refuses if pix could not reach a new session.
    fn check(&self, paths: &Paths) -> Result<()>;

    /// The id for a new session with these arguments. None if they have the program look for a session.
    fn id_for(&self, _args: &mut Vec<String>) -> Option<SessionId> {
        Some(SessionId(uuid::Uuid::new_v4().to_string()))
    }

    /// For a harness that chooses its own ids: makes an empty session, whose id replaces `wanted`.
    async fn reserve_id(&self, wanted: SessionId, _name: Option<&str>, _cwd: &Path) -> Result<SessionId> {
        Ok(wanted)
    }

    fn command(&self, paths: &Paths, options: CommandOptions) -> Result<Vec<String>>;

    /// Refuses if the session is open in a program that runs without pix. `closed_at` is when its last host ended.
    async fn check_closed(&self, _: &Paths, _: &Session, _closed_at: Option<Timestamp>) -> Result<()> {
        Ok(())
    }

    /// For a delegate in the same harness. `cwd` is None while its folder is yet to be made.
    fn for_delegate(&self, parent: Limits, cwd: Option<&Path>) -> Inheritance;

    /// For a delegate in another harness. None if its rules cannot be translated.
    fn for_other_harness(&self, _parent: Limits) -> Option<Inheritance> {
        None
    }

    /// `args` are the caller's own.
    fn for_wake(&self, earlier: Limits, transcript: Option<&Path>, args: &[String]) -> Inheritance;

    /// The project's files that may forbid a session in `cwd` something, and that no flag can bring along.
    fn forbidding_files(&self, _: &Paths, _cwd: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The first of these arguments that weakens its permissions or its sandbox.
    fn bypass_in(&self, _args: &[String]) -> Option<String> {
        None
    }

    /// Whether the user has told it to trust this folder. `caller` is the calling session.
    fn trusts(&self, _: &Paths, _caller: Option<&Peer>, _folder: &Path) -> bool {
        false
    }

    /// If this screen asks whether to trust a folder: what the user can do about that.
    fn trust_advice(&self, screen: &[String]) -> Option<String>;
}

pub fn require_on_path(harness: Harness) -> Result<()> {
    match files::on_path(harness.id()).is_empty() {
        true => Err(Error::failed(format!("`{harness}` is not on PATH"))),
        false => Ok(()),
    }
}

/// A harness's catalogue of models, each named `provider/id`. Asking may start its program.
#[async_trait(?Send)]
pub trait Models: Sync {
    /// Those that a session with these `flags_that_matter` could use.
    async fn list(&self, caller: Option<&Peer>, cwd: &Path, flags: &[String]) -> Result<Vec<String>>;

    /// Of a session's flags, those that can add models.
    fn flags_that_matter(&self, inherited: &[String], args: &[String]) -> Vec<String>;

    async fn lacks_credentials(&self, caller: Option<&Peer>, provider: &str, cwd: &Path) -> bool;

    /// The files that decide which models it can use.
    fn settings_files(&self, paths: &Paths) -> Vec<PathBuf>;

    /// Also for the models that it has no credentials for.
    async fn prices(&self) -> Result<BTreeMap<String, Price>>;

    /// Those that it records as free, because its user has added them without a price.
    fn without_price(&self, paths: &Paths) -> HashSet<String>;

    /// Changes whenever the prices may have. None if the program is missing.
    fn version_of_prices(&self, paths: &Paths) -> Option<u64>;
}
