//! Adds pix's MCP server to Codex, and checks that its sessions can be reached.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;

use super::folder::{FOLDER, ID};
use super::mcp_entry;
use super::server::{self, Client};
use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::{files, socket};
use crate::harness::setup::{self, Change, Setup};
use crate::state::live::record;
use crate::ui::check::Check;

const PROBE_WAIT: Duration = Duration::from_secs(5);

pub struct McpServer;

#[async_trait(?Send)]
impl Setup for McpServer {
    async fn install(&self, paths: &Paths, pix: &Path) -> Result<Change> {
        if !is_on_path() {
            let sentence = "`codex` is not on PATH, so only its history is added. Run this again once it is.";
            return Ok(Change { sentence: sentence.into(), ..Change::default() });
        }
        let (has_changed, file) = (mcp_entry::install(&FOLDER.here(paths), pix).await?, settings_file(paths));
        let sentence = match has_changed {
            true => format!(
                "Added the MCP server `pix` to {file}, with Codex's own commands.\n\
                 New Codex sessions load it; restart those that are open."
            ),
            false => format!("The MCP server `pix` in {file} is up to date."),
        };
        Ok(Change { has_changed, sentence, ..Change::default() })
    }

    async fn uninstall(&self, paths: &Paths) -> Result<Change> {
        let has_changed = is_on_path() && FOLDER.here(paths).exists() && mcp_entry::uninstall().await?;
        Ok(Change {
            has_changed,
            sentence: format!("Removed the MCP server `pix` from {}.", settings_file(paths)),
            ..Change::default()
        })
    }

    async fn doctor(&self, paths: &Paths) -> Vec<Check> {
        vec![setup::verdict_of_probe(ID, probe(paths).await)]
    }
}

async fn probe(paths: &Paths) -> Result<String> {
    if !is_on_path() {
        return Ok("`codex` is not on PATH".into());
    }
    let server = mcp_entry::registered().await?.unwrap_or_default();
    if !server["transport"]["command"].as_str().is_some_and(|pix| Path::new(pix).exists()) {
        let problem = format!("{} has no working MCP server `pix`", settings_file(paths));
        return Err(Error::failed(problem).hint("Run `pix install codex`."));
    }
    let listed =
        record::read_all(&paths.live()).iter().filter(|(_, record)| record.session.harness == ID).count();
    let socket = server::daemon_socket(&FOLDER.here(paths));
    if !socket::is_listening(&socket) {
        return setup::count_reachable(listed, 0);
    }
    let asking = async {
        let (client, ..) = Client::at(&socket).await?;
        let ids: Vec<_> = client.loaded_sessions().await?.into_iter().map(|thread| thread.id).collect();
        let unlisted = setup::unlisted(paths, &ids).len();
        setup::count_reachable(listed + unlisted, unlisted)
    };
    let silent =
        |_| Err(Error::failed("its daemon does not answer").hint("Run `codex app-server daemon restart`."));
    tokio::time::timeout(PROBE_WAIT, asking).await.unwrap_or_else(silent)
}

fn is_on_path() -> bool {
    !files::on_path("codex").is_empty()
}

fn settings_file(paths: &Paths) -> String {
    paths.abbreviate(&FOLDER.here(paths).join("config.toml"))
}
