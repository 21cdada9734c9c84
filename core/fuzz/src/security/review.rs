//! Typed-in secrets and unsafe settings in a collection. Nothing is sent, and no value is quoted.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::saved::load;
use testpion_convert::credentials::{take_from_collection, take_from_variables};
use testpion_format::collection::{Collection, Entry, Item};
use testpion_format::step::http::{ApiKeyPlace, Auth, HttpRequest};
use testpion_format::workspace::Pairs;
use testpion_format::{Map, Result, Value, template};
use testpion_http::Url;
use testpion_operation::Context;
use testpion_privacy::is_sensitive_name;

use super::generate::defined_variables;

const CERTIFICATE_DAYS: i64 = 30;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Risk {
    High,
    Medium,
    Low,
}

impl Risk {
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewInput {
    /// The collection's name or id.
    pub collection: String,
    /// The environment whose addresses apply. Default: each in turn.
    #[serde(default)]
    pub environment: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Review {
    pub collection: String,
    pub requests: usize,
    /// The highest risk first.
    pub findings: Vec<Concern>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Concern {
    pub severity: Risk,
    /// `Folder/Request`, or the collection's name.
    pub place: String,
    pub rule: &'static str,
    pub message: String,
}

struct Reviewer<'a> {
    context: &'a Context,
    collection: &'a Collection,
    /// The variables of each environment with its name, on top of the workspace's and the collection's.
    scopes: &'a [(String, Map)],
    /// Whether a script names a variable, for each one that has been looked for.
    is_in_script: HashMap<String, bool>,
    found: BTreeSet<Concern>,
}

pub fn security_review(context: &Context, input: ReviewInput) -> Result<Review> {
    let workspace = context.workspace()?;
    let collection = &load(workspace, &input.collection)?.value;
    let environments = match &input.environment {
        Some(name) => vec![workspace.environment(name)?],
        None => workspace.environments()?.list,
    };
    let values = |pairs: &Pairs| -> Map {
        pairs.enabled().map(|own| (own.key.clone(), own.value.as_str().into())).collect()
    };
    let mut shared = values(&workspace.manifest()?.value.variables);
    shared.extend(values(&collection.variables));
    let scope = |own: &Pairs| shared.clone().into_iter().chain(values(own)).collect();
    let mut scopes: Vec<_> =
        environments.iter().map(|own| (own.value.name.clone(), scope(&own.value.variables))).collect();
    if scopes.is_empty() {
        scopes.push((String::new(), shared.clone()));
    }
    let mut reviewer = Reviewer {
        context,
        collection,
        scopes: &scopes,
        is_in_script: HashMap::new(),
        found: BTreeSet::new(),
    };
    reviewer.typed_secrets();
    let mut defined = defined_variables(workspace)?;
    defined.extend(collection.variables.enabled().map(|pair| pair.key.clone()));
    let scripts = collection.entries().flat_map(|own| [&own.item.pre_request_script, &own.item.test_script]);
    let scripts = scripts.chain([&collection.pre_request_script, &collection.test_script]);
    let scripts = Vec::from_iter(scripts.map(String::as_str)).join("\n");
    for entry in collection.requests() {
        if let Some(request) = entry.item.http() {
            reviewer.request(&entry, request);
        }
        reviewer.unset_variables(&entry, &defined, &scripts);
    }
    let (requests, findings) = (collection.requests().count(), reviewer.found.into_iter().collect());
    Ok(Review { collection: collection.name.clone(), requests, findings })
}

impl Reviewer<'_> {
    fn add(&mut self, severity: Risk, place: &str, rule: &'static str, message: String) {
        self.found.insert(Concern { severity, place: place.to_owned(), rule, message });
    }

    /// What an import would move to the keychain is what should not be in the file.
    fn typed_secrets(&mut self) {
        let collection = self.collection;
        let advice = "Put it in a secret variable, and replace it if the file was shared.";
        for (name, _) in take_from_variables(&mut collection.variables.clone(), is_sensitive_name) {
            self.add(
                Risk::High,
                &collection.name,
                "typed-secret",
                format!("The variable {name} has its value in the file. {advice}"),
            );
        }
        let own = Collection { auth: collection.auth.clone(), ..Collection::default() };
        let alone = |entry: Entry| {
            let mut item = Item { examples: Vec::new(), ..entry.item.clone() };
            if let Some(children) = item.children_mut() {
                children.clear();
            }
            (entry.path(), Collection { items: vec![item], ..Collection::default() })
        };
        for (place, mut part) in
            [(collection.name.clone(), own)].into_iter().chain(collection.entries().map(alone))
        {
            for (name, _) in take_from_collection(&mut part, None, is_sensitive_name) {
                let name = name.trim_start_matches("imported_");
                self.add(
                    Risk::High,
                    &place,
                    "typed-secret",
                    format!("A credential ({name}) is typed in. {advice}"),
                );
            }
        }
    }

    fn request(&mut self, entry: &Entry, request: &HttpRequest) {
        let place = entry.path();
        let auth =
            if request.auth == Auth::Inherit { entry.inherited_auth(self.collection) } else { &request.auth };
        let query = request.url.split_once('?').map_or("", |(_, query)| query).split('&');
        let mut in_query: Vec<&str> = query.filter_map(|pair| Some(pair.split_once('=')?.0)).collect();
        in_query.extend(request.params.enabled().map(|pair| pair.key.as_str()));
        in_query.retain(|name| is_sensitive_name(name));
        if let Auth::ApiKey { key, place: ApiKeyPlace::Query, .. } = auth {
            in_query.push(key);
        }
        for name in &in_query {
            let message = format!(
                "{name} is sent in the query, which servers and proxies write to their logs. Use a header."
            );
            self.add(Risk::Medium, &place, "secret-in-query", message);
        }
        let body = serde_json::json!(request.body).to_string();
        let has_credentials = !matches!(auth, Auth::None | Auth::Inherit)
            || !in_query.is_empty()
            || request.headers.enabled().any(|pair| is_sensitive_name(&pair.key))
            || body.split(['"', '\\']).any(|word| !word.contains(' ') && is_sensitive_name(word));
        for (environment, variables) in self.scopes {
            let filled =
                template::text(super::generate::origin_of(request.url.trim()), variables).unwrap_or_default();
            let whole = if filled.contains("://") { filled.into_owned() } else { format!("http://{filled}") };
            let Some(url) = Url::parse(&whole)
                .ok()
                .filter(|url| url.scheme() == "http" && !testpion_http::is_loopback(url))
            else {
                continue;
            };
            let (host, is_own) =
                (url.host_str().unwrap_or_default(), template::names(&request.url).next().is_none());
            let within =
                if is_own || environment.is_empty() { String::new() } else { format!(" in {environment}") };
            if has_credentials {
                self.add(
                    Risk::High,
                    &place,
                    "credentials-over-http",
                    format!("Credentials go to {host} unencrypted{within}. Use https."),
                );
            } else {
                self.add(
                    Risk::Medium,
                    &place,
                    "remote-http",
                    format!("It goes to {host} unencrypted{within}. Use https."),
                );
            }
        }
        if request.settings.insecure {
            let message = "It accepts any TLS certificate. Trust your own authority with caPath instead.";
            self.add(Risk::Medium, &place, "tls-checks-off", message.into());
        }
        let certificates =
            request.settings.client_cert.iter().flat_map(|own| [&own.cert_path, &own.ca_path]).flatten();
        for path in certificates {
            let pem = self.context.files().and_then(|files| files.read(path));
            let Some(expiry) = pem.ok().and_then(|pem| expiry(&pem)) else { continue };
            let days = expiry.duration_since(jiff::Timestamp::now()).as_hours() / 24;
            if days < CERTIFICATE_DAYS {
                let state = if days < 0 { "expired" } else { "expires" };
                self.add(
                    Risk::Medium,
                    &place,
                    "certificate",
                    format!("{path} {state} on {}.", expiry.strftime("%F")),
                );
            }
        }
    }

    fn unset_variables(&mut self, entry: &Entry, defined: &BTreeSet<String>, scripts: &str) {
        let collection = self.collection;
        let keys = Value::from(entry.item.step_keys(entry.inherited_auth(collection))).to_string();
        for name in template::names(&keys).map(template::root_name).filter(|name| !name.starts_with('$')) {
            let mut own = entry.chain().map(|item| &item.variables).flat_map(Pairs::enabled);
            let is_set = defined.contains(name)
                || own.any(|pair| pair.key == name)
                || *self.is_in_script.entry(name.to_owned()).or_insert_with(|| scripts.contains(name));
            if !is_set {
                self.add(Risk::Low, &entry.path(), "unset-variable", format!("Nothing sets {{{{{name}}}}}."));
            }
        }
    }
}

fn expiry(pem: &[u8]) -> Option<jiff::Timestamp> {
    let (_, pem) = x509_parser::pem::parse_x509_pem(pem).ok()?;
    jiff::Timestamp::from_second(pem.parse_x509().ok()?.validity().not_after.timestamp()).ok()
}
