//! From a written definition to the model. Only this file and `schema::merge` know the versions apart.

use std::collections::HashMap;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use testpion_format::definition::{Definition, entries, list, server_address, text};
use testpion_format::{Error, ErrorKind, Result, Value, template};

use crate::routes::Routes;
use crate::schema::Normaliser;
use crate::{
    Api, Body, Callback, Encoding, Header, Link, Media, Method, Operation, OperationId, Parameter, Place,
    Pointer, Response, Schema, SchemaId, SecurityKind, SecurityScheme, Status, Style, Type, Version,
};

const MAX_REFERENCE_CHAIN: usize = 32;

/// The pointer of what stands under some keys.
pub(crate) fn below(pointer: &str, keys: &[&str]) -> Pointer {
    let mut longer =
        String::with_capacity(pointer.len() + keys.iter().map(|key| key.len() + 1).sum::<usize>());
    longer.push_str(pointer);
    for key in keys {
        longer.push('/');
        if key.contains(['~', '/']) {
            longer.push_str(&key.replace('~', "~0").replace('/', "~1"));
        } else {
            longer.push_str(key);
        }
    }
    longer
}

/// A part of the document, and where it is.
#[derive(Clone)]
struct Node<'a> {
    value: &'a Value,
    pointer: Pointer,
}

impl<'a> Node<'a> {
    fn get(&self, key: &str) -> Option<Self> {
        Some(Self { value: self.value.get(key)?, pointer: below(&self.pointer, &[key]) })
    }

    /// The entries of the map under `key`.
    fn map(&self, key: &str) -> Vec<(&'a str, Self)> {
        let node = |(name, value)| (name, Self { value, pointer: below(&self.pointer, &[key, name]) });
        entries(&self.value[key]).map(node).collect()
    }

    fn text(&self, key: &str) -> String {
        text(&self.value[key]).to_owned()
    }

    fn flag(&self, key: &str) -> bool {
        self.value[key] == true
    }
}

struct Reader<'a> {
    root: Node<'a>,
    version: Version,
    schemas: Normaliser<'a>,
    /// Operations by `operationId` and by pointer, for links.
    targets: HashMap<String, OperationId>,
}

impl Api {
    /// Fails only for a document of another kind, or past a limit. Lesser mistakes are in `faults`.
    pub fn read(definition: Definition) -> Result<Self> {
        let root = Node { value: &definition.root, pointer: Pointer::new() };
        let version = match template::display(root.value.get("openapi").unwrap_or(&root.value["swagger"]))
            .trim()
        {
            written if written.starts_with('2') => Version::Swagger2,
            written if written == "3" || written.starts_with("3.0") => Version::OpenApi30,
            written if written.starts_with('3') => Version::OpenApi31,
            _ => return Err(Error::new(ErrorKind::Unsupported, "this is not an OpenAPI 2 or 3 definition")),
        };
        let mut reader =
            Reader { root, version, schemas: Normaliser::new(&definition), targets: HashMap::new() };
        let operations = reader.operations();
        let callbacks = reader.callbacks(&operations);
        let security_schemes = reader.security_schemes();
        let servers = match version {
            Version::Swagger2 => Vec::from_iter(Some(definition.base_url()).filter(|url| !url.is_empty())),
            _ => servers(&definition.root),
        };
        let (schemas, faults) = reader.schemas.finish()?;
        let named = operations.iter().rev().filter_map(|own| Some((own.name.clone()?, own.id)));
        Ok(Self {
            version,
            title: definition.title(),
            description: text(&definition.root["info"]["description"]).to_owned(),
            routes: Routes::new(&operations, &servers),
            by_name: named.collect(),
            servers,
            operations,
            callbacks,
            login: Default::default(),
            usual_security: Default::default(),
            security_schemes,
            schemas,
            faults,
            definition,
        })
    }
}

impl<'a> Reader<'a> {
    fn resolve(&mut self, mut node: Node<'a>) -> Node<'a> {
        for _ in 0..MAX_REFERENCE_CHAIN {
            let Some(reference) = node.value.get("$ref").and_then(Value::as_str) else { return node };
            let Some((value, pointer)) = self.schemas.target(reference, &node.pointer) else { return node };
            node = Node { value, pointer };
        }
        self.schemas.fault(&node.pointer, "this $ref leads only to other $refs, in a circle".into());
        node
    }

    fn schema(&mut self, node: Node<'a>) -> SchemaId {
        self.schemas.add(node.value, node.pointer)
    }

    fn operations(&mut self) -> Vec<Operation> {
        let mut written = Vec::new();
        for (path, item) in self.root.map("paths").into_iter().filter(|(path, _)| path.starts_with('/')) {
            let item = self.resolve(item);
            for (key, value) in entries(item.value) {
                let Some(method) = Method::parse(key) else { continue };
                let own = self.resolve(Node { value, pointer: below(&item.pointer, &[key]) });
                let names = [below("#/paths", &[path, key]), own.text("operationId")];
                for name in names.into_iter().filter(|name| !name.is_empty()) {
                    self.targets.entry(name).or_insert(OperationId(written.len()));
                }
                written.push((path, method, item.clone(), own));
            }
        }
        let read = |(id, (path, method, item, own))| self.operation(OperationId(id), path, method, item, own);
        written.into_iter().enumerate().map(read).collect()
    }

    fn callbacks(&mut self, operations: &[Operation]) -> Vec<Callback> {
        let mut items: Vec<_> =
            self.root.map("webhooks").into_iter().map(|(name, item)| (None, name, item)).collect();
        for owner in operations {
            let Some(value) = self.root.value.pointer(&owner.pointer) else { continue };
            for (name, callback) in (Node { value, pointer: owner.pointer.clone() }).map("callbacks") {
                let callback = self.resolve(callback);
                for (address, value) in entries(callback.value).filter(|(key, _)| !key.starts_with("x-")) {
                    items.push((
                        Some(owner),
                        name,
                        Node { value, pointer: below(&callback.pointer, &[address]) },
                    ));
                }
            }
        }
        let mut callbacks = Vec::new();
        for (owner, name, item) in items {
            let item = self.resolve(item);
            for (key, value) in entries(item.value) {
                let Some(method) = Method::parse(key) else { continue };
                let own = self.resolve(Node { value, pointer: below(&item.pointer, &[key]) });
                let mut operation =
                    self.operation(OperationId(callbacks.len()), "", method, item.clone(), own);
                operation.path = match owner {
                    Some(owner) => format!("callback {name} of {owner}"),
                    None => format!("webhook {name}"),
                };
                callbacks.push(Callback {
                    owner: owner.map(|owner| owner.id),
                    name: name.to_owned(),
                    operation,
                });
            }
        }
        callbacks
    }

    fn operation(
        &mut self,
        id: OperationId,
        path: &str,
        method: Method,
        item: Node<'a>,
        own: Node<'a>,
    ) -> Operation {
        let mut declared: Vec<Node> = Vec::new();
        for holder in [&item, &own] {
            for (number, value) in list(&holder.value["parameters"]).iter().enumerate() {
                let pointer = below(&holder.pointer, &["parameters", &number.to_string()]);
                let new = self.resolve(Node { value, pointer });
                declared.retain(|old| {
                    old.value["name"] != new.value["name"] || old.value["in"] != new.value["in"]
                });
                declared.push(new);
            }
        }
        let body = match own.get("requestBody") {
            Some(body) => {
                let body = self.resolve(body);
                Some(Body {
                    required: body.flag("required"),
                    content: self.content(&body),
                    pointer: body.pointer,
                })
            }
            None => self.old_body(&own, &declared),
        };
        let stated = own.value.get("security").or(self.root.value.get("security"));
        let security = stated.map_or(&[][..], list);
        let own_servers = servers(own.value);
        let mut operation = Operation {
            id,
            name: own.value["operationId"].as_str().map(str::to_owned),
            method,
            path: path.to_owned(),
            summary: own.text("summary"),
            description: own.text("description"),
            tags: texts(&own.value["tags"]),
            deprecated: own.flag("deprecated"),
            parameters: declared.into_iter().filter_map(|node| self.parameter(node)).collect(),
            body,
            responses: own
                .map("responses")
                .into_iter()
                .filter_map(|entry| self.response(&own, entry))
                .collect(),
            security: security
                .iter()
                .map(|schemes| {
                    entries(schemes).map(|(name, scopes)| (name.to_owned(), texts(scopes))).collect()
                })
                .collect(),
            is_silent_on_security: stated.is_none(),
            servers: if own_servers.is_empty() { servers(item.value) } else { own_servers },
            pointer: own.pointer,
        };
        for name in path.split(['{', '}']).skip(1).step_by(2) {
            if operation.parameter(Place::Path, name).is_none() {
                let pointer = operation.pointer.clone();
                let any_text =
                    Schema { types: Type::String.into(), pointer: pointer.clone(), ..Schema::default() };
                operation.parameters.push(Parameter {
                    name: name.to_owned(),
                    place: Place::Path,
                    required: true,
                    deprecated: false,
                    description: String::new(),
                    schema: self.schemas.push(any_text),
                    encoding: Encoding::usual(Place::Path),
                    examples: Vec::new(),
                    pointer,
                });
            }
        }
        operation
    }

    fn parameter(&mut self, node: Node<'a>) -> Option<Parameter> {
        let place = Place::parse(text(&node.value["in"]))?;
        let media = node.map("content").into_iter().next().map(|(_, media)| media);
        let encoding = match media {
            Some(_) => Encoding { style: Style::Json, explode: false },
            None => self.encoding(node.value, place),
        };
        let holder = media.unwrap_or_else(|| node.clone());
        Some(Parameter {
            name: template::display(node.value.get("name")?).into_owned(),
            place,
            required: node.flag("required") || place == Place::Path,
            deprecated: node.flag("deprecated"),
            description: node.text("description"),
            examples: self.examples(&holder),
            schema: self.schema(holder.get("schema").unwrap_or(holder)),
            encoding,
            pointer: node.pointer,
        })
    }

    fn encoding(&self, written: &Value, place: Place) -> Encoding {
        let usual = Encoding::usual(place).style;
        let style = match text(written.get("style").unwrap_or(&written["collectionFormat"])) {
            "form" | "multi" => Style::Form,
            "label" => Style::Label,
            "matrix" => Style::Matrix,
            "spaceDelimited" | "ssv" => Style::SpaceDelimited,
            "pipeDelimited" | "pipes" => Style::PipeDelimited,
            "tsv" => Style::TabDelimited,
            "deepObject" => Style::DeepObject,
            _ => usual,
        };
        let explode = match self.version {
            Version::Swagger2 => written["collectionFormat"] == "multi",
            _ => written["explode"].as_bool().unwrap_or(style == Style::Form),
        };
        Encoding { style, explode }
    }

    fn examples(&mut self, holder: &Node<'a>) -> Vec<Pointer> {
        let mut found: Vec<Node> =
            ["example", "x-example"].iter().filter_map(|key| holder.get(key)).collect();
        for (_, example) in holder.map("examples") {
            found.extend(self.resolve(example).get("value"));
        }
        found.into_iter().map(|node| node.pointer).collect()
    }

    fn content(&mut self, holder: &Node<'a>) -> Vec<Media> {
        let media = |(name, node): (&str, Node<'a>)| {
            let styled = entries(&node.value["encoding"]).filter_map(|(field, written)| {
                let encoding = if written.get("style").or(written.get("explode")).is_some() {
                    self.encoding(written, Place::Query)
                } else if text(&written["contentType"]).contains("json") {
                    Encoding { style: Style::Json, explode: false }
                } else {
                    return None;
                };
                Some((field.to_owned(), encoding))
            });
            Media {
                media_type: name.to_owned(),
                encodings: styled.collect(),
                schema: node.get("schema").map(|schema| self.schema(schema)),
                examples: self.examples(&node),
                pointer: node.pointer,
            }
        };
        holder.map("content").into_iter().map(media).collect()
    }

    /// Swagger names media types apart from the schema, under `consumes` and `produces`.
    fn old_media_types(&self, operation: &Node, key: &str) -> Vec<String> {
        texts(operation.value.get(key).unwrap_or(&self.root.value[key]))
    }

    fn old_body(&mut self, operation: &Node<'a>, declared: &[Node<'a>]) -> Option<Body> {
        let mut types = self.old_media_types(operation, "consumes");
        let mut encodings = IndexMap::new();
        let fields: Vec<&Node> = declared.iter().filter(|node| node.value["in"] == "formData").collect();
        let whole = declared.iter().find(|node| node.value["in"] == "body");
        let pointer = whole.or(fields.first().copied())?.pointer.clone();
        let (schema, required, usual) = match whole {
            Some(node) => {
                (node.get("schema").map(|own| self.schema(own)), node.flag("required"), "application/json")
            }
            None => {
                let mut form =
                    Schema { types: Type::Object.into(), pointer: pointer.clone(), ..Schema::default() };
                for node in &fields {
                    form.properties.insert(node.text("name"), self.schema((*node).clone()));
                    encodings.insert(node.text("name"), self.encoding(node.value, Place::Query));
                    if node.flag("required") {
                        form.required.insert(node.text("name"));
                    }
                }
                let has_file = fields.iter().any(|node| node.value["type"] == "file");
                types.retain(|name| name.contains(if has_file { "multipart" } else { "form" }));
                let required = !form.required.is_empty();
                let usual =
                    if has_file { "multipart/form-data" } else { "application/x-www-form-urlencoded" };
                (Some(self.schemas.push(form)), required, usual)
            }
        };
        if types.is_empty() {
            types.push(usual.into());
        }
        let media = |media_type| Media {
            media_type,
            schema,
            examples: Vec::new(),
            encodings: encodings.clone(),
            pointer: pointer.clone(),
        };
        Some(Body { required, content: types.into_iter().map(media).collect(), pointer })
    }

    fn response(&mut self, operation: &Node<'a>, (status, node): (&str, Node<'a>)) -> Option<Response> {
        let status = Status::parse(status)?;
        let node = self.resolve(node);
        let mut content = self.content(&node);
        if let Some(schema) = node.get("schema") {
            let schema = Some(self.schema(schema));
            let mut types = self.old_media_types(operation, "produces");
            if types.is_empty() {
                types.push("*/*".into());
            }
            for media_type in types {
                let examples = node.map("examples").into_iter();
                let fitting = examples.filter(|(name, _)| *name == media_type || media_type == "*/*");
                let examples = fitting.map(|(_, example)| example.pointer).collect();
                let (encodings, pointer) = (IndexMap::new(), node.pointer.clone());
                content.push(Media { media_type, schema, examples, encodings, pointer });
            }
        }
        let mut headers = Vec::new();
        for (name, header) in node.map("headers") {
            let header = self.resolve(header);
            let (required, pointer) = (header.flag("required"), header.pointer.clone());
            let schema = self.schema(header.get("schema").unwrap_or(header));
            headers.push(Header { name: name.to_owned(), required, schema, pointer });
        }
        let mut links = Vec::new();
        for (_, link) in node.map("links") {
            let link = self.resolve(link);
            let named = text(link.value.get("operationId").unwrap_or(&link.value["operationRef"]));
            let target = self.targets.get(&*percent_decode_str(named).decode_utf8_lossy()).copied();
            let parameters =
                entries(&link.value["parameters"]).map(|(name, own)| (name.to_owned(), own.clone()));
            links.push(Link { target, parameters: parameters.collect(), pointer: link.pointer });
        }
        Some(Response {
            status,
            description: node.text("description"),
            headers,
            content,
            links,
            pointer: node.pointer,
        })
    }

    fn security_schemes(&mut self) -> IndexMap<String, SecurityScheme> {
        let mut written = self.root.map("securityDefinitions");
        written.extend(self.root.get("components").map(|own| own.map("securitySchemes")).unwrap_or_default());
        let scheme = |(name, node): (&str, Node<'a>)| {
            let node = self.resolve(node);
            let (kind, scheme) = (node.text("type").to_lowercase(), node.text("scheme").to_lowercase());
            let kind = match (kind.as_str(), scheme.as_str()) {
                ("basic", _) | ("http", "basic") => SecurityKind::Basic,
                ("http", "digest") => SecurityKind::Digest,
                ("http", "bearer" | "jwt") => SecurityKind::Bearer,
                ("http", _) => SecurityKind::Other(node.text("scheme")),
                ("oauth2" | "openidconnect", _) => {
                    let flows = entries(&node.value["flows"]).map(|(_, flow)| flow).chain([node.value]);
                    let mut urls = flows.filter_map(|flow| flow["tokenUrl"].as_str());
                    SecurityKind::OAuth2 { token_url: urls.next().map(str::to_owned) }
                }
                ("apikey", _) => {
                    let place = Place::parse(&node.text("in")).unwrap_or(Place::Header);
                    SecurityKind::ApiKey { name: node.text("name"), place }
                }
                _ => SecurityKind::Other(node.text("type")),
            };
            (
                name.to_owned(),
                SecurityScheme { kind, description: node.text("description"), pointer: node.pointer },
            )
        };
        written.into_iter().map(scheme).collect()
    }
}

fn texts(values: &Value) -> Vec<String> {
    list(values).iter().map(|value| template::display(value).into_owned()).collect()
}

fn servers(holder: &Value) -> Vec<String> {
    let address =
        |server: &Value| server_address(text(&server["url"]), server).trim_end_matches('/').to_owned();
    list(&holder["servers"]).iter().map(address).collect()
}
