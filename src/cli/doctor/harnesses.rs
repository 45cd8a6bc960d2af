//! Checks the harnesses other than Pi: where their history is, and whether their running sessions can be reached.

use crate::base::paths::Paths;
use crate::cli::harnesses::{block_on, folder_of, offer, others, program};
use crate::harness::installed;
use crate::state::session::Harness;
use crate::ui::check::{Check, Health};

pub fn check(paths: &Paths) -> Vec<Check> {
    let on = installed::all(paths);
    let history = |harness: Harness| match (on.contains(&harness), folder_of(paths, harness)) {
        (false, _) => offer(paths, harness).map(|offer| Check::ok(harness.name(), offer)),
        (true, (folder, true)) => Some(Check::ok(harness.name(), format!("history from {folder}"))),
        (true, (folder, false)) => {
            let advice = format!(
                "If {} keeps its files elsewhere, set its variable for that here too.",
                harness.title()
            );
            Some(Check::warning(harness.name(), format!("installed, but there is no {folder}"), &advice))
        }
    };
    let probe = |harness: Harness| {
        let name = format!("{} live", harness.name());
        match program(harness).and_then(|program| block_on(program.probe(paths))) {
            Ok(found) => Check::ok(&name, found),
            // A warning, because its history can still be read.
            Err(error) => Check { status: Health::Warning, ..Check::from_error(&name, error) },
        }
    };
    others()
        .flat_map(|harness| [history(harness), on.contains(&harness).then(|| probe(harness))])
        .flatten()
        .collect()
}
