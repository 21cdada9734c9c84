//! What a step took in and gave out: a prompt and its answer, a log line, variables, a data row.

use egui::Ui;
use testpion_format::result::TestResult;
use testpion_format::{Map, Value};
use testpion_kit::{self as kit, Code, Language};
use testpion_report::display::{cost, duration, number, plain};

const MOST_PAIRS: usize = 200;

pub(super) struct Values {
    tables: Vec<(&'static str, Vec<(String, String)>)>,
    texts: Vec<(String, Code)>,
}

pub(super) fn any(result: &TestResult) -> bool {
    result.input.is_some()
        || result.output.is_some()
        || !result.variables.is_empty()
        || !result.metadata.other.is_empty()
        || result.row.as_ref().is_some_and(|row| !row.values.is_empty())
}

impl Values {
    pub fn of(result: &TestResult) -> Self {
        let pairs = |map: &Map| {
            map.iter()
                .take(MOST_PAIRS)
                .map(|(name, value)| (name.clone(), plain(value).into_owned()))
                .collect()
        };
        let row = result.row.as_ref().map(|row| pairs(&row.values)).unwrap_or_default();
        let mut tables =
            vec![("Variables set", pairs(&result.variables)), ("Data row", row), ("Model", model(result))];
        tables.retain(|(_, rows)| !rows.is_empty());
        let own = [("Input", &result.input), ("Output", &result.output)];
        let own = own.into_iter().filter_map(|(title, value)| Some((title, value.as_ref()?)));
        let other = result.metadata.other.iter().map(|(title, value)| (title.as_str(), value));
        Self {
            tables,
            texts: own
                .chain(other)
                .map(|(title, value)| (testpion_forms::label_of(title), code(value)))
                .collect(),
        }
    }

    pub fn show(&mut self, ui: &mut Ui) {
        for (title, code) in &mut self.texts {
            kit::section(ui, title);
            code.boxed(ui, title, 1..=14, false);
        }
        for (title, rows) in &self.tables {
            kit::section(ui, title);
            kit::facts(ui, rows.iter().map(|(name, value)| (&**name, &**value)));
        }
    }
}

fn code(value: &Value) -> Code {
    match value {
        Value::String(text) => Code::new(text, Language::Plain),
        other => Code::new(format!("{other:#}"), Language::Json),
    }
}

fn model(result: &TestResult) -> Vec<(String, String)> {
    let facts = [
        ("Name", result.model.clone()),
        ("Latency", result.model.as_ref().and(result.latency_ms).map(duration)),
        ("Input tokens", result.tokens.map(|tokens| number(tokens.input_tokens))),
        ("Output tokens", result.tokens.map(|tokens| number(tokens.output_tokens))),
        ("Estimated cost", result.cost_usd.map(cost)),
    ];
    facts.into_iter().filter_map(|(label, value)| Some((label.to_owned(), value?))).collect()
}
