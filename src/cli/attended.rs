//! Checks a start of an attended session, from inside its window.

use std::{env, fs};

use super::context::Cli;
use crate::base::confinement::Confinement;
use crate::base::error::{Context, Error, Result};
use crate::base::json;
use crate::client::budget;
use crate::client::launch::{self, carrying};
use crate::harness::capability::Capability;
use crate::harness::live::{AttendedSession, Program};
use crate::harness::{self, endpoint, installed};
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
    let program = harness::program_of(attended.harness)
        .ok_or_else(|| Error::usage("that harness has no attendants"))?;
    let variables = prepare(cli, attended.harness, program, &carried, args).inspect_err(|refusal| {
        carried.refusal_file.iter().for_each(|file| _ = fs::write(file, refusal.explain()));
    })?;
    launch::attended::run(
        cli.paths(),
        AttendedSession { mode: carried.mode, ..attended },
        program,
        (command, args),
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
    let (paths, shell, title) = (cli.paths(), cli.shell()?.quietly(), harness::title(harness));
    installed::require_here(paths, harness)?;
    if let Some(earlier) = &carried.endpoint {
        endpoint::require_same(earlier, &program.endpoint(paths, args, &earlier.of))?;
    }
    let no_hook = match harness::can(harness, Capability::ToolGuards) {
        true => program.why_no_tool_hook(paths, args),
        false => Some(format!("pix has no hook in {title}")),
    };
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
    // A harness that has a hook before each tool call is also held by that hook to its worktree and its budget.
    let lost_hook = no_hook.filter(|_| harness::can(harness, Capability::ToolGuards));
    lost.extend(
        confinement
            .as_ref()
            .and(lost_hook.as_ref())
            .map(|why| format!("what keeps it in its worktree: {why}")),
    );
    let no_brake = (!harness::can(harness, Capability::Budget)).then(|| "pix cannot end its runs".into());
    if let Some(why) = lost_hook.or(no_brake).filter(|_| budget::starts_capped()) {
        return Err(Error::failed(format!("no budget could stop {title}: {why}"))
            .hint("Change that, or leave the budget out."));
    }
    carrying::check(&lost, title, shell.plugins().allows_unguarded())?;
    confinement.map_or(Ok(Vec::new()), |confinement| program.confining(paths, args, &confinement))
}
