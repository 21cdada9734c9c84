//! From a collection to a file of probes. Nothing is sent.

use std::collections::{BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::saved::load;
use testpion_convert::credentials::take_from_collection;
use testpion_convert::openapi::definition_of;
use testpion_format::collection::{Collection, Edit, Entry};
use testpion_format::step::http::Auth;
use testpion_format::{Error, ErrorKind, Map, Result, Value, template, words};
use testpion_openapi::{Api, Graph};
use testpion_operation::Context;
use testpion_privacy::is_sensitive_name;
use testpion_store::{Change, Commit, Owner, Workspace};

use super::probes::Prober;
use crate::send::with_placeholders;
use crate::target::Target;
use crate::test_file::file_text;

const USUAL_MAX: usize = 40;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Probe {
    /// No credentials, and made-up ones.
    Auth,
    /// Another user asks for the owner's record.
    Bola,
    /// An ordinary user calls what is for administrators.
    Bfla,
    /// A new record is given fields that are the server's.
    MassAssignment,
}

impl Probe {
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct GenerateInput {
    /// The collection's name or id.
    pub collection: String,
    /// Only this folder of it.
    pub folder: Option<String>,
    /// The variable that holds the owner's token. Default: the one that the collection uses.
    pub owner: Option<String>,
    /// The variable that holds another user's token. Default: otherAccessToken.
    pub other: Option<String>,
    /// Default: all.
    pub probes: Vec<Probe>,
    /// Also probes requests that write. They are aimed only at records that the file creates.
    pub include_write: bool,
    /// Also probes deletes, in the same way.
    pub include_delete: bool,
    /// The most probes. Default: 40.
    pub max: Option<usize>,
    /// Writes the file. Without it, the text is only returned.
    pub apply: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct GeneratedProbes {
    pub path: String,
    pub text: String,
    pub probes: usize,
    /// What the file reads and no environment sets.
    pub variables: Vec<String>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    pub commit: Option<Commit>,
}

pub fn security_tests_generate(context: &Context, input: GenerateInput) -> Result<GeneratedProbes> {
    let workspace = context.workspace()?;
    let mut collection = load(workspace, &input.collection)?.value;
    let folder = input
        .folder
        .as_deref()
        .map(|name| collection.find(name).map(|own| own.item.id.clone()))
        .transpose()?;
    let stored: BTreeSet<String> = collection.variables.iter().map(|own| own.key.clone()).collect();
    // A credential that was typed into a request must not be copied into the file.
    take_from_collection(&mut collection, None, is_sensitive_name);
    let (origin, mut notes) = keep_one_server(&mut collection)?;
    let defined = defined_variables(workspace)?;
    let owner =
        input.owner.clone().or_else(|| token_variable(&collection)).unwrap_or_else(|| "accessToken".into());

    let mut definition = definition_of(&collection, folder.as_deref());
    definition.root["paths"] = with_placeholders(definition.root["paths"].take());
    let api = Api::read(definition)?;
    let has_token = input.owner.is_some() || defined.contains(&owner) || Graph::of(&api).login.is_none();
    let known = [if has_token { "accessToken" } else { "clientId" }, "otherAccessToken"];
    let known = known.into_iter().chain(["username", "password", "otherUsername", "otherPassword"]);
    let target = Target::new(api, &known.map(|name| (name.to_owned(), Value::from("set"))).collect::<Map>());

    let stem = words::slug(&collection.id);
    let mut prober = Prober::new(&target, &collection, &input, &format!("security-{stem}"));
    prober.write_all(input.max.unwrap_or(USUAL_MAX));
    notes.append(&mut prober.notes);
    let probes = prober.count;
    if probes == 0 {
        let error = Error::config(format!("{} has no request to probe", collection.name));
        return Err(
            error.hint("A probe needs a request with credentials. One that writes needs --include-write.")
        );
    }
    let (steps, mut variables) = prober.finish();
    let mut steps = Value::from(steps).to_string();
    if has_token {
        steps = steps.replace("{{accessToken}}", &format!("{{{{{owner}}}}}"));
    }
    if let Some(other) = &input.other {
        steps = steps.replace("{{otherAccessToken}}", &format!("{{{{{other}}}}}"));
    }
    let steps: Vec<Value> =
        serde_json::from_str(&steps).map_err(|_| Error::config("an identity is the name of a variable"))?;
    if origin != "{{baseUrl}}" {
        variables.insert("baseUrl".into(), origin.as_str().into());
    }

    // A test file does not see a collection's variables.
    let extracted: BTreeSet<&String> =
        steps.iter().filter_map(|step| step["extract"].as_object()).flat_map(Map::keys).collect();
    let all = format!("{origin} {}", Value::from(steps.clone()));
    let mut lacking = Vec::new();
    for name in template::names(&all).collect::<BTreeSet<_>>() {
        let name = name.to_owned();
        if name.starts_with('$')
            || defined.contains(&name)
            || variables.contains_key(&name)
            || extracted.contains(&name)
        {
            continue;
        }
        match collection.variables.enabled().find(|own| own.key == name && stored.contains(&name)) {
            Some(own) if own.secret => {
                let secret = workspace.secret_name(Owner::Collection(&collection.id), &name);
                variables.insert(name, format!("{{{{$secret.{secret}}}}}").into());
            }
            Some(own) if !own.value.is_empty() => drop(variables.insert(name, own.value.as_str().into())),
            _ => lacking.push(name),
        }
    }
    let description =
        "Run it with `testpion security run`. Delete a probe whose record is meant to be shared.";
    let text = file_text(&format!("Security of {}", collection.name), description, variables, steps);
    let path = format!("tests/security/{stem}.yaml");
    if input.apply && workspace.exists(&path) {
        let error = Error::new(ErrorKind::Conflict, format!("{path} exists already"));
        return Err(error.hint("It may have been edited, so rename or delete it first."));
    }
    let write = || {
        workspace.commit(
            &format!("Add security tests of {}", collection.name),
            [Change::create(&path, text.as_str())],
        )
    };
    let commit = input.apply.then(write).transpose()?;
    Ok(GeneratedProbes { path, text, probes, variables: lacking, notes, commit })
}

pub(super) fn defined_variables(workspace: &Workspace) -> Result<BTreeSet<String>> {
    let environments = workspace.environments()?.list.into_iter().map(|own| own.value.variables);
    let all = environments.chain([workspace.manifest()?.value.variables]).flat_map(|variables| variables.0);
    Ok(all.filter(|own| own.enabled).map(|own| own.key).collect())
}

/// The scheme and host of an address, or the variable that stands for them.
pub(super) fn origin_of(url: &str) -> &str {
    let start = url.find("://").map_or(0, |at| at + 3);
    &url[..url[start..].find(['/', '?']).map_or(url.len(), |end| start + end)]
}

/// Takes out the requests to all but the most used server, so that no credential goes to another.
fn keep_one_server(collection: &mut Collection) -> Result<(String, Vec<String>)> {
    let origin = |entry: &Entry| entry.item.http().map(|request| origin_of(request.url.trim()).to_owned());
    let mut counts: HashMap<String, usize> = HashMap::new();
    for own in collection.requests().filter_map(|entry| origin(&entry)) {
        *counts.entry(own).or_default() += 1;
    }
    let main = counts.into_iter().max_by(|one, other| (one.1, &one.0).cmp(&(other.1, &other.0)));
    let (main, _) = main.ok_or_else(|| Error::config(format!("{} has no HTTP request", collection.name)))?;
    let elsewhere = collection.requests().filter(|entry| origin(entry).is_some_and(|own| own != main));
    let elsewhere: Vec<_> = elsewhere.map(|entry| (entry.item.id.clone(), entry.path())).collect();
    let mut notes = Vec::new();
    for (id, path) in elsewhere {
        collection.apply(Edit::Delete { id })?;
        notes.push(format!("{path}: it goes to another server."));
    }
    Ok((main, notes))
}

fn token_variable(collection: &Collection) -> Option<String> {
    collection.requests().find_map(|entry| {
        let request = entry.item.http()?;
        let token = match if request.auth == Auth::Inherit {
            entry.inherited_auth(collection)
        } else {
            &request.auth
        } {
            Auth::Bearer { token, .. } | Auth::ApiKey { value: token, .. } => token,
            _ => request.headers.header("authorization")?.strip_prefix("Bearer ")?,
        };
        template::lone(token).map(str::to_owned)
    })
}
