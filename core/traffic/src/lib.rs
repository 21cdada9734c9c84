//! Recorded HTTP traffic. No I/O.
//!
//! An [`Exchange`] comes from the proxy or from a [`har`] file. It is [masked](masking) before it is
//! stored or shown, and a list of them can become a test file in [`flow`].

mod exchange;
pub mod flow;
pub mod har;
pub mod masking;
mod request;
pub mod rules;
pub mod socket;

pub use exchange::{Body, Exchange, Request, Response};
