//! The checks that give a score, on a step of any type.

use serde_json::json;
use testpion_checks::{Context, Question, Subject, Verdict};
use testpion_format::check::{Check, CheckKind};
use testpion_format::result::{CheckResult, CheckSource};
use testpion_format::step::Action;
use testpion_format::step::ai::{AiAction, ModelSettings, Rag};
use testpion_format::{Error, Result, Value, lenient, template};

use super::custom::Metric;
use super::measures::{self, Score};
use super::rag::{CONTEXTS, Passage, passages};
use super::{Attempt, Report, judge, model_keys_of, ranking, row_field};

/// A check that cannot be carried out fails, with the reason.
pub(crate) async fn score(
    check: &Check,
    subject: &Subject,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> CheckResult {
    let context =
        Context { variables: &*attempt.variables, files: attempt.run.plan.files(), folder: attempt.folder };
    let question = Question::new(check, subject, &context);
    let mut source = CheckSource::Heuristic;
    let scored = async {
        check.problem().map_or(Ok(()), Err)?;
        let metric =
            (check.kind() == Some(CheckKind::Custom)).then(|| Metric::of(&question, attempt)).transpose()?;
        let completed = metric.as_ref().map(|metric| metric.complete(check));
        let question = Question::new(completed.as_ref().unwrap_or(check), subject, &context);
        source = source_of(&question, attempt);
        let threshold = threshold(&question, source)?;
        let evidence = Evidence::gather(&question, attempt, report)?;
        let score = match (source, metric) {
            (CheckSource::AiJudge, _) => Some(judged(&question, &evidence, attempt, report).await?),
            (CheckSource::Semantic, _) => Some(embedded(&question, &evidence, attempt, report).await?),
            (_, Some(metric)) => Some(metric.score(&question, &context)),
            (_, None) => measured(&question, &evidence, attempt)?,
        };
        Ok::<_, Error>((score, threshold))
    };
    match scored.await {
        Ok((None, _)) => {
            let explanation = Some("does not apply to this row".to_owned());
            CheckResult { source, explanation, path: None, ..question.result(Verdict::default()) }
        }
        Ok((Some(Score { value, explanation }), threshold)) => {
            // Rounded first, so that the verdict agrees with the figure that is shown.
            let value = (value * 1e4).round() / 1e4;
            let verdict = Verdict::that(value >= threshold, || format!("scored {value}, below {threshold}"));
            CheckResult { source, score: Some(value), explanation, path: None, ..question.result(verdict) }
        }
        Err(error) => {
            let why: Vec<_> = [error.message].into_iter().chain(error.hint).collect();
            CheckResult { source, path: None, ..question.result(Verdict::fail(why.join("; "))) }
        }
    }
}

fn source_of(question: &Question<'_>, attempt: &Attempt<'_>) -> CheckSource {
    match question.check.kind() {
        Some(CheckKind::LlmJudge) => CheckSource::AiJudge,
        Some(CheckKind::Similarity) if question.choice("method") == Ok("embedding") => CheckSource::Semantic,
        Some(CheckKind::Similarity | CheckKind::Citation) => CheckSource::Heuristic,
        _ if question.check.get("judge").is_some() => CheckSource::AiJudge,
        _ if rag_of(attempt).is_some_and(|rag| rag.judge.is_some())
            && question.check.definition().is_some_and(|definition| definition.key("judge").is_some()) =>
        {
            CheckSource::AiJudge
        }
        _ => CheckSource::Heuristic,
    }
}

fn threshold(question: &Question<'_>, source: CheckSource) -> Result<f64> {
    use CheckKind::*;
    let Some(written) = question.number("threshold")? else {
        return Ok(match (question.check.kind(), source) {
            (Some(Similarity), CheckSource::Semantic) | (Some(ContextEntityRecall), _) => 0.8,
            (Some(Similarity | ContextPrecision | TokenF1), _) => 0.5,
            (Some(ContextRecall), _) => 0.6,
            (Some(AnswerRelevance), CheckSource::Heuristic) => 0.2,
            (Some(Citation | NegativeRejection | Custom), _) => 1.0,
            (kind, _) => kind.and_then(ranking::threshold).unwrap_or(0.7),
        });
    };
    let threshold = written.parse().ok().filter(|threshold| (0.0..=1.0).contains(threshold));
    threshold.ok_or_else(|| Error::parse(format!("`threshold` is a number from 0 to 1, not {written}")))
}

/// What there is to score. Outside a rag step, the variables `question` and `contexts` stand in.
struct Evidence {
    answer: String,
    question: Option<String>,
    reference: Option<String>,
    contexts: Option<Vec<Passage>>,
}

impl Evidence {
    fn gather(question: &Question<'_>, attempt: &Attempt<'_>, report: &Report) -> Result<Self> {
        let text = |value: &Value| template::display(value).into_owned();
        let answer = match question.path()? {
            None => question.subject.body.text().into_owned(),
            Some(path) => match &testpion_checks::select(&path, question.subject)?[..] {
                [] => return Err(Error::not_found("the path matches nothing")),
                matches => matches.iter().map(text).collect::<Vec<_>>().join("\n"),
            },
        };
        let variable = |name| template::lookup(name, &*attempt.variables);
        let contexts = match report.result.metadata.other.get(CONTEXTS) {
            Some(own) => Some(passages(own)?),
            None => variable(CONTEXTS)?.as_deref().map(passages).transpose()?,
        };
        Ok(Self {
            answer,
            question: report.result.input.as_ref().or(variable("question")?.as_deref()).map(text),
            reference: question.get("expected")?.as_deref().or(question.subject.expected.as_ref()).map(text),
            contexts,
        })
    }

    fn question(&self) -> Result<&str> {
        let missing =
            || Error::config("there is no question").hint("use a rag step, or set the variable `question`");
        self.question.as_deref().ok_or_else(missing)
    }

    fn reference(&self) -> Result<&str> {
        self.reference
            .as_deref()
            .ok_or_else(|| Error::config("this check needs `expected`, its own or the step's"))
    }

    fn contexts(&self) -> Result<&[Passage]> {
        let missing =
            || Error::config("there are no contexts").hint("use a rag step, or set the variable `contexts`");
        self.contexts.as_deref().ok_or_else(missing)
    }

    fn entities(&self, question: &Question<'_>) -> Result<Vec<String>> {
        let given = question.texts("entities")?;
        let entities = if given.is_empty() { measures::entities(self.reference()?) } else { given };
        if entities.is_empty() {
            return Err(Error::config("the reference has no names or numbers").hint("list the `entities`"));
        }
        Ok(entities)
    }
}

/// Nothing for a row of a dataset that says that the measure does not apply to it.
fn measured(question: &Question<'_>, evidence: &Evidence, attempt: &Attempt<'_>) -> Result<Option<Score>> {
    use CheckKind::*;
    let answer = &evidence.answer;
    Ok(Some(match question.check.kind() {
        Some(kind) if ranking::threshold(kind).is_some() => return ranked(kind, question, evidence, attempt),
        Some(NegativeRejection) => match row_field(attempt, &["answerable"]).map(template::display) {
            Some(answerable) if !lenient::means_no(&answerable) => return Ok(None),
            _ => measures::admits_ignorance(answer),
        },
        Some(TokenF1) => measures::word_f1(answer, evidence.reference()?).into(),
        Some(ContextPrecision) => {
            measures::context_precision(evidence.contexts()?, evidence.reference().or(evidence.question())?)
        }
        Some(ContextRecall) => measures::context_recall(evidence.contexts()?, evidence.reference()?),
        Some(ContextEntityRecall) => {
            measures::entity_recall(evidence.contexts()?, &evidence.entities(question)?)
        }
        Some(Groundedness) => measures::groundedness(answer, evidence.contexts()?),
        Some(AnswerRelevance) => {
            measures::answer_relevance(answer, evidence.question()?, evidence.reference.as_deref()).into()
        }
        Some(AnswerCorrectness) => {
            measures::answer_correctness(answer, evidence.reference()?, question.choice("mode")?)
        }
        Some(Citation) => measures::citation(answer, evidence.contexts()?, question.flag("required", true)?),
        _ if question.choice("method")? == "f1" => measures::word_f1(answer, evidence.reference()?).into(),
        _ => measures::lexical_similarity(answer, evidence.reference()?).into(),
    }))
}

fn ranked(
    kind: CheckKind,
    question: &Question<'_>,
    evidence: &Evidence,
    attempt: &Attempt<'_>,
) -> Result<Option<Score>> {
    let of_step = rag_of(attempt).and_then(|rag| rag.reference_ids.as_ref());
    let of_step = of_step.map(|ids| template::value(ids, &*attempt.variables)).transpose()?;
    let own = question.get("expected")?;
    let of_row = row_field(attempt, &["reference_ids", "referenceIds"]);
    let right = own.as_deref().or(of_step.as_ref()).or(of_row).map(ranking::ids);
    let right = match right {
        Some(right) if !right.is_empty() => right,
        Some(_) if of_row.is_some_and(|ids| ranking::ids(ids).is_empty()) => return Ok(None),
        _ => {
            return Err(Error::config("this check needs the ids of the right contexts")
                .hint("give the step `referenceIds`"));
        }
    };
    let k = match question.number("k")?.as_deref().or(question.check.type_argument()) {
        Some(k) => k
            .parse()
            .ok()
            .filter(|k| *k > 0)
            .ok_or_else(|| Error::parse(format!("`k` counts from 1, and is not {k}")))?,
        None => ranking::DEFAULT_K,
    };
    Ok(Some(ranking::score(kind, evidence.contexts()?, &right, k)))
}

fn rag_of<'a>(attempt: &'a Attempt<'_>) -> Option<&'a Rag> {
    let Action::Ai(action) = &attempt.step.action else { return None };
    if let AiAction::Rag(rag) = &**action { Some(rag) } else { None }
}

async fn judged(
    question: &Question<'_>,
    evidence: &Evidence,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<Score> {
    use CheckKind::*;
    let Evidence { answer, reference, .. } = evidence;
    let own = question.text("criteria")?;
    let (criteria, material) = match question.check.kind() {
        Some(ContextPrecision) => (
            "The contexts that help to answer the question rank before those that do not.",
            json!({"question": evidence.question()?, "reference": reference, "contexts": evidence.contexts()?}),
        ),
        Some(ContextRecall) => (
            "Each statement of the reference can be found in the contexts.",
            json!({"reference": evidence.reference()?, "contexts": evidence.contexts()?}),
        ),
        Some(ContextEntityRecall) => (
            "The contexts mention each of the entities.",
            json!({"entities": evidence.entities(question)?, "contexts": evidence.contexts()?}),
        ),
        Some(Groundedness) => (
            "The contexts support each statement of the answer.",
            json!({"contexts": evidence.contexts()?, "answer": answer}),
        ),
        Some(AnswerRelevance) => (
            "The answer addresses the question directly.",
            json!({"question": evidence.question()?, "answer": answer}),
        ),
        Some(AnswerCorrectness) => (
            match question.choice("mode")? {
                "precision" => "The reference supports each statement of the answer.",
                "recall" => "The answer says all that the reference says.",
                _ => "The answer says all that the reference says, and nothing against it.",
            },
            json!({"reference": evidence.reference()?, "answer": answer}),
        ),
        _ => (
            own.as_deref().unwrap_or(
                "The answer is correct and helpful, and agrees with the reference if there is one.",
            ),
            json!({"question": evidence.question, "reference": reference, "answer": answer}),
        ),
    };
    let settings = match (question.get("judge")?, rag_of(attempt).and_then(|rag| rag.judge.as_ref())) {
        (Some(judge), _) => ModelSettings::read(&judge)?,
        (None, Some(of_step)) => of_step.fill(&*attempt.variables)?,
        (None, None) => {
            let missing = || Error::config("this check needs `judge`, a model as provider/name");
            let ModelSettings { provider, name, .. } = model_of_step(attempt)?.ok_or_else(missing)?;
            ModelSettings { provider, name, ..ModelSettings::default() }
        }
    };
    let task = match question.check.kind() {
        Some(Groundedness) => Some("FAITHFULNESS"),
        Some(AnswerRelevance) => Some("ANSWER RELEVANCE"),
        _ => None,
    };
    judge::judge(settings, task, criteria, material, attempt, report).await
}

async fn embedded(
    question: &Question<'_>,
    evidence: &Evidence,
    attempt: &Attempt<'_>,
    report: &mut Report,
) -> Result<Score> {
    let (provider, model) = (question.text("provider")?, question.get("model")?);
    let mut settings = match model.as_deref() {
        Some(Value::String(name)) if provider.is_some() || !name.contains('/') => {
            ModelSettings { name: Some(name.clone()), ..ModelSettings::default() }
        }
        other => other.map(ModelSettings::read).transpose()?.unwrap_or_default(),
    };
    let of_step = model_of_step(attempt)?.and_then(|model| model.provider);
    let provider = provider.map(String::from).or(settings.provider).or(of_step);
    settings.provider =
        Some(provider.ok_or_else(|| Error::config("this check needs the `provider` of its embeddings"))?);
    let texts = [&evidence.answer, evidence.reference()?];
    Ok(judge::embedding_similarity(settings, texts, attempt, report).await?.into())
}

fn model_of_step(attempt: &Attempt<'_>) -> Result<Option<ModelSettings>> {
    let Action::Ai(action) = &attempt.step.action else { return Ok(None) };
    model_keys_of(action).model.as_ref().map(|model| model.fill(&*attempt.variables)).transpose()
}
