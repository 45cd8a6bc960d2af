//! The rules by which a target names a session.

use std::collections::HashMap;
use std::fmt;

use crate::base::error::{Error, Result};
use crate::base::paths::Paths;
use crate::base::text;
use crate::state::session::Session;

const SHORTEST_PART: usize = 4;
/// Generated ids start with the time, so it is their end that differs.
const SHORT_ID: usize = 8;

/// The position of the one session that `target` names.
pub fn find(target: &str, sessions: &[&Session], paths: &Paths) -> Result<Option<usize>> {
    match matches(target, sessions)[..] {
        [] => Ok(None),
        [index] => Ok(Some(index)),
        ref several => Err(ambiguous(target, several.iter().map(|index| sessions[*index]), paths)),
    }
}

fn matches(target: &str, sessions: &[&Session]) -> Vec<usize> {
    let lowercase = target.to_lowercase();
    let rules: [&dyn Fn(&Session) -> bool; 4] = [
        &|session| session.id.as_str() == target,
        &|session| session.name.as_deref() == Some(target),
        &|session| is_part(target, session.id.as_str()),
        // In any letter case, and also as tables print it, without control characters.
        &|session| {
            let name = session.name.as_deref().map(str::to_lowercase);
            name.is_some_and(|name| name == lowercase || text::one_line(&name) == lowercase)
        },
    ];
    let passing =
        |rule: &&dyn Fn(&Session) -> bool| (0..sessions.len()).filter(|at| rule(sessions[*at])).collect();
    if let Some(found) = rules.iter().map(passing).find(|found: &Vec<_>| !found.is_empty()) {
        return found;
    }
    // `ID@PID` tells apart two Pis that have one session open.
    let Some((rest, Ok(pid))) = target.rsplit_once('@').map(|(rest, pid)| (rest, pid.parse())) else {
        return Vec::new();
    };
    matches(rest, sessions).into_iter().filter(|at| sessions[*at].pid == Some(pid)).collect()
}

pub fn may_name(target: &str, session: &Session) -> bool {
    !matches(target, &[session]).is_empty()
}

fn is_part(part: &str, id: &str) -> bool {
    part.len() >= SHORTEST_PART && (id.starts_with(part) || id.ends_with(part))
}

/// The last characters of a long, generated id. A short one was chosen by a person, and stays whole.
pub fn short_id(id: &str) -> &str {
    id.get(id.len().saturating_sub(SHORT_ID)..).filter(|_| id.len() > 3 * SHORT_ID).unwrap_or(id)
}

/// For each session, a short target that names no other.
pub fn short_ids(sessions: &[&Session]) -> Vec<String> {
    let mut claims = HashMap::<&str, usize>::new();
    let mut opened = HashMap::<&str, usize>::new();
    for session in sessions {
        let id = session.id.as_str();
        *opened.entry(id).or_default() += 1;
        let ends = [id.get(..SHORT_ID), id.get(id.len().saturating_sub(SHORT_ID)..), session.name.as_deref()];
        for claim in ends.into_iter().flatten() {
            *claims.entry(claim).or_default() += 1;
        }
    }
    let short_id = |session: &&Session| {
        let id = session.id.as_str();
        let unique = Some(short_id(id)).filter(|short| claims.get(short) == opened.get(id)).unwrap_or(id);
        match session.pid.filter(|_| opened[id] > 1) {
            Some(pid) => format!("{unique}@{pid}"),
            None => unique.to_owned(),
        }
    };
    sessions.iter().map(short_id).collect()
}

/// The target for a session table that pix gave to Lua: its id, and `@PID` if the session is open in two Pis.
pub fn exact_target(id: &str, short_id: Option<&str>) -> String {
    match short_id
        .and_then(|short_id| short_id.rsplit_once('@'))
        .filter(|(_, pid)| pid.parse::<u32>().is_ok())
    {
        Some((_, pid)) => format!("{id}@{pid}"),
        None => id.to_owned(),
    }
}

fn ambiguous<'a>(target: &str, sessions: impl Iterator<Item = &'a Session>, paths: &Paths) -> Error {
    let describe = |session: &Session| {
        let facts = [
            Some(session.short_id.clone()),
            session.name.clone(),
            session.pid.map(|pid| format!("pid {pid}")),
            session.cwd.as_ref().map(|cwd| paths.abbreviate(cwd)),
            session.title.as_ref().map(|title| text::fit(title, 40).into_owned()),
        ];
        format!("\n  {}", text::one_line(&facts.into_iter().flatten().collect::<Vec<_>>().join("  ")))
    };
    let lines: Vec<_> = sessions.map(describe).collect();
    let shown = lines[..lines.len().min(10)].concat();
    Error::target(format!("`{}` matches {} sessions:{shown}", text::one_line(target), lines.len()))
        .hint("Use an id from the first column.")
}

/// The cause of an error for a target that matches no session, as against several.
#[derive(Debug)]
struct NoMatch;

impl fmt::Display for NoMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no session matches")
    }
}

impl std::error::Error for NoMatch {}

pub fn is_unknown(error: &Error) -> bool {
    error.causes().any(|cause| cause.is::<NoMatch>())
}

pub fn unknown(target: &str, sessions: &[&Session], advice: &str) -> Error {
    let names = sessions.iter().filter_map(|session| session.name.as_deref());
    let hint = text::did_you_mean(target, names).unwrap_or_else(|| advice.into());
    Error::target(format!("no session matches `{}`", text::one_line(target))).hint(hint).caused_by(NoMatch)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::session::SessionId;

    fn session(id: &str, name: &str, pid: u32) -> Session {
        let name = Some(name.to_owned()).filter(|name| !name.is_empty());
        Session { id: SessionId(id.into()), name, pid: Some(pid), ..Session::default() }
    }

    #[test]
    fn rules_apply_in_order() {
        let all =
            [session("abcdef01", "Main", 1), session("abcd9999", "abcdef01", 2), session("x", "abcd", 3)];
        let found = |target| matches(target, &all.each_ref());
        assert_eq!(found("abcdef01"), [0], "an id beats a name");
        assert_eq!(found("abcd"), [2], "a name beats a prefix");
        assert_eq!(found("abcde"), [0]);
        assert_eq!(found("9999"), [1]);
        assert_eq!(found("mAIN"), [0]);
        assert!(found("999").is_empty(), "a part has at least four characters");
        assert!(found("").is_empty());
    }

    #[test]
    fn every_short_id_names_its_session_alone() {
        let id = |start: &str, end: &str| format!("{start}-0000-7000-8000-0000{end}");
        let all = [
            session(&id("01900000", "aaaaaaaa"), "", 1),
            session(&id("01900000", "bbbbbbbb"), "twin", 2),
            session(&id("01900000", "bbbbbbbb"), "twin", 3),
            session(&id("01900001", "cccccccc"), "", 4),
            session(&id("01900002", "cccccccc"), "", 5),
            session(&id("01900003", "dddddddd"), "", 6),
            session("chosen-by-hand", "dddddddd", 7),
        ];
        let all = all.each_ref();
        let short = short_ids(&all);
        assert_eq!([&short[0], &short[1], &short[6]], ["aaaaaaaa", "bbbbbbbb@2", "chosen-by-hand"]);
        for (index, short) in short.iter().enumerate() {
            assert_eq!(matches(short, &all), [index], "{short}");
        }
    }
}
