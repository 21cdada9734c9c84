//! Reports of a run, and the charts, timeline and grids behind its views.
//!
//! Everything here takes one result at a time and keeps a bounded amount of it, so the same code
//! serves a live run and a record that is read later. A result's *position* is its place in that
//! sequence, counted from 0.

pub mod breakdown;
mod csv_rows;
pub mod display;
mod escape;
mod filter;
pub mod grid;
mod html;
mod json;
mod junit;
pub mod load;
mod markdown;
pub mod matrix;
mod overview;
pub mod status;
#[cfg(test)]
mod tests;
pub mod timeline;
mod writer;

pub use breakdown::Breakdown;
pub use escape::Markdown;
pub use filter::{Facet, Filter};
pub use grid::RowGrid;
pub use html::timeline_page;
pub use matrix::Matrix;
pub use overview::{Fact, facts, verdict};
pub use timeline::{Timeline, TimelineBuilder};
pub use writer::{Format, Reports, TriageFinding, TriageSection, zip_files};
