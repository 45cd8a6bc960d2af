//! Acts on the frames that the bridge sends.

use std::path::PathBuf;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::net::unix::pipe;
use tokio::task::spawn_local;

use super::reporter::ReportedState;
use super::session_mail::SessionMail;
use super::{Host, budget, relay, side_calls};
use crate::base::confinement::Confinement;
use crate::base::error::{Context, Result};
use crate::base::lines::{Line, Lines};
use crate::base::{json, limits, log};
use crate::harness::wire::frames::{Frame, LiveState, MailReport, Neighbours};
use crate::state::mail::queue::Activity;
use crate::window::layers;

pub enum Ending {
    /// `reason` is for those who wait for an answer, and `event` is Pi's `session_shutdown`.
    Closed { reason: String, event: Value },
    /// The bridge has gone without a word.
    Orphaned,
    /// The session goes on with another host.
    Restart,
}

pub enum Incoming {
    Frame(Frame),
    /// Pi's own records, for clients.
    Records(Vec<u8>),
}

pub struct Frames(Lines<pipe::Receiver>);

impl Frames {
    pub fn new(input: pipe::Receiver) -> Self {
        Self(Lines::new(input, limits::FRAME_BYTES))
    }

    /// None once Pi is gone.
    pub async fn next(&mut self) -> Option<Incoming> {
        loop {
            match self.0.next().await.ok()?? {
                Line::Text(line) if !line.starts_with(b"{") => return Some(Incoming::Records(line)),
                Line::Text(line) => match json::parse(&line) {
                    Ok(frame) => return Some(Incoming::Frame(frame)),
                    Err(error) => tracing::warn!("unreadable frame from the bridge: {error}"),
                },
                Line::TooLong => log::failure(limits::too_large("a frame", limits::FRAME_BYTES)),
            }
        }
    }
}

pub async fn serve(host: &Rc<Host>, frames: &mut Frames) -> Ending {
    while let Some(incoming) = frames.next().await {
        let mut frame = match incoming {
            Incoming::Frame(frame) => frame,
            Incoming::Records(line) => {
                relay::receive(host, &line).unwrap_or_else(log::failure);
                continue;
            }
        };
        let Some(method) = frame.method.take() else {
            host.link.receive_reply(frame);
            continue;
        };
        let result = match method.as_str() {
            "shutdown" => {
                let how = match frame.params["reason"].as_str() {
                    Some("upgrade") => return Ending::Restart,
                    // The other session gets a host of its own.
                    Some("new" | "resume" | "fork") => "left the session",
                    _ if frame.params["cause"] == "death" => "died",
                    _ => "quit",
                };
                let reason = format!("{} {how} before it answered", host.link.title);
                return Ending::Closed { reason, event: frame.params };
            }
            "ping" => Ok(()),
            "mend" => {
                host.mending.notify_one();
                continue;
            }
            "may_spend" => {
                spawn_local(budget::may_spend(host.clone(), frame.id));
                continue;
            }
            "may_write" => {
                host.link.reply(frame.id, refusal_to_write(frame.params));
                continue;
            }
            "splice" => {
                host.link.reply(frame.id, side_calls::splice(&frame.params));
                continue;
            }
            "splice_fork" => {
                host.link.reply(frame.id, side_calls::splice_fork(host, &frame.params));
                continue;
            }
            "fork_ended" => {
                let host = host.clone();
                spawn_local(async move {
                    host.link.reply(frame.id, side_calls::end_fork(&host, &frame.params).await)
                });
                continue;
            }
            "neighbours" => read(frame.params).and_then(|neighbours| apply_neighbours(host, neighbours)),
            "is_visible" => {
                let link = host.link.clone();
                spawn_local(async move { link.reply(frame.id, layers::is_visible().await.map(Value::from)) });
                continue;
            }
            "has_terminal" => {
                let link = host.link.clone();
                spawn_local(async move { link.reply(frame.id, layers::has_viewer().await.map(Value::from)) });
                continue;
            }
            "state" => read(frame.params).map(|state| apply_state(host, state)),
            "started" => read(frame.params)
                .map(|start| host.mail.send(|mail| mail.storage.set_start(start), |_, ()| ())),
            "mail" => match read(frame.params) {
                Ok(report) => {
                    apply_report(host, frame.id, report);
                    continue;
                }
                Err(error) => Err(error),
            },
            "turn_end" => {
                host.subscriptions.borrow_mut().turn_ended(&frame.params);
                Ok(())
            }
            _ => {
                host.plugins.handle_frame(method, frame.id, frame.params);
                continue;
            }
        };
        host.step();
        host.link.reply(frame.id, result.map(|()| Value::Null));
    }
    Ending::Orphaned
}

/// Why a tool may not write to one of these places, or null.
fn refusal_to_write(places: Value) -> Result<Value> {
    let (places, confinement) = (read::<Vec<PathBuf>>(places)?, Confinement::from_env()?);
    Ok(confinement.and_then(|confinement| places.iter().find_map(|place| confinement.refusal(place))).into())
}

fn apply_neighbours(host: &Host, mut neighbours: Neighbours) -> Result<()> {
    let count = neighbours.fields.len();
    neighbours.fields.retain(|_, value| value.to_string().len() <= limits::FIELD_BYTES);
    let all_fit = neighbours.fields.len() == count;
    host.neighbours.replace(neighbours);
    host.gather_fields();
    if all_fit {
        Ok(())
    } else {
        Err(limits::too_large("a value that an extension published", limits::FIELD_BYTES))
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params).context(|| "unreadable frame from the bridge".into())
}

fn apply_state(host: &Host, state: LiveState) {
    budget::note_cost(host, &state);
    let reported = ReportedState::of(&state);
    if host.reported.replace(reported.clone()) != reported {
        host.mail.send(|mail| mail.reporter.reported = reported, |_, ()| ());
    }
    // A session that is ending is `Busy`, whatever it was doing until then.
    if state.activity != Activity::Busy {
        host.is_in_run.set(state.activity == Activity::Running);
    }
    host.plugins.set_steered(state.steered);
    host.presence.borrow_mut().update(&state);
}

/// The reply tells the bridge that the report is stored, and need not be kept for the next host.
fn apply_report(host: &Host, call: Option<u64>, report: MailReport) {
    let work = move |mail: &mut SessionMail| mail.apply(&report).map(|refused| (refused, report.text));
    host.mail.send(work, move |host, applied| {
        // Pi itself shows nothing of a refusal, and the sender may not be waiting.
        for (refused, why) in applied.iter() {
            for id in refused {
                host.warn(&format!("message {id} was not delivered: {}", why.as_deref().unwrap_or_default()));
            }
        }
        host.link.reply(call, applied.map(|_| Value::Null));
    });
}
