//! The host's part in budgets: it passes Pi's costs to the mail thread, and that thread's verdict to Pi.

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use super::Host;
use super::meter;
use super::session_mail::SessionMail;
use crate::base::log;
use crate::harness::wire::frames::LiveState;

/// For what nobody announces, such as the start of a new day.
const LOOK_WHILE_SPENT: Duration = Duration::from_secs(30);

pub fn check(host: &Host) {
    host.mail.send(|mail| mail.check_budget(), |_, checked| checked.unwrap_or_else(log::failure));
}

/// Call it before the record takes the new state.
pub fn note_cost(host: &Host, state: &LiveState) {
    let (cost, is_typed) = (state.session.cost, state.is_typed);
    let (before, uncounted) = (host.presence.borrow(), state.session.uncounted.clone());
    if (cost, &uncounted) != (before.session().cost, &before.session().uncounted) {
        let report = move |mail: &mut SessionMail| {
            mail.meter.report(cost, is_typed);
            mail.meter.uncounted = uncounted;
        };
        host.mail.send(report, |_, ()| ());
        check(host);
    }
}

/// Replies with the reason for which Pi must not call the model, or with null.
pub async fn may_spend(host: Rc<Host>, call: Option<u64>) {
    // The day's budget comes with the plugins' settings, and until then there is no verdict.
    host.plugins.loaded().await;
    let work = |mail: &mut SessionMail| mail.check_budget().map(|()| meter::refusal(&mail.meter.standing));
    host.mail.send(work, move |host, refusal| host.link.reply(call, refusal.map(Value::from)));
}

/// Looks again now and then while a budget is spent. Otherwise it never wakes.
pub async fn follow(host: Rc<Host>) {
    let mut changes = host.is_out_of_budget.subscribe();
    while changes.wait_for(|is_out| *is_out).await.is_ok() {
        tokio::time::sleep(LOOK_WHILE_SPENT).await;
        check(&host);
    }
}
