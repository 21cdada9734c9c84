//! A definition as a mock.

use testpion_contracts::lint::report::names_a_version;
use testpion_contracts::source::Source;
pub use testpion_convert::openapi::Mock as DefinitionMock;
use testpion_format::{Error, Result};

use crate::Context;

/// Nothing when `path` is no OpenAPI file.
pub fn open_mock(context: &Context, path: &str, is_stateful: bool) -> Result<Option<DefinitionMock>> {
    let is_definition = |source: &Source| source.read(&source.path).is_ok_and(|text| names_a_version(&text));
    let Some(source) = Source::file(context, path).ok().filter(is_definition) else { return Ok(None) };
    let api = source.api(context)?;
    if api.operations.is_empty() {
        return Err(Error::parse("the definition has no operations under `paths`").in_file(source.path));
    }
    Ok(Some(DefinitionMock::new(api, is_stateful)))
}
