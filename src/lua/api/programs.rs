//! `pix.exec` and `pix.become`

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;

use mlua::Table;
use serde::Deserialize;
use serde_json::Value as Json;

use super::area::Area;
use super::call::Call;
use crate::base::children::{self, Program};
use crate::base::duration::{self, Span};
use crate::base::error::{Error, Kind, Result};
use crate::base::{paths, streams, waiting};
use crate::client::budget;

pub fn register(pix: &Area) -> Result<()> {
    pix.waiting("pix.exec", exec)?;
    pix.function("pix.become", become_program)
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ExecOptions {
    cwd: Option<PathBuf>,
    env: BTreeMap<String, Json>,
    /// Read apart, as it need not be text.
    #[serde(rename = "stdin")]
    _stdin: Option<String>,
    timeout: Option<Span>,
    tail: Option<usize>,
    tied: bool,
    waits_for: Option<String>,
}

fn word(call: &Call, value: Json, name: &str) -> Result<String> {
    match value {
        Json::Number(number) => Ok(number.to_string()),
        other => call.decode(other, name),
    }
}

/// `false` becomes None, which removes the variable.
fn variables(call: &Call, env: BTreeMap<String, Json>) -> Result<Vec<(String, Option<String>)>> {
    let variable = |(name, value)| {
        Ok((name, (value != Json::Bool(false)).then(|| word(call, value, "opts.env")).transpose()?))
    };
    env.into_iter().map(variable).collect()
}

async fn exec(call: Call) -> Result<Table> {
    let argv: Vec<_> =
        call.list(0, "argv")?.into_iter().map(|value| word(&call, value, "argv")).collect::<Result<_>>()?;
    let program = argv.first().cloned().ok_or_else(|| call.bad("argv", "the list is empty"))?;
    let ExecOptions { cwd, env, timeout, tail, tied, waits_for, .. } = call.options(1)?;
    let stdin = call.bytes_option(1, "stdin")?;
    let payer = budget::script_account().map(|account| (budget::PAYER_VARIABLE.into(), Some(account.0)));
    let env = payer.into_iter().chain(variables(&call, env)?).collect();
    let cwd = cwd.map(|cwd| paths::expand(&cwd, &call.directory().paths.home));
    let running = children::run(Program { argv, cwd, env, stdin, tail, is_tied: tied });
    let running = async {
        match waits_for.filter(|_| !call.scope.runtime.surface.is_host()) {
            Some(what) => waiting::said(&what, running).await,
            None => running.await,
        }
    };
    let output = match timeout {
        None => running.await?,
        Some(Span(limit)) => tokio::time::timeout(limit, running).await.map_err(|_| {
            Error::new(Kind::Timeout, format!("{program} timed out after {}", duration::brief(limit)))
        })??,
    };
    let result = call.lua.create_table()?;
    result.raw_set("ok", output.code == 0)?;
    result.raw_set("code", output.code)?;
    result.raw_set("stdout", call.lua.create_string(output.stdout)?)?;
    result.raw_set("stderr", call.lua.create_string(output.stderr)?)?;
    Ok(result)
}

fn become_program(call: Call) -> Result<()> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Options {
        cwd: Option<PathBuf>,
        env: BTreeMap<String, Json>,
        stdin: Option<bool>,
    }
    let (argv, Options { cwd, env, stdin }) = (call.list::<String>(0, "argv")?, call.options(1)?);
    let (program, args) = argv.split_first().ok_or_else(|| call.bad("argv", "the list is empty"))?;
    if call.scope.runtime.surface.is_host() || call.is_loading() {
        return Err(Error::failed(format!("only a shell command can hand its terminal to {program}")));
    }
    let mut command = std::process::Command::new(program);
    for (name, value) in variables(&call, env)? {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    children::end_all();
    match stdin {
        Some(false) => _ = command.stdin(std::process::Stdio::null()),
        _ => streams::want_input(),
    }
    if let Some(cwd) = cwd.map(|cwd| paths::expand(&cwd, &call.directory().paths.home)) {
        command.current_dir(&cwd).env("PWD", cwd);
    }
    Err(Error::failed(format!("cannot run {program}: {}", command.args(args).exec()))
        .hint("`pix doctor` checks what is installed."))
}
