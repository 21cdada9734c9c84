//! APIs that refuse a change unless it says which version of the record it is for.

use serde_json::json;
use testpion_format::Value;
use testpion_openapi::{Operation, Place, Record, ResourceId, Slot, names};

use super::source::Source;
use super::texts::member;

/// Whether a field of this name may say which version of a record a change is for.
pub(super) fn is_version(name: &str) -> bool {
    names::is_among(
        &names::plain(name),
        "version revision rev sha etag lockversion rowversion resourceversion",
    )
}

/// Where a record's version is read from.
pub(super) enum Versioning {
    ETag,
    Field(String),
}

impl Versioning {
    /// What is sent until an answer has said better.
    pub fn at_first(&self) -> Value {
        match self {
            Self::ETag => json!("*"),
            Self::Field(_) => json!(1),
        }
    }

    /// A line that keeps the version of a response in a variable.
    pub fn script(&self, variable: &str, shown: &Record) -> String {
        let value = match self {
            Self::ETag => "tp.response.headers.get('etag')".to_owned(),
            Self::Field(name) => member("JSON.parse(tp.response.text() || '{}')", &shown.path_to(name)),
        };
        format!("if (tp.response.code < 300 && {value} != null) tp.variables.set('{variable}', {value});")
    }
}

impl Source<'_> {
    pub fn versioning(&self, resource: ResourceId) -> Option<Versioning> {
        let own = &self.graph[resource];
        let mut required =
            own.updates.iter().chain(&own.delete).filter_map(|id| self.version_slot(&self.api[*id]));
        required.next().map(|(_, versioning)| versioning).filter(|versioning| match versioning {
            Versioning::ETag => true,
            Versioning::Field(name) => {
                own.record.fields.contains_key(name)
                    && self.fields(&self.api[own.create]).iter().all(|field| field.name != *name)
            }
        })
    }

    /// The part of a request that must hold the version.
    pub fn version_slot(&self, operation: &Operation) -> Option<(Slot, Versioning)> {
        let is_needed =
            |own: &testpion_openapi::Parameter| own.required || super::source::documents(operation, 428);
        let header = operation.parameters.iter().position(|own| {
            own.place == Place::Header && own.name.eq_ignore_ascii_case("if-match") && is_needed(own)
        });
        header.map(|position| (Slot::Parameter(position), Versioning::ETag)).or_else(|| {
            let mut fields = self.fields(operation).into_iter();
            let field = fields.find(|own| own.required && is_version(&own.name))?;
            Some((field.slot, Versioning::Field(field.name)))
        })
    }
}
