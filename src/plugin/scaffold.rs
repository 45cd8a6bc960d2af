//! Writes a new plugin, and what editors need to complete the API.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::base::error::{Error, Result};
use crate::base::files;

const DEFINITIONS: &str = include_str!("../../plugins/types/pix.lua");
const TYPES: &str = ".types";

/// `root` is the folder that has `plugins/` in it.
pub fn create(root: &Path, name: &str) -> Result<PathBuf> {
    let file = root.join(format!("plugins/{name}.lua"));
    if let Some(taken) =
        [file.clone(), file.with_extension("")].iter().find(|path| path.symlink_metadata().is_ok())
    {
        return Err(Error::failed(format!("{} already exists", taken.display())).hint("Choose another name."));
    }
    files::make_folder(&root.join("plugins"))?;
    files::make_folder(&root.join(TYPES))?;
    renew_definitions(root)?;
    let settings = root.join(".luarc.json");
    if !settings.exists() {
        let content = json!({ "runtime.version": "Lua 5.4", "workspace.library": [TYPES] });
        files::replace(&settings, format!("{content:#}\n").as_bytes())?;
    }
    files::replace(&file, include_str!("template.lua").replace("NAME", name).as_bytes()).map(|()| file)
}

/// Does nothing where no plugin was ever created.
pub fn renew_definitions(root: &Path) -> Result<()> {
    match root.join(TYPES) {
        folder if folder.is_dir() => files::replace(&folder.join("pix.lua"), DEFINITIONS.as_bytes()),
        _ => Ok(()),
    }
}
