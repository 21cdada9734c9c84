//! The HTTP client: bodies, auth, cookies, redirects, TLS and timing.
//!
//! [`prepare`] fills a request in, and [`Client::send`] sends that very value and records it.

mod auth;
mod body;
mod certificates;
mod chunks;
mod ciphers;
mod client;
mod decode;
mod detour;
mod direct;
mod fault;
mod identity;
mod jar;
mod jar_file;
mod lanes;
mod prepare;
mod reach;
mod redirect;
mod request_line;
mod tap;
mod target;
mod timing;
mod tls;
mod transport;
mod upload;

pub use auth::{Browser, signing_fault};
pub use certificates::Certificates;
pub use chunks::{chunks, ends_at_close};
pub use client::{Client, MAX_REPEATS, Opened, Options, Sent, recorded_headers};
pub use decode::{MAX_BODY_BYTES, decompress, read_body};
pub use fault::{fault, is_unannounced_close, is_unsent};
pub use jar::Jar;
pub use lanes::Lanes;
pub use prepare::{Prepared, fill_url, prepare};
pub use reach::Reach;
pub use tap::{LiveMessage, Tap};
pub use tls::crypto_provider;
pub use transport::{Version, client_builder, is_loopback};
pub use url::Url;
