//! What to start, and the command line and environment that follow from it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{mem, slice};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{attended, carrying, file};
use crate::base::confinement::{self, Confinement};
use crate::base::error::Result;
use crate::base::json;
use crate::base::paths::{self, Paths};
use crate::client::budget;
use crate::client::sessions::Directory;
use crate::harness::launcher::{CommandOptions, Inheritance};
use crate::harness::live::AttendedSession;
use crate::harness::tool_limits::ToolLimits;
use crate::harness::{self, flags, installed};
use crate::state::db;
use crate::state::ledger::{self, Ledger, Terms};
use crate::state::live::Peer;
use crate::state::session::{Harness, SessionId};
use crate::state::session_limits::Carried;
use crate::window::environment::{CARRIED_VARIABLE, OUTER_PROJECTS_VARIABLE, PARENT_VARIABLE};
use crate::window::layer::Split;
use crate::window::layers::Layers;

/// What the caller's plugins add to a launch.
#[async_trait(?Send)]
pub trait Plugins {
    /// Lets the `launch` handlers add to the plan.
    async fn amend(&self, plan: Plan) -> Result<Plan>;
    fn layers(&self) -> Layers;
    fn warn(&self, text: &str);
    /// `delegation.allow_unguarded`
    fn allows_unguarded(&self) -> bool;
}

/// What to start. `launch` handlers see it, and may add to `args` and `env`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub harness: Harness,
    pub id: Option<SessionId>,
    pub name: Option<String>,
    /// The window's name, if not the session's.
    pub window: Option<String>,
    /// The tmux session for the window, which is made if need be.
    pub tmux_session: Option<String>,
    /// The window layer, or `auto`.
    pub layer: Option<String>,
    /// Beside the caller, instead of in a window of its own.
    pub split: Option<Split>,
    /// From `Layer::position`.
    pub position: Option<Value>,
    pub cwd: Option<PathBuf>,
    /// The session file to resume.
    #[serde(skip_deserializing)]
    pub resumes: Option<PathBuf>,
    /// The session file to start from a copy of.
    pub fork: Option<PathBuf>,
    /// The folder that `cwd` is a copy of, and is trusted as.
    pub project: Option<PathBuf>,
    /// The session that it is a delegate of.
    pub parent: Option<SessionId>,
    pub agent: Option<String>,
    /// In dollars, for a new session.
    pub budget: Option<f64>,
    #[serde(deserialize_with = "json::list")]
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// From the session's earlier start or from its parent. Handlers neither see nor remove it.
    #[serde(skip)]
    pub inheritance: Inheritance,
    /// For another harness: Pi's flags that limit tools, to be translated.
    #[serde(skip)]
    pub tool_limits: Vec<String>,
}

impl Plan {
    /// Settles the folder, and refuses what could not start or could not be reached.
    pub fn checked(mut self, paths: &Paths) -> Result<Self> {
        let cwd = paths::working_folder(self.cwd.as_deref(), &paths.home)?;
        installed::require(paths, self.harness)?;
        harness::of(self.harness)?.launcher.check(paths)?;
        ledger::check_limit(self.budget)?;
        self.cwd = Some(cwd);
        Ok(self)
    }

    /// Lets the `launch` handlers add to it. The arguments that they add are Pi's, whatever the harness.
    pub(super) async fn amended(self, plugins: &dyn Plugins) -> Result<Self> {
        let own = self.args.clone();
        let mut plan = plugins.amend(self).await?;
        if harness::traits(plan.harness).takes_handlers_args {
            return Ok(plan);
        }
        let mut added = mem::replace(&mut plan.args, own);
        match added.strip_prefix(&plan.args[..]) {
            Some(rest) => added = rest.to_vec(),
            None => added.retain(|word| !plan.args.contains(word)),
        }
        let limits = ToolLimits::take_from(&mut added).within(ToolLimits::take_from(&mut plan.tool_limits));
        plan.tool_limits = limits.into_flags();
        if !added.is_empty() {
            let lost = format!("a launch handler's arguments for Pi ({})", added.join(" "));
            let is_allowed = plan.parent.is_none() || plugins.allows_unguarded();
            carrying::check_delegate(slice::from_ref(&lost), plan.harness, is_allowed)?;
            plugins.warn(&format!("{} starts without {lost}", harness::title(plan.harness)));
        }
        Ok(plan)
    }

    /// `caller` is the calling session.
    pub(super) fn argv(
        &self,
        paths: &Paths,
        caller: Option<&Peer>,
        is_headless: bool,
    ) -> Result<Vec<String>> {
        let adapter = harness::of(self.harness)?;
        let options = CommandOptions {
            id: self.id.as_ref(),
            name: self.name.as_deref(),
            cwd: self.cwd.as_deref().unwrap_or(Path::new("")),
            project: self.project.as_deref(),
            resumes: self.resumes.as_deref(),
            fork: self.fork.as_deref(),
            caller: caller.filter(|caller| caller.session.harness == self.harness),
            is_headless,
            tools: ToolLimits::take_from(&mut self.tool_limits.clone()),
            inherited: &self.inheritance.flags,
            args: &self.args,
        };
        let argv = adapter.launcher.command(paths, options)?;
        let Some(id) = self.id.clone().filter(|_| adapter.program.is_some()) else { return Ok(argv) };
        let attended = AttendedSession {
            harness: self.harness,
            id,
            name: self.name.clone(),
            cwd: self.cwd.clone().unwrap_or_default(),
            file: self.resumes.clone(),
            thinking: flags::take(&mut self.args.clone(), "--thinking"),
            // A name without a version, such as `opus`, is an alias, which has no price of its own.
            model: flags::take(&mut self.args.clone(), "--model").filter(|name| name.contains('-')),
            ..AttendedSession::default()
        };
        Ok(attended::wrapped(paths, &attended, argv))
    }

    /// The program writes to `refusal_file` if it finds that it must not start.
    pub(super) fn environment(
        &self,
        directory: &Directory,
        refusal_file: Option<&Path>,
    ) -> Result<Vec<(OsString, OsString)>> {
        let (mut env, Inheritance { carried, projects, .. }) = (file::inheritance(), &self.inheritance);
        let carried = Carried { refusal_file: refusal_file.map(Into::into), ..carried.clone() };
        let as_json = |name: &str, value: serde_json::Result<String>| {
            value.ok().map(|value| (name.into(), value.into()))
        };
        env.extend(as_json(CARRIED_VARIABLE, serde_json::to_string(&carried)));
        env.extend(
            as_json(OUTER_PROJECTS_VARIABLE, serde_json::to_string(projects))
                .filter(|_| !projects.is_empty()),
        );
        let confinement =
            self.env.get(confinement::VARIABLE).map(|text| Confinement::parse(text)).transpose()?;
        // An attended start checks this in its own window.
        let is_attended = harness::program_of(self.harness).is_some();
        if let Some(confinement) = confinement.filter(|own| !is_attended && own.covers_shell) {
            confinement::check(&confinement).map_err(confinement::without_shell)?;
        }
        env.extend(self.parent.iter().map(|parent| (PARENT_VARIABLE.into(), parent.as_str().into())));
        if self.resumes.is_none() && (self.budget.is_some() || budget::payer(directory).is_some()) {
            let db = db::open(&directory.paths)?;
            let mut terms =
                json!(Terms { limit: self.budget, above: budget::sponsors(directory, &Ledger(&db))? });
            // For the bridge, which must hold the session back even if its host never starts.
            terms["is_capped"] =
                (self.budget.is_some() || budget::cap(directory, &Ledger(&db), None)?.is_some()).into();
            env.push((budget::TERMS_VARIABLE.into(), terms.to_string().into()));
        }
        let folder = harness::traits(self.harness).folder.zip(self.resumes.as_deref());
        if let Some((name, value)) =
            folder.and_then(|(folder, file)| folder.variable_for(&directory.paths, file))
        {
            env.retain(|(other, _)| other != name);
            env.extend(value.map(|value| (name.into(), value.into())));
        }
        env.extend(self.env.iter().map(|(name, value)| (name.into(), value.into())));
        Ok(env)
    }
}
