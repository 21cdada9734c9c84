//! Makes a result fit to store and print: secrets masked first, then sizes bounded.

use std::collections::HashMap;
use std::sync::Arc;

use testpion_format::result::{Exchange, RecordedBody, Status, TestResult};
use testpion_format::{Map, Value, words};
use testpion_privacy::{Found, Masker};

use crate::steps::Report;
use crate::{Live, Plan, RunEvent};

/// What a run may spend on headers and bodies. Each kind has its own share, so that a million
/// passing rows leave room for the failures and for each ordinary test's last passing response.
const FAILURE_BUDGET: usize = 256 << 20;
const PASS_BUDGET: usize = 128 << 20;
const PASSING_ROW_BUDGET: usize = 16 << 20;
const TEXT_BYTES: usize = 32 << 10;

/// How many credentials of a file's results are also masked in its later ones, and for how many files at once.
const REMEMBERED_SECRETS: usize = 8;
const REMEMBERED_FILES: usize = 8_192;

/// The last stage of a run. Nothing that it has not seen may be stored or printed.
pub struct Recorder {
    masker: Masker,
    environment: Option<String>,
    keep_live: bool,
    for_failures: usize,
    for_passes: usize,
    for_passing_rows: usize,
    /// The secrets of the last result and a masker that knows them. The next one often has the same.
    latest: (Vec<Arc<str>>, Masker),
    /// By file and data row. A token that no step extracts may still come back under another name.
    remembered: HashMap<(String, Option<String>), Vec<Arc<str>>>,
}

impl Recorder {
    pub fn new(plan: &Plan) -> Self {
        Self {
            masker: plan.masker.clone(),
            environment: if plan.environment.label_results { plan.environment.name.clone() } else { None },
            keep_live: plan.keep_live,
            for_failures: FAILURE_BUDGET,
            for_passes: PASS_BUDGET,
            for_passing_rows: PASSING_ROW_BUDGET,
            latest: (Vec::new(), plan.masker.clone()),
            remembered: HashMap::new(),
        }
    }

    pub fn record(&mut self, mut report: Report) -> RunEvent {
        let budget = match (report.result.status, &report.result.row) {
            (Status::Failed | Status::Error, _) => &mut self.for_failures,
            (_, None) => &mut self.for_passes,
            (_, Some(_)) => &mut self.for_passing_rows,
        };
        // A message may quote the response, so a failure is searched for secrets even when over budget.
        if *budget > 0
            || self.keep_live
            || report.result.status != Status::Passed
            || !report.result.metadata.logs.is_empty()
        {
            report.complete_exchange();
        }
        let Report { mut result, subject, mut secrets, .. } = report;
        let live = self.keep_live.then(|| Box::new(Live { exchange: result.exchange.clone(), subject }));
        let file = |result: &TestResult| (result.file.clone(), result.row.as_ref().map(|row| row.id.clone()));
        if !self.remembered.is_empty()
            && let Some(earlier) = self.remembered.get(&file(&result))
        {
            secrets.extend(earlier.iter().cloned());
        }
        if self.latest.0 != secrets {
            self.latest = (secrets.clone(), self.masker.with(&secrets));
        }
        let mut found = self.latest.1.find();
        find_secrets(&result, &self.masker, &mut found);
        make_fit(&mut result, &found.masker(), found.has_fields(), budget);
        let mut new = found.into_values();
        new.retain(|value| {
            secrets.iter().all(|known| **known != **value) && !self.masker.holds_secret(value)
        });
        if !new.is_empty() {
            self.remember(file(&result), new);
        }
        result.environment.clone_from(&self.environment);
        RunEvent::Finished { result: Box::new(result), live }
    }

    fn remember(&mut self, file: (String, Option<String>), mut secrets: Vec<String>) {
        if self.remembered.len() == REMEMBERED_FILES {
            self.remembered.clear();
        }
        secrets.dedup();
        let kept = self.remembered.entry(file).or_default();
        kept.extend(secrets.into_iter().take(REMEMBERED_SECRETS).map(Arc::from));
        // The first ones are the logins that later steps keep using, so the middle gives way.
        let excess = kept.len().saturating_sub(REMEMBERED_SECRETS);
        if excess > 0 {
            kept.drain(REMEMBERED_SECRETS / 2..REMEMBERED_SECRETS / 2 + excess);
        }
    }
}

/// The credentials in an exchange that will not be recorded, such as that of a script's own request.
pub fn secrets_in(report: &mut Report, masker: &Masker) -> Vec<String> {
    report.complete_exchange();
    let mut found = masker.find();
    find_secrets(&report.result, masker, &mut found);
    found.into_values()
}

fn find_secrets(result: &TestResult, masker: &Masker, found: &mut Found) {
    found.variables(&result.variables);
    if let Some(row) = &result.row {
        found.variables(&row.values);
    }
    if let Some(Exchange { request, redirects, response, .. }) = result.exchange.as_deref() {
        found.text(&request.url);
        for redirect in redirects {
            found.text(&redirect.to);
        }
        let sent = std::iter::once((&request.headers, &request.body));
        for (headers, body) in sent.chain(response.iter().map(|response| (&response.headers, &response.body)))
        {
            found.headers(headers);
            if let Some(body) = body {
                found.text(&body.text);
            }
        }
    }
    for check in &result.checks {
        if let Some(path) = check.path.as_ref().filter(|path| masker.is_sensitive_name(path)) {
            for value in check.actual.iter().chain(&check.expected) {
                found.named(path, value);
            }
        }
    }
    let metadata = &result.metadata;
    for part in metadata.earlier_attempts.iter().chain(&metadata.steps) {
        find_secrets(part, masker, found);
    }
}

fn make_fit(result: &mut TestResult, masker: &Masker, has_fields: bool, budget: &mut usize) {
    if let Some(exchange) = &mut result.exchange {
        fit_exchange(exchange, masker, has_fields, budget);
    }
    for check in &mut result.checks {
        let texts = [&mut check.name, &mut check.message].into_iter();
        fit_texts(texts.chain(&mut check.explanation).chain(&mut check.path), masker);
        for value in check.expected.iter_mut().chain(&mut check.actual) {
            masker.named(check.path.as_deref().unwrap_or_default(), value);
        }
    }
    if let Some(error) = &mut result.error {
        fit_texts(std::iter::once(&mut error.message).chain(&mut error.hint), masker);
    }
    for value in result.input.iter_mut().chain(&mut result.output) {
        masker.value(value);
        cut_all([value]);
    }
    masker.map(&mut result.variables);
    if let Some(row) = &mut result.row {
        masker.map(&mut row.values);
        cut_all(row.values.values_mut());
        // A row may be named by a field that is a secret.
        if masker.holds_secret(&row.id) {
            fit_texts([&mut row.id, &mut result.id, &mut result.name], masker);
        }
    }
    let metadata = &mut result.metadata;
    masker.map(&mut metadata.other);
    cut_all(metadata.other.values_mut());
    let messages = metadata.iteration_results.iter_mut().filter_map(|iteration| iteration.message.as_mut());
    fit_texts(metadata.logs.iter_mut().chain(&mut metadata.reason).chain(messages), masker);
    for part in metadata.earlier_attempts.iter_mut().chain(&mut metadata.steps) {
        make_fit(part, masker, has_fields, budget);
    }
}

fn fit_texts<'a>(texts: impl IntoIterator<Item = &'a mut String>, masker: &Masker) {
    for text in texts {
        masker.in_place(text);
        cut(text, TEXT_BYTES);
    }
}

fn fit_exchange(exchange: &mut Exchange, masker: &Masker, has_fields: bool, budget: &mut usize) {
    masker.in_place(&mut exchange.request.url);
    cut(&mut exchange.request.url, TEXT_BYTES);
    fit_texts(exchange.redirects.iter_mut().map(|redirect| &mut redirect.to), masker);
    exchange.over_budget = *budget == 0;
    let Exchange { request, response, over_budget, .. } = exchange;
    let sent = std::iter::once((&mut request.headers, &mut request.body));
    for (headers, body) in
        sent.chain(response.iter_mut().map(|response| (&mut response.headers, &mut response.body)))
    {
        if *over_budget {
            (*headers, *body) = (Vec::new(), None);
        }
        masker.headers(headers);
        let mut spent: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
        if let Some(body) = body {
            // Masks change the length, and the margin must go whatever is left before it.
            let margin = if body.cut { RecordedBody::MARGIN } else { 0 };
            // Each body has been searched for fields already, and most have none.
            if has_fields || masker.holds_secret(&body.text) {
                masker.in_place(&mut body.text);
            }
            let length = RecordedBody::LIMIT.min(body.text.len().saturating_sub(margin));
            body.cut |= length < body.text.len();
            body.text.truncate(body.text.floor_char_boundary(length));
            spent += length;
        }
        *budget = budget.saturating_sub(spent);
    }
}

fn cut(text: &mut String, max: usize) {
    if text.len() > max {
        *text = format!("{}…", words::prefix(text, max));
    }
}

fn cut_all<'a>(values: impl IntoIterator<Item = &'a mut Value>) {
    for value in values {
        match value {
            Value::String(text) => cut(text, TEXT_BYTES),
            Value::Array(items) => cut_all(items.iter_mut()),
            Value::Object(map) => cut_all(map.values_mut()),
            _ => {}
        }
    }
}

pub fn masked_map(masker: &Masker, secrets: &[Arc<str>], mut map: Map) -> Map {
    masker.with(secrets).map(&mut map);
    map
}
