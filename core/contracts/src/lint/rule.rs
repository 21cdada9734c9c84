//! The rules, each with its severity and what it looks for.

use serde::Serialize;
use strum::{EnumMessage, IntoEnumIterator};
pub use testpion_format::Severity;
use testpion_format::{Error, Result, words};

/// A variant's doc comment is the description that `--rules` prints.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumIter,
    strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    /// The file is valid YAML or JSON, and names a version of OpenAPI.
    Syntax,
    /// The definition has a title and a version.
    Info,
    /// Each object has the keys that OpenAPI requires and no others, with values of the right type.
    Structure,
    /// Each reference leads somewhere.
    RefUnresolved,
    /// No reference or allOf leads only back to itself.
    RefCycle,
    /// No two paths differ only in the names of their parameters.
    PathAmbiguous,
    /// Each {name} of a path is declared as a parameter.
    PathParamUndeclared,
    /// Each path parameter stands in its path.
    PathParamUnused,
    /// Each path parameter is required.
    PathParamRequired,
    /// No parameter is declared twice.
    ParameterDuplicate,
    /// No two operations have the same operationId.
    OperationIdUnique,
    /// Each operation has a response.
    OperationResponses,
    /// Each security requirement names a scheme that is defined.
    SecuritySchemeDefined,
    /// Each {name} of a server's address is a variable, whose default is among its values.
    ServerVariable,
    /// Each type is one that this version of OpenAPI has.
    SchemaType,
    /// No lower bound is above its upper bound.
    SchemaBounds,
    /// An enum has values, of the schema's type.
    EnumValid,
    /// No enum lists a value twice.
    EnumDuplicate,
    /// A schema has no misspelt keyword, and none that this version of OpenAPI ignores.
    SchemaKeyword,
    /// Each required property is among the schema's properties.
    RequiredUndefined,
    /// Each pattern is a regular expression.
    PatternValid,
    /// Each example fits its schema.
    ExampleValid,
    /// Each default fits its schema.
    DefaultValid,
    /// Each scope that an operation asks for is one of its OAuth 2 scheme.
    SecurityScopeDefined,
    /// Each link names an operation that exists.
    LinkOperation,
    /// Each operation has a response that is not an error.
    OperationSuccessResponse,
    /// A successful JSON response has a schema.
    ResponseSchema,
    /// GET and HEAD have no body.
    RequestBodyOnGet,
    /// A server that is not local uses HTTPS.
    ServerNotHttps,
    /// Each operation has an operationId.
    OperationId,
    /// Each operation has a summary.
    OperationSummary,
    /// Each operation has a tag.
    OperationTags,
    /// No path ends in a slash.
    PathTrailingSlash,
    /// The definition names a server.
    Servers,
    /// Something refers to each component.
    ComponentUnused,
}

/// A rule as `--rules` lists it.
#[derive(Clone, Debug, Serialize)]
pub struct RuleDescription {
    pub rule: Rule,
    pub severity: Severity,
    pub description: &'static str,
}

impl Rule {
    pub fn severity(self) -> Severity {
        use Rule::*;
        match self {
            Syntax
            | Info
            | Structure
            | RefUnresolved
            | RefCycle
            | PathAmbiguous
            | PathParamUndeclared
            | PathParamUnused
            | PathParamRequired
            | ParameterDuplicate
            | OperationIdUnique
            | OperationResponses
            | SecuritySchemeDefined
            | ServerVariable
            | SchemaType
            | SchemaBounds
            | EnumValid => Severity::Error,
            EnumDuplicate
            | SchemaKeyword
            | RequiredUndefined
            | PatternValid
            | ExampleValid
            | DefaultValid
            | SecurityScopeDefined
            | LinkOperation
            | OperationSuccessResponse
            | ResponseSchema
            | RequestBodyOnGet
            | ServerNotHttps => Severity::Warning,
            OperationId | OperationSummary | OperationTags | PathTrailingSlash | Servers
            | ComponentUnused => Severity::Info,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::iter().find(|rule| rule.name() == name).ok_or_else(|| {
            let hint = match words::nearest(name, Self::iter().map(Self::name)) {
                Some(near) => format!("Did you mean {near}?"),
                None => "`testpion openapi-lint --rules` lists them.".to_owned(),
            };
            Error::config(format!("there is no lint rule {name}")).hint(hint)
        })
    }

    pub fn all() -> Vec<RuleDescription> {
        let describe = |rule: Self| RuleDescription {
            rule,
            severity: rule.severity(),
            description: rule.get_documentation().unwrap_or_default(),
        };
        Self::iter().map(describe).collect()
    }
}
