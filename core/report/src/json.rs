//! `report.json`: every result without its request and response, then the summary and charts.

use std::io::{self, Write};

use serde::Serialize;
use testpion_format::lenient::is_default;
use testpion_format::result::{CheckResult, Metadata, Role, RowRef, Status, TestResult, Timestamp, Tokens};
use testpion_format::{Error, Map, Value};

use crate::writer::{Ending, Out, Renderer};

#[derive(Default)]
pub struct Json {
    has_results: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    id: &'a str,
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    status: Status,
    file: &'a str,
    line: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<&'a RowRef>,
    #[serde(skip_serializing_if = "is_default")]
    role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<&'a str>,
    started_at: Timestamp,
    duration_ms: f64,
    attempts: u32,
    checks: &'a [CheckResult],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
    #[serde(skip_serializing_if = "Option::is_none")]
    http_status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<Tokens>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variables: Option<&'a Map>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<&'a Metadata>,
}

impl<'a> From<&'a TestResult> for Entry<'a> {
    fn from(result: &'a TestResult) -> Self {
        Self {
            id: &result.id,
            name: &result.name,
            kind: &result.kind,
            status: result.status,
            file: &result.file,
            line: result.line,
            row: result.row.as_ref(),
            role: result.role,
            environment: result.environment.as_deref(),
            started_at: result.started_at,
            duration_ms: result.duration_ms,
            attempts: result.attempts,
            checks: &result.checks,
            error: result.error.as_ref(),
            http_status: result.response().map(|response| response.status),
            latency_ms: result.latency_ms,
            tokens: result.tokens,
            cost_usd: result.cost_usd,
            model: result.model.as_deref(),
            input: result.input.as_ref(),
            output: result.output.as_ref(),
            variables: Some(&result.variables).filter(|variables| !variables.is_empty()),
            metadata: Some(&result.metadata).filter(|metadata| !is_default(*metadata)),
        }
    }
}

impl Renderer for Json {
    fn begin(&mut self, out: &mut Out) -> io::Result<()> {
        out.write_all(br#"{"schemaVersion":"1.0","results":["#)
    }

    fn add(&mut self, out: &mut Out, result: &TestResult) -> io::Result<()> {
        out.write_all(if self.has_results { b",\n" } else { b"\n" })?;
        self.has_results = true;
        Ok(serde_json::to_writer(out, &Entry::from(result))?)
    }

    fn end(&mut self, out: &mut Out, ending: &Ending) -> io::Result<()> {
        out.write_all(b"\n]")?;
        write_member(out, "summary", ending.summary)?;
        write_member(out, "charts", &ending.breakdown.charts())?;
        if let Some(load) = ending.load {
            write_member(out, "load", load)?;
        }
        if let Some(triage) = ending.triage {
            write_member(out, "triage", triage)?;
        }
        out.write_all(b"}\n")
    }
}

fn write_member(out: &mut Out, key: &str, value: &impl Serialize) -> io::Result<()> {
    write!(out, ",\n\"{key}\":")?;
    Ok(serde_json::to_writer(out, value)?)
}
