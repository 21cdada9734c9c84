//! What a recorded request sent, whatever its encoding.

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::result::{RecordedRequest, TestResult};
use testpion_format::template;

use crate::diff::read_body;
use crate::said::vocabulary::words_of;
use crate::values::{field_name, leaves, regex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    Path,
    Query,
    Body,
}

/// One value of a request. A segment of the path has the segment before it as its key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SentField {
    pub part: Part,
    pub key: String,
    pub value: String,
}

impl SentField {
    /// In lower case with no separators; `status` for `filter[status]`.
    pub fn name(&self) -> String {
        field_name(&self.key)
    }
}

pub(crate) fn request_of(result: &TestResult) -> Option<&RecordedRequest> {
    result.exchange.as_ref().map(|exchange| &exchange.request)
}

pub(crate) fn fields(result: &TestResult) -> Vec<SentField> {
    static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"(\w+)\s*(:|[<>]=?|=| (?:eq|[gl][te]) )\s*(?:"([^"]*)"|'([^']*)'|([\w.-]+))"#)
    });
    let Some(request) = request_of(result) else { return Vec::new() };
    let mut fields = Vec::new();
    let mut add = |part, key: &str, value: &str| {
        fields.push(SentField { part, key: key.to_owned(), value: value.to_owned() });
        // A GraphQL query, an OData filter, a selector and a search expression hold further names and values.
        if part == Part::Query
            || matches!(field_name(key).as_str(), "query" | "filter" | "q" | "where" | "jql")
        {
            for found in ARGUMENT
                .captures_iter(value)
                .filter(|found| found[1].starts_with(char::is_alphabetic) && !found[1].contains("http"))
            {
                let inner = found.iter().skip(3).flatten().next().map_or("", |inner| inner.as_str());
                let bound = match found[2].trim() {
                    ">" | ">=" | "gt" | "ge" => "_min",
                    "<" | "<=" | "lt" | "le" => "_max",
                    _ => "",
                };
                fields.push(SentField {
                    part,
                    key: format!("{}{bound}", &found[1]),
                    value: inner.to_owned(),
                });
            }
        }
    };
    let (address, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
    let mut before = "";
    for segment in address.split('/').skip(3).filter(|segment| !segment.is_empty()) {
        // OData writes a key in brackets: `Products('A-1')`.
        match segment.strip_suffix(')').and_then(|segment| segment.split_once('(')) {
            Some((set, key)) => add(Part::Path, set, key.trim_matches('\'')),
            None => add(Part::Path, before, segment.trim_end_matches(".json")),
        }
        before = segment;
    }
    for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
        add(Part::Query, &key, &value);
    }
    let text = request.body.as_ref().map_or("", |body| &body.text);
    match read_body(text).filter(|body| !body.is_string()) {
        Some(body) => {
            for leaf in leaves(&body) {
                add(Part::Body, leaf.key, &template::display(leaf.value));
            }
        }
        None if !text.contains([' ', '\n']) => {
            for (key, value) in url::form_urlencoded::parse(text.as_bytes()) {
                add(Part::Body, &key, &value);
            }
        }
        None => {}
    }
    fields
}

/// Whether sending the request again changes nothing: by its method or, for an API that posts everything,
/// by the name of its operation.
pub(crate) fn only_reads(result: &TestResult) -> bool {
    const READING: [&str; 17] = [
        "get", "list", "search", "find", "query", "describe", "read", "fetch", "status", "poll", "info",
        "lookup", "count", "retrieve", "show", "result", "scan",
    ];
    const WRITING: [&str; 10] =
        ["create", "set", "update", "add", "delete", "start", "put", "save", "submit", "mark"];
    let Some(request) = request_of(result) else { return true };
    if request.method != "POST" && result.kind != "grpc" {
        return matches!(request.method.as_str(), "GET" | "HEAD" | "OPTIONS" | "QUERY");
    }
    let fields = fields(result);
    if let Some(query) = fields.iter().find(|field| field.key == "query" && field.value.contains('{')) {
        return !query.value.contains("mutation");
    }
    let is_target = |name: &str| ["soapaction", "x-amz-target"].contains(&name.to_lowercase().as_str());
    let by_header = request.headers.iter().find(|(name, _)| is_target(name)).map(|(_, value)| value);
    let by_field = fields.iter().find(|field| {
        field.part != Part::Path && matches!(field.name().as_str(), "method" | "action" | "op" | "operation")
    });
    let by_path = fields.iter().rfind(|field| field.part == Part::Path).map(|field| &field.value);
    let Some(operation) = by_header.or(by_field.map(|field| &field.value)).or(by_path) else { return false };
    let words = words_of(operation.rsplit('/').next().unwrap_or(operation));
    // A post to `/orders/7/status` sets it.
    let is_noun = by_header.is_none()
        && by_field.is_none()
        && words.len() == 1
        && !["search", "query"].contains(&&*words[0]);
    let has = |verbs: &[&str]| words.iter().any(|word| verbs.contains(&word.as_str()));
    has(&READING) && !has(&WRITING) && !is_noun
}

/// Whether the step fetches a credential, which makes no record.
pub(crate) fn is_login(result: &TestResult) -> bool {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)/(o?auth\w*|token|log_?-?[io]n|sign_?-?in|sessions?|anmeld\w+)\b"));
    let gives_only_secrets =
        !result.variables.is_empty() && result.variables.values().all(testpion_privacy::holds_mask);
    gives_only_secrets || request_of(result).is_some_and(|request| LOGIN.is_match(&request.url))
}

/// The masked credential that the request carried.
pub(crate) fn credential(result: &TestResult) -> Option<&str> {
    let headers = &request_of(result)?.headers;
    headers
        .iter()
        .find(|(name, _)| testpion_privacy::is_sensitive_name(name))
        .map(|(_, value)| value.as_str())
}

/// Whether the request carried a credential anywhere, or its record does not show.
pub(crate) fn names_caller(result: &TestResult) -> bool {
    let Some(request) = request_of(result) else { return true };
    credential(result).is_some()
        || testpion_privacy::is_masked(&request.url)
        || request.body.as_ref().is_some_and(|body| testpion_privacy::is_masked(&body.text))
}

/// Whether the request trades a password or secret for a session.
pub(crate) fn presents_secret(result: &TestResult) -> bool {
    let fields = fields(result);
    let has_secret = fields.iter().any(|field| testpion_privacy::is_masked(&field.value))
        || credential(result).is_some_and(|value| value.starts_with("Basic"));
    let last = fields.iter().rfind(|field| field.part == Part::Path);
    let last = last.map(|field| field.value.to_lowercase()).unwrap_or_default();
    is_login(result)
        && has_secret
        && !["regist", "signup", "sign_up", "sign-up", "user", "password"]
            .iter()
            .any(|word| last.contains(word))
}
