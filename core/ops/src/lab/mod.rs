//! The AI Lab: trying a prompt, and keeping it as a test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::result::Tokens;
use testpion_format::step::ai::{AiAction, Llm};
use testpion_format::step::{Action, Step};
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Map, Result, Value, words, yaml};
use testpion_llm::usage::{Call, LAB_TASK, Ledger};
use testpion_llm::{Caps, Models, Stop};
use testpion_runner::steps::ai::prompt_of;
use testpion_store::{Change, Commit};

use crate::run::EnvironmentPlan;
use crate::{Context, Progress, operations};

/// A saved test passes while the answer stays about this close to the one that was saved.
const SIMILARITY: f64 = 0.5;

operations! {
    /// Send one prompt to a model.
    TryPrompt: Model, self::try_prompt(TryPromptInput) -> Tried;

    /// Write a prompt as a new test file under tests/.
    SavePrompt: Write, self::save_prompt(SavePromptInput) -> SavedPrompt;
}

/// What the Playground's form holds. Empty settings are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptForm {
    pub provider: String,
    pub model: String,
    pub system: String,
    pub prompt: String,
    pub variables: Vec<KeyValue>,
    pub temperature: String,
    pub max_tokens: String,
    pub wants_json: bool,
}

impl PromptForm {
    /// The keys of the `llm` step that asks the same.
    fn keys(&self) -> Map {
        let given = |text: &str| (!text.trim().is_empty()).then(|| Value::from(text));
        let number = |text: &str| text.trim().parse().ok().or_else(|| given(text));
        let settings = [
            ("provider", given(&self.provider)),
            ("name", given(self.model.trim())),
            ("temperature", number(&self.temperature)),
            ("maxTokens", number(&self.max_tokens)),
        ];
        let input = self.variables.iter().filter(|pair| pair.enabled && !pair.key.is_empty());
        let input: Map = input.map(|pair| (pair.key.clone(), pair.value.clone().into())).collect();
        present([
            ("type", given("llm")),
            ("model", Some(present(settings).into())),
            ("system", given(&self.system)),
            ("prompt", given(&self.prompt)),
            ("input", (!input.is_empty()).then(|| input.into())),
            ("responseFormat", self.wants_json.then(|| "json".into())),
        ])
    }

    fn step(&self) -> Result<Llm> {
        if self.prompt.trim().is_empty() {
            return Err(Error::config("the prompt is empty"));
        }
        match &Step::from_value(self.keys().into()).action {
            Action::Ai(action) if let AiAction::Llm(step) = &**action => Ok(step.clone()),
            Action::Invalid(error) => Err(error.clone()),
            _ => Err(Error::config("this is not a prompt")),
        }
    }
}

fn present<const N: usize>(entries: [(&str, Option<Value>); N]) -> Map {
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TryPromptInput {
    pub form: PromptForm,
    /// The environment whose variables the prompt may use.
    pub environment: Option<String>,
}

/// A model's answer in the playground, with what it took.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tried {
    pub model: String,
    pub text: String,
    pub is_cut: bool,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub latency_ms: f64,
    pub first_token_ms: f64,
}

/// Sends the prompt as it is written, like an `llm` step. The answer also comes as `Progress::Text`.
fn try_prompt(context: &Context, TryPromptInput { form, environment }: TryPromptInput) -> Result<Tried> {
    let variables = EnvironmentPlan::new(context, environment.as_deref())?.plan.starting_variables();
    let mut prompt = prompt_of(&form.step()?, None, &variables)?;
    prompt.chat.stream = true;
    let workspace = context.workspace_if_any();
    let model = prompt.connect(&Models::open(&context.home, workspace)?, &variables)?;
    let call = Call { task: LAB_TASK.to_owned(), surface: "app".to_owned(), ..Call::default() };
    let reserved =
        Ledger::of(&context.home, workspace)?.reserve(Caps::default(), model.choice(), &prompt.chat, call)?;
    let answer = context.block_on(model.chat(&prompt.chat, &mut |text| context.report(Progress::Text(text))));
    reserved.settle(&answer);
    let answer = answer?;
    Ok(Tried {
        model: model.choice().label(),
        is_cut: answer.stop == Stop::Cut,
        text: answer.text,
        tokens: answer.tokens,
        cost_usd: answer.cost_usd,
        latency_ms: answer.latency_ms,
        first_token_ms: answer.first_token_ms,
    })
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SavePromptInput {
    pub form: PromptForm,
    /// What the model answered, which becomes the reference.
    pub answer: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SavedPrompt {
    pub path: String,
    pub commit: Commit,
}

fn save_prompt(context: &Context, SavePromptInput { form, answer }: SavePromptInput) -> Result<SavedPrompt> {
    form.step()?;
    let masker = EnvironmentPlan::new(context, None)?.plan.masker;
    let first_words: Vec<_> = form.prompt.split_whitespace().take(6).collect();
    let name = words::prefix(&first_words.join(" "), 60).replace(['{', '}'], "");
    let mut test = present([("name", Some(name.clone().into()))]);
    test.extend(form.keys());
    let mut check = json!({"type": "not-refusal"});
    if let Some(answer) = answer.filter(|answer| !answer.trim().is_empty()) {
        // An answer is data: braces in it must not be read as a variable.
        test.insert("expected".to_owned(), masker.text(&answer).replace("{{", "\\{{").into());
        check = json!({"type": "similarity", "threshold": SIMILARITY});
    }
    test.insert("assertions".to_owned(), json!([check]));
    let workspace = context.workspace()?;
    let path = crate::collections::free_test_path(workspace, &name);
    let text = yaml::to_text(&test.into());
    let commit =
        workspace.commit(&format!("Save {name} as a test"), [Change::create(&path, text.as_str())])?;
    Ok(SavedPrompt { path, commit })
}
