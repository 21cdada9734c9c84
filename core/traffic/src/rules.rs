//! What the proxy does with the requests that match: `debugger/rules.json`.

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use testpion_format::result::header;
use testpion_format::workspace::Pairs;
use testpion_format::{Error, Map, Result, Value};

use crate::{Exchange, Request};

const MAX_DELAY_MS: u64 = 600_000;

/// The file as it is written. Of its named lists of rules, one is in use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleFile {
    pub active: String,
    pub profiles: IndexMap<String, Vec<Rule>>,
    #[serde(flatten)]
    pub other: Map,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub name: String,
    pub enabled: bool,
    pub kind: Kind,
    #[serde(rename = "match")]
    pub filter: Filter,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub request_headers: Vec<HeaderEdit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub response_headers: Vec<HeaderEdit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delay_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Reply>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect: Option<Redirect>,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            id: String::new(),
            name: String::new(),
            enabled: true,
            kind: Kind::Modify,
            filter: Filter::default(),
            request_headers: Vec::new(),
            response_headers: Vec::new(),
            request_body: None,
            response_body: None,
            delay_ms: None,
            reply: None,
            redirect: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Passes the exchange on, and does not record it.
    Ignore,
    /// Records nothing else.
    Only,
    Highlight,
    Modify,
    /// Answers without asking the server.
    Reply,
    /// Asks another server.
    Redirect,
    /// Holds the request for editing.
    Breakpoint,
}

/// Each text is a glob or a `/regular expression/`. An empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Filter {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub host: String,
    /// The whole URL, or its path.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub method: String,
    /// The first word of the `User-Agent`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub application: String,
    /// A code, or a class such as `5xx`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub status: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeaderEdit {
    pub op: HeaderOp,
    pub name: String,
    #[serde(default)]
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HeaderOp {
    Set,
    Remove,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub status: u16,
    pub headers: Pairs,
    pub body: String,
}

impl Default for Reply {
    fn default() -> Self {
        Self { status: 200, headers: Pairs::default(), body: String::new() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Redirect {
    /// With its port, if it needs one.
    pub host: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub scheme: String,
}

impl RuleFile {
    pub fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Error::parse(format!("the rules cannot be read: {error}"))
                .at(error.line() as u32, error.column() as u32)
        })
    }

    /// The list in use, which is made if there is none.
    pub fn active_mut(&mut self) -> &mut Vec<Rule> {
        if self.active.is_empty() {
            self.active = self.profiles.keys().next().map_or("default", String::as_str).to_owned();
        }
        self.profiles.entry(self.active.clone()).or_default()
    }

    pub fn compile(&self) -> Result<Rules> {
        let active = match self.profiles.get(&self.active) {
            Some(rules) => rules.as_slice(),
            None if self.active.is_empty() || self.profiles.is_empty() => {
                self.profiles.first().map_or(&[][..], |(_, rules)| rules)
            }
            None => return Err(Error::config(format!("the rules have no profile called {}", self.active))),
        };
        let mut compiled = Vec::new();
        for (index, rule) in active.iter().enumerate().filter(|(_, rule)| rule.enabled) {
            let name = if rule.name.is_empty() { format!("Rule {}", index + 1) } else { rule.name.clone() };
            let rule = Compiled::of(Rule { name: name.clone(), ..rule.clone() });
            compiled.push(rule.map_err(|error| error.context(name))?);
        }
        Ok(Rules(compiled))
    }
}

/// The enabled rules, checked and ready to match.
#[derive(Debug, Default)]
pub struct Rules(Vec<Compiled>);

/// What the rules say about showing a finished exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Hidden,
    Plain,
    Highlighted,
}

impl Rules {
    pub fn has(&self, kind: Kind) -> bool {
        self.0.iter().any(|compiled| compiled.rule.kind == kind)
    }

    /// The rules that act on the request, in order: every edit, and the first that decides who answers.
    pub fn acting_on(&self, request: &Request) -> Vec<&Rule> {
        let mut acting: Vec<&Rule> = Vec::new();
        for Compiled { rule, .. } in self.0.iter().filter(|compiled| compiled.matches_request(request)) {
            let is_decided = acting.iter().any(|earlier| earlier.kind != Kind::Modify);
            match rule.kind {
                Kind::Modify => acting.push(rule),
                Kind::Reply | Kind::Redirect | Kind::Breakpoint if !is_decided => acting.push(rule),
                _ => {}
            }
        }
        acting
    }

    pub fn visibility(&self, exchange: &Exchange) -> Visibility {
        let matches = |kind| self.0.iter().any(|rule| rule.rule.kind == kind && rule.matches(exchange));
        if matches(Kind::Ignore) || (self.has(Kind::Only) && !matches(Kind::Only)) {
            Visibility::Hidden
        } else if matches(Kind::Highlight) {
            Visibility::Highlighted
        } else {
            Visibility::Plain
        }
    }
}

#[derive(Debug)]
struct Compiled {
    rule: Rule,
    host: Pattern,
    url: Pattern,
    method: Pattern,
    application: Pattern,
    status: Pattern,
}

impl Compiled {
    fn of(rule: Rule) -> Result<Self> {
        rule.check()?;
        let Filter { host, url, method, application, status, .. } = &rule.filter;
        let status = match status {
            Value::Null => String::new(),
            Value::String(text) => text.to_lowercase().replace('x', "?"),
            other => other.to_string(),
        };
        Ok(Self {
            host: Pattern::of(host)?,
            url: Pattern::of(url)?,
            method: Pattern::of(method)?,
            application: Pattern::of(application)?,
            status: Pattern::of(&status)?,
            rule,
        })
    }

    fn matches_request(&self, request: &Request) -> bool {
        let host = request.host();
        let agent = header(&request.headers, "user-agent").unwrap_or_default();
        self.host.matches(&[host, host.rsplit_once(':').map_or(host, |(name, _)| name)])
            && self.url.matches(&[&request.url, request.origin_and_target().1, request.path()])
            && self.method.matches(&[&request.method])
            && self.application.matches(&[agent, agent.split(['/', ' ']).next().unwrap_or_default()])
    }

    fn matches(&self, exchange: &Exchange) -> bool {
        let size = exchange.response.as_ref().map_or(0, |response| response.body.size);
        self.matches_request(&exchange.request)
            && self.status.matches(&[&exchange.status().unwrap_or(0).to_string()])
            && exchange.total_ms() >= self.rule.filter.min_ms.unwrap_or(0) as f64
            && size >= self.rule.filter.min_bytes.unwrap_or(0)
    }
}

impl Rule {
    fn check(&self) -> Result<()> {
        let Filter { status, min_ms, min_bytes, .. } = &self.filter;
        let acts = !matches!(self.kind, Kind::Ignore | Kind::Only | Kind::Highlight);
        if acts && (!status.is_null() || min_ms.is_some() || min_bytes.is_some()) {
            return Err(Error::config("it acts before there is a response, so it cannot match on one")
                .hint("match on host, url, method or application"));
        }
        if self.delay_ms.is_some_and(|delay| delay > MAX_DELAY_MS) {
            return Err(Error::limit("a delay can be ten minutes at most"));
        }
        let edits = self.request_headers.iter().chain(&self.response_headers);
        let replied = self.reply.iter().flat_map(|reply| reply.headers.enabled());
        let headers =
            edits.map(|edit| (&edit.name, &edit.value)).chain(replied.map(|pair| (&pair.key, &pair.value)));
        for (name, value) in headers {
            if name.parse::<http::HeaderName>().is_err() || value.parse::<http::HeaderValue>().is_err() {
                return Err(Error::config(format!("\"{name}\" cannot be sent as a header")));
            }
        }
        match (self.kind, &self.reply, &self.redirect) {
            (Kind::Reply, None, _) => {
                Err(Error::config("it has no reply").hint("give it a status and a body"))
            }
            (Kind::Reply, Some(reply), _) if !(200..600).contains(&reply.status) => {
                Err(Error::config("a reply's status is from 200 to 599"))
            }
            (Kind::Redirect, _, to) => {
                match to {
                    Some(to)
                        if to.host.parse::<http::uri::Authority>().is_ok()
                            && ["", "http", "https"].contains(&&*to.scheme) =>
                    {
                        Ok(())
                    }
                    _ => Err(Error::config("it needs a host to send requests to")
                        .hint("write it as localhost:3000")),
                }
            }
            _ => Ok(()),
        }
    }
}

#[derive(Debug)]
struct Pattern(Option<Regex>);

impl Pattern {
    fn of(written: &str) -> Result<Self> {
        let written = written.trim();
        if written.is_empty() {
            return Ok(Self(None));
        }
        let source = match written.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
            Some(expression) if !expression.is_empty() => expression.to_owned(),
            _ => format!("^{}$", regex::escape(written).replace(r"\*", ".*").replace(r"\?", ".")),
        };
        match RegexBuilder::new(&source).case_insensitive(true).build() {
            Ok(regex) => Ok(Self(Some(regex))),
            Err(error) => Err(Error::config(format!("the pattern {written} is not valid: {error}"))),
        }
    }

    fn matches(&self, spellings: &[&str]) -> bool {
        self.0.as_ref().is_none_or(|regex| spellings.iter().any(|text| regex.is_match(text)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Response;

    fn rules(list: Value) -> Result<Rules> {
        RuleFile::parse(&json!({"profiles": {"a": list}}).to_string())?.compile()
    }

    fn exchange(url: &str, status: u16) -> Exchange {
        let request = Request { method: "GET".into(), url: url.into(), ..Request::default() };
        Exchange {
            request,
            response: Some(Response { status, ..Response::default() }),
            ..Exchange::default()
        }
    }

    #[test]
    fn edits_add_up_and_the_first_answer_wins() {
        let rules = rules(json!([
            {"name": "stub", "kind": "reply", "match": {"url": "/carts/*"}, "reply": {"status": 503}},
            {"name": "hold", "kind": "breakpoint"},
            {"name": "slow", "kind": "modify", "match": {"host": "*.example.com"}, "delayMs": 5},
            {"name": "off", "kind": "modify", "enabled": false},
        ]))
        .unwrap();
        let acting =
            |url| Vec::from_iter(rules.acting_on(&exchange(url, 200).request).iter().map(|rule| &*rule.name));
        assert_eq!(acting("http://api.example.com:81/carts/3?a=1"), ["stub", "slow"]);
        assert_eq!(acting("http://localhost/orders"), ["hold"]);
    }

    #[test]
    fn only_and_ignore_decide_what_is_shown() {
        let rules = rules(json!([
            {"kind": "only", "match": {"host": "/^api\\./"}},
            {"kind": "ignore", "match": {"url": "*/health"}},
            {"kind": "highlight", "match": {"status": "5xx"}},
        ]))
        .unwrap();
        for (url, status, expected) in [
            ("http://api.h/a", 200, Visibility::Plain),
            ("http://api.h/a", 503, Visibility::Highlighted),
            ("http://api.h/health", 503, Visibility::Hidden),
            ("http://cdn.h/a", 200, Visibility::Hidden),
        ] {
            assert_eq!(rules.visibility(&exchange(url, status)), expected, "{url}");
        }
    }

    #[test]
    fn a_rule_that_cannot_work_is_refused_by_name() {
        let error = rules(json!([{"name": "Late", "kind": "reply", "match": {"status": 500}}])).unwrap_err();
        assert!(error.message.starts_with("Late: it acts before"), "{error}");
    }
}
