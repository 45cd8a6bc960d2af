//! `pix run`: a plain script, one with a budget, or a workflow.

use std::{env, path};

use serde_json::{Value, json};

use super::context::{Cli, is_set, text};
use super::core;
use crate::base::config::Config;
use crate::base::error::{Context, Error, Result};
use crate::base::{signals, streams};
use crate::client::budget;
use crate::plugin::command::{Spec, ask, complete};
use crate::plugin::{self, File, Source};
use crate::state::db;
use crate::state::ledger::{self, AccountId, Ledger, Terms};
use crate::state::workflow::{Attachment, State, Workflow, Workflows};
use crate::ui;
use crate::work::workflow::{self, Attempt};

pub fn run(cli: &Cli, words: &[String]) -> Result<()> {
    let spec = core::spec("run");
    run_as_asked(cli, &spec, words).map_err(|error| point_out_misplaced_flag(&spec, error))
}

fn point_out_misplaced_flag(spec: &Spec, error: Error) -> Error {
    let mut flags = spec.params.iter().filter(|param| !param.positional).map(|param| param.flag());
    match flags.find(|flag| error.message.contains(&format!("unexpected argument '--{flag}'"))) {
        Some(flag) => {
            error.hint(format!("--{flag} belongs to `pix run`, so it goes before the script's name."))
        }
        None => error,
    }
}

fn run_as_asked(cli: &Cli, spec: &Spec, words: &[String]) -> Result<()> {
    // What follows the script is the script's.
    let mut own = 0;
    while let Some(flag) = words.get(own).filter(|word| word.starts_with('-')) {
        own += 1 + usize::from(complete::flag_with_value(spec, flag).is_some());
    }
    let (own, words) = words.split_at((own + 1).min(words.len()));
    let args = ask::parse(spec, "pix run", own)?;
    let source = plugin::find_script(cli.paths(), text(&args, "script"))?;
    let limit = ledger::check_limit(args.get("budget").and_then(Value::as_f64))?;
    let is_detached = is_set(&args, "detach");
    let name = args.get("name").and_then(Value::as_str).or(is_detached.then_some(&source.name));
    match (name, is_set(&args, "watch")) {
        (Some(_), true) => {
            Err(Error::usage("--watch starts a script afresh, so it cannot go with --name or --detach"))
        }
        (Some(name), false) => begin(cli, new_workflow(name, &source, words)?, limit, is_detached),
        (None, is_watched) => {
            if limit.is_some() {
                let (db, account) =
                    (db::open(cli.paths())?, AccountId::of_workflow(&uuid::Uuid::new_v4().to_string()));
                let terms = Terms { limit, above: budget::sponsors(&cli.directory, &Ledger(&db))? };
                Ledger(&db).open(&account, "", &terms).map(|()| budget::pay_from(account))?;
            }
            if is_watched {
                cli.shell()?.watch_script(&source, words)
            } else {
                cli.shell()?.run_script(source, words)
            }
        }
    }
}

fn new_workflow(name: &str, source: &Source, words: &[String]) -> Result<Workflow> {
    let doing = || "cannot find the current folder".into();
    let script = match &source.file {
        File::Disk(file) => path::absolute(file).context(doing)?.to_string_lossy().into_owned(),
        File::Embedded(_) => format!("{}.lua", source.name),
    };
    Ok(Workflow {
        name: name.into(),
        script,
        args: words.to_vec(),
        cwd: env::current_dir().context(doing)?,
        ..Workflow::default()
    })
}

fn begin(cli: &Cli, new: Workflow, limit: Option<f64>, is_detached: bool) -> Result<()> {
    let name = new.name.clone();
    let attempt = signals::run_briefly(Attempt::begin(&cli.directory, new, limit))??;
    if !is_detached {
        return carry_out(cli, attempt, false);
    }
    // Its log would say so too, but nobody reads that before the morning.
    let day_limit = Config::load(cli.paths()).unwrap_or_default().budget.day;
    let db = db::open(cli.paths())?;
    let cap = Ledger(&db).tightest(&attempt.workflow.borrow().account(), day_limit)?;
    if let Some(refusal) = cap.and_then(|cap| cap.refusal()) {
        ui::warn(&format!("the workflow {name} is {refusal}"));
    }
    drop(attempt);
    let stdin = streams::lasting_input().context(|| "cannot read standard input".into())?;
    let Workflow { id, state, process, .. } =
        signals::run_briefly(workflow::detach(cli.paths(), &name, stdin))??;
    match cli.wants_json {
        true => ui::print_json(
            &json!({ "name": name, "id": id, "state": state, "pid": process.map(|process| process.pid) }),
        ),
        false => ui::print(&format!(
            "Started the workflow {name}. `pix workflows log {name}` shows how far it is."
        )),
    }
    Ok(())
}

/// `pix host --workflow NAME`
pub fn resume(cli: &Cli, name: &str, is_detached: bool) -> Result<()> {
    carry_out(cli, signals::run_briefly(Attempt::resume(cli.paths(), name))??, is_detached)
}

fn carry_out(cli: &Cli, attempt: Attempt, is_detached: bool) -> Result<()> {
    let workflow = attempt.workflow.borrow().clone();
    if workflow.state == State::Done {
        ui::note(&format!("The workflow {} is done already.", workflow.name));
        match &Workflows(&*db::open(cli.paths())?)
            .attachment(&workflow, Attachment::Result)?
            .unwrap_or_default()
        {
            result if cli.wants_json => ui::print_json(result),
            Value::String(text) => ui::print(text),
            _ => {}
        }
        return Ok(());
    }
    // A detached one writes straight to its log.
    if !is_detached {
        ui::copy_output_to(workflow.open_log(cli.paths())?);
    }
    budget::pay_from(workflow.account());
    let entered =
        env::set_current_dir(&workflow.cwd).context(|| format!("cannot enter {}", workflow.cwd.display()));
    cli.shell()?
        .run_workflow(attempt, |script| entered.and_then(|()| plugin::find_script(cli.paths(), script)))
}
