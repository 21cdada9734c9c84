//! Findings as SARIF 2.1.0, which code hosts show beside the definition.

use std::collections::BTreeSet;

use serde_json::json;
use testpion_format::Value;

use crate::{Finding, FuzzReport};

pub const FILE: &str = "fuzz.sarif";

pub fn of(report: &FuzzReport) -> Value {
    let verdicts: BTreeSet<_> = report.findings.iter().map(|finding| finding.verdict).collect();
    let rules = verdicts.iter().map(|verdict| {
        let tags = if verdict.is_about_security() { ["security"] } else { ["correctness"] };
        json!({ "id": verdict, "shortDescription": { "text": verdict.title() }, "properties": { "tags": tags } })
    });
    let result = |finding: &Finding| {
        let line = report
            .operations
            .iter()
            .find(|own| own.operation == finding.operation)
            .map_or(1, |own| own.line.max(1));
        let uri: Vec<_> = report.definition.split('/').map(testpion_openapi::encode_segment).collect();
        let place = json!({ "artifactLocation": { "uri": uri.join("/") }, "region": { "startLine": line } });
        // In a message, braces are placeholders and brackets make links.
        let text = finding.title().replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
        json!({
            "ruleId": finding.verdict,
            "level": if finding.verdict <= crate::Verdict::StillThere { "error" } else { "warning" },
            "message": { "text": text.replace('{', "{{").replace('}', "}}") },
            "locations": [{ "physicalLocation": place }],
            "partialFingerprints": { "finding/v1": finding.id },
            "suppressions": if finding.accepted { json!([{ "kind": "external" }]) } else { json!([]) },
        })
    };
    let driver =
        json!({ "name": "testpion", "version": env!("CARGO_PKG_VERSION"), "rules": Vec::from_iter(rules) });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "results": Vec::from_iter(report.findings.iter().map(result)) }],
    })
}
