//! `pix man`: manual pages, from the same declarations as `--help`.

use std::fs;
use std::path::Path;

use clap::Command;

use super::help;
use crate::base::error::{Context, Result};
use crate::plugin::command::Spec;
use crate::ui;

pub fn write(overview: Command, specs: &[Spec], folder: &Path, wants_json: bool) -> Result<()> {
    let doing = || format!("cannot write to {}", folder.display());
    let page_of = |spec: &Spec| {
        let invocation = format!("pix {}", spec.name);
        let command = help::whole(spec).long_about(spec.about().to_owned());
        command
            .about(spec.summary().to_owned())
            .display_name(format!("pix-{}", spec.name))
            .bin_name(invocation)
    };
    fs::create_dir_all(folder).context(doing)?;
    let write = |command| {
        clap_mangen::Man::new(command)
            .source(format!("pix {}", crate::base::VERSION))
            .generate_to(folder)
            .context(doing)
    };
    let pages =
        [overview].into_iter().chain(specs.iter().map(page_of)).map(write).collect::<Result<Vec<_>>>()?;
    match wants_json {
        true => ui::print_json(&serde_json::json!(pages)),
        false => ui::print(&format!("Wrote {} pages to {}.", pages.len(), folder.display())),
    }
    Ok(())
}
