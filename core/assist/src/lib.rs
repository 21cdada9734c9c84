//! The AI tasks: their prompts, the way to a model, the repair loop, verifiers and proposals.
//!
//! A [`Work`] supplies a task's context and judges its answer. [`Prepared::new`] redacts the context into
//! messages, [`Preview`] shows them, and [`Prepared::send`] consumes that same value.

pub mod deciding;
pub mod flow;
pub mod input;
pub mod job;
pub mod material;
pub mod model_choice;
mod prepared;
mod preview;
pub mod proposal;
mod tasks;
pub mod usage;
pub mod verify;
mod work;
pub mod works;

pub use prepared::{ModelClient, ModelRules, Prepared, Reply, Turn};
pub use preview::{Estimate, Preview, SectionPreview};
pub use tasks::{Task, TaskInfo};
pub use work::{Problem, ProposalContent, Review, Work, read_answer, schema_of};
