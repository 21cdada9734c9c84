//! `--export-environment`, `--export-globals` and `--export-collection`.

use testpion_format::Result;
use testpion_format::step::block::Scope;
use testpion_format::workspace::Environment;
use testpion_ops::collections::{ExportScope, ScopeExport, StartingScope};
use testpion_ops::run::EnvironmentPlan;
use testpion_runner::{ScopeChange, Workload};

use super::RunOptions;
use crate::Session;

pub struct Export(Scope, ScopeExport);

/// The scopes that `options` asks for, as the run starts with them.
pub fn wanted(planned: &EnvironmentPlan, options: &RunOptions) -> Vec<Export> {
    let plan = &planned.plan;
    let inputs: Vec<_> = planned.files.iter().map(|file| plan.root.join(file)).collect();
    let globals = Environment { name: "Globals".to_owned(), ..Environment::default() };
    let scopes = [
        (
            &options.export_environment,
            Scope::Environment,
            planned.environment.clone().unwrap_or_default(),
            &plan.variables.environment,
        ),
        (&options.export_globals, Scope::Global, globals, &plan.variables.global),
    ];
    let exports = scopes.into_iter().filter_map(|(path, scope, saved, values)| {
        let start = StartingScope {
            is_globals: scope == Scope::Global,
            saved,
            values,
            masker: &plan.masker,
            inputs: &inputs,
        };
        Some(Export(scope, ScopeExport::new(path.clone()?, start)))
    });
    let collection = match (&options.export_collection, &plan.workload) {
        (Some(path), Workload::Collection(run)) => {
            let (source, variables) = (plan.root.join(&run.file), run.collection.variables.clone());
            Some(Export(Scope::Collection, ScopeExport::of_collection(path.clone(), source, variables)))
        }
        _ => None,
    };
    exports.chain(collection).collect()
}

impl Export {
    pub fn write(self, session: &Session, changes: &[ScopeChange]) -> Result<()> {
        let Self(scope, mut export) = self;
        for change in changes.iter().filter(|change| change.scope == scope) {
            export.set(&change.name, change.value.as_ref(), change.is_secret);
        }
        session.call::<ExportScope>(export)
    }
}
