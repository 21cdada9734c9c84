//! What an operation is, and the context that it runs in.
//!
//! A subject's crate does its work in plain functions that take a [`Context`]. `testpion-ops` declares an
//! [`Operation`] for each, and front ends call only those.

mod context;
mod item_ref;
pub mod masking;
mod operation;

#[cfg(feature = "scratch")]
pub use context::scratch;
pub use context::{Context, Progress, Surface};
pub use item_ref::ItemRef;
pub use operation::{Effect, NoInput, Operation, Registered, next_offset, to_json};
#[doc(hidden)]
pub use testpion_format::Result;
