//! Imports, exports and generators. No I/O: text and values in, text and values out.

pub mod arazzo;
pub mod asyncapi;
mod bruno;
mod conversion;
pub mod credentials;
pub mod curl;
pub mod har;
pub mod har_exchanges;
mod http_file;
mod import;
#[cfg(test)]
mod importer_tests;
mod insomnia;
pub mod openapi;
pub mod postman;
pub mod test_file;
mod unsupported;
pub mod update;

pub use conversion::{Folder, NoFolder};
pub use import::{FORMATS, Import, Imported, Notes, Source, is_definition, read};
