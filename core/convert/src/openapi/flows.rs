//! An integration suite: for each kind of record, a flow from creating it to seeing it gone.

use serde_json::json;
use testpion_format::collection::{Collection, Ids};
use testpion_format::{Error, Result};
use testpion_openapi::{Api, Record, ResourceId, Type, names};

use super::checks;
use super::from_collection::definition_of;
use super::output::{Generated, UPLOAD, file_stem};
use super::records::Scope;
use super::source::{Source, documents};
use super::writer::Writer;

/// `spec` is the definition's path in the workspace, to check responses against.
pub fn integration_suite(api: &Api, spec: &str, name: &str) -> Result<Generated> {
    flows(&Source::new(api, Some(spec))?, name)
}

/// Of the whole collection, or of the folder with the id `folder`.
pub fn collection_flows(collection: &Collection, folder: Option<&str>, name: &str) -> Result<Generated> {
    flows(&Source::new(&Api::read(definition_of(collection, folder))?, None)?, name)
}

fn flows(source: &Source, name: &str) -> Result<Generated> {
    let (name, api, graph) = (file_stem(name), source.api, &source.graph);
    let (mut generated, mut stems) = (Generated::default(), Ids::default());
    for (index, resource) in graph.resources.iter().enumerate() {
        let has_life = resource.read.or(resource.delete).is_some() || !resource.updates.is_empty();
        if !has_life || !graph.can_create(ResourceId(index)) || resource.variant_of.is_some() {
            continue;
        }
        let mut file = Writer::new(source);
        if let Some(login) = &graph.login {
            let step = file.push_as("log in", file.login_step(&api[login.operation]));
            file.login = Some(file.id_of(step).to_owned());
        }
        life(&mut file, ResourceId(index));
        let mut head =
            json!({ "name": format!("{}: the life of {}", api.title, names::with_article(&resource.noun)) });
        let steps = file.finish(UPLOAD, &mut head);
        let plural = api[resource.create].path.rsplit('/').find(|segment| names::is_subject(segment));
        let stem = stems.claim(&file_stem(plural.unwrap_or(&resource.noun).trim_end_matches(".json")));
        generated.add_file(format!("tests/{name}/flows/{stem}.yaml"), head, steps);
    }
    if generated.files.is_empty() {
        let error = Error::not_found(format!("{} has no record to create and read back", api.title));
        return Err(
            error.hint("a flow needs a POST such as /pets and a GET, PUT, PATCH or DELETE on /pets/{id}")
        );
    }
    generated.note_limits(source, false);
    Ok(generated.finish(format!("{name}-integration"), format!("{} integration", api.title), None))
}

/// Each step waits for the one before it.
fn life(file: &mut Writer, resource: ResourceId) {
    let source = file.source;
    let (own, noun) = (&source.graph[resource], &source.graph[resource].noun);
    let record = file.record(resource, &mut Scope::new());
    let mut previous = file.records.all[record].step;
    file.steps[previous].checks[0] = checks::success(&source.api[own.create], &[]);
    file.steps[previous].checks.extend(source.contract(&source.api[own.create]));
    let read = source.usable(own.read);
    if let Some(read) = read {
        let (mut step, shown) = (file.request_for(read, record), source.answer(read, Some(resource)));
        step.checks = [source.valid(read), Vec::from_iter(file.is_the_record(record, &shown))].concat();
        previous = file.push_as("read", step.named(format!("Read the {noun} back")));
    }
    if let Some(update) = own.updates.iter().find_map(|id| source.usable(Some(*id))) {
        let step = file.changing(update, record, usize::MAX).after(previous);
        let mut step = file.with_doubts(record, step);
        let kept =
            step.call.iter().flat_map(|call| source.kept(call, &source.answer(update, Some(resource))));
        step.checks = source.valid(update).into_iter().chain(kept).collect();
        previous = file.push_as("update", step.named(format!("Update the {noun}")));
    }
    if let Some(list) = source.usable(own.list) {
        let step = file.page(list, record).after(previous).checking(source.valid(list));
        previous = file.push_as("list", step.named(format!("The {noun} is listed")));
        if let Some(shown) = Record::listed_by(source.api, list) {
            file.expect_listed(previous, list, record, &shown);
        }
    }
    let Some(delete) = source.usable(own.delete) else { return };
    let counts_up = own.record.field("id").is_some_and(|id| own.record.fields[id] == Some(Type::Integer));
    let mut step = file.deletion(delete, record).after(previous).checking(source.valid(delete));
    if counts_up && read.is_some() && source.spec.is_some() {
        let newer = file.newer_than(record);
        file.wait_for(newer, &mut step);
    }
    previous = file.push_as("delete", step.named(format!("Delete the {noun}")));
    if source.really_deletes(resource)
        && let Some(read) = read
    {
        let step = file.request_for(read, record).after(previous).checking(vec![checks::status(
            if documents(read, 410) { json!([404, 410]) } else { json!(404) },
        )]);
        file.push_as("gone", step.named(format!("The {noun} is gone")));
    }
}
