//! Arazzo 1.0 workflows to and from flows. Whatever has no counterpart is listed in the notes.

mod criteria;
mod export;
mod expression;
mod import;
#[cfg(test)]
mod tests;

pub use export::export;
pub use import::import;
use testpion_openapi::Api;

/// An OpenAPI definition, as an Arazzo document names it.
pub struct Source {
    pub name: String,
    pub url: String,
    pub api: Api,
}
