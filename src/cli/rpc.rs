//! `pix rpc`: Pi's RPC protocol on stdin and stdout, for a session that is already running.
//!
//! Each direction has a thread that blocks, so that neither waits for the other and a line crosses no thread.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::base::error::{Context, Error, Result};
use crate::base::{json, limits, streams};
use crate::client::connection::{self, Client};
use crate::client::protocol::MOVES;
use crate::client::relayed::{self, Answer};
use crate::client::rpc;
use crate::client::sessions::{Caller, Directory};
use crate::state::live::{Address, Peer};
use crate::state::session::SessionId;
use crate::ui;

const BUFFER_BYTES: usize = 256 * 1024;

/// What it takes to respond to a command without Pi.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Heading {
    id: Option<Box<RawValue>>,
    r#type: Option<String>,
}

impl Heading {
    fn failure(&self, error: &Error) -> Vec<u8> {
        #[derive(Serialize)]
        struct Failure<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a RawValue>,
            r#type: &'a str,
            command: &'a str,
            success: bool,
            error: String,
        }
        let (id, command) = (self.id.as_deref(), self.r#type.as_deref().unwrap_or("parse"));
        json::line(&Failure { id, r#type: "response", command, success: false, error: error.explain() })
    }
}

#[derive(Default)]
struct State {
    /// None while the client is between sessions or hosts. Commands then wait.
    connection: Option<Arc<UnixStream>>,
    is_moving: bool,
    pending: BTreeMap<u64, Heading>,
    has_input_ended: bool,
}

impl State {
    fn is_done(&self) -> bool {
        self.has_input_ended && self.pending.is_empty()
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn when(&self, is_ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.changed
            .wait_while(self.state(), |state| !is_ready(state))
            .unwrap_or_else(PoisonError::into_inner)
    }
}

enum Ending {
    Done,
    Lost,
    /// The response is held back until the client is there.
    Move {
        to: SessionId,
        response: Vec<u8>,
        heading: Heading,
    },
}

/// What becomes of a prompt that arrives during someone else's run.
#[derive(Clone, Copy, PartialEq)]
pub enum Prompts {
    /// It is refused, or joins the run if it says so.
    AsInPi,
    /// It waits for its turn.
    InTurn,
}

pub async fn run(directory: &Directory, mut peer: Peer, prompts: Prompts) -> Result<()> {
    let (paths, shared) = (&directory.paths, Arc::<Shared>::default());
    let mut client = rpc::subscribe(paths, &mut peer).await?;
    let for_input = shared.clone();
    thread::Builder::new()
        .spawn(move || forward_input(&for_input, prompts))
        .context(|| "cannot start".into())?;
    let mut output = Output::new(client, &shared)?;
    loop {
        let pumping = tokio::task::spawn_blocking(move || (output.forward(), output));
        let (ending, kept) = pumping.await.context(|| "cannot read from the session".into())?;
        output = kept;
        client = match ending? {
            Ending::Done => return Ok(()),
            Ending::Move { to, response, heading } => match join(directory, to).await {
                Ok((next, client)) => {
                    peer = next;
                    ui::write(&response);
                    client
                }
                Err(error) => {
                    ui::write(&heading.failure(&error));
                    output.open_for_commands();
                    continue;
                }
            },
            Ending::Lost => {
                let unanswered = std::mem::take(&mut shared.state().pending);
                let lost = Error::failed("The connection to the session was lost before it responded");
                unanswered.values().for_each(|heading| ui::write(&heading.failure(&lost)));
                let client = rpc::resubscribe(paths, &mut peer)
                    .await?
                    .ok_or_else(|| connection::closed(&peer.session))?;
                ui::warn("the session's host has restarted, so events may be missing");
                client
            }
        };
        output = Output::new(client, &shared)?;
    }
}

async fn join(directory: &Directory, id: SessionId) -> Result<(Peer, Client)> {
    match directory.address_of(&Caller::of(id))? {
        Address::Running(mut peer) => {
            rpc::subscribe(&directory.paths, &mut peer).await.map(|client| (peer, client))
        }
        Address::Closed(session) => Err(connection::closed(&session)),
    }
}

fn forward_input(shared: &Shared, prompts: Prompts) {
    streams::want_input();
    let mut input = io::stdin().lock();
    for call in 0_u64.. {
        let mut line = Vec::new();
        if !input
            .by_ref()
            .take(limits::REQUEST_BYTES as u64)
            .read_until(b'\n', &mut line)
            .is_ok_and(|count| count > 0)
        {
            break;
        }
        if line.len() == limits::REQUEST_BYTES && !line.ends_with(b"\n") {
            let _ = input.skip_until(b'\n');
        }
        let command = String::from_utf8_lossy(&line);
        let command = command.trim_end_matches(['\n', '\r']);
        let heading: Heading = serde_json::from_str(command).unwrap_or_default();
        let request = json::line(
            &json!({ "type": "rpc", "id": call.to_string(), "command": command, "inTurn": prompts == Prompts::InTurn }),
        );
        if request.len() > limits::REQUEST_BYTES {
            ui::write(&heading.failure(&limits::too_large("The command", limits::REQUEST_BYTES)));
            continue;
        }
        // A move switches to another connection, so it waits until every earlier command has its response.
        let is_move = heading.r#type.as_deref().is_some_and(|kind| MOVES.contains(&kind));
        let mut state = shared.when(|state| {
            state.connection.is_some() && !state.is_moving && (!is_move || state.pending.is_empty())
        });
        state.is_moving = is_move;
        state.pending.insert(call, heading);
        let connection = state.connection.clone();
        drop(state);
        // The other thread notices a connection that has ended.
        let _ = connection.map(|connection| (&*connection).write_all(&request));
    }
    let mut state = shared.when(|state| state.connection.is_some() && !state.is_moving);
    state.has_input_ended = true;
    if let Some(connection) = state.connection.as_ref().filter(|_| state.is_done()) {
        let _ = connection.shutdown(Shutdown::Both);
    }
}

struct Output {
    shared: Arc<Shared>,
    connection: Arc<UnixStream>,
    reader: BufReader<io::Chain<io::Cursor<Vec<u8>>, UnixStream>>,
}

impl Output {
    fn new(client: Client, shared: &Arc<Shared>) -> Result<Self> {
        let doing = || "cannot use the connection".into();
        let (read_ahead, connection) = client.into_blocking().context(doing)?;
        let incoming = io::Cursor::new(read_ahead).chain(connection.try_clone().context(doing)?);
        let reader = BufReader::with_capacity(BUFFER_BYTES, incoming);
        let output = Self { shared: shared.clone(), connection: connection.into(), reader };
        output.open_for_commands();
        Ok(output)
    }

    fn open_for_commands(&self) {
        let mut state = self.shared.state();
        (state.connection, state.is_moving) = (Some(self.connection.clone()), false);
        self.shared.changed.notify_all();
    }

    fn forward(&mut self) -> Result<Ending> {
        let event_start = relayed::event_start("rpc", rpc::SUBSCRIPTION);
        let (mut line, mut printed) = (Vec::new(), Vec::new());
        let ending = loop {
            if self.shared.state().is_done() {
                break Ending::Done;
            }
            self.take_events(&event_start, &mut printed);
            // Whatever has arrived together goes out together.
            if !printed.is_empty() && (printed.len() > BUFFER_BYTES || !self.reader.buffer().contains(&b'\n'))
            {
                ui::write(&printed);
                printed.clear();
            }
            line.clear();
            if self.reader.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
                let mut state = self.shared.state();
                state.connection = None;
                break if state.is_done() { Ending::Done } else { Ending::Lost };
            }
            if let Some(record) = relayed::record_in(&line, &event_start) {
                printed.extend_from_slice(record);
                printed.push(b'\n');
            } else if let Some(moved) = self.take_response(&line, &mut printed)? {
                break moved;
            }
        };
        ui::write(&printed);
        Ok(ending)
    }

    /// Copies the complete events straight out of the read buffer, since a streamed answer has thousands of them.
    fn take_events(&mut self, event_start: &str, printed: &mut Vec<u8>) {
        let (arrived, mut taken) = (self.reader.buffer(), 0);
        for end in memchr::memchr_iter(b'\n', arrived) {
            let Some(record) = relayed::record_in(&arrived[taken..end], event_start) else { break };
            printed.extend_from_slice(record);
            printed.push(b'\n');
            taken = end + 1;
        }
        self.reader.consume(taken);
    }

    fn take_response(&self, line: &[u8], printed: &mut Vec<u8>) -> Result<Option<Ending>> {
        let (answer, record) = Answer::read(line)?;
        let mut state = self.shared.state();
        let heading = answer.id.and_then(|id| state.pending.remove(&id.parse().ok()?)).unwrap_or_default();
        let response = match record {
            Ok(record) => record.map(|record| format!("{record}\n").into_bytes()).unwrap_or_default(),
            Err(error) => heading.failure(&error),
        };
        if let Some(to) = answer.moved_to {
            return Ok(Some(Ending::Move { to, response, heading }));
        }
        printed.extend(response);
        state.is_moving = false;
        self.shared.changed.notify_all();
        Ok(None)
    }
}
