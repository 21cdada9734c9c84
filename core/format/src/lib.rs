//! The types of test files, workspaces and results, with their loading and templates. No I/O.

pub mod check;
pub mod collection;
pub mod dataset;
pub mod definition;
pub mod diff;
pub mod duration;
mod error;
pub mod file;
pub mod file_name;
mod fingerprint;
pub mod json_path;
pub mod lenient;
pub mod load;
mod named_files;
pub mod result;
pub mod shape;
pub mod step;
mod tally;
pub mod template;
pub mod words;
pub mod workspace;
pub mod yaml;

pub use error::{Error, ErrorKind, Location, Remedy, Result, Severity};
pub use fingerprint::Fingerprint;
pub use named_files::{ROW_EXTENSIONS, named_files};
pub use serde_json::Value;
pub use tally::Tally;

/// A JSON object that keeps the order of its keys.
pub type Map = serde_json::Map<String, Value>;
