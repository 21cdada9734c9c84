//! A load test as people write it: on the command line, in the window's form or in the library.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use testpion_format::lenient::{self, is_default};
use testpion_format::step::Step;
use testpion_format::workspace::{KeyValue, Pairs};
use testpion_format::{Error, ErrorKind, Result, Value};

/// What to load, how hard, and what counts as passing. Whatever is left out has a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadTest {
    /// Which of the targets counts, where several are filled in.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub kind: String,
    /// A URL to send one request to.
    #[serde(skip_serializing_if = "is_default")]
    pub url: String,
    /// Default: GET, or POST with a body.
    #[serde(skip_serializing_if = "is_default")]
    pub method: String,
    /// Headers, or a gRPC call's metadata.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// The request's body, or a gRPC call's message as JSON.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub body: String,
    /// A test file, folder or suite, which each iteration runs whole, with its checks.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub test_file: String,
    /// A collection's name or id.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub collection_id: String,
    /// Only this folder or request of the collection.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub folder_id: String,
    /// Runs the collection once with its scripts, and then without them.
    #[serde(skip_serializing_if = "is_default")]
    pub warm_up: bool,
    /// A gRPC server, as host:port.
    #[serde(skip_serializing_if = "is_default")]
    pub grpc_target: String,
    /// As package.Service/Method.
    #[serde(skip_serializing_if = "is_default")]
    pub grpc_method: String,
    /// The server's .proto files. With none, it is asked by reflection.
    #[serde(skip_serializing_if = "is_default")]
    pub protos: Vec<String>,
    /// A data file with a row for each user. Default: the test file's own `data`.
    #[serde(skip_serializing_if = "is_default")]
    pub data: String,
    /// Users who each start again as soon as they finish. Default: 10.
    #[serde(skip_serializing_if = "is_default")]
    pub vus: Option<u64>,
    /// Iterations to start each second whatever the server does, in place of `vus`.
    #[serde(skip_serializing_if = "is_default")]
    pub rate: Option<f64>,
    /// The most users that a rate may take. Default: 1000.
    #[serde(skip_serializing_if = "is_default")]
    pub max_vus: Option<u64>,
    /// In seconds, with the ramps. Default: 10.
    #[serde(skip_serializing_if = "is_default")]
    pub duration: Option<f64>,
    /// Seconds to rise from nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub ramp_up: Option<f64>,
    /// Seconds to fall to nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub ramp_down: Option<f64>,
    /// In place of `vus`, `rate`, `duration` and the ramps.
    #[serde(skip_serializing_if = "is_default")]
    pub stages: Vec<Stage>,
    /// The most requests a second, of all users together.
    #[serde(skip_serializing_if = "is_default")]
    pub rps: Option<f64>,
    /// A user's pause after each iteration.
    #[serde(skip_serializing_if = "is_default")]
    pub think_ms: Option<u64>,
    /// Rules such as `p95<500, errors<1%, p99[Log in]<1s`. With none on all errors, `errors<=5%` is added.
    #[serde(skip_serializing_if = "is_default")]
    pub thresholds: String,
    /// Stops as soon as an upper limit among the thresholds is passed.
    #[serde(skip_serializing_if = "is_default")]
    pub abort_on_fail: bool,
}

/// Moves evenly from the level before, at first nothing, to this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Stage {
    /// In seconds. With 0 the level jumps.
    pub duration: f64,
    #[serde(alias = "target", skip_serializing_if = "Option::is_none")]
    pub vus: Option<u64>,
    /// Iterations a second, in place of `vus`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<f64>,
}

/// What each iteration runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Url,
    TestFile,
    Collection,
    Grpc,
}

impl Target {
    /// As `kind` names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Url => "http",
            Self::TestFile => "flow",
            Self::Collection => "collection",
            Self::Grpc => "grpc",
        }
    }
}

impl LoadTest {
    fn filled_targets(&self) -> Vec<Target> {
        let all = [
            (Target::Url, &self.url),
            (Target::TestFile, &self.test_file),
            (Target::Collection, &self.collection_id),
            (Target::Grpc, &self.grpc_target),
        ];
        all.into_iter().filter(|(_, text)| !text.trim().is_empty()).map(|(target, _)| target).collect()
    }

    pub fn target(&self) -> Result<Target> {
        if self.kind == "llm" {
            let error = Error::new(ErrorKind::Unsupported, "a load test of the kind `llm` is not supported");
            return Err(error.hint("write the prompt as an llm step, and load its test file"));
        }
        let filled = self.filled_targets();
        match (filled.iter().find(|target| target.name() == self.kind), &filled[..]) {
            (Some(target), _) | (None, [target]) => Ok(*target),
            (None, []) => {
                Err(Error::config("name what to load: a URL, a test file, a collection or a gRPC method"))
            }
            (None, _) => {
                Err(Error::config("name only one of a URL, a test file, a collection and a gRPC method"))
            }
        }
    }

    /// This test with whatever `given` sets.
    pub fn overlaid(mut self, given: &Self) -> Result<Self> {
        if let [target] = given.filled_targets()[..] {
            target.name().clone_into(&mut self.kind);
        }
        if given.vus.is_some() || given.rate.is_some() || !given.stages.is_empty() {
            (self.vus, self.rate, self.stages) = (None, None, Vec::new());
        }
        let mut merged = json!(self);
        if let (Value::Object(merged), Value::Object(given)) = (&mut merged, json!(given)) {
            merged.extend(given);
        }
        testpion_format::step::read_keys(&merged)
    }

    fn http_method(&self) -> String {
        match self.method.trim() {
            "" if self.body.is_empty() => "GET".to_owned(),
            "" => "POST".to_owned(),
            method => method.to_uppercase(),
        }
    }

    /// The one step of a URL or a gRPC method.
    pub(crate) fn step(&self) -> Result<Option<Step>> {
        let keys = match self.target()? {
            Target::Url => {
                let mut headers = self.headers.clone();
                if self.body.trim_start().starts_with(['{', '[']) && headers.header("content-type").is_none()
                {
                    headers.push(KeyValue::new("Content-Type", "application/json"));
                }
                let body = Some(&self.body).filter(|body| !body.is_empty());
                json!({ "method": self.http_method(), "url": self.url, "headers": headers, "body": body })
            }
            Target::Grpc if self.grpc_method.trim().is_empty() => {
                return Err(Error::config("name the gRPC method, as package.Service/Method"));
            }
            Target::Grpc => json!({
                "type": "grpc", "target": self.grpc_target, "method": self.grpc_method,
                "message": self.body, "metadata": self.headers, "protos": self.protos,
            }),
            Target::TestFile | Target::Collection => return Ok(None),
        };
        // The query is left out of the name, since it may hold a key.
        let name = match self.target()? {
            Target::Grpc => self.grpc_method.clone(),
            _ => format!("{} {}", self.http_method(), self.url.split('?').next().unwrap_or_default()),
        };
        Ok(Some(Step { id: "request".to_owned(), name, ..Step::from_value(keys) }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_given_replaces_the_saved_target_and_profile() {
        let saved: LoadTest = serde_json::from_value(json!({
            "kind": "collection", "url": "http://left.over", "collectionId": "shop", "folderId": null,
            "vus": 5, "duration": 2.5, "thresholds": "p95<100",
        }))
        .unwrap();
        assert_eq!(saved.target(), Ok(Target::Collection));
        let given = LoadTest { url: "http://localhost".into(), rate: Some(3.0), ..LoadTest::default() };
        let merged = saved.overlaid(&given).unwrap();
        assert_eq!((merged.target(), merged.vus, merged.duration), (Ok(Target::Url), None, Some(2.5)));
    }
}
