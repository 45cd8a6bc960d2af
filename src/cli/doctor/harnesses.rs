//! Checks each harness: where its history is, and whether pix can reach its sessions.

use crate::base::paths::Paths;
use crate::cli::setup::{history_of, offer};
use crate::harness::adapter::Adapter;
use crate::harness::{self, installed};
use crate::ui::check::Check;

pub async fn check(paths: &Paths) -> Vec<Check> {
    let mut checks = Vec::new();
    for adapter in harness::ALL {
        if installed::is_on_here(paths, adapter.id) {
            checks.extend(history(paths, adapter));
            checks.extend(adapter.setup.doctor(paths).await);
        } else {
            checks.extend(offer(paths, adapter).map(|offer| Check::ok(adapter.id.id(), offer)));
        }
    }
    checks
}

fn history(paths: &Paths, adapter: &Adapter) -> Option<Check> {
    let (folder, name) = (adapter.traits.folder?, adapter.id.id());
    let others = folder.installed(paths).into_iter().filter(|other| *other != folder.here(paths));
    let others: String = others.map(|other| format!(", and from {}", paths.abbreviate(&other))).collect();
    Some(match history_of(paths, adapter) {
        (place, true) => Check::ok(name, format!("history from {place}{others}")),
        (place, false) => {
            let advice = format!(
                "If {} keeps its files elsewhere, install pix with {} set.",
                adapter.title, folder.variable
            );
            Check::warning(name, format!("installed, but there is no {place}"), &advice)
        }
    })
}
