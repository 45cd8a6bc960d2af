//! Registers `pix mcp` with Codex, through Codex's own commands, which keep the comments and links of its settings.

use std::env;
use std::path::Path;

use serde_json::{Value, json};

use super::server::Client;
use crate::base::children::{self, Program};
use crate::base::error::{Error, Result};
use crate::base::{files, json};
use crate::window::environment::LOCATION_VARIABLES;

const ARGS: [&str; 3] = ["mcp", "--harness", "codex"];
/// Codex's default would cut off a tool that waits for another session's answer.
const TOOL_SECONDS: u32 = 24 * 3600;

async fn codex_mcp(args: impl IntoIterator<Item = String>) -> Result<Vec<u8>> {
    let argv = ["codex".into(), "mcp".into()].into_iter().chain(args).collect();
    let output = children::run(Program { argv, ..Program::default() }).await?;
    match output.code {
        0 => Ok(output.stdout),
        _ => Err(Error::failed(format!(
            "`codex mcp` failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}

/// The server called pix in Codex's settings.
pub async fn registered() -> Result<Option<Value>> {
    let listed = codex_mcp(["list", "--json"].map(String::from)).await?;
    let servers: Vec<Value> = json::parse(&listed).unwrap_or_default();
    match servers.into_iter().find(|server| server["name"] == "pix") {
        Some(server) if server["transport"]["args"][0] != "mcp" => {
            Err(Error::failed("Codex has another MCP server called pix").hint("Rename it, then try again."))
        }
        found => Ok(found),
    }
}

/// Returns whether anything had to change.
pub async fn install(home: &Path, pix: &Path) -> Result<bool> {
    files::make_folder(home)?;
    // Codex gives an MCP server almost no variables by itself.
    let variables: Vec<_> =
        LOCATION_VARIABLES.iter().filter_map(|name| Some((*name, env::var(name).ok()?))).collect();
    let earlier = registered().await?.unwrap_or_default();
    let transport = &earlier["transport"];
    let is_current = transport["command"] == json!(pix)
        && transport["args"] == json!(ARGS)
        && variables.iter().all(|(name, value)| transport["env"][name] == *value);
    let has_timeout = !earlier["tool_timeout_sec"].is_null();
    if is_current && has_timeout {
        return Ok(false);
    }
    if earlier.is_null() {
        let words = ["add", "pix", "--", &pix.to_string_lossy()].map(String::from);
        codex_mcp(words.into_iter().chain(ARGS.map(String::from))).await?;
    }
    // Key by key, so that what the user has added to the entry stays.
    let mut settings = vec![("command".to_owned(), json!(pix)), ("args".into(), json!(ARGS))];
    settings.extend(variables.into_iter().map(|(name, value)| (format!("env.{name}"), value.into())));
    settings.extend((!has_timeout).then(|| ("tool_timeout_sec".into(), TOOL_SECONDS.into())));
    Client::with_brief_server(async |client| {
        for (key, value) in settings {
            client.write_setting(&format!("mcp_servers.pix.{key}"), value).await?;
        }
        Ok(true)
    })
    .await
}

/// Returns whether there was anything to remove.
pub async fn uninstall() -> Result<bool> {
    if registered().await?.is_none() {
        return Ok(false);
    }
    codex_mcp(["remove", "pix"].map(String::from)).await.map(|_| true)
}
