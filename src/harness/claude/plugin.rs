//! pix's plugin for Claude Code: an MCP server and its hooks. Claude Code loads a plugin in its `skills` folder by
//! itself, so no settings file is touched.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::base::error::{Context, Error, Result};
use crate::base::{files, json};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const SERVERS: &str = ".mcp.json";
const DESCRIPTION: &str =
    "Lets pix list and message this session, and adds pix's tools. Written by `pix install claude`.";
/// A permission prompt may wait over a weekend.
const PROMPT_SECONDS: u32 = 7 * 24 * 3600;
const HOOK_SECONDS: u32 = 5;
/// After this long Claude Code runs the tool unchecked, so pix gives its verdict sooner.
const GUARD_SECONDS: u32 = 600;

pub fn folder(home: &Path) -> PathBuf {
    home.join("skills/pix")
}

fn contents(pix: &Path) -> Result<[(&'static str, Value); 3]> {
    let pix = pix.to_string_lossy();
    let quoted = shlex::try_quote(&pix).context(|| "cannot quote pix's path".into())?;
    // Exit code 2 would block the prompt or the tool, and a missing pix must not.
    let command = format!("{quoted} host --hook claude 2>/dev/null || true");
    let hook =
        |timeout: u32| json!([{ "hooks": [{ "type": "command", "command": command, "timeout": timeout }] }]);
    let hooks = json!({
        "SessionStart": hook(HOOK_SECONDS),
        "UserPromptSubmit": hook(HOOK_SECONDS),
        "PreToolUse": hook(GUARD_SECONDS),
        "PermissionRequest": hook(PROMPT_SECONDS),
        "PostToolUse": [{ "hooks": [{ "type": "command", "command": command, "async": true }] }],
        "Stop": hook(HOOK_SECONDS),
        "SessionEnd": hook(HOOK_SECONDS),
    });
    Ok([
        (MANIFEST, json!({ "name": "pix", "description": DESCRIPTION })),
        (
            SERVERS,
            json!({ "mcpServers": { "pix": { "command": pix, "args": ["mcp", "--harness", "claude"] } } }),
        ),
        ("hooks/hooks.json", json!({ "hooks": hooks })),
    ])
}

fn read(folder: &Path, name: &str) -> Option<Value> {
    json::read_file(&folder.join(name))
}

/// The pix that the installed plugin runs.
pub fn binary(folder: &Path) -> Option<PathBuf> {
    Some(read(folder, SERVERS)?["mcpServers"]["pix"]["command"].as_str()?.into())
}

pub fn is_current(folder: &Path, pix: &Path) -> bool {
    contents(pix).is_ok_and(|all| all.into_iter().all(|(name, content)| read(folder, name) == Some(content)))
}

/// Returns whether anything had to change.
pub fn install(folder: &Path, pix: &Path) -> Result<bool> {
    if is_current(folder, pix) {
        return Ok(false);
    }
    check_ours(folder)?;
    for (name, content) in contents(pix)? {
        let file = folder.join(name);
        files::make_folder(file.parent().unwrap_or(folder))?;
        files::replace(&file, format!("{content:#}\n").as_bytes())?;
    }
    Ok(true)
}

/// Brings a plugin that an earlier pix wrote up to date. Returns whether there is a working one.
pub fn renew(folder: &Path) -> bool {
    binary(folder).is_some_and(|pix| pix.exists() && install(folder, &pix).is_ok())
}

/// Returns whether there was anything to remove.
pub fn uninstall(folder: &Path) -> Result<bool> {
    if !folder.exists() {
        return Ok(false);
    }
    check_ours(folder)?;
    // A skill that the user has made their own stays, and so only empty folders go.
    for (name, _) in contents("pix".as_ref())? {
        let file = folder.join(name);
        if file.exists() {
            fs::remove_file(&file).context(|| format!("cannot remove {}", file.display()))?;
        }
        file.parent().inspect(|inner| _ = fs::remove_dir(inner));
    }
    folder.ancestors().take(2).for_each(|emptied| _ = fs::remove_dir(emptied));
    Ok(true)
}

fn check_ours(folder: &Path) -> Result<()> {
    let description =
        read(folder, MANIFEST).and_then(|manifest| Some(manifest["description"].as_str()?.to_owned()));
    if description.is_some_and(|text| text.contains("`pix install claude`")) || files::list(folder).is_empty()
    {
        return Ok(());
    }
    Err(Error::failed(format!("{} holds something that pix did not write", folder.display()))
        .hint("Move that folder away, then try again."))
}
