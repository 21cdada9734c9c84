//! Who is asked: the model, the variables that its provider may use, and the secrets that it must not see.

use testpion_collections::saved::load_all;
use testpion_format::template::Variables;
use testpion_format::workspace::Pairs;
use testpion_format::{Result, Value};
use testpion_llm::{Choice, Models, Overrides};
use testpion_operation::Context;
use testpion_privacy::Masker;
use testpion_report::display::plain;
use testpion_store::{Owner, Scope};

use crate::ModelRules;
use crate::input::TaskInput;

/// The model for a task, if the settings allow it. No key is looked up before that is known.
pub fn choose(models: &Models, input: &TaskInput, variables: &dyn Variables) -> Result<Choice> {
    let flags = Overrides { provider: input.provider.clone(), model: input.model.clone() };
    let choice = models.assistant(input.task.info().tier, &flags, variables)?;
    models.permit(&choice)?;
    choice.require_model()?;
    Ok(choice)
}

pub fn rules(models: &Models, input: &TaskInput, model: Choice, masker: &Masker) -> ModelRules {
    let keys = models
        .providers
        .iter()
        .chain([&model.provider])
        .filter(|provider| provider.kind.default_url().is_some());
    let keys = keys.flat_map(|provider| {
        [models.stored_key(provider).map(|(key, _)| key), Some(provider.api_key.clone())]
    });
    ModelRules {
        task: input.task,
        masker: masker.with(keys.flatten()),
        model,
        level: input.privacy.unwrap_or(models.settings.privacy),
        mask_personal_data: models.settings.mask_personal_data,
        max_tokens: input.max_tokens.unwrap_or(input.task.info().tier.max_tokens()).max(1),
        question: input.question.clone(),
        hint: input.hint.clone(),
        conversation: input.conversation.clone(),
    }
}

/// Knows the secrets of every environment and collection, since a context may come from any of them.
pub fn full_masker(context: &Context) -> Result<Masker> {
    let masker = context.masker()?;
    let mut found = masker.find();
    for (name, value) in std::env::vars_os() {
        if let Some((name, value)) = name.to_str().zip(value.to_str())
            && (name.starts_with("TESTPION_SECRET_") || name.ends_with("_API_KEY"))
        {
            found.secret(value);
        }
    }
    let Some(workspace) = context.workspace_if_any() else { return Ok(found.masker()) };
    let mut learn = |owner: Owner, scope: Scope, variables: &Pairs| -> Result<()> {
        let resolved = workspace.resolve_variables(owner, variables);
        let saved = resolved
            .values
            .into_iter()
            .map(|(name, value)| (resolved.secret_keys.contains(&name), name, value));
        let current = workspace
            .current_values(&scope)?
            .into_iter()
            .map(|(name, current)| (current.secret, name, current.value));
        for (is_secret, name, value) in saved.chain(current) {
            if is_secret { found.secret(&plain(&value)) } else { found.named(&name, &value) }
        }
        // One that is switched off is still somebody's secret.
        for pair in variables.iter().filter(|pair| !pair.enabled) {
            found.named(&pair.key, &Value::from(pair.value.as_str()));
        }
        Ok(())
    };
    learn(Owner::Workspace, Scope::Global, &workspace.manifest()?.value.variables)?;
    for environment in workspace.environments()?.list.into_iter().map(|document| document.value) {
        learn(
            Owner::Environment(&environment.id),
            Scope::Environment(environment.id.clone()),
            &environment.variables,
        )?;
    }
    for collection in load_all(workspace)?.list.into_iter().map(|document| document.value) {
        learn(
            Owner::Collection(&collection.id),
            Scope::Collection(collection.id.clone()),
            &collection.variables,
        )?;
    }
    Ok(found.masker())
}
