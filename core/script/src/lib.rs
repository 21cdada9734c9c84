//! The JavaScript and Rhai sandboxes, over one host API.
//!
//! Scripts run on threads of their own: [`run`] takes a [`ScriptJob`] and gives an [`Outcome`], and
//! reaches the outside only through the caller's [`Services`]. An [`Expression`] is evaluated on
//! the calling thread. This crate knows nothing of steps, files or the network.

mod expression;
mod host;
mod javascript;
mod job;
mod limits;
mod outcome;
mod placeholders;
mod pool;
mod request;
mod rhai_binding;
#[cfg(test)]
mod tests;
mod variables;

pub use expression::Expression;
pub use javascript::{api_surface, check_syntax};
pub use job::{Dialect, Event, Info, NoServices, Response, Script, ScriptJob, Services};
pub use outcome::{Failure, FailureKind, Log, Next, Outcome, Test, TestStatus, Visualization};
pub use pool::{Session, run};
pub use request::{Field, Request, RequestBody};
pub use testpion_format::step::Language;
pub use variables::{Change, Scope, ScopeMaps, Scopes, join_lists};
