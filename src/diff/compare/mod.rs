//! Recognises a base's files, agents and findings in the head, through renames, moves and reformatting.

mod agents;
mod files;
mod findings;
mod pairing;
mod side;

pub use agents::pair_agents;
pub use files::FileChanges;
pub use findings::pair_findings;
pub use pairing::{Origin, Pairing};
pub use side::{Detail, Details, Excerpt, Side};
