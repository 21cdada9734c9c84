//! The HTTP Debugger's work in a workspace: recording [`Session`]s, reading them, and turning their
//! exchanges into flows, examples and new requests.

pub mod exchanges;
pub mod flows;
pub mod rules;
pub mod sending;
pub mod session;

pub use session::Session;
