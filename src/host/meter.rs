//! Enters what this session spends in the ledger, and knows which budget it is nearest to. It lives on the mail thread.

use tokio::sync::watch;

use crate::base::error::Result;
use crate::harness::wire::frames::Hello;
use crate::lua::hosted::port::Offer;
use crate::state::ledger::{AccountId, Cap, Ledger, Terms};
use crate::state::session::{Session, SessionId};

/// The tightest budget, if there is any. The whole is None until the ledger and the settings have been read.
pub type Standing = Option<Option<Cap>>;

pub struct Meter {
    pub account: AccountId,
    /// Until its account has been opened.
    opening: Option<Opening>,
    /// The session's cost as Pi last reported it, and whether a person typed what caused it.
    reported: (f64, bool),
    charged: f64,
    /// Why that cost cannot be trusted.
    pub uncounted: Option<String>,
    offer: watch::Receiver<Offer>,
    pub standing: Standing,
}

struct Opening {
    session: Session,
    terms: Terms,
    is_copy: bool,
    /// The session that this Pi has left for a new one or a fork.
    left: Option<AccountId>,
}

impl Meter {
    pub fn new(hello: &Hello, session: &Session, offer: watch::Receiver<Offer>) -> Self {
        let pi = &hello.state.session;
        let mut terms: Terms =
            hello.terms.as_deref().and_then(|terms| serde_json::from_str(terms).ok()).unwrap_or_default();
        terms.above.extend(pi.delegator.iter().chain(&hello.owner).map(AccountId::of_session));
        let left = hello.start["previous_session"].as_str().filter(|_| hello.start["reason"] != "resume");
        let left = left.map(|id| AccountId::of_session(&SessionId(id.into())));
        let opening = Opening { session: session.clone(), terms, is_copy: pi.parent.is_some(), left };
        let account = AccountId::of_session(&session.id);
        Self {
            account,
            opening: Some(opening),
            reported: (pi.cost, true),
            charged: pi.cost,
            uncounted: pi.uncounted.clone(),
            offer,
            standing: None,
        }
    }

    pub fn report(&mut self, cost: f64, is_typed: bool) {
        self.reported = (cost, is_typed);
    }

    pub fn cost(&self) -> f64 {
        self.reported.0
    }

    /// Writes what is due, and reads the budgets again.
    pub fn settle(&mut self, ledger: &Ledger) -> Result<()> {
        if let Some(Opening { session, terms, is_copy, left }) = &mut self.opening {
            // Or a plugin's move to a new session would shed the budget.
            if let Some(left) = left.as_ref()
                && ledger.tightest(left, None)?.is_some()
            {
                terms.above.insert(left.clone());
            }
            ledger.open_session(session, terms, *is_copy)?;
            self.opening = None;
        }
        let (cost, is_typed) = self.reported;
        if cost > self.charged {
            ledger.charge(&self.account, cost - self.charged, is_typed)?;
        }
        self.charged = cost;
        let Offer { has_loaded, day_budget, .. } = *self.offer.borrow();
        if has_loaded {
            self.standing = Some(
                ledger
                    .tightest(&self.account, day_budget)?
                    .map(|cap| Cap { uncounted: self.uncounted.clone(), ..cap }),
            );
        }
        Ok(())
    }
}

/// Why no model call may be made, if a budget says so.
pub fn refusal(standing: &Standing) -> Option<String> {
    standing.as_ref()?.as_ref()?.refusal()
}
