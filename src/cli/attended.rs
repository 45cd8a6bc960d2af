//! Checks a start of a harness other than Pi, from inside its window.

use std::{env, fs};

use super::context::Cli;
use crate::base::confinement::Confinement;
use crate::base::error::{Context, Error, Result};
use crate::base::json;
use crate::client::budget;
use crate::client::launch::{self, carrying};
use crate::harness::live::{AttendedSession, Program};
use crate::harness::{self, endpoint};
use crate::state::session::Harness;
use crate::state::session_limits::Carried;
use crate::window::environment::CARRIED_VARIABLE;

/// Only Pi lets plugins see these.
const HIDING_EVENTS: [&str; 2] = ["tool_result", "context"];

/// `pix host --attended SESSION PROGRAM...`. It runs in the session's own folder and environment, and so sees the
/// guards, the settings and the endpoint that the session would have.
pub fn start(cli: &Cli, attended: &str, command: &str, args: &[String]) -> Result<()> {
    let attended: AttendedSession =
        serde_json::from_str(attended).context(|| "cannot read which session to start".into())?;
    let carried: Carried = env::var(CARRIED_VARIABLE)
        .ok()
        .and_then(|text| json::parse(text.as_bytes()).ok())
        .unwrap_or_default();
    let program =
        harness::program_of(attended.harness).ok_or_else(|| Error::usage("Pi needs no attendant"))?;
    let variables = prepare(cli, attended.harness, program, &carried, args).inspect_err(|refusal| {
        carried.refusal_file.iter().for_each(|file| _ = fs::write(file, refusal.explain()));
    })?;
    launch::attended::run(
        cli.paths(),
        AttendedSession { mode: carried.mode, ..attended },
        command,
        args,
        variables,
    )
}

/// Returns the variables to add to its environment.
fn prepare(
    cli: &Cli,
    harness: Harness,
    program: &dyn Program,
    carried: &Carried,
    args: &[String],
) -> Result<Vec<(String, String)>> {
    let (paths, shell, title) = (cli.paths(), cli.shell()?.quietly(), harness.title());
    if let Some(earlier) = &carried.endpoint {
        endpoint::require_same(earlier, &program.endpoint(paths, args, &earlier.of))?;
    }
    let no_hook = program.why_no_tool_hook(paths, args);
    let events = HIDING_EVENTS.map(|event| (event, Some(format!("{title} has no such event")))).into_iter();
    let mut lost = Vec::new();
    for (event, why) in
        events.chain([("tool_call", no_hook.clone())]).filter_map(|(event, why)| Some((event, why?)))
    {
        lost.extend(
            shell
                .guards_of(event)
                .iter()
                .map(|name| format!("the plugin {name}, which guards `{event}`: {why}")),
        );
    }
    let confinement = Confinement::from_env()?;
    if let Some(why) = no_hook.filter(|_| program.traits().is_stopped_by_hook) {
        lost.extend(confinement.as_ref().map(|_| format!("what keeps it in its worktree: {why}")));
        if budget::starts_capped() {
            return Err(Error::failed(format!("no budget could stop {title}: {why}"))
                .hint("Change that, or leave the budget out."));
        }
    }
    carrying::check(&lost, title, shell.plugins().allows_unguarded())?;
    confinement.map_or(Ok(Vec::new()), |confinement| program.confining(paths, args, &confinement))
}
