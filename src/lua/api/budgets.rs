//! `pix.budgets`

use serde::Serialize;

use super::area::Area;
use super::call::Call;
use crate::base::error::{Kind, Result};
use crate::base::log::Level;
use crate::client::budget;
use crate::lua::json::Data;
use crate::state::ledger::{self, Account, AccountId, Ledger, Terms};
use crate::state::workflow::Workflows;
use crate::work::runner::link::{self, Environment, Origin};

#[derive(Serialize)]
struct Balance {
    /// `session`, `workflow` or `day`.
    kind: String,
    id: String,
    name: String,
    limit: Option<f64>,
    spent: f64,
}

impl Balance {
    fn of(id: &AccountId, Account { name, limit, spent, .. }: Account) -> Self {
        let (kind, id) = id.0.split_once('/').unwrap_or_default();
        Self { kind: kind.into(), id: id.into(), name, limit, spent }
    }
}

pub fn register(pix: &Area) -> Result<()> {
    let area = pix.area("pix.budgets")?;
    area.function("pix.budgets.list", list)?;
    area.waiting("pix.budgets.get", |call| async move { balance(&call, &account_of(&call).await?) })?;
    area.waiting("pix.budgets.set", set)
}

fn list(call: Call) -> Result<Data<Vec<Balance>>> {
    let db = call.scope.runtime.state()?;
    let (ledger, today) = (Ledger(&db), AccountId::of_today());
    let daily = Balance {
        name: "today".into(),
        limit: call.scope.runtime.config().budget.day,
        ..Balance::of(&today, ledger.account(&today)?)
    };
    let limited = call
        .readable("account", ledger.limited()?)
        .into_iter()
        .filter(|(_, account)| !account.name.is_empty());
    Ok(Data([daily].into_iter().chain(limited.map(|(id, account)| Balance::of(&id, account))).collect()))
}

/// A running session comes before a workflow of its name, and that before a closed session.
async fn account_of(call: &Call) -> Result<AccountId> {
    let (target, catalog) = (call.target(0)?, call.catalog());
    let found = catalog.address(&target).await.map(|address| address.session().clone());
    let db = call.scope.runtime.state()?;
    let is_running = found.as_ref().is_ok_and(|session| session.live);
    if let Some(workflow) = Workflows(&db).get(&target)?.filter(|_| !is_running) {
        return Ok(workflow.account());
    }
    let session = found.map_err(|error| match error.kind {
        Kind::Target => error.and_hint("A budget belongs to a session or a workflow."),
        _ => error,
    })?;
    // A running session's host keeps its account.
    if !session.live {
        Ledger(&db).open_session(&session, &Terms::default(), false)?;
    }
    Ok(AccountId::of_session(&session.id))
}

fn balance(call: &Call, id: &AccountId) -> Result<Data<Balance>> {
    Ok(Data(Balance::of(id, Ledger(&*call.scope.runtime.state()?).account(id)?)))
}

async fn set(call: Call) -> Result<Data<Balance>> {
    let (id, limit) = (account_of(&call).await?, ledger::check_limit(call.get(1, "dollars")?)?);
    let (db, paths) = (call.scope.runtime.state()?, &call.directory().paths);
    let running = call.directory().live()?.into_iter().map(|peer| peer.session);
    running
        .filter(|own| limit.is_some() && AccountId::of_session(&own.id) == id)
        .try_for_each(|own| own.require_countable())?;
    if Ledger(&db).account(&id)?.limit.is_some_and(|before| limit.is_none_or(|limit| limit > before)) {
        call.scope.refuse_unless_person("raise a budget")?;
    }
    Ledger(&db).set_limit(&id, limit)?;
    // Queued work may have waited for this.
    if call.scope.runtime.with_delegations(|work| work.queue().has_pending())? {
        let workflow = Workflows(&db).list()?.found.into_iter().find(|workflow| workflow.account() == id);
        let subject = workflow.map(|workflow| workflow.id).unwrap_or_default();
        let environment = Environment::own(paths, &subject, None, Origin::Starter);
        let _connection = link::connect(paths, Some(&environment)).await?;
        call.scope.runtime.with_delegations(|work| work.change(|| work.move_queue()))?;
    }
    for session in budget::tell_sessions(call.directory()).await? {
        let warning =
            format!("{} has not heard of the change. It may be suspended, or need /reload.", session.label());
        call.scope.runtime.say(&warning, Level::Warning);
    }
    balance(&call, &id)
}
