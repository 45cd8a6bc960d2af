//! Who pays for what this process starts, and changing a budget.

use std::collections::BTreeSet;
use std::env;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::connection;
use super::sessions::Directory;
use crate::base::error::Result;
use crate::state::ledger::{AccountId, Cap, Ledger};
use crate::state::session::Session;

/// Names a script's account to the programs that it runs.
pub const PAYER_VARIABLE: &str = "PIX_PAYER";
/// Holds a new Pi's `Terms`.
pub const TERMS_VARIABLE: &str = "PIX_TERMS";
const HOST_WAIT: Duration = Duration::from_secs(2);

static SCRIPT_ACCOUNT: OnceLock<AccountId> = OnceLock::new();

/// From now on this account pays for all that the process starts and sends.
pub fn pay_from(account: AccountId) {
    SCRIPT_ACCOUNT.get_or_init(|| account);
}

/// That of the workflow or the budgeted script that this process is, or was started by.
pub fn script_account() -> Option<AccountId> {
    SCRIPT_ACCOUNT
        .get()
        .cloned()
        .or_else(|| env::var(PAYER_VARIABLE).ok().filter(|id| !id.is_empty()).map(AccountId))
}

/// The script's, else the calling session's.
pub fn payer(directory: &Directory) -> Option<AccountId> {
    script_account().or_else(|| Some(AccountId::of_session(&directory.caller.as_ref()?.id)))
}

/// The accounts above a session or a script that this process starts.
pub fn sponsors(directory: &Directory, ledger: &Ledger) -> Result<BTreeSet<AccountId>> {
    payer(directory).map_or_else(|| Ok(BTreeSet::new()), |payer| ledger.sponsors(&payer))
}

/// The tightest of the budgets that cover whatever this process starts.
pub fn cap(directory: &Directory, ledger: &Ledger, day_limit: Option<f64>) -> Result<Option<Cap>> {
    ledger.tightest(&payer(directory).unwrap_or_else(AccountId::of_today), day_limit)
}

/// Any running session may be below an account whose budget has changed. Returns those that did not respond.
pub async fn tell_sessions(directory: &Directory) -> Result<Vec<Session>> {
    let request = json!({ "type": "check_budget" });
    let peers = directory.live()?.into_iter().filter(|peer| peer.has_host);
    let asks = peers
        .map(async |peer| connection::request(&peer, &request, HOST_WAIT).await.err().map(|_| peer.session));
    Ok(join_all(asks).await.into_iter().flatten().collect())
}

/// Whether pix has started this process, which is to become a session, under a budget.
pub fn starts_capped() -> bool {
    let terms = env::var(TERMS_VARIABLE).ok().and_then(|terms| serde_json::from_str::<Value>(&terms).ok());
    terms.is_some_and(|terms| terms["is_capped"] == true)
}
