//! One bounded evaluator for both languages. It runs code on abstract values, following calls into
//! the repository and applying library data at its edge, and logs what it meets.
//!
//! A [`Machine`] serves one file and shares nothing with another, so results depend on neither the
//! order of files nor the number of threads. Budgets count steps, never time.

mod allow_list;
mod arguments;
mod builtins;
mod call;
mod class;
mod collection_methods;
mod collections;
mod condition;
mod decorator;
mod differences;
mod effects;
mod event;
mod expression;
mod framework;
mod heap;
mod imports;
mod library;
mod library_path;
mod machine;
mod member;
mod methods;
mod model;
mod path;
mod places;
mod request;
mod scope;
mod select;
mod statement;
mod subclasses;
mod taint;
mod text;
mod types;
mod value;

pub use condition::is_money_name;
pub use event::{CallLink, Effect, Event, EventKind, ModelCall, Sighted, Trace};
pub use heap::{FUNCTION, FrameId, LibraryUse, ObjectId, ObjectKind, REGISTERED};
pub use library_path::LibraryPath;
pub use machine::{Machine, Pending};
pub use model::ModelSettings;
pub use path::{Cap, Path};
pub use request::{is_local_host, split_url};
pub use scope::Scope;
pub use taint::Role;
pub use text::HOLE;
pub use value::{Args, Closure, Kind, Site, Value};

/// The stack that a thread needs to lower or evaluate code within the limits.
pub const STACK_BYTES: usize = 512 << 20;
