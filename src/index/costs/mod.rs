//! What the sessions have cost.
//!
//! Each transcript has an account with its paid calls, which outlives the file. When one changes, it is settled: its
//! copies of other accounts' calls are marked, the rest is added up by day and model, and `costs.db` gets the account.
//! A sum then reads only those subtotals. Prices are applied at that time, so a new price needs no rebuild.

pub mod account;
pub mod calendar;
pub mod copies;
pub mod settle;
mod store;
pub mod subtotal;
pub mod sum;
pub mod temporary;
#[cfg(test)]
mod tests;
