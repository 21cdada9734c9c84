//! Postman's collections (2.0 and 2.1) and environments, both ways.

mod backslashes;
mod read;
#[cfg(test)]
mod tests;
mod version_1;
mod write;

pub use read::{read_collection, read_environment};
pub use version_1::upgrade;
pub use write::{write_collection, write_variables};
