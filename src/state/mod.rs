//! What pix stores: the session record, the records of running sessions, mail, and `state.db`.

pub mod db;
pub mod gc;
pub mod live;
pub mod locks;
pub mod mail;
pub mod plugin_store;
pub mod session;
