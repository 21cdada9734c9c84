//! The keys of a test file, and the two descriptions of the format that are written from them.

pub(crate) mod json_schema;
pub(crate) mod reference;

pub use testpion_format::shape::*;
