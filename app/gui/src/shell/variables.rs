//! The variables that inputs complete and explain.

use testpion_format::Result;
use testpion_kit::{HIDDEN, KnownVariable, KnownVariables};
use testpion_ops::Context;
use testpion_ops::collections::{SendInput, VariablesInScope};

use super::{Pending, Shell};

fn read(context: &Context, input: SendInput) -> Result<KnownVariables> {
    let variables = context.call::<VariablesInScope>(input)?.into_iter().map(|variable| {
        let value = variable.value.unwrap_or_else(|| HIDDEN.to_owned());
        (
            variable.name,
            KnownVariable { value, scope: format!("From the {}", variable.scope), is_editable: true },
        )
    });
    Ok(KnownVariables(variables.collect()).with_built_in())
}

impl Shell {
    /// Those that a saved request sees or, without one, those of the workspace and the chosen environment.
    pub fn load_variables(&mut self, request: Option<SendInput>) -> Pending<KnownVariables> {
        let environment = self.environment_id();
        let input = request.unwrap_or_else(|| SendInput {
            draft: Some(Box::default()),
            environment,
            ..SendInput::default()
        });
        self.load(|context| read(context, input))
    }
}
