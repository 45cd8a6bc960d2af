//! Child processes that end, with everything they started, when they are no longer wanted.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tracing::Instrument;

use super::error::{Context, Result};
use super::{limits, process_table};

/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(250);
/// A program's own children can keep its output open after it has ended.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(100);

/// The process groups of running programs. Global, so that a signal or a watchdog can end them while their
/// owner is stuck.
static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Program {
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    /// None removes a variable.
    pub env: BTreeMap<String, Option<String>>,
    pub stdin: Option<Vec<u8>>,
    /// Keep only this many last bytes of each output, however much comes.
    pub tail: Option<usize>,
    /// It ends with this process, even if that is killed. This costs one more process.
    pub is_tied: bool,
}

pub struct Output {
    /// 128 + n after a signal, as in a shell.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Dropping the future ends the program.
pub async fn run(program: Program) -> Result<Output> {
    // Only its name is logged, as the arguments may hold keys.
    let span = tracing::debug_span!("program", name = program.argv.first());
    run_to_end(program).instrument(span).await
}

async fn run_to_end(program: Program) -> Result<Output> {
    let name = program.argv.first().map_or("", String::as_str);
    let mut command = Command::new(name);
    let tie = program.is_tied.then(start_tie).transpose().context(|| format!("cannot run {name}"))?;
    let leader = tie.as_ref().and_then(Child::id);
    command.process_group(leader.unwrap_or(0).cast_signed());
    command.args(program.argv.iter().skip(1)).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.stdin(if program.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
    for (variable, value) in &program.env {
        match value {
            Some(value) => command.env(variable, value),
            None => command.env_remove(variable),
        };
    }
    if let Some(cwd) = &program.cwd {
        cwd.metadata().context(|| format!("cannot run {name} in {}", cwd.display()))?;
        command.current_dir(cwd);
    }
    let mut child = command.spawn().context(|| format!("cannot run {name}"))?;
    let group = Group::new(leader.or(child.id()));
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let mut output = Output { code: 0, stdout: Vec::new(), stderr: Vec::new() };
    let feed = async {
        if let (Some(mut pipe), Some(text)) = (stdin, &program.stdin) {
            let _ = pipe.write_all(text).await;
        }
        Ok(())
    };
    let status = {
        let exchange = async {
            tokio::try_join!(
                feed,
                drain(stdout, &mut output.stdout, program.tail),
                drain(stderr, &mut output.stderr, program.tail)
            )
        };
        tokio::pin!(exchange);
        tokio::select! {
            exchanged = &mut exchange => exchanged.map(|_| child.wait())?.await,
            status = child.wait() => {
                tokio::time::timeout(LAST_OUTPUT_WAIT, exchange).await.ok().transpose()?;
                status
            }
        }
    };
    let status = status.context(|| format!("cannot wait for {name}"))?;
    group.release();
    if let Some(mut tie) = tie {
        // Keep the shell's input open until the shell is dead, or it would kill what the program left running.
        let _input = tie.stdin.take();
        let _ = tie.kill().await;
    }
    Ok(Output { code: status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)), ..output })
}

/// A shell that leads a new process group, and kills it when its input closes. The kernel closes that when pix dies.
fn start_tie() -> io::Result<Child> {
    let mut command = Command::new("sh");
    command.args(["-c", "read -r _; kill -s KILL 0"]).process_group(0).current_dir("/");
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>, tail: Option<usize>) -> Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(bytes).await.context(|| "cannot read the program's output".into())? > 0 {
        bytes.drain(..bytes.len().saturating_sub(tail.unwrap_or(usize::MAX)));
        if bytes.len() > limits::OUTPUT_BYTES {
            return Err(limits::too_large("the program's output", limits::OUTPUT_BYTES));
        }
    }
    Ok(())
}

fn groups() -> MutexGuard<'static, Vec<Pid>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Group(Option<Pid>);

impl Group {
    fn new(leader: Option<u32>) -> Self {
        let leader = leader.and_then(|pid| Pid::from_raw(pid.cast_signed()));
        groups().extend(leader);
        Self(leader)
    }

    /// For a program that ended by itself: what it left running in the background is not killed.
    fn release(mut self) {
        let leader = self.0.take();
        groups().retain(|group| Some(*group) != leader);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let Some(leader) = self.0 else { return };
        let _: io::Result<_> = thread::Builder::new().spawn(move || end(&[leader]));
    }
}

fn end(leaders: &[Pid]) {
    let signal_all = |signal| leaders.iter().for_each(|leader| _ = kill_process_group(*leader, signal));
    signal_all(Signal::TERM);
    let started = Instant::now();
    while leaders.iter().any(|leader| test_kill_process_group(*leader).is_ok()) {
        if started.elapsed() > GRACE {
            signal_all(Signal::KILL);
            break;
        }
        thread::sleep(Duration::from_millis(5));
    }
    groups().retain(|group| !leaders.contains(group));
}

/// Kills other pix processes, and ends the programs that they run, as they would have done at their own end.
pub fn kill_with_programs(owners: impl Iterator<Item = u32>) {
    // One of those programs may have started this process.
    let spared: Vec<_> = process_table::ancestors().chain([std::process::id()]).collect();
    let mut leaders = Vec::new();
    for owner in owners {
        let mut programs = process_table::children_of(owner);
        // What it has detached, such as a session without a terminal, is meant to outlive it.
        let is_attached =
            |pid| process_table::session_leader_of(pid) == process_table::session_leader_of(owner);
        programs.retain(|pid| is_attached(*pid) && !spared.contains(pid));
        process_table::signal(owner, Signal::KILL);
        leaders.extend(programs.into_iter().filter_map(|pid| Pid::from_raw(pid.cast_signed())));
    }
    end(&leaders);
}

/// Call before the program ends.
pub fn end_all() {
    let leaders = groups().clone();
    end(&leaders);
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;
    use crate::base::process::Process;

    #[test]
    fn a_killed_owners_programs_end_and_what_it_detached_goes_on() {
        let detach = "console.log('' + child_process.spawn('sleep', ['600'], { detached: true }).pid)";
        let mut command = std::process::Command::new("bash");
        command.args(["-c", "set -m; sleep 600 & echo $!; exec node -e \"$0\"", detach]);
        let mut owner = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut pids = BufReader::new(owner.stdout.take().unwrap()).lines();
        let mut next = || Process::find(pids.next().unwrap().unwrap().parse().unwrap()).unwrap();
        let (program, detached) = (next(), next());

        kill_with_programs([owner.id()].into_iter());
        let has_ended =
            crate::base::signals::executor().unwrap().block_on(program.ends_within(Duration::from_secs(60)));
        let goes_on = detached.is_running();
        [program, detached].iter().for_each(|process| process.signal(Signal::KILL));
        assert_eq!(owner.wait().unwrap().signal(), Some(Signal::KILL.as_raw()));
        assert_eq!((has_ended, goes_on), (true, true));
    }
}
