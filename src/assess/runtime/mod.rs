//! Traces of what agents did, checked against the scan and the declarations.
//!
//! `read` streams every format as one kind of event, and `binder` gives each event its agent. `calls` joins
//! the spans of one call. The overlay counts the events; the forensic record keeps them.

mod activity;
mod agent_index;
pub mod analysis;
mod binder;
mod calls;
pub mod drift;
mod event;
pub mod forensic;
mod merge;
mod read;
mod span_refs;
mod tally;
mod timestamp;

pub use merge::merge;
