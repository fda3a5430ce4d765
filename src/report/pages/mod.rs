//! Pictures, pages and the bill of materials. Each is a function of registries alone.

pub mod cyclonedx;
pub mod dashboard;
pub mod graph;
mod html;
mod reach;
pub mod report;
