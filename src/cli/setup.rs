//! `pix install` and `pix uninstall`.

use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::task::LocalSet;

use super::context::Cli;
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{binary, files, signals};
use crate::client::sessions::{background, prices};
use crate::harness::adapter::Adapter;
use crate::harness::setup::Change;
use crate::harness::{self, installed, skill};
use crate::index::kept::keeper::Keeper;
use crate::index::kept::rules::Policy;
use crate::plugin::scaffold;
use crate::state::session::Harness;
use crate::ui;
use crate::window::layers;

pub fn install(cli: &Cli, harness: Harness) -> Result<()> {
    let (paths, adapter) = (cli.paths(), harness::of(harness)?);
    files::private_folder(&paths.state)?;
    let mut change = block_on(adapter.setup.install(paths, &binary::lasting_path()?))?;
    super::search_path::remember(paths)?;
    let home = home_of(paths, adapter);
    let warn = |error: Error| ui::warn(&error.within("the skill is not installed").message);
    // Without its folder the harness is not there, and nothing should make it look so.
    if home.is_dir() && skill::install(&home).map_err(warn).unwrap_or(false) {
        let file = paths.abbreviate(&skill::file(&home));
        change.sentence += &format!("\nThe skill in {file} teaches its model to use pix.");
        change.has_changed = true;
    }
    let Some(folder) = adapter.traits.folder else {
        scaffold::renew_definitions(&paths.config)?;
        report(cli, harness, change);
        return advise(cli);
    };
    let (was_off, title, (place, exists)) =
        (folder.add_here(paths)?, adapter.title, history_of(paths, adapter));
    let state = if was_off { "now" } else { "already" };
    change.has_changed |= was_off;
    let promise =
        cli.catalog().keeper(harness).and_then(|keeper| what_is_kept(paths, &keeper, &folder.here(paths)));
    promise.is_some().then(|| background::start_keeping(paths));
    let history = format!("{title}'s sessions in {place} are {state} in your history. pix only reads them.");
    change.sentence =
        [Some(history), promise, Some(change.sentence)].into_iter().flatten().collect::<Vec<_>>().join("\n");
    change.warning = (!exists).then(|| format!("there is no {place} yet, so {title} has no sessions so far"));
    report(cli, harness, change);
    // Now, so that the first listing need not wait for the catalogue.
    signals::run_until_signal(prices::current(paths, |error| ui::warn(&error.message))).map(drop)
}

fn what_is_kept(paths: &Paths, keeper: &Keeper, config_folder: &Path) -> Option<String> {
    let (title, days) =
        (harness::title(keeper.harness), keeper.clean_up.usual_period().as_secs() / (24 * 3600));
    Some(match keeper.policy_in(config_folder)? {
        Policy::Keep => format!(
            "{title} deletes a transcript after {days} days, so pix keeps a compressed copy in {}.\n\
             To turn that off, set `keep_transcripts = false` under [index] in config.toml.",
            paths.abbreviate(&paths.kept_transcripts())
        ),
        Policy::Off => format!(
            "{title} deletes a transcript after {days} days. pix keeps only its cost, as `keep_transcripts` is off."
        ),
        Policy::OwnPeriod(_) => format!(
            "{title} has a retention period of your own, so pix keeps only the cost of a transcript that it deletes."
        ),
    })
}

pub fn uninstall(cli: &Cli, harness: Harness) -> Result<()> {
    let (paths, adapter) = (cli.paths(), harness::of(harness)?);
    let had_skill = skill::uninstall(&home_of(paths, adapter))?;
    let mut change = block_on(adapter.setup.uninstall(paths))?;
    change.has_changed |= had_skill;
    if let Some(folder) = adapter.traits.folder {
        let (was_on, title) = (folder.remove_here(paths)?, adapter.title);
        signals::run_until_signal(cli.catalog().forget(harness))??;
        let state = if was_on { "no longer" } else { "not" };
        let left: Vec<_> = folder.installed(paths).iter().map(|other| paths.abbreviate(other)).collect();
        let history = match left.is_empty() {
            true => {
                format!("{title}'s sessions are {state} in your history. Its own files stay as they are.")
            }
            false => format!(
                "pix stays in {}. To remove it there too, set {}.",
                left.join(" and "),
                folder.variable
            ),
        };
        change.sentence =
            if change.has_changed { format!("{history}\n{}", change.sentence) } else { history };
        let kept = cli.catalog().kept();
        if left.is_empty() && kept.transcripts > 0 && cli.catalog().keeper(harness).is_some() {
            let folder = paths.abbreviate(&kept.folder);
            change.sentence +=
                &format!("\nThe copies of its deleted transcripts stay in {folder}, until you delete that.");
        }
        change.has_changed |= was_on;
    }
    report(cli, harness, change);
    Ok(())
}

fn home_of(paths: &Paths, adapter: &Adapter) -> PathBuf {
    adapter.traits.folder.map_or_else(|| paths.pi_agent.clone(), |folder| folder.here(paths))
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    signals::run_until_signal(LocalSet::new().run_until(work))?
}

fn report(cli: &Cli, harness: Harness, Change { has_changed, sentence, warning, mut fields }: Change) {
    fields.extend([("harness".into(), json!(harness)), ("changed".into(), has_changed.into())]);
    if cli.wants_json {
        ui::print_json(&json!(fields));
    } else {
        ui::print(&sentence);
    }
    warning.inspect(|warning| ui::warn(warning));
}

/// What a new user may want to do next.
fn advise(cli: &Cli) -> Result<()> {
    let (paths, layers) = (cli.paths(), cli.shell()?.quietly().plugins().layers());
    if let Some(own) = layers.here().layer().filter(|own| !layers::RESERVED.contains(own))
        && layers.configured.is_none()
    {
        let file = paths.abbreviate(&paths.config_file());
        ui::note(&format!(
            "You are in {own}. For new sessions to open where you start them, add this to {file}:\n\n[window]\nlayer = \"auto\""
        ));
    }
    harness::ALL.iter().filter_map(|adapter| offer(paths, adapter)).for_each(|offer| ui::note(&offer));
    Ok(())
}

/// Its main folder of transcripts here, and whether it has any there.
pub fn history_of(paths: &Paths, adapter: &Adapter) -> (String, bool) {
    let here = adapter.traits.folder.map(|folder| folder.here(paths)).unwrap_or_default();
    let mut places = adapter.format.places(paths, &[]);
    places.retain(|place| place.starts_with(&here));
    (paths.abbreviate(places.first().unwrap_or(&here)), places.iter().any(|place| place.exists()))
}

/// For a harness that has sessions here, and is not installed.
pub fn offer(paths: &Paths, adapter: &Adapter) -> Option<String> {
    let (place, exists) = Some(adapter)
        .filter(|_| !installed::is_on_here(paths, adapter.id))
        .map(|adapter| history_of(paths, adapter))?;
    let Adapter { id, title, .. } = adapter;
    exists.then(|| format!("{title} has sessions in {place}. `pix install {id}` adds them to your history."))
}
