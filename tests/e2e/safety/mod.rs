//! What holds under default settings: limits are carried over, and private text stays where it was.

mod approvals;
mod confinement;
mod other_harnesses;
mod text;
mod trust;
