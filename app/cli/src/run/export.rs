//! `--export-environment` and `--export-globals`: a scope as a run left it, in the form that Postman,
//! `-e` and `-g` read.

use std::path::Path;

use testpion_convert::postman;
use testpion_format::step::block::Scope;
use testpion_format::workspace::{Environment, KeyValue};
use testpion_format::{Error, Map, Result, Value, template};
use testpion_ops::run::EnvironmentPlan;
use testpion_runner::ScopeChange;

use super::RunOptions;
use crate::Session;

pub struct Export<'a> {
    path: &'a Path,
    scope: Scope,
    variables: Environment,
}

/// The scopes that `options` asks for, as the run starts with them.
pub fn wanted<'a>(planned: &EnvironmentPlan, options: &'a RunOptions) -> Vec<Export<'a>> {
    let (starting, masker) = (&planned.plan.variables, &planned.plan.masker);
    let export = |path: &'a Option<std::path::PathBuf>, scope, variables, values: &Map| {
        let mut export = Export { path: path.as_deref()?, scope, variables };
        for (name, value) in values {
            let text = template::display(value);
            if !export.variables.variables.enabled().any(|own| own.key == *name && own.value == text) {
                export.set(name, Some(value), masker.is_sensitive_name(name) || masker.holds_secret(&text));
            }
        }
        Some(export)
    };
    let environment = planned.environment.clone().unwrap_or_default();
    let globals = Environment { name: "Globals".to_owned(), ..Environment::default() };
    let exports = [
        export(&options.export_environment, Scope::Environment, environment, &starting.environment),
        export(&options.export_globals, Scope::Global, globals, &starting.global),
    ];
    exports.into_iter().flatten().collect()
}

impl Export<'_> {
    fn set(&mut self, name: &str, value: Option<&Value>, is_secret: bool) {
        let variables = &mut self.variables.variables;
        let secret = is_secret || variables.iter().any(|variable| variable.key == name && variable.secret);
        variables.retain(|variable| variable.key != name);
        variables.extend(value.map(|value| {
            let other = Map::from_iter((!value.is_string()).then(|| ("type".to_owned(), "json".into())));
            KeyValue { secret, other, ..KeyValue::new(name, template::display(value)) }
        }));
    }

    pub fn write(mut self, session: &Session, changes: &[ScopeChange]) -> Result<()> {
        let scope = self.scope;
        for change in changes.iter().filter(|change| change.scope == scope) {
            self.set(&change.name, change.value.as_ref(), change.is_secret);
        }
        let Environment { id, name, is_production, variables, .. } = self.variables;
        for secret in variables.iter().filter(|variable| variable.secret && !variable.value.is_empty()) {
            session.context.warn(format!(
                "{} is a secret, so {} has it without its value",
                secret.key,
                self.path.display()
            ));
        }
        let kind = if scope == Scope::Global { "globals" } else { "environment" };
        let mut file = postman::write_variables(&name, kind, &variables);
        (file["id"], file["isProduction"]) = (id.into(), is_production.into());
        std::fs::write(self.path, testpion_store::json_text(&file)?)
            .map_err(|error| Error::io("write", self.path, error))
    }
}
