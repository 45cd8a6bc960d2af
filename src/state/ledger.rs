//! What sessions and workflows have spent, and their budgets.
//!
//! Each has an account. A cost is added to its own account and to all those above it, so a check reads a few rows.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::columns::{self, Json, Listing};
use super::mail::MessageId;
use super::session::{Session, SessionId};
use crate::base::error::{Error, Kind, Result};
use crate::base::moment;

const SELECT: &str = "SELECT id, name, budget, spent, above, payers, counted FROM accounts";
/// Pi does not retry a request that fails with these words.
pub const OUT_OF_BUDGET: &str = "out of budget";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct AccountId(pub String);

impl AccountId {
    pub fn of_session(id: &SessionId) -> Self {
        Self(format!("session/{id}"))
    }

    /// For one run of a script.
    pub fn of_workflow(run: &str) -> Self {
        Self(format!("workflow/{run}"))
    }

    /// For all work that no person typed.
    pub fn of_today() -> Self {
        Self(format!("day/{}", moment::local_zone().to_datetime(Timestamp::now()).date()))
    }

    /// Has only the payer of that message above it.
    fn of_message(id: &MessageId) -> Self {
        Self(format!("message/{id}"))
    }
}

/// What a new account is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub limit: Option<f64>,
    pub above: BTreeSet<AccountId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Account {
    /// What `pix budget` takes as its target. Empty for a run that has no name.
    pub name: String,
    pub limit: Option<f64>,
    /// With all that is below it.
    pub spent: f64,
    above: BTreeSet<AccountId>,
    /// Those who also pay while the session works on their message, by that message.
    payers: BTreeMap<String, AccountId>,
    /// How much of the cost in the session's file has been counted. None until that has been looked at.
    counted: Option<f64>,
}

/// One budget.
#[derive(Clone, Debug, PartialEq)]
pub struct Cap {
    pub name: String,
    pub limit: f64,
    pub spent: f64,
    pub is_daily: bool,
    /// Why the session under it cannot be counted, and so may do nothing.
    pub uncounted: Option<String>,
}

impl Cap {
    /// None while something is left.
    pub fn refusal(&self) -> Option<String> {
        if let Some(why) = &self.uncounted {
            return Some(format!("{OUT_OF_BUDGET}, for all that pix can tell, because {why}"));
        }
        let (name, sums) = (&self.name, format!("{} of {}", dollars(self.spent), dollars(self.limit)));
        (self.spent >= self.limit).then(|| match name.as_str() {
            _ if self.is_daily => {
                format!("{OUT_OF_BUDGET}: {sums} for today. `day` under [budget] in config.toml raises it.")
            }
            "" => format!("{OUT_OF_BUDGET}: the script has spent {sums}."),
            _ => format!("{OUT_OF_BUDGET}: {name} has spent {sums}. `pix budget {name} USD` raises it."),
        })
    }
}

fn dollars(sum: f64) -> String {
    if sum == 0.0 || sum >= 0.1 { format!("${sum:.2}") } else { format!("${sum:.4}") }
}

pub fn check_limit(limit: Option<f64>) -> Result<Option<f64>> {
    match limit {
        Some(sum) if !(sum.is_finite() && sum >= 0.0) => {
            Err(Error::usage("a budget is a sum in dollars, from 0"))
        }
        limit => Ok(limit),
    }
}

pub struct Ledger<'a>(pub &'a Connection);

impl Ledger<'_> {
    pub fn account(&self, id: &AccountId) -> Result<Account> {
        let mut query = self.0.prepare_cached(&format!("{SELECT} WHERE id = ?1"))?;
        Ok(query.query_row([&id.0], read).optional()?.unwrap_or_default())
    }

    /// Those with a budget.
    pub fn limited(&self) -> Result<Listing<(AccountId, Account)>> {
        let mut query = self.0.prepare(&format!("{SELECT} WHERE budget IS NOT NULL ORDER BY id"))?;
        Listing::of(query.query_map([], |row| {
            let id: String = row.get(0)?;
            Ok((id.clone(), read(row).map(|account| (AccountId(id), account))))
        })?)
    }

    pub fn open(&self, id: &AccountId, name: &str, terms: &Terms) -> Result<()> {
        let Terms { limit, above } = terms.clone();
        self.at_once(|| {
            self.change(id, |account| {
                (account.name, account.limit, account.above) = (name.into(), limit, above)
            })
        })
    }

    /// Counts what the session's file holds so far. `terms` apply only if this is the first look at it.
    /// A fork's file starts with what its parent paid for, which `is_copy` leaves out.
    pub fn open_session(&self, session: &Session, terms: &Terms, is_copy: bool) -> Result<()> {
        let id = AccountId::of_session(&session.id);
        self.at_once(|| {
            let counted = self.account(&id)?.counted;
            self.change(&id, |account| {
                account.name.clone_from(&session.short_id);
                if counted.is_none() {
                    account.limit = account.limit.or(terms.limit);
                    account.above.clone_from(&terms.above);
                    account.counted = Some(if is_copy { session.cost } else { 0.0 });
                }
            })?;
            let missed = session.cost - self.account(&id)?.counted.unwrap_or_default();
            if missed > 0.0 { self.add_own(&id, missed) } else { Ok(()) }
        })
    }

    pub fn set_limit(&self, id: &AccountId, limit: Option<f64>) -> Result<()> {
        self.at_once(|| self.change(id, |account| account.limit = limit))
    }

    /// For a cost that the session has written to its file.
    pub fn charge(&self, session: &AccountId, cost: f64, is_typed: bool) -> Result<()> {
        self.at_once(|| {
            self.add_own(session, cost)?;
            if is_typed { Ok(()) } else { self.change(&AccountId::of_today(), |today| today.spent += cost) }
        })
    }

    /// For a side call that `payer` has made in a session, which has charged it to its own accounts.
    pub fn charge_caller(&self, payer: &AccountId, session: &AccountId, cost: f64) -> Result<()> {
        self.at_once(|| {
            let charged = self.covering(session)?;
            let mut others = self.covering(payer)?.into_keys().filter(|id| !charged.contains_key(id));
            others.try_for_each(|id| self.change(&id, |account| account.spent += cost))
        })
    }

    /// Of the budgets that cover an account, the one with the least left.
    pub fn tightest(&self, id: &AccountId, day_limit: Option<f64>) -> Result<Option<Cap>> {
        let cap = |Account { name, limit, spent, .. }, is_daily| {
            Some(Cap { name, limit: limit?, spent, is_daily, uncounted: None })
        };
        let today = day_limit.map(|_| self.account(&AccountId::of_today())).transpose()?;
        let daily =
            today.and_then(|today| cap(Account { name: "today".into(), limit: day_limit, ..today }, true));
        let caps = self.covering(id)?.into_values().filter_map(|account| cap(account, false)).chain(daily);
        Ok(caps.min_by(|one, other| (one.limit - one.spent).total_cmp(&(other.limit - other.spent))))
    }

    /// Fails if the account may cause no more work.
    pub fn check(&self, id: &AccountId) -> Result<Option<Cap>> {
        let cap = self.tightest(id, None)?;
        cap.as_ref().and_then(Cap::refusal).map_or(Ok(cap), |reason| Err(Error::new(Kind::Limit, reason)))
    }

    /// The same for work in this session. Under a budget, it also fails if pix cannot tell what that session spends.
    pub fn check_for(&self, id: &AccountId, session: &Session) -> Result<()> {
        self.check(id)?.map_or(Ok(()), |_| session.require_countable())
    }

    /// What is to be above something that this account starts now.
    pub fn sponsors(&self, id: &AccountId) -> Result<BTreeSet<AccountId>> {
        Ok(self.account(id)?.payers.into_values().chain([id.clone()]).collect())
    }

    /// Call it before the message is sent.
    pub fn name_payer(&self, message: &MessageId, payer: &AccountId) -> Result<()> {
        self.open(&AccountId::of_message(message), "", &Terms { limit: None, above: [payer.clone()].into() })
    }

    /// While a session works on a message, its payer's budget covers the session too.
    pub fn set_working_on(&self, session: &AccountId, message: &MessageId, is_working: bool) -> Result<()> {
        let Some(payer) = self.account(&AccountId::of_message(message))?.above.pop_first() else {
            return Ok(());
        };
        self.at_once(|| {
            self.change(session, |account| match is_working {
                true => drop(account.payers.insert(message.0.clone(), payer)),
                false => drop(account.payers.remove(&message.0)),
            })
        })
    }

    /// No list shows an account without a name.
    pub fn drop_name(&self, id: &AccountId) -> Result<()> {
        self.at_once(|| self.change(id, |account| account.name.clear()))
    }

    /// Keeps the accounts that have a budget or are below another, since their sessions can be woken at any time.
    pub fn forget_unused(&self, before: Timestamp) -> Result<()> {
        let unused = "DELETE FROM accounts WHERE changed_at < ?1 AND (id LIKE 'message/%' OR (budget IS NULL AND above = '[]'))";
        // Never today's.
        let before = before.as_second().min(Timestamp::now().as_second() - 2 * 24 * 3600);
        Ok(self.0.execute(unused, [before]).map(drop)?)
    }

    fn add_own(&self, id: &AccountId, cost: f64) -> Result<()> {
        self.change(id, |own| own.counted = Some(own.counted.unwrap_or_default() + cost))?;
        self.covering(id)?.keys().try_for_each(|id| self.change(id, |account| account.spent += cost))
    }

    /// The account itself, its present payers, and all that are above those.
    fn covering(&self, id: &AccountId) -> Result<BTreeMap<AccountId, Account>> {
        let (mut found, mut next) = (BTreeMap::new(), self.sponsors(id)?);
        while let Some(id) = next.pop_first() {
            let account = self.account(&id)?;
            next.extend(
                account.above.iter().filter(|above| **above != id && !found.contains_key(*above)).cloned(),
            );
            found.insert(id, account);
        }
        Ok(found)
    }

    fn change(&self, id: &AccountId, edit: impl FnOnce(&mut Account)) -> Result<()> {
        let mut account = self.account(id)?;
        edit(&mut account);
        let Account { name, limit, spent, above, payers, counted } = account;
        let sql = "REPLACE INTO accounts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, unixepoch())";
        let values = params![id.0, name, limit, spent, Json(above), Json(payers), counted];
        Ok(self.0.prepare_cached(sql)?.execute(values).map(drop)?)
    }

    fn at_once(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        columns::at_once(self.0, work)
    }
}

fn read(row: &Row) -> rusqlite::Result<Account> {
    Ok(Account {
        name: row.get(1)?,
        limit: row.get(2)?,
        spent: row.get(3)?,
        above: row.get::<_, Json<_>>(4)?.0,
        payers: row.get::<_, Json<_>>(5)?.0,
        counted: row.get(6)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database() -> Connection {
        crate::state::migrations::in_memory("")
    }

    fn start(ledger: &Ledger, name: &str, cost: f64, limit: Option<f64>, above: &[&AccountId]) -> AccountId {
        let session =
            Session { id: SessionId(name.into()), short_id: name.into(), cost, ..Session::default() };
        let terms = Terms { limit, above: above.iter().copied().cloned().collect() };
        ledger.open_session(&session, &terms, !above.is_empty()).unwrap();
        AccountId::of_session(&session.id)
    }

    #[test]
    fn a_cost_counts_once_in_each_account_above_it() {
        let db = database();
        let ledger = Ledger(&db);
        let top = start(&ledger, "top", 1.0, Some(4.0), &[]);
        let middle = start(&ledger, "middle", 1.0, None, &[&top]);
        let bottom = start(&ledger, "bottom", 0.0, Some(9.0), &[&middle, &top]);
        ledger.charge(&bottom, 2.0, false).unwrap();
        assert!(ledger.check(&bottom).is_ok());
        ledger.charge(&top, 1.0, true).unwrap();
        let spent =
            [&top, &middle, &bottom, &AccountId::of_today()].map(|id| ledger.account(id).unwrap().spent);
        assert_eq!(spent, [4.0, 2.0, 2.0, 2.0]);
        assert!(ledger.check(&bottom).unwrap_err().message.contains("top has spent $4.00 of $4.00"));
        assert_eq!(ledger.tightest(&bottom, Some(1.0)).unwrap().unwrap().name, "today");
        assert_eq!(ledger.limited().unwrap().found.len(), 2);
    }

    #[test]
    fn a_restart_counts_only_what_was_missed_and_keeps_a_raised_budget() {
        let db = database();
        let ledger = Ledger(&db);
        let id = start(&ledger, "one", 0.0, Some(1.0), &[]);
        ledger.charge(&id, 1.0, false).unwrap();
        ledger.set_limit(&id, None).unwrap();
        start(&ledger, "one", 1.5, Some(1.0), &[]);
        let account = ledger.account(&id).unwrap();
        assert_eq!((account.spent, account.limit), (1.5, None));
    }

    #[test]
    fn a_payer_pays_only_while_its_message_is_worked_on() {
        let db = database();
        let (ledger, message) = (Ledger(&db), MessageId("m".into()));
        let (session, payer) = (start(&ledger, "one", 0.0, None, &[]), AccountId::of_workflow("run"));
        ledger.name_payer(&message, &payer).unwrap();
        for is_working in [true, false] {
            ledger.set_working_on(&session, &message, is_working).unwrap();
            ledger.charge(&session, 1.0, false).unwrap();
        }
        ledger.charge_caller(&payer, &session, 0.5).unwrap();
        ledger.charge_caller(&session, &session, 0.5).unwrap();
        ledger.forget_unused(Timestamp::MAX).unwrap();
        assert_eq!([&session, &payer].map(|id| ledger.account(id).unwrap().spent), [2.0, 1.5]);
    }
}
