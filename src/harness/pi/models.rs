//! Starts Pi to ask it about models, prices and credentials.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use directories::BaseDirs;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::{command_line, inheritance};
use crate::base::children::{self, Output, Program};
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, json, stamp, text, waiting};
use crate::harness::history::prices::price::Price;
use crate::harness::launcher::Models;
use crate::state::live::Peer;
use crate::window::environment::SESSION_VARIABLES;

const PI_WAIT: Duration = Duration::from_secs(60);

pub struct Catalogue;

#[async_trait(?Send)]
impl Models for Catalogue {
    async fn list(&self, caller: Option<&Peer>, cwd: &Path, flags: &[String]) -> Result<Vec<String>> {
        let args: Vec<_> = flags.iter().map(String::as_str).chain(["--list-models"]).collect();
        let output = run_pi(caller, &args, cwd).await?;
        if output.code != 0 {
            let said = text::printable(String::from_utf8_lossy(&output.stderr).trim());
            return Err(Error::failed(format!("`pi --list-models` failed: {said}")));
        }
        Ok(read_table(&text::decode(&output.stdout)))
    }

    fn flags_that_matter(&self, inherited: &[String], args: &[String]) -> Vec<String> {
        inheritance::extension_flags(&inheritance::combine(inherited, args))
    }

    fn settings_files(&self, paths: &Paths) -> Vec<PathBuf> {
        ["auth.json", "models.json", "settings.json"].map(|name| paths.pi_agent.join(name)).into()
    }

    async fn lacks_credentials(&self, caller: Option<&Peer>, provider: &str, cwd: &Path) -> bool {
        let output =
            run_pi(caller, &["auth", "check", "--provider", provider, "--json", "--no-refresh"], cwd).await;
        let verdict = output.ok().and_then(|output| serde_json::from_slice::<Value>(&output.stdout).ok());
        verdict.is_some_and(|verdict| verdict["reason"] == "credentials_not_configured")
    }

    async fn prices(&self) -> Result<BTreeMap<String, Price>> {
        let doing = || "cannot ask Pi for its prices".to_owned();
        let folder = tempfile::tempdir().context(doing)?;
        let (extension, answer) = (folder.path().join("prices.ts"), folder.path().join("prices.json"));
        fs::write(&extension, include_str!("prices.ts")).context(doing)?;
        // Outside its terminal, Pi does not start without a model. This one is never called.
        let flags = "--mode rpc --offline --no-session --no-approve --no-extensions --no-skills --no-context-files \
        --model anthropic/none --api-key none --extension";
        let extension = extension.to_string_lossy();
        let output =
            run_pi(None, &flags.split(' ').chain([&*extension]).collect::<Vec<_>>(), folder.path()).await?;
        json::read_file(&answer).ok_or_else(|| {
            let said = text::one_line(String::from_utf8_lossy(&output.stderr).trim());
            Error::failed(format!("{}: {}", doing(), text::fit(&said, 300)))
        })
    }

    /// Pi fills in zeros where models.json has no `cost`. Zeros that someone wrote are a price.
    fn without_price(&self, paths: &Paths) -> HashSet<String> {
        let written =
            text::decode(&fs::read(paths.pi_agent.join("models.json")).unwrap_or_default()).to_string();
        let written: Value =
            jsonc_parser::parse_to_serde_value(&written, &Default::default()).unwrap_or_default();
        let mut found = HashSet::new();
        for (name, provider) in written["providers"].as_object().into_iter().flatten() {
            let models = provider["models"].as_array().into_iter().flatten();
            let ids = models.filter(|model| model["cost"].is_null()).filter_map(|model| model["id"].as_str());
            found.extend(
                ids.filter(|id| provider["modelOverrides"][id]["cost"].is_null())
                    .map(|id| format!("{name}/{id}")),
            );
        }
        found
    }

    /// Changes with Pi's program, the user's own models, and the catalogue that Pi downloads. Pi writes that last
    /// file anew every few hours, so only its size counts.
    fn version_of_prices(&self, paths: &Paths) -> Option<u64> {
        let program = stamp::of(&files::on_path("pi").first()?.metadata().ok()?);
        let of = |name: &str| paths.pi_agent.join(name).metadata().ok();
        let parts = (
            program,
            of("models.json").map(|file| stamp::of(&file)),
            of("models-store.json").map(|file| file.len()),
        );
        Some(xxh3_64(&json::line(&parts)))
    }
}

fn read_table(table: &str) -> Vec<String> {
    let rows = table.lines().skip_while(|line| !line.starts_with("provider ")).skip(1);
    let model = |row: &str| {
        let mut cells = row.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        Some(format!("{}/{}", cells.next()?, cells.next()?))
    };
    rows.filter_map(model).collect()
}

async fn run_pi(caller: Option<&Peer>, args: &[&str], cwd: &Path) -> Result<Output> {
    let mut argv = command_line::program(caller);
    argv.extend(args.iter().map(|arg| arg.to_string()));
    let env = SESSION_VARIABLES.iter().map(|name| (name.to_string(), None)).collect();
    let cwd = Some(cwd.to_owned())
        .filter(|cwd| cwd.is_dir())
        .or_else(|| Some(BaseDirs::new()?.home_dir().to_owned()));
    let running =
        tokio::time::timeout(PI_WAIT, children::run(Program { argv, cwd, env, ..Program::default() }));
    waiting::shown("Pi to check its models", running)
        .await
        .map_err(|_| Error::failed(format!("`pi {}` does not end", args.join(" "))))?
}
