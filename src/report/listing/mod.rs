//! `stoa agents` and `stoa findings`: rows for a terminal, a spreadsheet or a program.

pub mod agents;
mod csv;
pub mod findings;
