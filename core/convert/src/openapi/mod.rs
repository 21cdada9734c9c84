//! OpenAPI definitions as collections, test suites and integration flows.
//!
//! A `Source` is a definition with its graph. A `Writer` collects the `Step`s of one file, creating
//! the records that they need and removing them at the end. Each module of `scenario` adds the tests
//! of one kind of operation.

mod auth;
mod checks;
mod clean_up;
mod collection;
mod doubts;
mod fields;
mod flows;
mod from_collection;
mod novelty;
mod output;
mod records;
mod scenario;
mod source;
mod step;
mod suite;
#[cfg(test)]
mod tests;
mod texts;
mod versions;
mod writer;

pub(crate) use auth::auth_of;
pub use collection::to_collection;
pub use flows::{collection_flows, integration_suite};
pub use from_collection::definition_of;
pub use output::{Generated, file_stem};
pub use suite::test_suite;
pub use testpion_openapi::{Api, Mock};
pub(crate) use texts::{literal, literal_text};
