//! What holds under default settings: limits are carried over, and private text stays where it was.

mod approvals;
mod text;
mod trust;
