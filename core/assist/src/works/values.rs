//! Tasks whose answer is a piece of text to use elsewhere.

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::{Value, lenient};
use testpion_privacy::Section;

use crate::proposal::{Change, Item, Level, Verdict};
use crate::{Problem, Review, Work, read_answer, schema_of};

const LONGEST_SUBJECT: usize = 72;

/// An item, and its problem if `outcome` is one.
fn judged(title: &str, change: Change, outcome: Result<&str, String>) -> Review {
    let outcome = if change.text().is_some_and(|text| testpion_privacy::is_masked(&text)) {
        Err("it holds a masked placeholder, which is not a real value".to_owned())
    } else {
        outcome
    };
    let (verdict, problems) = match outcome {
        Ok(how) => (Verdict::new(Level::Verified, how), Vec::new()),
        Err(why) => (Verdict::new(Level::Failed, &why), vec![Problem::new(why)]),
    };
    Review::of(String::new(), vec![Item::new(title, change, verdict)], problems)
}

pub struct WriteCommitMessage(pub Vec<Section>);

#[derive(Deserialize, JsonSchema)]
struct CommitMessage {
    subject: String,
    #[serde(default)]
    body: String,
}

impl Work for WriteCommitMessage {
    fn sections(&self) -> Vec<Section> {
        self.0.clone()
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<CommitMessage>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let CommitMessage { subject, body } = read_answer(answer)?;
        let subject = subject.trim();
        let outcome = if (1..=LONGEST_SUBJECT).contains(&subject.chars().count()) && !subject.contains('\n') {
            Ok("the subject fits one line")
        } else {
            Err(format!("the subject must be one line of at most {LONGEST_SUBJECT} characters"))
        };
        Ok(judged(subject, Change::Text(format!("{subject}\n\n{}", body.trim()).trim().to_owned()), outcome))
    }
}

/// Tool arguments or mock data.
pub struct WriteJson {
    pub title: &'static str,
    pub sections: Vec<Section>,
    /// What the value must fit.
    pub schema: Option<Value>,
    /// The file to write; without one the value is only copied.
    pub path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Json {
    #[serde(alias = "arguments", alias = "data", deserialize_with = "lenient::any_text")]
    json: String,
}

impl Work for WriteJson {
    fn sections(&self) -> Vec<Section> {
        self.sections.clone()
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<Json>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let value: Value = (read_answer::<Json>(answer)?.json.parse())
            .map_err(|error| Problem::new(format!("`json` is not valid JSON: {error}")))?;
        let outcome =
            match self.schema.as_ref().map(|schema| testpion_checks::schema_violations(schema, &value)) {
                None => Ok("valid JSON"),
                Some(Ok(violations)) if violations.is_empty() => Ok("valid JSON · fits the schema"),
                Some(Ok(violations)) => Err(format!("it does not fit the schema: {}", violations.join("; "))),
                Some(Err(_)) => Ok("valid JSON · the schema cannot be used to check it"),
            };
        let text = format!("{value:#}\n");
        let change = match &self.path {
            Some(path) => Change::File { path: path.clone(), text },
            None => Change::Text(text),
        };
        Ok(judged(self.title, change, outcome))
    }
}

pub struct WriteQuery(pub Vec<Section>);

#[derive(Deserialize, JsonSchema)]
struct Query {
    query: String,
    #[serde(default, deserialize_with = "lenient::any_text")]
    variables: String,
}

impl Work for WriteQuery {
    fn sections(&self) -> Vec<Section> {
        self.0.clone()
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<Query>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let Query { query, variables } = read_answer(answer)?;
        let query = query.trim();
        let starts_well = ["{", "query", "mutation", "subscription", "fragment"]
            .iter()
            .any(|start| query.starts_with(start));
        let is_balanced = [('{', '}'), ('(', ')')]
            .iter()
            .all(|(open, close)| query.matches(*open).count() == query.matches(*close).count());
        let outcome = if starts_well && is_balanced && query.ends_with('}') {
            Ok("a whole operation; the server checks its fields")
        } else {
            Err("`query` must be one whole GraphQL operation, with every brace closed".to_owned())
        };
        let mut review = judged("Query", Change::Text(query.to_owned()), outcome);
        if !matches!(variables.trim(), "" | "{}") {
            let outcome = variables
                .parse::<Value>()
                .map(|_| "valid JSON")
                .map_err(|error| format!("`variables` is not valid JSON: {error}"));
            let more = judged("Variables", Change::Text(variables), outcome);
            review.draft.items.extend(more.draft.items);
            review.problems.extend(more.problems);
        }
        Ok(review)
    }
}
