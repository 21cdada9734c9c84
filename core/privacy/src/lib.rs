//! Masking of secrets and personal data, privacy levels and the shapes of bodies. No I/O.
//!
//! A [`Masker`] hides secrets before anything is stored or printed. On the way to a model,
//! [`Masker::redact`] also hides credentials by their shape and personal data, and applies a [`Level`].

mod credentials;
mod escapes;
mod fields;
mod found;
mod headers;
mod level;
mod mask;
mod masker;
mod names;
mod needles;
mod personal;
mod redact;
mod sample;
#[cfg(test)]
mod tests;
mod usage;

pub use found::Found;
pub use level::{Level, shape, url_without_values};
pub use mask::{Reason, holds_mask, is_masked, masked_type};
pub use masker::Masker;
pub use names::{DEFAULT_NAMES, is_sensitive_name};
pub use redact::{Masked, Policy, Redacted, Section, SentSection};
