//! Where `tracing`'s events go: to the log that all hosts share, or with `PIX_LOG` to a shell's stderr.

use std::fmt::{self, Write as _};
use std::io::{self, Write as _};
use std::path::PathBuf;
use std::{env, fs};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::{self, SubscriberExt};

use super::error::{Error, Result};
use super::{files, json, moment};

const FILE_BYTES: u64 = 4 * 1024 * 1024;
const MESSAGE_CHARACTERS: usize = 8_000;
/// The target of what plugins log. A host keeps all of that, whatever `PIX_LOG` says.
const FROM_LUA: &str = "lua";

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

/// One line of the hosts' log, which `pix plugin dev` follows.
#[derive(Debug, Serialize, Deserialize)]
pub struct LogLine {
    #[serde(serialize_with = "moment::serialize")]
    pub at: Timestamp,
    pub level: Level,
    pub session: String,
    pub plugin: Option<String>,
    pub message: String,
}

fn chosen_level() -> Result<Option<LevelFilter>> {
    let Some(chosen) = env::var("PIX_LOG").ok().filter(|chosen| !chosen.is_empty()) else { return Ok(None) };
    let unknown =
        |_| Error::usage(format!("PIX_LOG is off, error, warn, info, debug or trace, and not {chosen:?}"));
    chosen.parse().map(Some).map_err(unknown)
}

/// Does nothing without `PIX_LOG`, so that a quick command pays nothing for it.
pub fn to_stderr() -> Result<()> {
    let Some(level) = chosen_level()? else { return Ok(()) };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_target(false)
        .with_timer(tracing_subscriber::fmt::time::uptime())
        .with_span_events(FmtSpan::CLOSE);
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(level).with(lines));
    Ok(())
}

/// `session` is the short id of the host's session.
pub fn to_file(path: PathBuf, session: &str) {
    let level = chosen_level().ok().flatten().unwrap_or(LevelFilter::INFO).max(LevelFilter::INFO);
    let wanted = Targets::new().with_default(level).with_target(FROM_LUA, LevelFilter::DEBUG);
    let log = HostLog { path, session: session.to_owned() };
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(wanted).with(log));
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// For a failure that has no caller to return to.
pub fn failure(error: Error) {
    tracing::warn!("{error}");
    causes(&error);
}

pub fn causes(error: &Error) {
    error.causes().for_each(|cause| tracing::debug!("caused by: {cause}"));
}

pub fn from_lua(level: Level, plugin: Option<&str>, message: &str) {
    match level {
        Level::Debug => tracing::debug!(target: FROM_LUA, plugin, "{message}"),
        Level::Info => tracing::info!(target: FROM_LUA, plugin, "{message}"),
        Level::Warning => tracing::warn!(target: FROM_LUA, plugin, "{message}"),
        Level::Error => tracing::error!(target: FROM_LUA, plugin, "{message}"),
    }
}

struct HostLog {
    path: PathBuf,
    session: String,
}

impl<S: Subscriber> Layer<S> for HostLog {
    fn on_event(&self, event: &Event, _: layer::Context<S>) {
        let level = match *event.metadata().level() {
            tracing::Level::ERROR => Level::Error,
            tracing::Level::WARN => Level::Warning,
            tracing::Level::INFO => Level::Info,
            _ => Level::Debug,
        };
        let session = self.session.clone();
        let mut line = LogLine { at: Timestamp::now(), level, session, plugin: None, message: String::new() };
        event.record(&mut line);
        line.message = line.message.chars().take(MESSAGE_CHARACTERS).collect();
        // A log that cannot be written must not stop the host.
        let _ = self.append(&line);
    }
}

impl HostLog {
    /// Opens the file each time, since any host may have rotated it.
    fn append(&self, line: &LogLine) -> io::Result<()> {
        let path = &self.path;
        match fs::metadata(path) {
            Ok(log) if log.len() > FILE_BYTES => drop(fs::rename(path, path.with_extension("old"))),
            Ok(_) => {}
            Err(_) => drop(path.parent().map(files::make_folder)),
        }
        files::private_file().append(true).open(path)?.write_all(&json::line(line))
    }
}

impl Visit for LogLine {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "plugin" => self.plugin = Some(value.into()),
            _ => self.record_debug(field, &value),
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.message, " {name}={value:?}"),
        };
    }
}
