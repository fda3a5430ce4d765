//! What calls into libraries do, by their data.

mod answers;
mod callbacks;
mod calls;
mod deferred;
mod effects;
mod framework;
mod held;
mod injection;
mod model;
mod paths;
mod provider;
mod request;
mod select;
mod sql;
mod unlisted;
mod workflow;
