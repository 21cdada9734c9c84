//! One typed model of a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 definition. No I/O.
//!
//! [`Api::read`] turns a loaded `Definition` into [`Operation`]s and normal [`Schema`]s, so nothing
//! above this crate knows which version was written or follows a `$ref`. On that model stand:
//!
//! - [`Api::find`], which matches a request to its operation;
//! - [`Api::check_request`], [`Api::check_response`] and [`Schemas::validate`];
//! - [`Sampler`] and [`Call`], which make valid values and requests, in each parameter's style;
//! - [`Graph`], which says what makes what, and which operations can be aimed at our own records;
//! - [`Mock`], which answers as the API would.

mod api;
mod call;
mod exchange;
mod graph;
mod login;
mod mock;
pub mod names;
mod operation;
mod read;
mod routes;
mod schema;
mod style;
#[cfg(test)]
mod tests;
mod turned_away;
mod values;
mod xml;

pub use api::{Api, Callback, Fault, Pointer, SecurityKind, SecurityScheme, Version};
pub use call::{BodyForm, Call, FormField};
pub use exchange::{Departure, Part, SentRequest, SentResponse};
pub use graph::{Aim, Graph, Key, Need, Plan, Record, Resource, ResourceId, Slot, Source};
pub use login::Login;
pub use mock::{Mock, MockAnswer};
pub use operation::{
    Body, Header, Link, Media, Method, Operation, OperationId, Parameter, Place, Requirement, Response,
    Status,
};
pub use routes::Route;
pub use schema::{
    Additional, Bound, Choice, ChoiceKind, Condition, Direction, Discriminator, Pattern, Rare, Rule, Schema,
    SchemaId, Schemas, Type, Types, Violation, same_value,
};
pub use style::{Encoding, Style, encode_segment};
pub use turned_away::{REACHES, TURNED_AWAY, reach_check};
pub use values::{Piece, Purpose, Sampler, Unique};
