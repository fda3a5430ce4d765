//! One bounded evaluator for both languages. It runs code on abstract values, following calls into
//! the repository and applying library data at its edge, and logs what it meets.
//!
//! An [`Interpreter`] serves one file and shares nothing with another, so results depend on neither the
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
mod interpreter;
mod library;
mod library_path;
mod locations;
mod member;
mod methods;
mod model;
mod path;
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
pub use event::{CallContext, CallLink, Effect, Event, EventKind, ModelCall, Trace};
pub use heap::{FUNCTION, FrameId, LibraryUse, ObjectId, ObjectKind, REGISTERED};
pub use interpreter::{Interpreter, Pending};
pub use library_path::LibraryPath;
pub use model::ModelSettings;
pub use path::{Cap, PathCondition};
pub use scope::Scope;
pub use taint::Role;
pub use value::{Args, Closure, FileSpan, Kind, Value};

/// The stack that a thread needs to lower or evaluate code within the limits.
pub const STACK_BYTES: usize = 512 << 20;
