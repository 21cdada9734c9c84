//! A recording proxy on loopback.
//!
//! A [`Proxy`] owns one thread. There, `serve` takes connections and `relay` passes each request on,
//! while a `tee` copies the start of each body. The finished exchange goes into a [`Capture`] before its
//! last bytes go to the client, so whatever a client has seen is on disk. Other threads read the capture.

mod authority;
mod capture;
mod har_file;
mod holds;
mod relay;
mod reverse;
mod serve;
mod socket;
mod tee;
mod upstream;

pub use authority::Authority;
pub use capture::{Capture, Row, RowFilter};
pub use holds::{Decision, Held};
pub use serve::{Mode, Proxy, Settings};
pub use tee::KEPT_BYTES;
