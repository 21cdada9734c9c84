//! A definition as a collection: a folder for each tag, and a request with examples for each operation.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::json;
use testpion_format::collection::Collection;
use testpion_format::definition::{list, text};
use testpion_format::{Error, Result, Value, template};
use testpion_openapi::{
    Aim, Api, Call, Key, Operation, Place, Purpose, Response, Sampler, Slot, Source as Origin, Status, names,
};

use super::checks;
use super::source::Source;
use super::step::{Step, server, server_variable, special_type, typed_body};
use super::texts::{literal, literal_text, member, placeholder, segment};
use super::writer::{Writer, slot_name};

/// Writes the items of one collection, and gathers the variables that they share.
struct Importer<'a> {
    source: &'a Source<'a>,
    variables: IndexMap<String, Value>,
}

pub fn to_collection(api: &Api) -> Result<Collection> {
    let source = Source::new(api, Some(""))?;
    let mut importer = Importer { source: &source, variables: IndexMap::new() };
    if !api.base_url().is_empty() {
        importer.declare("baseUrl", literal_text(api.base_url()), "");
    }
    let mut items: Vec<(&Operation, Value, Option<Value>)> = Vec::new();
    for operation in &api.operations {
        let step = importer.step(operation);
        items.push((operation, importer.item(operation, &step), step.credentials().auth));
    }
    let shared_auth = items.iter().find_map(|(.., auth)| auth.clone());
    let mut folders: IndexMap<&str, Vec<Value>> = IndexMap::new();
    for (operation, mut item, auth) in items {
        if auth != shared_auth {
            item["request"]["auth"] = auth.unwrap_or_else(|| json!({ "type": "none" }));
        }
        folders.entry(operation.tag()).or_default().push(item);
    }
    let folder = |(name, items): (&str, Vec<Value>)| {
        let tag = list(&api.definition.root["tags"]).iter().find(|tag| tag["name"] == name);
        let description = tag.map_or("", |tag| text(&tag["description"]));
        json!({ "kind": "folder", "name": name, "description": description, "items": items })
    };
    let written = json!({
        "description": api.description,
        "variables": Vec::from_iter(importer.variables.into_values()),
        "auth": shared_auth,
        "items": Vec::from_iter(folders.into_iter().map(folder)),
    });
    let read = Collection::deserialize(written)
        .map_err(|error| Error::parse(format!("cannot make a collection of it: {error}")))?;
    let Collection { schema_version, id, name, .. } = Collection::new(&api.title);
    let mut collection = Collection { schema_version, id, name, ..read };
    collection.complete_ids();
    Ok(collection)
}

fn described(mut pair: Value, description: &str) -> Value {
    if !description.is_empty() {
        pair["description"] = description.into();
    }
    pair
}

impl<'a> Importer<'a> {
    fn declare(&mut self, name: &str, value: String, description: &str) {
        self.variables
            .entry(name.to_owned())
            .or_insert_with(|| described(json!({ "key": name, "value": value }), description));
    }

    /// One name for one thing in every request: `petId` for `/pets/{id}` and for a body's `pet_id`.
    fn variable(&self, operation: &Operation, slot: &Slot) -> String {
        let graph = &self.source.graph;
        let name = slot_name(operation, slot);
        match graph[operation.id].needs.iter().find(|need| need.slot == *slot).map(|need| &need.source) {
            Some(Origin::Made(id, Key::Response(path) | Key::Sent(Slot::Field(path)))) => {
                key_variable(&graph[*id], path)
            }
            _ => {
                let before = operation.path.split(&format!("{{{name}}}")).next().unwrap_or_default();
                let noun = before.rsplit('/').find(|segment| names::is_subject(segment)).map(names::singular);
                let is_bare = names::is_among(&names::plain(&name), "id uuid pk name key slug code number");
                names::camel_case(&format!(
                    "{} {name}",
                    if is_bare { noun.unwrap_or_default() } else { String::new() }
                ))
            }
        }
    }

    fn step(&mut self, operation: &'a Operation) -> Step<'a> {
        let (api, plan) = (self.source.api, &self.source.graph[operation.id]);
        if plan.aim == Aim::LogsIn {
            return Writer::new(self.source).login_step(operation);
        }
        let mut call = Call::sample(api, operation, &mut Sampler::new(&api.schemas, Purpose::LeanRequest));
        for value in call.values.values_mut().chain(&mut call.body) {
            *value = literal(value.take());
        }
        for (position, parameter) in
            operation.parameters.iter().enumerate().filter(|(_, own)| own.place == Place::Path)
        {
            let slot = Slot::Parameter(position);
            let variable = self.variable(operation, &slot);
            // A sample id would aim a DELETE at somebody's record.
            let names_record = plan.needs.iter().any(|need| need.slot == slot);
            let sample = call.get(&slot).map(|value| template::display(value).into_owned());
            self.declare(
                &variable,
                if names_record { String::new() } else { sample.unwrap_or_default() },
                &parameter.description,
            );
            call.set(&slot, Some(placeholder(&variable)));
        }
        for need in plan.needs.iter().filter(|need| need.required && matches!(need.source, Origin::Made(..)))
        {
            let variable = self.variable(operation, &need.slot);
            self.declare(&variable, String::new(), "");
            call.set(&need.slot, Some(placeholder(&variable)));
        }
        if let Some(address) = operation.servers.first().filter(|address| address.contains("://")) {
            self.declare(&server_variable(api, operation), literal_text(address), "");
        }
        Step { call: Some(call), ..Step::default() }
    }

    fn item(&self, operation: &Operation, step: &Step) -> Value {
        let (api, beside) = (self.source.api, step.credentials().beside);
        let Some(call) = &step.call else { return Value::Null };
        let pairs = |place: Place| {
            let mut pairs = Vec::new();
            let parameters = operation.parameters.iter().enumerate();
            for (position, own) in parameters.filter(|(_, own)| own.place == place && !own.is_reserved()) {
                let sample = || {
                    let example = api.example(&own.examples).cloned();
                    literal(example.unwrap_or_else(|| {
                        Sampler::new(&api.schemas, Purpose::LeanRequest).value(own.schema, &own.name)
                    }))
                };
                for (key, value) in
                    own.encoding.pairs(&own.name, &call.values.get(&position).cloned().unwrap_or_else(sample))
                {
                    pairs.push(described(
                        json!({ "key": literal_text(&key), "value": value, "enabled": own.required }),
                        &own.description,
                    ));
                }
            }
            let keys = beside.iter().filter(|(own, ..)| *own == place);
            pairs.extend(keys.map(|(_, key, value)| json!({ "key": key, "value": value })));
            pairs
        };
        let mut headers = pairs(Place::Header);
        headers.extend(special_type(call).map(|name| json!({ "key": "Content-Type", "value": name })));
        let mut request = json!({
            "method": operation.method.as_str(), "url": format!("{}{}", server(call), call.path(&segment)),
            "params": pairs(Place::Query), "headers": headers, "cookies": pairs(Place::Cookie),
        });
        if let Some(form) = call.body_form() {
            request["body"] = typed_body(form, "{{uploadFile}}");
            self.unquote_numbers(operation, &mut request["body"]);
        }
        json!({
            "kind": "http",
            "name": operation.title(),
            "description": operation.description,
            "request": request,
            "testScript": self.script(operation),
            "assertions": [checks::success(operation, &[])],
            "examples": operation.responses.iter().filter_map(|response| example(api, response)).collect::<Vec<_>>(),
        })
    }

    /// In the text of a JSON body, the variable for a numeric id stands without quotes.
    fn unquote_numbers(&self, operation: &Operation, body: &mut Value) {
        let schemas = &self.source.api.schemas;
        for need in &self.source.graph[operation.id].needs {
            let Slot::Field(path) = &need.slot else { continue };
            let field = operation.request_media().and_then(|media| schemas.field(media.schema?, path));
            let kind = field.and_then(|id| schemas[schemas[id].items.unwrap_or(id)].kind());
            if let (Some(testpion_openapi::Type::Integer), Some(Value::String(content))) =
                (kind, body.get_mut("content"))
            {
                let variable = placeholder(&self.variable(operation, &need.slot));
                *content = content.replace(&variable.to_string(), &template::display(&variable));
            }
        }
    }

    /// Keeps the token of a login, or the id of a new record, for the requests that follow.
    fn script(&self, operation: &Operation) -> String {
        let graph = &self.source.graph;
        match (&graph[operation.id].aim, &graph.login) {
            (Aim::LogsIn, Some(login)) => {
                format!(
                    "tp.environment.set('accessToken', {});\n",
                    member("tp.response.json()", &login.token)
                )
            }
            (Aim::Creates(id), _) => {
                let own = &graph[*id];
                let needs = own.read.or(own.delete).into_iter().flat_map(|address| &graph[address].needs);
                let set = |need: &testpion_openapi::Need| match &need.source {
                    Origin::Made(made, Key::Response(path)) if *made == own.variant_of.unwrap_or(*id) => {
                        Some(format!(
                            "if (tp.response.code < 300) tp.collectionVariables.set('{}', {});\n",
                            key_variable(own, path),
                            member("tp.response.json()", path)
                        ))
                    }
                    _ => None,
                };
                needs.filter_map(set).collect()
            }
            _ => String::new(),
        }
    }
}

fn key_variable(resource: &testpion_openapi::Resource, path: &[String]) -> String {
    let field = path.strip_prefix(&resource.record.path[..]).unwrap_or(path).join(" ");
    let says_noun = names::plain(&field).starts_with(&names::plain(&resource.noun));
    names::camel_case(&if says_noun { field } else { format!("{} {field}", resource.noun) })
}

fn example(api: &Api, response: &Response) -> Option<Value> {
    let Status::Code(code) = response.status else { return None };
    let reason = http::StatusCode::from_u16(code).ok()?.canonical_reason().unwrap_or_default();
    let media = response.media();
    let body = media.map(|media| match media.sample(api) {
        Value::String(text) if !media.is_json() => text,
        value => format!("{value:#}"),
    });
    Some(json!({
        "id": code.to_string(),
        "name": response.description.lines().next().unwrap_or(reason),
        "status": code,
        "statusText": reason,
        "headers": Vec::from_iter(media.map(|media| json!({ "key": "Content-Type", "value": media.content_type() }))),
        "body": body.unwrap_or_default(),
    }))
}
