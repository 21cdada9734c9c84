//! What a definition holds, and which of its operations the workspace's tests reach.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_convert::asyncapi::Events;
use testpion_convert::openapi::Api;
use testpion_format::Result;
use testpion_format::definition::text;
use testpion_format::file::{TestFile, is_test_file};
use testpion_format::step::Action;
use testpion_format::step::http::HttpRequest;
use testpion_store::Workspace;

use super::source::Source;
use crate::{Context, collections, next_offset, operations};

operations! {
    /// List the operations of an OpenAPI or AsyncAPI definition, and which of them no test reaches.
    PreviewDefinition: Read, self::preview_definition(PreviewInput) -> DefinitionPreview;
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PreviewInput {
    /// An OpenAPI or AsyncAPI file, such as specs/clinic.yaml.
    pub spec: String,
    /// Lists only the operations that no test reaches.
    pub untested: bool,
    pub offset: usize,
    /// Default: 200.
    pub limit: Option<usize>,
}

/// A page of a definition's operations, each with whether a test reaches it.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DefinitionPreview {
    pub title: String,
    pub description: String,
    pub is_asyncapi: bool,
    pub base_url: String,
    /// Of the whole definition.
    pub total: usize,
    pub tested: usize,
    /// An AsyncAPI document's are its channels.
    pub operations: Vec<PreviewedOperation>,
    pub next_offset: Option<usize>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PreviewedOperation {
    /// Empty for a channel.
    pub method: String,
    pub path: String,
    pub name: String,
    pub tag: String,
    pub operation_id: Option<String>,
    pub deprecated: bool,
    /// A step of a test file, or a saved request with checks, sends it.
    pub tested: bool,
}

fn preview_definition(context: &Context, input: PreviewInput) -> Result<DefinitionPreview> {
    let document = Source::read(context, &input.spec)?.document;
    let preview = DefinitionPreview {
        title: document.title(),
        description: text(&document.root["info"]["description"]).to_owned(),
        is_asyncapi: document.is_asyncapi(),
        base_url: document.base_url(),
        ..DefinitionPreview::default()
    };
    let Tested { requests, channels } = tested(context.workspace()?)?;
    let mut operations: Vec<PreviewedOperation> = if document.is_asyncapi() {
        let channel = |channel: testpion_convert::asyncapi::Channel| PreviewedOperation {
            name: channel.description.lines().next().unwrap_or(channel.name).to_owned(),
            tested: channels.contains(channel.name),
            path: channel.address,
            ..PreviewedOperation::default()
        };
        Events::read(&document)?.channels.into_iter().map(channel).collect()
    } else {
        let api = Api::read(document)?;
        let routes = requests.iter().filter_map(|(method, url)| api.find(method, url));
        let reached: HashSet<_> = routes.map(|route| std::ptr::from_ref(route.operation)).collect();
        let operations = api.operations.iter().map(|operation| PreviewedOperation {
            tested: reached.contains(&std::ptr::from_ref(operation)),
            method: operation.method.to_string(),
            path: operation.path.clone(),
            name: operation.title(),
            tag: operation.tag().to_owned(),
            operation_id: operation.name.clone(),
            deprecated: operation.deprecated,
        });
        operations.collect()
    };
    let (total, tested) = (operations.len(), operations.iter().filter(|operation| operation.tested).count());
    operations.retain(|operation| !(input.untested && operation.tested));
    let limit = input.limit.unwrap_or(200);
    Ok(DefinitionPreview {
        total,
        tested,
        next_offset: next_offset(input.offset, limit, operations.len()),
        operations: operations.into_iter().skip(input.offset).take(limit).collect(),
        ..preview
    })
}

struct Tested {
    /// Methods and URLs.
    requests: HashSet<(String, String)>,
    /// Those that a check names.
    channels: HashSet<String>,
}

fn tested(workspace: &Workspace) -> Result<Tested> {
    let (mut requests, mut channels) = (HashSet::new(), HashSet::new());
    let sent = |request: &HttpRequest| (request.method.to_uppercase(), request.url.clone());
    for file in walkdir::WalkDir::new(workspace.resolve("tests")?).into_iter().flatten() {
        let path = workspace.relative(file.path());
        // A file that cannot be read tests nothing, and the Problems list names it.
        let loaded =
            is_test_file(&path).then(|| TestFile::load(&workspace.read(&path).ok()?.text, &path).ok());
        for step in
            loaded.flatten().into_iter().flat_map(|file| file.steps).filter(|step| step.skip.is_none())
        {
            let named = step.assertions.iter().filter_map(|check| check.get("channel")?.as_str());
            channels.extend(named.map(str::to_owned));
            if let Action::Http(request) = &step.action {
                requests.insert(sent(request));
            }
        }
    }
    for collection in collections::load_all(workspace)?.list {
        let items = collection.value.requests().map(|entry| entry.item);
        let checked = items.filter(|item| !item.assertions.is_empty() || !item.test_script.is_empty());
        requests.extend(checked.filter_map(|item| item.http().map(sent)));
    }
    Ok(Tested { requests, channels })
}
