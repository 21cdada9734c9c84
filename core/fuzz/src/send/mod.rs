//! From a step to a request on the wire: its values, its keys as a test file has them, and the sending.

mod compose;
mod credentials;
mod keys;
mod wire;

pub use compose::{Composed, Fill, compose, without_real_hosts};
pub use credentials::Credentials;
pub use keys::{as_template, is_data, placeholder, request_keys, with_placeholders};
pub use wire::{Halt, Wire};
