//! Opens a window in the background.

use std::path::Path;
use std::time::{Duration, Instant};

use super::pane::Pane;
use super::{ENDING_WAIT, attempt, failure, is_server_ending, own_socket};
use crate::base::backoff::Backoff;
use crate::base::error::Result;
use crate::base::text;

/// Where windows open for a caller outside tmux.
const SESSION: &str = "pix";

const MOST_REFUSALS: usize = 3;
const NAME_COLUMNS: usize = 48;

/// Opens a window that does not take the focus, and returns its pane and that pane's pid.
pub async fn open(session: Option<&str>, name: &str, argv: &[&str], marker: &str) -> Result<(Pane, u32)> {
    let name = keep_format(&text::fit(&text::one_line(name), NAME_COLUMNS));
    let report = "#{pane_pid} #{window_id} #{pane_id} #{socket_path}";
    // More than one argument, or tmux would start a shell.
    let rest = [&["-d", "-P", "-F", report, "-n", &name, "--"], argv].concat();
    let own_name = session.unwrap_or(SESSION);
    let (target, own_name) = (format!("={own_name}:"), keep_format(own_name));
    let (in_ours, new_session) = (["new-window", "-t", &target], ["new-session", "-s", &own_name]);
    let socket = own_socket().filter(|socket| session.is_none() && Path::new(socket).exists());
    let mut ways =
        socket.iter().map(|_| &["new-window"][..]).chain([&in_ours[..], &new_session].into_iter().cycle());
    let (started, mut backoff) = (Instant::now(), Backoff::up_to(Duration::from_millis(50)));
    let mut refusals = 0;
    loop {
        let way = ways.next().unwrap_or(&new_session);
        let said = match attempt(None, &[way, &rest].concat()).await? {
            Ok(line) => {
                return read_report(&line, marker).ok_or_else(|| failure(way, &format!("it said `{line}`")));
            }
            Err(said) => said,
        };
        // Someone else may make the session between our two ways, so each is tried a few times.
        if is_server_ending(&said) && started.elapsed() < ENDING_WAIT {
            backoff.pause().await;
        } else if way == new_session {
            refusals += 1;
            if refusals == MOST_REFUSALS {
                return Err(failure(way, &said));
            }
        }
    }
}

fn read_report(line: &str, marker: &str) -> Option<(Pane, u32)> {
    let [pid, window, id, socket] = line.splitn(4, ' ').collect::<Vec<_>>().try_into().ok()?;
    let pane = Pane {
        socket: socket.into(),
        id: id.into(),
        window: Some(window.into()),
        marker: Some(marker.into()),
    };
    Some((pane, pid.parse().ok()?))
}

fn keep_format(text: &str) -> String {
    text.replace('#', "##")
}
