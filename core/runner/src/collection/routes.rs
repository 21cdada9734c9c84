//! Which saved example answers a request.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use serde::Serialize;
use testpion_format::collection::{Collection, Example, Item, Protocol};
use testpion_format::{Value, template};
use testpion_openapi::{Mock, Operation};

/// A saved example, and the method and path that it answers.
#[derive(Clone, Debug, Serialize)]
pub struct MockRoute {
    pub method: String,
    pub path: String,
    /// The names of the request and the example.
    pub name: String,
    pub status: u16,
    #[serde(skip)]
    pub(super) example: Example,
    /// The example's own address, and its request's where that differs.
    #[serde(skip)]
    addresses: Vec<Address>,
    #[serde(skip)]
    body: Value,
}

#[derive(Clone, Debug, PartialEq)]
struct Address {
    segments: Vec<String>,
    query: Vec<(String, String)>,
}

/// A request to the mock.
pub struct Asked<'a> {
    pub method: &'a str,
    pub path_and_query: &'a str,
    pub body: &'a str,
    /// From the headers `x-mock-response-code` and `x-mock-response-name`.
    pub status: Option<u16>,
    pub name: Option<&'a str>,
}

/// How well a route fits. The fields are in order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    swapped_ids: Reverse<usize>,
    literals: usize,
    same_query: isize,
    same_body: bool,
    succeeds: bool,
}

impl MockRoute {
    /// For showing only: a definition's mock finds its operations itself.
    pub(super) fn of_operation(operation: &Operation) -> Self {
        Self {
            method: operation.method.to_string(),
            path: operation.path.clone(),
            name: operation.title(),
            status: Mock::usual_status(operation),
            example: Example::default(),
            addresses: Vec::new(),
            body: Value::Null,
        }
    }
}

pub fn of(collection: &Collection) -> Vec<MockRoute> {
    collection
        .requests()
        .flat_map(|entry| entry.item.examples.iter().filter_map(|example| route(entry.item, example)))
        .collect()
}

fn route(item: &Item, example: &Example) -> Option<MockRoute> {
    let (method, url) = match (item.http(), item.protocol()) {
        (Some(request), _) => (request.method.as_str(), request.url.as_str()),
        (_, Some(Protocol::GraphQl(operation))) => ("POST", operation.url.as_str()),
        _ => return None,
    };
    let own = example.request.as_ref().filter(|request| !request.url.is_empty());
    let mut addresses: Vec<_> =
        own.map(|request| request.url.as_str()).into_iter().chain([url]).map(Address::saved).collect();
    addresses.dedup_by(|later, first| later.segments == first.segments);
    Some(MockRoute {
        method: own
            .map(|request| request.method.as_str())
            .filter(|own| !own.is_empty())
            .unwrap_or(method)
            .to_uppercase(),
        path: format!("/{}", addresses[0].segments.join("/")),
        name: format!("{}: {}", item.name, example.name),
        status: if example.status == 0 { 200 } else { example.status },
        example: example.clone(),
        body: comparable(own.map_or("", |request| &request.body)),
        addresses,
    })
}

/// JSON compares whatever its layout.
fn comparable(body: &str) -> Value {
    body.parse().unwrap_or_else(|_| body.trim().into())
}

/// The first of the routes that fit best.
pub fn choose<'r>(routes: &'r [MockRoute], asked: &Asked) -> Option<&'r MockRoute> {
    let (address, body) = (Address::new(asked.path_and_query), comparable(asked.body));
    let is_candidate = |route: &&MockRoute| {
        (route.method == asked.method || (asked.method == "HEAD" && route.method == "GET"))
            && asked.status.is_none_or(|status| status == route.status)
            && asked.name.is_none_or(|name| name.eq_ignore_ascii_case(&route.example.name))
    };
    let fit = |route: &MockRoute, saved: &Address| {
        let (literals, swapped_ids) = saved.compare(&address)?;
        Some(Fit {
            swapped_ids: Reverse(swapped_ids),
            literals,
            same_query: saved.query.iter().map(|pair| if address.has(pair) { 1 } else { -1 }).sum(),
            same_body: route.body == body,
            succeeds: (200..300).contains(&route.status),
        })
    };
    let best = |route: &'r MockRoute| {
        Some((route.addresses.iter().filter_map(|saved| fit(route, saved)).max()?, route))
    };
    routes
        .iter()
        .rev()
        .filter(is_candidate)
        .filter_map(best)
        .max_by(|(a, _), (b, _)| a.cmp(b))
        .map(|(_, route)| route)
}

impl Address {
    fn new(path_and_query: &str) -> Self {
        let (path, query) = path_and_query.split_once('?').unwrap_or((path_and_query, ""));
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        Self {
            segments: segments
                .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
                .collect(),
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        }
    }

    /// Leaves out the scheme and the host, or the variable that stands for them.
    fn saved(url: &str) -> Self {
        let url = url.trim().split('#').next().unwrap_or_default();
        let rest = url
            .split_once("://")
            .filter(|(scheme, _)| !scheme.contains(['/', '?']))
            .map_or(url, |(_, rest)| rest);
        Self::new(rest.find(['/', '?']).map_or("", |at| &rest[at..]))
    }

    /// How many segments are equal and how many are other ids, if `asked` fits this saved address.
    fn compare(&self, asked: &Self) -> Option<(usize, usize)> {
        let (mut literals, mut swapped_ids) = (0, 0);
        for (saved, given) in self.segments.iter().zip(&asked.segments) {
            if saved == given {
                literals += 1;
            } else if !is_wildcard(saved) {
                swapped_ids += (is_id_like(saved) && is_id_like(given)).then_some(1)?;
            }
        }
        (self.segments.len() == asked.segments.len()).then_some((literals, swapped_ids))
    }

    fn has(&self, (key, value): &(String, String)) -> bool {
        self.query.iter().any(|(own_key, own)| own_key == key && (own == value || is_wildcard(value)))
    }
}

fn is_wildcard(segment: &str) -> bool {
    segment.starts_with(':') || template::names(segment).next().is_some()
}

/// `7`, `p-1042` or a UUID, but not the version `v2`.
fn is_id_like(segment: &str) -> bool {
    let is_version =
        segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    segment.contains(|c: char| c.is_ascii_digit()) && !is_version
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_closest_example_answers() {
        let example = |name: &str, status: u16, url: &str, body: &str| json!({"name": name, "status": status, "request": {"url": url, "body": body}});
        let request = |method: &str, url: &str, examples: Value| json!({"name": "R", "request": {"method": method, "url": url}, "examples": examples});
        let items = [
            request(
                "GET",
                "{{base}}/pets/:id",
                json!([
                    example("missing", 404, "{{base}}/pets/0", ""),
                    example("rex", 200, "http://h:1/pets/7", "")
                ]),
            ),
            request(
                "GET",
                "{{base}}/pets",
                json!([example("cats", 200, "h/pets?kind=cat", ""), example("all", 200, "", "")]),
            ),
            request(
                "POST",
                "h/v1/pets",
                json!([
                    example("invalid", 422, "h/v1/pets", "{ }"),
                    example("made", 201, "h/v1/pets", "{\"a\":1}")
                ]),
            ),
            request("GET", "h/visits/12", json!([example("visit", 200, "", "")])),
        ];
        let routes = of(&serde_json::from_value(json!({"items": items})).unwrap());
        for (method, path_and_query, body, expected) in [
            ("GET", "/pets/0", "", Some("missing")),
            ("GET", "/pets/other/", "", Some("rex")),
            ("GET", "/pets", "", Some("all")),
            ("GET", "/pets?page=2&kind=cat", "", Some("cats")),
            ("POST", "/v1/pets", "{}", Some("invalid")),
            ("POST", "/v1/pets", "{\"b\":2}", Some("made")),
            ("POST", "/v2/pets", "", None),
            ("GET", "/visits/99", "", Some("visit")),
            ("GET", "/visits/next", "", None),
            ("PUT", "/pets/7", "", None),
        ] {
            let chosen = choose(&routes, &Asked { method, path_and_query, body, status: None, name: None });
            assert_eq!(
                chosen.map(|route| route.example.name.as_str()),
                expected,
                "{method} {path_and_query}"
            );
        }
    }
}
