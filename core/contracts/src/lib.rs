//! What an API's definition says about itself, about another version of it, and about recorded traffic.
//!
//! [`lint`] reads a definition as it is written. [`diff`], [`coverage`] and [`drift`] work on its model.

pub mod coverage;
pub mod diff;
pub mod drift;
pub mod lint;
pub mod source;
mod traffic;
pub mod written;

/// A path without the names of its parameters: `/pets/{}`.
fn path_shape(path: &str) -> String {
    path.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("{}")
}

#[cfg(test)]
fn api_of(text: &str) -> testpion_openapi::Api {
    let definition = testpion_format::definition::Definition::load("api.yaml", &|_| Ok(text.to_owned()));
    testpion_openapi::Api::read(definition.unwrap()).unwrap()
}
