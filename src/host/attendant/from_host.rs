//! Acts on the frames that the host sends.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::OptionFuture;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::spawn_local;

use super::Attendant;
use super::own_host::{Outbox, Purpose};
use crate::base::error::{Context, Error, Result};
use crate::harness;
use crate::harness::live::Live;
use crate::harness::wire::frames::{Delivery, Frame, LiveState, Silence};
use crate::state::ledger::OUT_OF_BUDGET;
use crate::state::mail::queue::Activity;

/// A harness that refuses a message may be ending, and then the message must stay queued.
const DYING_WAIT: Duration = Duration::from_secs(2);
/// How long a session may take to end after a stop. Meanwhile it gets no message, which would start a run in it.
const ENDING_WAIT: Duration = Duration::from_secs(30);

const STOPPING: &str = "stopping";

impl Attendant {
    pub(super) fn receive(&mut self, frame: Frame) {
        let is_idle = self.activity() == Activity::Idle;
        let Some(host) = &mut self.host else { return };
        let outbox = host.outbox.clone();
        let Some(method) = frame.method.as_deref() else {
            let purpose = host.purpose_of(&frame).filter(|_| frame.error.is_none());
            return purpose.into_iter().for_each(|purpose| self.take_reply(purpose, &frame.result));
        };
        let (params, deliveries) = (&frame.params, &mut self.journal.deliveries);
        let result = match method {
            "deliver" => self.deliver(frame.params).map(|()| Value::Null),
            "abort" => {
                deliveries.abort_waiting();
                let abort = async |live: Rc<dyn Live>| live.abort().await.map(|()| Value::Null);
                return self.later(outbox, &frame, abort);
            }
            "stop" if params["ifUnused"] == true && deliveries.is_used => Ok("used".into()),
            "stop" if params["ifUnused"] == true && !is_idle => Ok("busy".into()),
            "stop" => {
                let (is_stopped, if_unused) = (self.is_stopped.clone(), params["ifUnused"] == true);
                let stop = async move |live: Rc<dyn Live>| {
                    // First, as the session may be over before the harness says so.
                    is_stopped.set(true);
                    match live.stop().await.inspect_err(|_| is_stopped.set(false)) {
                        // A person has gone on in its window.
                        Err(_) if if_unused => Ok("used".into()),
                        stopped => stopped.map(|()| STOPPING.into()),
                    }
                };
                return self.later(outbox, &frame, stop);
            }
            "answer_dialog" => {
                let (id, is_allowed) =
                    (params["id"].as_str().unwrap_or_default().to_owned(), params["value"] == true);
                let answer =
                    async move |live: Rc<dyn Live>| live.answer(&id, is_allowed).await.map(|()| Value::Null);
                return self.later(outbox, &frame, answer);
            }
            "last_answer" => Ok(json!(self.reading.last_answer.as_ref().map(|item| {
                json!({ "role": "assistant", "content": item.text, "timestamp": item.time() })
            }))),
            "parent" => {
                let describe =
                    async |live: Rc<dyn Live>| live.refresh_limits().await.map(|()| json!(live.limits()));
                return self.later(outbox, &frame, describe);
            }
            "budget" => {
                // Mail follows a raised budget at once, and the old brake would cut its run off.
                deliveries.spent_budget.take_if(|_| params["is_spent"] == false);
                host.call("may_spend", Value::Null, Purpose::Budget);
                return;
            }
            "mark_seen" | "mark_unseen" => {
                deliveries.unseen = params["unseen"] == true;
                deliveries.failure = params["failure"].as_str().map(Into::into).or(deliveries.failure.take());
                Ok(Value::Null)
            }
            "restarting" => return self.stuck.extend(Some(params["stuck"].clone()).filter(Value::is_object)),
            // Nothing may write to its terminal, but the host's own ways to alert still work.
            "session" if params["action"] == "alert" => Ok(true.into()),
            "silence" => {
                let LiveState { tool, refusal, .. } = self.state();
                Ok(json!(Silence { seconds: self.progressed.elapsed().as_secs_f64(), tool, refusal }))
            }
            "ping" => Ok(Value::Null),
            // What is meant for a screen that a bridge could draw on.
            _ if frame.id.is_none() => return,
            _ => Err(Error::failed(format!(
                "a {} session cannot do that",
                harness::title(self.attended.harness)
            ))),
        };
        outbox.reply(frame.id, result);
    }

    fn take_reply(&mut self, purpose: Purpose, result: &Value) {
        let deliveries = &mut self.journal.deliveries;
        match purpose {
            Purpose::Greeting(reports) if result["is_mail_unstored"] == false => deliveries.confirm(&reports),
            Purpose::Greeting(_) => {}
            Purpose::Report(report) => deliveries.confirm(&[report]),
            Purpose::Visibility => deliveries.unseen &= *result != true,
            Purpose::Budget => {
                deliveries.spent_budget = result.as_str().map(Into::into);
                deliveries.failure.take_if(|failure| result.is_null() && failure.starts_with(OUT_OF_BUDGET));
            }
        }
    }

    /// Replies with the result of `work`. If that ends the session, later requests wait.
    fn later(
        &mut self,
        outbox: Outbox,
        call: &Frame,
        work: impl AsyncFnOnce(Rc<dyn Live>) -> Result<Value> + 'static,
    ) {
        let (live, id, deadline) = (self.live.clone(), call.id, call.deadline);
        self.in_order(async move {
            if deadline.is_some_and(|deadline| deadline < Timestamp::now().as_millisecond()) {
                return;
            }
            let result = work(live).await;
            let pause = if result.as_ref().is_ok_and(|outcome| outcome == STOPPING) {
                ENDING_WAIT
            } else {
                Duration::ZERO
            };
            outbox.reply(id, result);
            tokio::time::sleep(pause).await
        });
    }

    /// Runs what the host asks for one at a time. An abort that overtook a message would find no run to end,
    /// and a message that overtook an abort would lose its run.
    fn in_order(&mut self, request: impl Future<Output = ()> + 'static) {
        let earlier = self.last_request.take();
        self.last_request = Some(spawn_local(async move {
            OptionFuture::from(earlier).await;
            request.await
        }));
    }

    fn deliver(&mut self, params: Value) -> Result<()> {
        let Delivery { id, text, mode, when, hops, refusal, is_for_delegate } =
            serde_json::from_value(params).context(|| "unreadable frame from the host".into())?;
        self.journal.deliveries.is_delegate = is_for_delegate;
        // What the host knows of the session may be a moment old.
        self.step();
        if !when.contains(&self.activity()) {
            self.journal.deliveries.give_back(id);
            return Ok(());
        }
        let pace = harness::traits(self.attended.harness).pace;
        let wait = pace.map(|pace| self.journal.take_turn(pace, Timestamp::now())).unwrap_or_default();
        let opens_turn = self.activity() == Activity::Idle;
        self.journal.deliveries.begin_sending(id.clone(), hops, opens_turn);
        // Before the harness has it, so that a successor knows to look for it.
        let (stored, live, sent) = (self.store(), self.live.clone(), self.sent.clone());
        self.stirred = Instant::now();
        self.in_order(async move {
            tokio::time::sleep(wait).await;
            let outcome = async {
                stored?;
                refusal.map_or(Ok(()), |reason| Err(Error::failed(reason)))?;
                live.deliver(&id, &text, mode).await
            }
            .await;
            if outcome.is_err() && live.process().ends_within(DYING_WAIT).await {
                return;
            }
            let _ = sent.send((id, outcome));
        });
        Ok(())
    }
}
