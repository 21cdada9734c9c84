//! Running, importing, exporting and mocking collections.

pub mod echo;
mod editor;
mod hops;
mod importing;
mod newman;
mod postman;
mod remote;
mod running;
#[cfg(unix)]
mod snippets;
mod transfer;
