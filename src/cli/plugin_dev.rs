//! `pix plugin dev`: follows the hosts' log, and trusts a person's saves meanwhile.

use std::collections::HashSet;

use super::context::Cli;
use super::plugin_saves;
use crate::base::error::Result;
use crate::base::log::{Level, LogLine};
use crate::base::tail::Tail;
use crate::base::watch::Watcher;
use crate::base::{moment, signals, streams, text};
use crate::ui::{self, Style};

pub fn follow(cli: &Cli, only: Option<&str>) -> Result<()> {
    let path = cli.paths().log();
    let mut tail = Tail::from_end(&path);
    let mut watcher = Watcher::new();
    let count = cli.directory.live()?.len();
    let is_person = cli.directory.caller.is_none();
    // Read before "Following" is printed, or a save just after that would be taken for an earlier change.
    let earlier = if is_person { plugin_saves::earlier_changes(cli) } else { HashSet::new() };
    ui::note(&format!("Following plugins in running sessions ({count} now). Ctrl+C stops."));
    let following = async {
        loop {
            watcher.watch([path.clone()]);
            watcher.changed().await;
            let entries =
                tail.new_lines().into_iter().filter_map(|line| serde_json::from_slice::<LogLine>(&line).ok());
            // A failure to load has no plugin of its own, and names it in the text.
            let is_wanted = |entry: &LogLine, name| {
                entry.plugin.as_ref().map_or(entry.message.contains(name), |own| own == name)
            };
            entries
                .filter(|entry| only.is_none_or(|name| is_wanted(entry, name)))
                .for_each(|entry| print(cli, &entry));
        }
    };
    signals::run_until_signal(async {
        tokio::select! {
            ended = following => ended,
            ended = plugin_saves::follow_saves(cli, earlier), if is_person => ended,
        }
    })?
}

fn print(cli: &Cli, entry: &LogLine) {
    if cli.wants_json {
        return ui::print(&serde_json::json!(entry).to_string());
    }
    let colour = streams::stdout().has_colour;
    let time = entry.at.to_zoned_datetime(moment::local_zone()).strftime("%H:%M:%S").to_string();
    let session = cli
        .directory
        .find(&entry.session)
        .ok()
        .flatten()
        .map_or(entry.session.clone(), |peer| peer.session.label());
    let message = entry.message.lines().map(text::one_line).collect::<Vec<_>>().join("\n    ");
    let message = match entry.level {
        Level::Debug => Style::Dim.paint(&message, colour),
        Level::Info => message,
        Level::Warning => Style::Yellow.paint(&format!("warning: {message}"), colour),
        Level::Error => Style::Red.paint(&format!("error: {message}"), colour),
    };
    let plugin = Style::Bold.paint(entry.plugin.as_deref().unwrap_or("pix"), colour);
    ui::print(&format!(
        "{} {} {plugin}: {message}",
        Style::Dim.paint(&time, colour),
        Style::Cyan.paint(&session, colour)
    ));
}
