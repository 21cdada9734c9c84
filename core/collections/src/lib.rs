//! Saved collections: finding, editing, importing and exporting them, and the history of what was sent.

pub mod cookies;
pub mod editing;
pub mod history;
pub mod importing;
pub mod remote;
pub mod save_test;
pub mod saved;
pub mod scope_export;
pub mod snippets;
pub mod transfer;
