//! What can be said about failures without a model.
//!
//! A [`group::Grouper`] sorts a run's failures into groups. For each, an [`Analysis`] gathers typed
//! [`fact::Facts`] and weighs them into a [`cause::Cause`], which people read as a [`Finding`]. [`probe`] plans
//! experiments, whose outcomes are more facts, and [`fix`] drafts and verifies changes to the test.
//! The crate reads no file and sends nothing: all that it knows comes through [`Records`].

mod analysis;
pub mod baseline;
pub mod case;
pub mod cause;
pub mod contract;
mod definition;
pub mod diff;
pub mod edits;
pub mod fact;
mod facts;
mod finding;
pub mod fix;
pub mod flaky;
pub mod foreign;
pub mod group;
pub mod outline;
pub mod probe;
mod roots;
pub mod rules;
pub mod said;
#[cfg(test)]
mod samples;
mod sent;
pub mod shape;
mod values;

pub use analysis::{Analysis, Diagnosed, Records};
pub use definition::is_collection;
pub use finding::{Challenge, Evidence, FailedTest, Finding};
pub use values::{Format, brief, is_volatile, shorten, type_name};
