//! The page, pictures and the bill of materials. Each is a function of registries alone.

pub mod cyclonedx;
pub mod graph;
mod html;
pub mod report;
