//! A harness's id. Any text is one, so that a record which a later pix wrote can still be read.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use rusqlite::types::{FromSql, FromSqlResult, ValueRef};
use serde::{Deserialize, Deserializer, Serialize};

/// It is also the name of the harness's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Harness(&'static str);

impl Harness {
    /// The one that is meant where a command or a record names none.
    pub const DEFAULT: Self = Self("pi");

    pub const fn new(id: &'static str) -> Self {
        Self(id)
    }

    /// Keeps one copy of each id for as long as the process runs, so that a `Harness` can be copied freely.
    pub fn named(id: &str) -> Self {
        static SEEN: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut seen = SEEN.lock().unwrap_or_else(PoisonError::into_inner);
        let id = seen.get(id).copied().unwrap_or_else(|| String::from(id).leak());
        seen.insert(id);
        Self(id)
    }

    pub const fn id(self) -> &'static str {
        self.0
    }
}

impl Default for Harness {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl<'de> Deserialize<'de> for Harness {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|id| Self::named(&id))
    }
}

impl FromSql for Harness {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str().map(Self::named)
    }
}
