//! LLM, RAG and agent steps, and the checks that score an answer.

mod agent;
mod custom;
mod judge;
mod llm;
mod measures;
mod rag;
mod ranking;
mod scoring;
mod target;

use std::borrow::Cow;
use std::sync::Arc;

pub use llm::prompt_of;
pub(crate) use scoring::score;
use testpion_checks::{Body, Shortfall, Subject};
use testpion_format::check::Check;
use testpion_format::result::Tokens;
use testpion_format::step::ai::{AiAction, Limits, ModelKeys, ModelSettings, no_model};
use testpion_format::template::{self, Variable, Variables};
use testpion_format::{Error, ErrorKind, Map, Result, Value};
use testpion_llm::{Answer, Chat, Format, Message, Model, Models, Reasoning, Stop, find_json};

use super::{Attempt, Report};

/// What these steps need of the workspace.
#[derive(Default)]
pub struct Setup {
    /// Providers that cannot be read fail only the steps that need one.
    pub models: Option<Result<Models>>,
}

/// Carries the step out and leaves its subject, answer and implicit checks in `report`.
pub(crate) async fn perform(action: &AiAction, attempt: &Attempt<'_>, report: &mut Report) -> Result<()> {
    let model_keys = model_keys_of(action);
    let written = written_reference(action, attempt)?;
    let expected =
        written.as_ref().map(|written| template::value(written, &*attempt.variables)).transpose()?;
    let is_unchecked = attempt.step.assertions.is_empty() && attempt.step.test_script.is_none();
    if is_unchecked && written.is_none() {
        refuse_unread_reference(attempt)?;
    }
    let (subject, mut implied) = match action {
        AiAction::Llm(step) => llm::perform(step, attempt, report).await?,
        AiAction::Rag(step) => rag::perform(step, attempt, report).await?,
        AiAction::Agent(step) => agent::perform(step, attempt, report).await?,
    };
    match (action, written.zip(expected.as_ref())) {
        _ if !is_unchecked => {}
        (AiAction::Rag(_), reference) => implied.extend(rag::default_checks(&subject, reference.is_some())),
        (_, Some((written, expected))) => implied.push(exact_match(written, expected)),
        (_, None) => {}
    }
    if is_unchecked && implied.is_empty() && subject.shortfall.is_some() {
        implied.push(Check::new("no-error").with("name", "the model answers"));
    }
    if let AiAction::Agent(_) = action {
        implied.extend(agent::checks_of_row(attempt)?);
    }
    implied.extend(limit_checks(&model_keys.limits));

    let subject = Arc::new(Subject { expected, ..subject });
    report.result.output = Some(subject.body.text().into_owned().into());
    report.result.latency_ms = subject.latency_ms;
    report.subject = Some(Arc::clone(&subject));
    let own = report.result.checks.len();
    attempt.check(&implied, &subject, report).await;
    // They stand nowhere among the step's assertions.
    for check in &mut report.result.checks[own..] {
        (check.index, check.line) = (None, None);
    }
    Ok(())
}

/// Whether the production guard may stop the step.
pub(crate) fn may_change_data(action: &AiAction) -> bool {
    match action {
        AiAction::Llm(_) => false,
        AiAction::Rag(rag) => rag
            .target
            .iter()
            .flat_map(|target| &target.action)
            .any(|action| super::action_may_change_data(action)),
        AiAction::Agent(agent) => !agent.mcp_servers.is_empty(),
    }
}

fn model_keys_of(action: &AiAction) -> &ModelKeys {
    match action {
        AiAction::Llm(step) => &step.model_keys,
        AiAction::Rag(step) => &step.model_keys,
        AiAction::Agent(step) => &step.model_keys,
    }
}

fn exact_match(written: Value, expected: &Value) -> Check {
    let check = Check::new("equals").with("name", "expected").with("ignoreCase", true);
    match expected {
        Value::Array(_) | Value::Object(_) => check.with("expected", written),
        _ => check.with("path", "$text").with("expected", template::display(&written)),
    }
}

fn limit_checks(limits: &Limits) -> impl Iterator<Item = Check> {
    let at_most = |kind: &str, name: &str, max: &Option<Value>| {
        Some(Check::new(kind).with("max", max.clone()?).with("name", format!("limits.{name}")))
    };
    let checks = [
        at_most("latency", "latency_ms", &limits.latency_ms),
        at_most("tokens", "tokens", &limits.tokens),
        at_most("tokens", "output_tokens", &limits.output_tokens).map(|check| check.with("field", "output")),
        at_most("cost", "cost", &limits.cost),
    ];
    checks.into_iter().flatten()
}

/// The first of these fields, in any letter case, that the row of the step's own dataset has.
fn row_entry<'a>(attempt: &'a Attempt<'_>, names: &[&str]) -> Option<(&'a str, &'a Value)> {
    let row = attempt.step.dataset.as_ref().and(attempt.variables.file.row.as_ref())?;
    names.iter().find_map(|wanted| {
        let name =
            row.names().filter(|name| name.eq_ignore_ascii_case(wanted)).min_by_key(|name| name != wanted)?;
        Some((name, row.get(name).filter(|value| !value.is_null())?))
    })
}

fn row_field<'a>(attempt: &'a Attempt<'_>, names: &[&str]) -> Option<&'a Value> {
    row_entry(attempt, names).map(|(_, value)| value)
}

fn row_input<'a>(attempt: &'a Attempt<'_>) -> Option<&'a Value> {
    row_field(attempt, &[attempt.step.dataset.as_ref()?.0.input_field.as_deref().unwrap_or("input")])
}

/// The step's `expected`, or else a placeholder for that of its row.
fn written_reference(action: &AiAction, attempt: &Attempt<'_>) -> Result<Option<Value>> {
    let named = attempt.step.dataset.as_ref().and_then(|rows| rows.0.expected_field.as_deref());
    let fields: &[&str] = match (&named, action) {
        (Some(named), _) => std::slice::from_ref(named),
        (None, AiAction::Rag(_)) => &["expected", "reference"],
        (None, _) => &["expected"],
    };
    match (&model_keys_of(action).expected, row_entry(attempt, fields), named) {
        (Some(own), ..) => Ok(Some(own.clone())),
        (None, Some((field, _)), _) => Ok(Some(format!("{{{{{field}}}}}").into())),
        (None, None, Some(field)) => {
            Err(Error::config(format!("this row has no `{field}`, which `expectedField` names")))
        }
        (None, None, None) => Ok(None),
    }
}

/// With no checks, a row whose reference has another name would pass whatever the answer.
fn refuse_unread_reference(attempt: &Attempt<'_>) -> Result<()> {
    let Some(row) = attempt.step.dataset.as_ref().and(attempt.variables.file.row.as_ref()) else {
        return Ok(());
    };
    let looks_like_one = |name: &&str| {
        let lower = name.to_lowercase();
        lower != "expected" && ["expect", "reference", "ideal"].iter().any(|word| lower.contains(word))
    };
    row.names().find(looks_like_one).map_or(Ok(()), |name| {
        Err(Error::config(format!("this step has no checks, and nothing compares the answer with `{name}`"))
            .hint(format!("add `expectedField: {name}` to its dataset, or add checks")))
    })
}

fn missing_input(what: &str) -> Error {
    Error::config(format!("neither the step nor this row of its dataset has {what}"))
        .hint("add that field to the row, or name another with the dataset's `inputField`")
}

/// Values of the step's own, above its variables. They are data, and never filled again.
struct Overlay<'a>(Map, &'a dyn Variables);

impl Variables for Overlay<'_> {
    fn get(&self, name: &str) -> Option<Variable<'_>> {
        match self.0.get(name) {
            Some(value) => Some(Variable { value: Cow::Borrowed(value), nests: false }),
            None => self.1.get(name),
        }
    }

    fn names(&self) -> Vec<String> {
        self.0.keys().cloned().chain(self.1.names()).collect()
    }

    fn unresolved(&self, name: &str) -> Result<()> {
        self.1.unresolved(name)
    }
}

/// A model's settings and what to send it.
pub struct Prompt {
    pub settings: ModelSettings,
    pub chat: Chat,
}

impl Prompt {
    fn new(settings: ModelSettings, system: Option<String>, user: String) -> Self {
        let ModelSettings { temperature, top_p, max_tokens, seed, .. } = settings;
        let messages = system.map(Message::system).into_iter().chain([Message::user(user)]).collect();
        let reasoning = settings.reasoning_effort.clone().map(Reasoning::Effort).unwrap_or_default();
        let options = settings.options.clone();
        Self {
            settings,
            chat: Chat {
                messages,
                temperature,
                top_p,
                max_tokens,
                seed,
                reasoning,
                options,
                ..Chat::default()
            },
        }
    }

    /// `system` is that of the step's `prompt`, which comes before the step's own.
    fn of(
        model_keys: &ModelKeys,
        system: Option<&String>,
        user: String,
        variables: &dyn Variables,
    ) -> Result<Self> {
        let settings = model_keys.model.as_ref().map(|model| model.fill(variables)).transpose()?;
        let system = system.or(model_keys.system.as_ref()).map(|system| template::text(system, variables));
        Ok(Self::new(settings.unwrap_or_default(), system.transpose()?.map(Cow::into_owned), user))
    }

    pub fn connect(&self, models: &Models, variables: &dyn Variables) -> Result<Model> {
        connect(models, &self.settings, variables)
    }

    /// Connects, and notes the model and the prompt in the step's result.
    fn begin(&self, attempt: &Attempt<'_>, report: &mut Report) -> Result<Model> {
        if let [system, _] = &self.chat.messages[..] {
            report.result.metadata.other.insert("system".to_owned(), system.content.clone().into());
        }
        report.result.input = self.chat.messages.last().map(|message| message.content.clone().into());
        let model = model_for(&self.settings, attempt, report)?;
        report.result.model = Some(model.choice().label());
        Ok(model)
    }
}

fn connect(models: &Models, settings: &ModelSettings, variables: &dyn Variables) -> Result<Model> {
    let provider =
        settings.provider.as_deref().filter(|provider| !provider.is_empty()).ok_or_else(no_model)?;
    models.connect(&models.choose(provider, settings.name.as_deref(), variables)?, variables)
}

fn models<'a>(attempt: &Attempt<'a>) -> Result<&'a Models> {
    match &attempt.run.plan.ai.models {
        Some(models) => models.as_ref().map_err(Error::clone),
        None => Err(Error::new(ErrorKind::Model, "this run has no model providers")),
    }
}

fn model_for(settings: &ModelSettings, attempt: &Attempt<'_>, report: &mut Report) -> Result<Model> {
    let model = connect(models(attempt)?, settings, &*attempt.variables)?;
    let new_key = model.key().filter(|key| report.secrets.iter().all(|known| **known != **key));
    report.secrets.extend(new_key.map(Arc::from));
    Ok(model)
}

/// One call, whose tokens and cost go to the step.
async fn ask(model: &Model, chat: &Chat, report: &mut Report) -> Result<Answer> {
    let answer = model.chat(chat, &mut |_| ()).await?;
    spend(report, answer.tokens, answer.cost_usd);
    if answer.stop == Stop::Cut {
        report
            .result
            .metadata
            .logs
            .push(format!("the answer of {} was cut at its token limit", model.choice().label()));
    }
    Ok(answer)
}

fn spend(report: &mut Report, tokens: Tokens, cost_usd: Option<f64>) {
    *report.result.tokens.get_or_insert_default() += tokens;
    if let Some(cost) = cost_usd {
        *report.result.cost_usd.get_or_insert_default() += cost;
    }
}

fn subject_of(answer: Answer, format: &Format) -> Subject {
    Subject {
        latency_ms: Some(answer.latency_ms),
        first_token_ms: Some(answer.first_token_ms),
        tokens: Some(answer.tokens),
        cost_usd: answer.cost_usd,
        shortfall: match answer.stop {
            Stop::Cut => Some(Shortfall::Cut),
            Stop::Refused => Some(Shortfall::Refused),
            Stop::Finished | Stop::ToolCalls => None,
        },
        ..subject_of_text(answer.text, format)
    }
}

/// Paths read the JSON within the text. A citation such as `[1]` in prose is not that.
fn subject_of_text(text: String, format: &Format) -> Subject {
    let may_hold_json = *format != Format::Text || text.contains('{') || text.contains("```");
    let json = may_hold_json.then(|| find_json(&text)).flatten();
    let body = match json {
        Some(json) => Body::with_json(text, &json),
        None => Body::new(text),
    };
    Subject { status: 200, body, ..Subject::default() }
}
