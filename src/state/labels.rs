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

/// Whether it waits for its first turn, and so has no session.
pub fn is_unbegun(db: &Connection, id: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM places WHERE delegation = ?1 AND place ->> '$.stage.wanting.is_first'";
    Ok(db.prepare(sql)?.exists([id])?)
}

fn shown(typed: &str) -> String {
    text::fit(&text::one_line(typed), 60).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::migrations;

    /// Each is an id, a name, a parent, and which of `closed` and `worktree` hold. All have the label `try`.
    fn with(delegations: &[(&str, &str, &str, &str)]) -> Connection {
        let db = migrations::in_memory("");
        let sql = "INSERT INTO delegations
            VALUES (?1, ?1, NULL, ?2, 'try', 'a', ?3, ?1, NULL, 0, 0, 0, ?4 LIKE '%closed%', ?4 LIKE '%worktree%', '{}')";
        delegations.iter().for_each(|row| _ = db.execute(sql, *row).unwrap());
        db
    }

    fn found(db: &Connection, typed: &str, caller: Option<&str>) -> String {
        let caller = caller.map(|id| SessionId(id.into()));
        require(db, typed, caller.as_ref()).map_or_else(|error| error.message, |named| named.id)
    }

    #[test]
    fn a_delegation_is_found_by_its_name_or_by_either_end_of_its_id() {
        let db = with(&[("aaaa-1111", "scout", "", "closed"), ("bbbb-2222", "scout", "", "")]);
        let ids = ["aaaa", "1111", "aaa", "scout"].map(|typed| found(&db, typed, None));
        assert_eq!(ids, ["aaaa-1111", "aaaa-1111", "there is no delegation `aaa`", "bbbb-2222"]);
        let db = with(&[("1", "scout", "", ""), ("2", "scout", "", "")]);
        assert_eq!(found(&db, "scout", None), "`scout` matches several delegations: scout, scout");
    }

    #[test]
    fn a_label_that_two_open_ones_have_is_refused_and_unmerged_work_wins_over_none() {
        let db = with(&[("1", "a-try", "", ""), ("2", "a-try-2", "", "")]);
        assert_eq!(found(&db, "try", None), "`try` matches several delegations: a-try, a-try-2");
        assert_eq!(found(&db, "try-2", None), "2");
        let db = with(&[("1", "a-try", "", "closed"), ("2", "a-try-2", "", "closed worktree")]);
        assert_eq!(found(&db, "try", None), "2");
    }

    #[test]
    fn a_session_sees_only_its_own_and_those_carried_over_unless_it_has_the_whole_id() {
        let db = with(&[("dddd-4444", "mine", "me", "")]);
        let for_other = |typed| found(&db, typed, Some("other"));
        assert_eq!(found(&db, "try", Some("me")), "dddd-4444");
        assert_eq!([for_other("try"), for_other("dddd-4444")], ["there is no delegation `try`", "dddd-4444"]);
        db.execute("INSERT INTO carried_delegations VALUES ('other', 'dddd-4444')", []).unwrap();
        assert_eq!(for_other("try"), "dddd-4444");
    }
}
