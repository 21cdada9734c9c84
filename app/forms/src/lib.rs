//! The forms for a request and its checks. The request editors, the flow inspector, a load test and an MCP
//! tool's page all use these. A form changes only the value that it is lent, and does no I/O.

mod arguments;
mod auth;
mod body;
mod checks;
mod extract;
mod protocol;
mod record;

pub use arguments::Arguments;
pub use auth::{auth_form, auth_kind, on_by_default};
pub use body::{BodyForm, PickFile};
pub use checks::{Offered, checks_form};
pub use extract::{extract_form, variable_for};
pub use protocol::ProtocolForm;
pub use record::{Record, Site, label_of};
use testpion_format::workspace::KeyValue;
use testpion_kit::{KnownVariables, PairsTable};

/// A request's headers. `name` is that of one, such as "Header".
pub fn headers_form(ui: &mut egui::Ui, name: &str, headers: &mut Vec<KeyValue>, known: &KnownVariables) {
    PairsTable::new(name, headers).names(HEADER_NAMES).variables(known).show(ui);
}

/// The headers that requests usually have, for completion.
const HEADER_NAMES: &[&str] = &[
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
