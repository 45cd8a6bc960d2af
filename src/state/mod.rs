//! What pix stores: the session record, the records of running sessions, mail, and `state.db`.

pub mod announcements;
pub mod columns;
pub mod db;
pub mod gc;
mod harness;
pub mod labels;
pub mod ledger;
pub mod live;
pub mod locks;
pub mod mail;
pub mod migrations;
pub mod plugin_store;
pub mod projects;
pub mod refusal;
mod salvage;
pub mod session;
pub mod session_limits;
pub mod session_state;
pub mod title;
pub mod workflow;
