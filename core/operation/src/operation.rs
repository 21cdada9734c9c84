//! What an operation is, and the list of those that agents can call.

use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use testpion_format::{Error, ErrorKind, Result};

use crate::Context;

/// The most that an operation does. Confirmation and read-only modes hang on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    Read,
    /// Adds to the workspace, or changes it in a way that the call itself spells out.
    Write,
    /// Replaces or removes what the user made. An agent's call waits for the user's yes.
    Replace,
    /// Sends requests to the API under test, or to another server that the user named.
    Network,
    /// May send masked context to a model.
    Model,
}

/// One thing that a front end can ask for. It blocks until it is done.
///
/// Call it with [`Context::call`]. Agents can call only those that are [`Registered`].
pub trait Operation {
    /// In snake case; also the name of the MCP tool.
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const EFFECT: Effect;

    /// For a tool, a struct whose doc comments describe the arguments.
    type Input;
    type Output;

    fn run(context: &Context, input: Self::Input) -> Result<Self::Output>;

    /// The question that the user must answer with yes before an agent's call goes ahead.
    ///
    /// It follows from the effect. An operation overrides this to name what would change.
    fn confirmation(_context: &Context, _input: &Self::Input) -> Option<String> {
        (Self::EFFECT == Effect::Replace).then(|| format!("Let the agent do this? {}", Self::DESCRIPTION))
    }
}

/// Declares operations whose work is one function of a subject's crate. The doc comment is the description.
///
/// ```text
/// operations! {
///     /// Delete a monitor. Its runs stay.
///     DeleteMonitor: Replace, monitors::delete_monitor(MonitorId) -> Commit;
/// }
/// ```
///
/// The function's name is the operation's. `, asks FUNCTION` before the `;` gives it a confirmation.
#[macro_export]
macro_rules! operations {
    ($(
        $(#[doc = $description:literal])+
        $operation:ident: $effect:ident, $module:ident::$run:ident($($input:ty)?) -> $output:ty $(, asks $question:path)?;
    )+) => {$(
        $(#[doc = $description])+
        pub struct $operation;

        impl $crate::Operation for $operation {
            const NAME: &'static str = stringify!($run);
            const DESCRIPTION: &'static str = concat!($($description),+).trim_ascii_start();
            const EFFECT: $crate::Effect = $crate::Effect::$effect;
            type Input = $crate::operations!(@input $($input)?);
            type Output = $output;

            fn run(context: &$crate::Context, _input: Self::Input) -> $crate::Result<$output> {
                $module::$run(context $(, std::convert::identity::<$input>(_input))?)
            }

            $(fn confirmation(context: &$crate::Context, input: &Self::Input) -> Option<String> {
                $question(context, input)
            })?
        }
    )+};
    (@input) => { $crate::NoInput };
    (@input $input:ty) => { $input };
}

/// An operation with its types erased to JSON.
#[derive(Clone, Copy)]
pub struct Registered {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub input_schema: fn() -> Schema,
    pub confirmation: fn(&Context, &Value) -> Result<Option<String>>,
    pub run: fn(&Context, &Value) -> Result<Value>,
}

impl Registered {
    pub fn of<O: Operation<Input: DeserializeOwned + JsonSchema, Output: Serialize>>() -> Self {
        Self {
            name: O::NAME,
            description: O::DESCRIPTION,
            effect: O::EFFECT,
            input_schema: || schemars::schema_for!(O::Input),
            confirmation: |context, input| Ok(O::confirmation(context, &read_input::<O>(input)?)),
            run: |context, input| to_json(&context.call::<O>(read_input::<O>(input)?)?),
        }
    }
}

fn read_input<O: Operation<Input: DeserializeOwned>>(input: &Value) -> Result<O::Input> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| Error::config(format!("the arguments of {} are not valid: {error}", O::NAME)))
}

pub fn to_json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value)
        .map_err(|error| Error::new(ErrorKind::Other, format!("cannot write JSON: {error}")))
}

/// The input of an operation that needs none.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize, JsonSchema)]
pub struct NoInput {}

/// Where the page after this one starts, if there is one.
pub fn next_offset(offset: usize, limit: usize, total: usize) -> Option<usize> {
    Some(offset.saturating_add(limit)).filter(|next| *next < total)
}

#[cfg(test)]
mod tests {
    use testpion_store::Home;

    use super::*;
    use crate::Surface;

    fn touch(_: &Context) -> Result<()> {
        Ok(())
    }

    operations! {
        /// Add a note.
        Add: Write, self::touch() -> ();

        /// Delete every note.
        Delete: Replace, self::touch() -> ();
    }

    #[test]
    fn an_operation_that_replaces_asks_without_being_told_to() {
        let context = Context::new(None, Home::at("unused"), Surface::Mcp);
        assert_eq!(Add::confirmation(&context, &NoInput {}), None);
        assert!(Delete::confirmation(&context, &NoInput {}).unwrap().ends_with("? Delete every note."));
    }
}
