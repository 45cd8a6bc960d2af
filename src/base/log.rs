//! The log that all hosts share, one JSON entry a line. `pix plugin dev` follows it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{files, json, moment};

const FILE_BYTES: u64 = 4 * 1024 * 1024;
const MESSAGE_CHARACTERS: usize = 8_000;

/// The file, and the session's short id.
static DESTINATION: OnceLock<(PathBuf, String)> = OnceLock::new();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Debug,
    #[default]
    Info,
    #[serde(alias = "warn")]
    Warning,
    Error,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct LogLine {
    #[serde(serialize_with = "moment::serialize")]
    pub at: Timestamp,
    pub level: Level,
    pub session: String,
    pub plugin: Option<String>,
    pub message: String,
}

pub fn start(file: PathBuf, session: &str) {
    DESTINATION.get_or_init(|| (file, session.to_owned()));
    std::panic::set_hook(Box::new(|panic| write(Level::Error, None, &panic.to_string())));
}

pub fn warn(message: impl std::fmt::Display) {
    write(Level::Warning, None, &message.to_string());
}

/// Opens the file each time, since any host may have rotated it. A log that cannot be written is no failure.
pub fn write(level: Level, plugin: Option<&str>, message: &str) {
    let Some((path, session)) = DESTINATION.get() else { return };
    match fs::metadata(path) {
        Ok(log) if log.len() > FILE_BYTES => drop(fs::rename(path, path.with_extension("old"))),
        Ok(_) => {}
        Err(_) => drop(path.parent().map(files::make_folder)),
    }
    let message = message.chars().take(MESSAGE_CHARACTERS).collect();
    let entry = LogLine {
        at: Timestamp::now(),
        level,
        session: session.clone(),
        plugin: plugin.map(Into::into),
        message,
    };
    let _ =
        files::private_file().append(true).open(path).and_then(|mut log| log.write_all(&json::line(&entry)));
}
