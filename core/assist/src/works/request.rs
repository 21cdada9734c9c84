//! A request from words.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::step::http::{Body, HttpRequest, TextKind};
use testpion_format::template::{self, dynamic};
use testpion_format::workspace::KeyValue;
use testpion_format::{Value, collection, lenient};
use testpion_privacy::Section;

use crate::proposal::{Change, Item, Level, Verdict};
use crate::{Problem, Review, Work, read_answer, schema_of};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

pub struct WriteRequest {
    pub sections: Vec<Section>,
    pub variables: BTreeSet<String>,
    /// The file of the collection that takes the request when it is applied, and a folder's id.
    pub path: String,
    pub folder: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Written {
    #[serde(default)]
    name: String,
    #[schemars(extend("enum" = METHODS))]
    method: String,
    url: String,
    #[serde(default)]
    #[schemars(length(max = 8))]
    headers: Vec<Header>,
    #[serde(default, deserialize_with = "lenient::any_text")]
    body: String,
}

#[derive(Deserialize, JsonSchema)]
struct Header {
    #[serde(alias = "name")]
    key: String,
    value: String,
}

impl Work for WriteRequest {
    fn sections(&self) -> Vec<Section> {
        self.sections.clone()
    }

    fn reference(&self) -> String {
        r#"Example: {"name":"Add a book","method":"POST","url":"{{baseUrl}}/books","headers":[],"body":"{\"title\":\"Dune\"}"}"#.into()
    }

    fn schema(&self) -> Option<Value> {
        Some(schema_of::<Written>())
    }

    fn review(&self, answer: &Value) -> Result<Review, Problem> {
        let Written { name, method, url, headers, body } = read_answer(answer)?;
        let (method, body) = (method.to_uppercase(), body.trim());
        let is_json = body.starts_with(['{', '[']) && template::lone(body).is_none();
        let mut problems = Vec::new();
        if !METHODS.contains(&method.as_str()) {
            problems.push(format!("{method} is not an HTTP method"));
        }
        if !["{{", "http://", "https://"].iter().any(|start| url.starts_with(start)) {
            problems.push("the URL must start with a {{variable}}, http:// or https://".into());
        }
        let filled =
            template::parts(body).map(|part| if let template::Part::Text(text) = part { text } else { "0" });
        if is_json && let Err(error) = filled.collect::<String>().parse::<Value>() {
            problems.push(format!("the body is not valid JSON: {error}"));
        }
        let texts = || headers.iter().map(|header| header.value.as_str()).chain([url.as_str(), body]);
        if texts().any(testpion_privacy::is_masked) {
            problems.push("the request holds a masked placeholder; use a {{variable}} there".into());
        }
        let is_unset = |name: &&str| {
            !self.variables.contains(template::root_name(name))
                && dynamic::names().all(|known| known != *name)
        };
        let unset: BTreeSet<_> = texts()
            .flat_map(template::names)
            .filter(is_unset)
            .map(|name| format!("{{{{{name}}}}}"))
            .collect();
        let verdict = match problems.first() {
            Some(first) => Verdict::new(Level::Failed, first),
            None if unset.is_empty() => {
                Verdict::new(Level::Verified, "a valid request · every variable is set")
            }
            None => Verdict::new(
                Level::Caution,
                format!("a valid request, but nothing sets {}", Vec::from_iter(unset).join(", ")),
            ),
        };

        let title = format!("{method} {url}");
        let request = HttpRequest {
            headers: headers.iter().map(|header| KeyValue::new(&header.key, &header.value)).collect(),
            body: if body.is_empty() || matches!(method.as_str(), "GET" | "HEAD") {
                Body::None
            } else {
                Body::Text { content: body.to_owned(), kind: is_json.then_some(TextKind::Json) }
            },
            method,
            url,
            ..HttpRequest::default()
        };
        let request = Box::new(collection::Item::request(
            if name.trim().is_empty() { &title } else { name.trim() },
            request,
        ));
        let change = Change::AddRequest { path: self.path.clone(), folder: self.folder.clone(), request };
        Ok(Review::of(
            name,
            vec![Item::new(title, change, verdict)],
            problems.into_iter().map(Problem::new).collect(),
        ))
    }
}
