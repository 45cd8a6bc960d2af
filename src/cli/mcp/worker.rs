//! `pix host --tool`: the process that runs Lua for one MCP request. So each call has the latest plugins and its
//! own session's folder, and a plugin that prints, hangs or crashes cannot disturb the protocol.
//!
//! It reads one line of JSON and answers with one. Its stderr is progress, and the end of its stdin cancels it.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustix::process::Signal;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use crate::base::binary;
use crate::base::error::{Context, Error, Result};
use crate::base::paths::Paths;
use crate::base::{detached, json};
use crate::client::sessions::{Caller, Directory};
use crate::lua::shell::Shell;
use crate::lua::shell::tools::ToolDeclaration;
use crate::plugin::{self, command::Args};

#[derive(Serialize, Deserialize)]
pub enum WorkerRequest {
    List,
    /// `hops` stands for the count that an unknown caller lacks.
    Call {
        name: String,
        args: Args,
        hops: u32,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub tools: Vec<ToolDeclaration>,
    /// A change to any of these may change the tools.
    pub watched: Vec<PathBuf>,
}

impl Listing {
    pub fn none(paths: &Paths) -> Self {
        Self { tools: Vec::new(), watched: plugin::places(paths) }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub text: Result<String>,
    /// An unknown caller has sent a message.
    pub has_sent: bool,
}

pub struct Worker<'a> {
    pub paths: &'a Paths,
    pub caller: Option<&'a Caller>,
    pub cwd: Option<PathBuf>,
}

impl Worker<'_> {
    /// Dropping the future cancels the request.
    pub async fn run<T: DeserializeOwned>(
        &self,
        request: &WorkerRequest,
        note: impl Fn(String),
    ) -> Result<T> {
        let mut command = Command::new(binary::own(self.paths));
        command.args(["host", "--tool"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Caller::pass_on(self.caller, command.as_std_mut());
        self.cwd.iter().for_each(|cwd| _ = command.current_dir(cwd));
        // A tool may leave work behind that should outlast the agent.
        detached::prepare(command.as_std_mut());
        let doing = || "cannot run the tool".to_owned();
        let mut child = command.spawn().context(doing)?;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Error::failed(doing()));
        };
        stdin.write_all(&json::line(request)).await.context(doing)?;
        let (mut answers, mut notes) = (BufReader::new(stdout).lines(), BufReader::new(stderr).split(b'\n'));
        let mut last_note = String::new();
        loop {
            tokio::select! {
                biased;
                Ok(Some(line)) = notes.next_segment() => {
                    last_note = String::from_utf8_lossy(&line).into_owned();
                    note(last_note.clone());
                }
                answer = answers.next_line() => return match answer.context(doing)? {
                    Some(answer) => serde_json::from_str(&answer).context(doing),
                    None => Err(Error::failed(format!("the tool ended without a result. {last_note}").trim())),
                },
            }
        }
    }
}

pub fn serve(directory: &Directory) -> Result<()> {
    let doing = || "`pix host --tool` is for `pix mcp` to start".to_owned();
    let (mut input, mut output) = take_pipes().context(doing)?;
    let mut line = String::new();
    input.read_line(&mut line).context(doing)?;
    let request = json::parse_own(line.as_bytes()).context(doing)?;
    let has_answered = Arc::new(AtomicBool::new(false));
    let is_over = has_answered.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut input, &mut io::sink());
        if !is_over.load(Ordering::SeqCst) {
            let _ = rustix::process::kill_process(rustix::process::getpid(), Signal::TERM);
        }
    });
    let mut answer = |line: Vec<u8>| {
        has_answered.store(true, Ordering::SeqCst);
        let _ = output.write_all(&line);
    };
    let shell = Shell::new(directory.clone(), false)?;
    match request {
        WorkerRequest::List => {
            let (tools, watched) = shell.tools();
            answer(json::line(&Listing { tools, watched }));
            Ok(())
        }
        WorkerRequest::Call { name, args, hops } => shell
            .run_tool(&name, args, hops, |text, has_sent| answer(json::line(&Outcome { text, has_sent }))),
    }
}

/// What a plugin prints becomes progress, and what it reads is empty.
fn take_pipes() -> io::Result<(io::BufReader<File>, File)> {
    let [input, output] =
        [io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?];
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((io::BufReader::new(input.into()), output.into()))
}
