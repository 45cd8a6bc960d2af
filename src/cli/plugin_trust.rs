//! `pix plugin trust`.

use std::path::Path;

use serde_json::json;

use super::context::Cli;
use crate::base::error::{Context, Result};
use crate::client::sessions;
use crate::plugin::trust::content::Change;
use crate::plugin::trust::{self, Project};
use crate::ui;

pub fn run(cli: &Cli, folder: Option<&str>, revokes: bool, is_dry_run: bool) -> Result<()> {
    let (paths, folder) = (cli.paths(), folder.unwrap_or("."));
    let start = Path::new(folder).canonicalize().context(|| format!("cannot find {folder}"))?;
    let nearest = trust::around(paths, &start).pop().unwrap_or(Project { root: start, copy: None });
    let (root, place) = (&nearest.root, paths.abbreviate(&nearest.root.join(".pix")));
    if cli.directory.caller.is_some() && !is_dry_run {
        return Err(sessions::only_a_person("change which plugins are trusted")
            .hint("Tell the user, who can run this in a terminal of their own."));
    }
    let changes = if revokes { Vec::new() } else { trust::unaccepted(paths, root)? };
    let (is_trusted, sentence) = match (is_dry_run, revokes) {
        (true, _) if nearest.copy.is_some() && changes.is_empty() => {
            (true, format!("{place} is as you trusted it."))
        }
        (true, _) => (nearest.copy.is_some(), "Nothing was changed.".to_owned()),
        (false, true) => {
            trust::revoke(paths, root).map(|()| (false, format!("The plugins in {place} no longer run.")))?
        }
        (false, false) => {
            trust::accept(paths, root, &changes)?;
            (
                true,
                format!(
                    "The plugins and settings in {place} now apply, as they are. A later change needs your trust again."
                ),
            )
        }
    };
    if cli.wants_json {
        let changed: Vec<_> = changes
            .iter()
            .map(|one| json!({ "file": one.file.to_string_lossy(), "diff": one.diff() }))
            .collect();
        ui::print_json(&json!({ "project": root, "trusted": is_trusted, "changes": changed }));
        return Ok(());
    }
    let shown = changes.iter().filter(|_| is_dry_run || nearest.copy.is_some()).map(Change::diff);
    ui::print(&shown.chain([sentence]).collect::<Vec<_>>().join("\n"));
    Ok(())
}
