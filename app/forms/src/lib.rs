//! The forms for a request and its checks. The request editor, the flow inspector and an MCP tool's
//! page all use these. A form changes only the value that it is lent, and does no I/O.

mod arguments;
mod auth;
mod body;
mod checks;
mod extract;
mod record;

pub use arguments::Arguments;
pub use auth::{auth_form, auth_kind, on_by_default};
pub use body::{BodyForm, PickFile};
pub use checks::{Offered, checks_form};
pub use extract::{extract_form, variable_for};
pub use record::{Record, Site};

/// The headers that requests usually have, for completion.
pub const HEADER_NAMES: &[&str] = &[
    "Accept",
    "Accept-Encoding",
    "Accept-Language",
    "Authorization",
    "Cache-Control",
    "Content-Disposition",
    "Content-Encoding",
    "Content-Type",
    "Cookie",
    "Host",
    "Idempotency-Key",
    "If-Match",
    "If-Modified-Since",
    "If-None-Match",
    "If-Unmodified-Since",
    "Last-Event-ID",
    "Origin",
    "Prefer",
    "Range",
    "Referer",
    "SOAPAction",
    "User-Agent",
    "X-API-Key",
    "X-Correlation-ID",
    "X-CSRF-Token",
    "X-Forwarded-For",
    "X-Request-ID",
    "X-Requested-With",
];
