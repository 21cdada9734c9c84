//! What one area can ask of another, with [`crate::Shell::queue`]: a module for each area that takes
//! requests, named as the area is. Only types live here; the area does the work.

pub mod ai;
pub mod collections;
pub mod definitions;
pub mod lab;
pub mod runs;
pub mod settings;
pub mod tests;
