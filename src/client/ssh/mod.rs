//! Running pix on another machine, through the user's own OpenSSH.
//!
//! The remote shell only ever sees a fixed line. The arguments go through `wire.rs`, or, on a terminal, in base64.

mod crowding;
mod link;
pub mod serve;
mod sharing;
pub mod wire;

use std::io::{self, IsTerminal, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;
use tokio::sync::Notify;

use self::link::{Incoming, Link, Outgoing, Ssh, is_in_front};
use self::wire::{Heard, Request, SAME_VERSION, Sign};
use crate::base::error::{Context, Error, Kind, Result};
use crate::base::lines::{Line, Lines};
use crate::base::streams::Streams;
use crate::base::waiting::{self, Deadline};
use crate::base::{config, duration, json, limits, log, text};

const SSH_FAILED: i32 = 255;
const NOT_FOUND: i32 = 127;
const MISSED_PULSES: u32 = 3;

pub struct Machine {
    name: String,
    program: Option<String>,
}

pub fn is_machine_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "._@-".contains(character))
}

impl Machine {
    pub fn new(name: &str, config: &config::Remote) -> Result<Self> {
        if !is_machine_name(name) {
            return Err(Error::usage(format!("`{}` is no machine's name", text::one_line(name)))
                .hint("Give a name, USER@NAME, or an alias from ~/.ssh/config."));
        }
        Ok(Self { name: name.into(), program: config.programs.get(name).cloned() })
    }

    /// `role` is what follows `pix host` there.
    async fn argv(&self, options: &[&str], role: &str) -> Result<Vec<String>> {
        let line = match &self.program {
            Some(program) => format!("{program} host {role}"),
            // A shell that is not interactive seldom has these on its PATH.
            None => format!("sh -c 'PATH=$PATH:$HOME/.cargo/bin:$HOME/.local/bin; exec pix host {role}'"),
        };
        // The user's forwards would clash with those of their own ssh, and last as long as the shared connection.
        let always =
            ["-o", "ClearAllForwardings=yes", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15"];
        let own = [options, &always, &["--", &self.name, &line]].concat().into_iter().map(String::from);
        Ok(["ssh".into()].into_iter().chain(sharing::options(&self.name).await?).chain(own).collect())
    }

    /// Runs a command there in this one's place, and returns its exit code.
    pub async fn forward(&self, words: Vec<String>, deadline: Option<Deadline>) -> Result<i32> {
        let role = if deadline.is_some() { "--relay --pulse" } else { "--relay" };
        let connecting = async { self.connect(&self.argv(&["-T"], role).await?, true).await };
        if is_in_front() && io::stdout().is_terminal() {
            // A connection that is shared may have stalled, and on a terminal nothing would tell.
            if deadline.is_some() {
                Deadline::bound(deadline, &self.name, connecting).await??;
            }
            return self.forward_on_terminal(&words).await;
        }
        let Link { mut to, mut from, mut output } =
            Deadline::bound(deadline, &self.name, connecting).await??;
        let spent = deadline.map_or(Duration::ZERO, |deadline| deadline.since.elapsed());
        let input_wanted = Notify::new();
        let sending = async {
            to.send(&json::line(&Request { words, streams: Streams::here(), spent })).await;
            input_wanted.notified().await;
            to.send_input().await
        };
        // ssh itself would ignore a failed write, and a shared connection would keep stdout open after this has ended.
        let printing = async {
            match tokio::io::copy(&mut output, &mut tokio::io::stdout()).await {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(None),
                copied => copied.context(|| "cannot write the output".into()).map_err(Some),
            }
        };
        let following = async { self.follow(&mut from, deadline, &input_wanted).await.map_err(Some) };
        tokio::select! {
            ended = async { tokio::try_join!(following, printing) } => match ended {
                Ok((code, _)) => Ok(code),
                // Nobody reads the output any more.
                Err(None) => Ok(0),
                Err(Some(error)) => Err(error),
            },
            Err(error) = sending => Err(error).context(|| "cannot read standard input".into()),
        }
    }

    /// The far end keeps to the deadline by itself, so this end gives up only once that has fallen silent.
    async fn follow(
        &self,
        from: &mut Incoming,
        deadline: Option<Deadline>,
        input_wanted: &Notify,
    ) -> Result<i32> {
        let mut has_ended = false;
        loop {
            let heard = match deadline.filter(|_| !has_ended) {
                None => from.next().await,
                Some(deadline) => {
                    let end = deadline.end().max(Instant::now() + serve::PULSE * MISSED_PULSES);
                    tokio::time::timeout_at(end.into(), from.next())
                        .await
                        .map_err(|_| deadline.error(&self.name))?
                }
            };
            match heard {
                Some(Heard::Text(text)) => _ = io::stderr().write_all(&text),
                Some(Heard::Sign(Sign::WantsInput)) => input_wanted.notify_one(),
                Some(Heard::Sign(sign)) => has_ended |= sign == Sign::Ended,
                None => return from.ssh.exit_code().await.filter(|_| has_ended).ok_or_else(|| self.lost()),
            }
        }
    }

    async fn forward_on_terminal(&self, words: &[String]) -> Result<i32> {
        let role = format!("--remote {}", BASE64.encode(json::line(&words)));
        let argv = self.argv(&["-t", "-o", "LogLevel=ERROR"], &role).await?;
        match Ssh::start(&argv, [(); 3].map(|()| Stdio::inherit()))?.exit_code().await.unwrap_or(SSH_FAILED) {
            SSH_FAILED => {
                Err(Error::failed(format!("cannot reach {}, or the connection has ended", self.name))
                    .hint("If the command had begun, it may have had its effect there."))
            }
            NOT_FOUND => Err(self.unreachable(NOT_FOUND, "")),
            code => Ok(code),
        }
    }

    /// Returns once the far end waits for its request. With `is_shown`, ssh's remarks go to the user.
    async fn connect(&self, argv: &[String], is_shown: bool) -> Result<Link> {
        let (folder, mut tries) = (sharing::folder()?, 0);
        loop {
            let turn = crowding::turn_to_log_in(&folder, &self.name).await?;
            let level: &[String] = if tries == 0 { &[] } else { &[crowding::SAY_WHY.into()] };
            let mut link = Link::open(&[&argv[..1], level, &argv[1..]].concat())?;
            let (mut said, mut unshown) = (String::new(), String::new());
            while let Some(heard) = link.from.next().await {
                let Heard::Text(text) = heard else { return Ok(link) };
                for line in String::from_utf8_lossy(&text).split_inclusive('\n') {
                    said += line;
                    match is_shown && !crowding::is_about_crowd(line) {
                        true => _ = io::stderr().write_all(line.as_bytes()),
                        false => unshown += line,
                    }
                }
            }
            drop(turn);
            let code = link.from.ssh.exit_code().await.unwrap_or(SSH_FAILED);
            tries += 1;
            let pause = crowding::pause_after(tries, &said).filter(|_| code == SSH_FAILED);
            tokio::time::sleep(pause.ok_or_else(|| self.unreachable(code, &unshown))?).await;
        }
    }

    /// Starts a command with `--json` and no input, and never asks for a password.
    async fn start_unattended(&self, words: &[String]) -> Result<Link> {
        let mut link =
            self.connect(&self.argv(&["-T", "-o", "BatchMode=yes"], "--relay").await?, false).await?;
        let request = Request { words: [&["--json".into()], words].concat(), ..Request::default() };
        link.to.send(&json::line(&request)).await;
        link.to.send(b"").await;
        Ok(link)
    }

    /// The command's `--json` value. Like a search that finds nothing, it may have failed and printed one.
    pub async fn call(&self, words: &[String], limit: Duration) -> Result<Value> {
        let running = async {
            let Link { to: _to, mut from, output } = self.start_unattended(words).await?;
            let (mut printed, mut said, mut has_ended) = (Vec::new(), Vec::new(), false);
            let reading = async {
                let count = output.take(limits::OUTPUT_BYTES as u64).read_to_end(&mut printed).await;
                match count.context(|| "cannot read from ssh".into())? < limits::OUTPUT_BYTES {
                    true => Ok(()),
                    false => {
                        Err(limits::too_large(&format!("the answer of {}", self.name), limits::OUTPUT_BYTES))
                    }
                }
            };
            let listening = async {
                while let Some(heard) = from.next().await {
                    match heard {
                        Heard::Text(text) if said.len() < limits::MESSAGE_BYTES => said.extend(text),
                        other => has_ended |= other == Heard::Sign(Sign::Ended),
                    }
                }
                Ok(())
            };
            tokio::try_join!(reading, listening)?;
            let code = from.ssh.exit_code().await.filter(|_| has_ended).ok_or_else(|| self.lost())?;
            // A remote shell's start-up files may print something first.
            let last_line = printed.trim_ascii().rsplit(|byte| *byte == b'\n').next();
            match last_line.and_then(|line| json::parse::<Value>(line).ok()) {
                Some(value) if code == 0 => Ok(value),
                value => Err(self.failure(&String::from_utf8_lossy(&said)).data(value)),
            }
        };
        let late = |_| {
            Error::new(Kind::Timeout, format!("{} did not answer in {}", self.name, duration::brief(limit)))
        };
        tokio::time::timeout(limit, waiting::shown(&self.name, running)).await.map_err(late)?
    }

    /// The values that a streaming command prints. None if the machine cannot be reached.
    pub async fn stream(&self, words: &[String]) -> Option<Stream> {
        let Link { to, from, output } = self.start_unattended(words).await.map_err(log::failure).ok()?;
        Some(Stream { lines: Lines::new(output, limits::FRAME_BYTES), from, _to: to })
    }

    fn failure(&self, said: &str) -> Error {
        Error::failed(format!("{}: {}", self.name, text::one_line(said.trim()).trim_start_matches("error: ")))
    }

    /// Why the command has not begun.
    fn unreachable(&self, code: i32, said: &str) -> Error {
        let (name, said) = (&self.name, text::one_line(said.trim()));
        let because = if said.is_empty() { said } else { format!(": {said}") };
        match code {
            SSH_FAILED => Error::failed(format!("cannot reach {name}{because}"))
                .hint(format!("Check that `ssh {name}` works.")),
            NOT_FOUND => Error::failed(format!("pix is not on the PATH of {name}"))
                .hint("Install it there, or name it under [remote.programs] in config.toml."),
            _ => Error::failed(format!("pix did not start on {name}{because}")).hint(SAME_VERSION),
        }
    }

    fn lost(&self) -> Error {
        Error::failed(format!("the connection to {} ended before the command did", self.name))
            .hint("It may have had its effect there. A message arrives whole or not at all.")
    }
}

pub struct Stream {
    lines: Lines<ChildStdout>,
    from: Incoming,
    /// Closing it would hang up.
    _to: Outgoing,
}

impl Stream {
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            let line = tokio::select! {
                line = self.lines.next() => line.ok()??,
                // Or a full stderr would hold the command up.
                Some(_) = self.from.next() => continue,
            };
            if let Line::Text(line) = line
                && let Ok(value) = json::parse(&line)
            {
                return Some(value);
            }
        }
    }
}
