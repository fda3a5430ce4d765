//! What Python's and JavaScript's own constructs do.

mod allow_list;
mod arguments;
mod builtins;
mod call;
mod claims;
pub mod class;
mod collection_methods;
mod collections;
pub mod condition;
mod construction;
mod decorator;
mod expression;
mod functions;
mod gaps;
mod imports;
mod joins;
mod likeness;
mod locations;
mod log;
mod loops;
mod member;
mod method_calls;
mod methods;
mod objects;
mod propagation;
mod reflection;
mod special;
mod splices;
mod statement;
mod subclasses;
mod summary;
mod text;
mod type_tests;
mod types;
mod variables;

pub use condition::is_money_name;
