//! `pix plugin test`: runs each test in a process and a home of its own, so that none can touch real sessions.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde::Serialize;
use serde_json::json;

use super::context::Cli;
use crate::base::children::{self, Program};
use crate::base::error::{Context, Error, Result};
use crate::base::log::LogLine;
use crate::base::paths::Paths;
use crate::base::{duration, files, json, signals, streams, text};
use crate::lua::testing::{self, Case, Order, Outcome};
use crate::plugin::test_files;
use crate::ui::{self, Style};

const TEST_TIME: Duration = Duration::from_secs(30);
/// The starts of the variables that lead to the user's sessions, folders and repository.
const OUTSIDE_VARIABLES: [&str; 5] = ["PIX_", "PI_", "TMUX", "XDG_", "GIT_"];

#[derive(Serialize)]
struct Verdict {
    file: PathBuf,
    /// None if the file itself failed.
    name: Option<String>,
    passed: bool,
    error: Option<String>,
    /// What the plugin logged and printed.
    log: Vec<String>,
}

pub fn run(cli: &Cli, typed: Option<&str>) -> Result<()> {
    let files = test_files::find(cli.paths(), typed)?;
    if files.is_empty() {
        return Err(Error::failed("there are no tests")
            .hint("Write NAME_test.lua beside NAME.lua. `pix plugin new` shows how."));
    }
    let verdicts = signals::run_until_signal(async {
        let mut verdicts = Vec::new();
        for file in files {
            run_file(cli, &file, &mut verdicts).await?;
        }
        Ok::<_, Error>(verdicts)
    })??;
    let (all, failed) = (verdicts.len(), verdicts.iter().filter(|verdict| !verdict.passed).count());
    let tests = if all == 1 { "test" } else { "tests" };
    match failed {
        0 if cli.wants_json => ui::print_json(&json!(verdicts)),
        0 => ui::print(&format!("{all} {tests} passed.")),
        _ => return Err(Error::failed(format!("{failed} of {all} {tests} failed")).data(verdicts)),
    }
    Ok(())
}

async fn run_file(cli: &Cli, file: &Path, verdicts: &mut Vec<Verdict>) -> Result<()> {
    let mut note = |name: Option<String>, outcome: Result<(), &Error>, log| {
        let error = outcome.err().map(|error| error.with_traceback(&error.explain()));
        let verdict = Verdict { file: file.into(), name, passed: error.is_none(), error, log };
        if !cli.wants_json {
            print(&verdict);
        }
        verdicts.push(verdict);
    };
    if !cli.wants_json {
        ui::print(&cli.paths().abbreviate(file));
    }
    match in_own_process(cli.paths(), file, None).await? {
        (Err(error), log) => note(None, Err(&error), log),
        (Ok(cases), log) if cases.is_empty() => {
            note(None, Err(&Error::failed("it never calls pix.test")), log)
        }
        (Ok(cases), _) => {
            for case in cases {
                let name = case.name.clone();
                let (outcome, log) = in_own_process(cli.paths(), file, Some(case)).await?;
                note(Some(name), outcome.as_ref().map(drop), log);
            }
        }
    }
    Ok(())
}

/// Runs one test, or without one lists them. Also returns the log.
async fn in_own_process(paths: &Paths, file: &Path, case: Option<Case>) -> Result<(Outcome, Vec<String>)> {
    let doing = || "cannot set up the test".into();
    let folder = tempfile::Builder::new().prefix("pix-test-").tempdir().context(doing)?;
    let home = folder.path().canonicalize().context(doing)?;
    let (order, project) = (home.join("order.json"), home.join("project"));
    files::make_folder(&project)?;
    lend_modules(&paths.config, &home.join(".config/pix"))?;
    files::replace(
        &order,
        &json::line(&serde_json::to_value(Order { file: file.into(), case }).context(doing)?),
    )?;
    let outside = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let outside = outside.filter(|name| OUTSIDE_VARIABLES.iter().any(|start| name.starts_with(start)));
    let mut env: BTreeMap<_, _> = outside.map(|name| (name, None)).collect();
    let text = |path: &Path| path.to_string_lossy().into_owned();
    env.extend(["HOME", "TMUX_TMPDIR"].map(|name| (name.into(), Some(text(&home)))));
    let argv = vec![text(&env::current_exe().context(doing)?), "host".into(), "--test".into(), text(&order)];
    let running = children::run(Program { argv, cwd: Some(project), env, ..Program::default() });
    let outcome = match tokio::time::timeout(TEST_TIME, running).await {
        Err(_) => Err(Error::failed(format!("it did not end in {}", duration::brief(TEST_TIME)))),
        Ok(ended) => {
            let stderr = text::decode(&ended?.stderr);
            json::read_file(&testing::outcome_file(&order))
                .unwrap_or_else(|| Err(Error::failed(format!("its process ended early. {}", stderr.trim()))))
        }
    };
    let log = fs::read_to_string(testing::log_file(&order)).unwrap_or_default();
    let log = log.lines().filter_map(|line| Some(serde_json::from_str::<LogLine>(line).ok()?.message));
    Ok((outcome, log.collect()))
}

/// `require` also looks in the config folder. The user's settings and other plugins stay out.
fn lend_modules(config: &Path, to: &Path) -> Result<()> {
    files::make_folder(to)?;
    let modules =
        files::list(config).into_iter().filter(|path| path.is_dir() || files::has_extension(path, "lua"));
    for module in modules.filter(|path| !path.ends_with("plugins")) {
        symlink(&module, to.join(module.file_name().unwrap_or_default()))
            .context(|| "cannot set up the test".into())?;
    }
    Ok(())
}

fn print(Verdict { name, passed, error, log, .. }: &Verdict) {
    let (style, mark) = if *passed { (Style::Green, "ok  ") } else { (Style::Red, "FAIL") };
    let name = text::one_line(name.as_deref().unwrap_or("(the file)"));
    ui::print(&format!("  {} {name}", style.paint(mark, streams::stdout().has_colour)));
    let logged = log.iter().filter(|_| !passed).map(|line| format!("log: {line}"));
    for text in error.iter().cloned().chain(logged) {
        text::printable(&text).lines().for_each(|line| ui::print(&format!("       {line}")));
    }
}
