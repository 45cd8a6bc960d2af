//! Which delegation a user means by an id, a name or a label.

use rusqlite::{Connection, params};

use super::session::SessionId;
use crate::base::error::{Error, Result};
use crate::base::text;

const SHORTEST_ID_PART: usize = 4;

/// For a query on `delegations`, whose first parameter is the calling session. A session sees its own and those
/// that were carried over to it, and a plain shell all.
pub const IS_SEEN: &str =
    "(?1 IS NULL OR parent = ?1 OR id IN (SELECT delegation FROM carried_delegations WHERE session = ?1))";

#[derive(Debug, PartialEq)]
pub struct Named {
    pub id: String,
    pub session: SessionId,
}

/// A whole id names any delegation, and the rest only those that `caller` sees. A label that was used again
/// means the delegation that is still open.
pub fn find(db: &Connection, typed: &str, caller: Option<&SessionId>) -> Result<Option<Named>> {
    let named = |row: &rusqlite::Row| Ok(Named { id: row.get(0)?, session: SessionId(row.get(1)?) });
    let exact = "SELECT id, session FROM delegations WHERE id = ?1 OR session = ?1 OR asked_as = ?1";
    if let Some(found) = db.prepare_cached(exact)?.query_map([typed], named)?.next() {
        return Ok(Some(found?));
    }
    let mut query = db.prepare_cached(&format!(
        "SELECT id, session, name, (name = ?2) * 8 + (NOT is_closed) * 4 + has_worktree * 2 + is_running AS rank
         FROM delegations WHERE {IS_SEEN} AND (?2 IN (name, label) OR name = agent || '-' || ?2
            OR (?3 AND ?2 IN (substr(id, 1, length(?2)), substr(id, -length(?2)))))
         ORDER BY rank DESC, started_at"
    ))?;
    let values = params![caller.map(SessionId::as_str), typed, typed.len() >= SHORTEST_ID_PART];
    let rows =
        query.query_map(values, |row| Ok((named(row)?, row.get::<_, String>(2)?, row.get::<_, u32>(3)?)))?;
    let matches: Vec<_> = rows.collect::<rusqlite::Result<_>>()?;
    if matches.get(1).is_some_and(|second| second.2 == matches[0].2) {
        let names: Vec<_> = matches.iter().map(|(_, name, _)| name.as_str()).collect();
        let message = format!("`{}` matches several delegations: {}", shown(typed), names.join(", "));
        return Err(Error::target(message).hint("`pix delegations` lists them."));
    }
    Ok(matches.into_iter().next().map(|(named, ..)| named))
}

pub fn require(db: &Connection, typed: &str, caller: Option<&SessionId>) -> Result<Named> {
    if let Some(found) = find(db, typed, caller)? {
        return Ok(found);
    }
    let mut query = db.prepare(&format!("SELECT name FROM delegations WHERE {IS_SEEN}"))?;
    let names = query.query_map([caller.map(SessionId::as_str)], |row| row.get::<_, String>(0))?;
    let names: Vec<_> = names.collect::<rusqlite::Result<_>>()?;
    let hint = text::did_you_mean(typed, names.iter().map(String::as_str));
    Err(Error::target(format!("there is no delegation `{}`", shown(typed)))
        .hint(hint.unwrap_or("`pix delegations` lists them.".into())))
}

fn shown(typed: &str) -> String {
    text::fit(&text::one_line(typed), 60).into_owned()
}
