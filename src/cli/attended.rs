//! What pix does inside a harness other than Pi: it checks the start, and answers the hooks.

use std::io::{self, Read};
use std::{env, fs};

use serde_json::{Value, json};

use super::context::Cli;
use crate::base::confinement::Confinement;
use crate::base::error::{Context, Error, Result};
use crate::base::{json, paths};
use crate::client::launch::{self, carrying};
use crate::client::{attendant, budget};
use crate::harness::live::{AttendedSession, Program};
use crate::harness::{self, endpoint, installed};
use crate::state::session::{Harness, SessionId};
use crate::state::session_limits::Carried;
use crate::ui;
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

/// `pix host --hook HARNESS`
pub fn hook(cli: &Cli, name: &str) -> Result<()> {
    let harness = Harness::named(name).ok_or_else(|| Error::usage(format!("there is no harness {name}")))?;
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input).context(|| "cannot read the hook's input".into())?;
    let event: Value = json::parse(&input).context(|| "cannot read the hook's input".into())?;
    let is_wanted = installed::is_on(cli.paths(), harness) && !installed::is_disabled();
    let Some(program) = harness::program_of(harness).filter(|_| is_wanted) else { return Ok(()) };
    // An attendant that does not answer must not keep the guards from being asked.
    let reply = attendant::relay_hook(cli.paths(), program, event.clone()).unwrap_or_default();
    let Some(call) = program.tool_call(&event).filter(|_| reply.is_empty()) else {
        ui::write(&reply);
        return Ok(());
    };
    let unchecked = |error: Error| json!({ "block": true, "reason": format!("Blocked, because pix could not check it: {error}") });
    let outcome = judge(cli, program, &event, call).unwrap_or_else(unchecked);
    program.verdict(&event, &outcome).inspect(|printed| ui::write(&json::line(printed)));
    Ok(())
}

fn judge(cli: &Cli, program: &dyn Program, event: &Value, call: Value) -> Result<Value> {
    let cwd = env::current_dir().unwrap_or_default();
    // The model's shell may have left the project, whose guards still apply.
    program.project_of_hook().into_iter().for_each(|project| _ = env::set_current_dir(project));
    let (shell, session) =
        (cli.shell()?.quietly(), SessionId(event["session_id"].as_str().unwrap_or_default().into()));
    let outcome = if shell.guards_of("tool_call").is_empty() {
        Value::Null
    } else {
        shell.judge(&session, call.clone())?
    };
    let written = outcome.get("input").unwrap_or(&call["input"])["path"].as_str();
    let written = written
        .filter(|_| matches!(call["toolName"].as_str(), Some("write" | "edit")) && outcome["block"] != true);
    let refusal = Confinement::from_env()?.zip(written).and_then(|(confinement, path)| {
        confinement.refusal(&paths::expand(
            &if path.starts_with("~/") { path.into() } else { cwd.join(path) },
            &cli.paths().home,
        ))
    });
    Ok(refusal.map_or(outcome, |reason| json!({ "block": true, "reason": reason })))
}
