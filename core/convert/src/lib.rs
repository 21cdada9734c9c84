//! Imports, exports and generators. No I/O: text and values in, text and values out.

pub mod arazzo;
pub mod asyncapi;
pub mod credentials;
pub mod curl;
pub mod har;
pub mod har_exchanges;
mod import;
pub mod openapi;
pub mod postman;
pub mod test_file;

pub use import::{Import, Imported, Notes, read};
