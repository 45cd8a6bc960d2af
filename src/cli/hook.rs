//! Answers the hooks of a harness other than Pi, and asks the user's guards about its tool calls.

use std::env;
use std::io::{self, Read};

use serde_json::{Value, json};

use super::context::Cli;
use crate::base::confinement::Confinement;
use crate::base::error::{Context, Error, Result};
use crate::base::{json, paths};
use crate::client::attendant;
use crate::client::sessions::background;
use crate::harness::live::Program;
use crate::harness::{self, installed};
use crate::state::session::{Harness, SessionId};
use crate::ui;
use crate::window::environment;

/// `pix host --hook HARNESS`
pub fn run(cli: &Cli, name: &str) -> Result<()> {
    let harness = harness::of(Harness::named(name))?.id;
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input).context(|| "cannot read the hook's input".into())?;
    let event: Value = json::parse(&input).context(|| "cannot read the hook's input".into())?;
    let is_wanted = installed::is_on_here(cli.paths(), harness) && !environment::is_pix_disabled();
    let Some(program) = harness::program_of(harness).filter(|_| is_wanted) else { return Ok(()) };
    if harness::format_of(harness).clean_up().is_some() {
        // The clean-up follows a start.
        let start = if program.is_start(&event) {
            background::start_keeping
        } else {
            background::start_keeping_now_and_then
        };
        start(cli.paths());
    }
    // An attendant that does not answer must not keep the guards from being asked.
    let reply = attendant::relay_hook(cli.paths(), program, &event).unwrap_or_default();
    let Some((session, call)) = program.tool_call(&event).filter(|_| reply.is_empty()) else {
        ui::write(&reply);
        return Ok(());
    };
    let unchecked = |error: Error| json!({ "block": true, "reason": format!("Blocked, because pix could not check it: {error}") });
    let outcome = judge(cli, program, &session, call).unwrap_or_else(unchecked);
    program.verdict(&event, &outcome).inspect(|printed| ui::write(&json::line(printed)));
    Ok(())
}

fn judge(cli: &Cli, program: &dyn Program, session: &SessionId, call: Value) -> Result<Value> {
    let cwd = env::current_dir().unwrap_or_default();
    // The model's shell may have left the project, whose guards still apply.
    program.project_of_hook().into_iter().for_each(|project| _ = env::set_current_dir(project));
    let shell = cli.shell()?.quietly();
    let outcome = if shell.guards_of("tool_call").is_empty() {
        Value::Null
    } else {
        shell.judge(session, call.clone())?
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
