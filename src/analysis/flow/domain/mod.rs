//! The abstract domain: values, taint, path conditions and events. Nothing here runs code.

mod event;
mod gap;
mod library_path;
mod object;
mod path;
mod span;
mod taint;
mod value;

pub use event::*;
pub use gap::*;
pub use library_path::*;
pub use object::*;
pub use path::*;
pub use span::*;
pub use taint::*;
pub use value::*;
