//! Which keys each object of a definition may have, in each version of OpenAPI.

use testpion_format::{Value, template};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(super) enum Version {
    #[strum(to_string = "Swagger 2.0")]
    V2,
    #[strum(to_string = "OpenAPI 3.0")]
    V30,
    #[strum(to_string = "OpenAPI 3.1")]
    V31,
    #[strum(to_string = "OpenAPI 3.2")]
    V32,
}

impl Version {
    pub fn of(root: &Value) -> Option<Self> {
        if let Some(swagger) = root.get("swagger") {
            return template::display(swagger).starts_with('2').then_some(Self::V2);
        }
        let written = template::display(root.get("openapi")?);
        match written.split('.').take(2).collect::<Vec<_>>()[..] {
            ["3"] | ["3", "0"] => Some(Self::V30),
            ["3", "1"] => Some(Self::V31),
            ["3", _] => Some(Self::V32),
            _ => None,
        }
    }
}

/// A kind of object. It prints as a message names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Part {
    Definition,
    #[strum(to_string = "info object")]
    Info,
    Contact,
    License,
    Server,
    #[strum(to_string = "server variable")]
    ServerVariable,
    #[strum(to_string = "components object")]
    Components,
    #[strum(to_string = "paths object")]
    Paths,
    #[strum(to_string = "path")]
    PathItem,
    Operation,
    Parameter,
    /// The `items` of a Swagger parameter or header.
    #[strum(to_string = "items object")]
    Items,
    #[strum(to_string = "request body")]
    RequestBody,
    #[strum(to_string = "media type")]
    MediaType,
    Encoding,
    #[strum(to_string = "responses object")]
    Responses,
    Response,
    Header,
    Example,
    Link,
    Callback,
    Tag,
    #[strum(to_string = "externalDocs object")]
    ExternalDocs,
    #[strum(to_string = "security requirement")]
    SecurityRequirement,
    #[strum(to_string = "security scheme")]
    SecurityScheme,
    #[strum(to_string = "flows object")]
    Flows,
    Flow,
    Schema,
    Discriminator,
}

/// What a key's value must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Any,
    Text,
    Word(&'static [&'static str]),
    Flag,
    Number,
    /// A whole number that is not negative.
    Count,
    Texts,
    Values,
    Object,
    One(Part),
    List(Part),
    Map(Part),
}

pub(super) struct Field {
    pub key: &'static str,
    pub shape: Shape,
    since: Version,
    until: Version,
}

impl Field {
    pub fn is_in(&self, version: Version) -> bool {
        (self.since..=self.until).contains(&version)
    }

    const fn since(self, since: Version) -> Self {
        Self { since, ..self }
    }

    const fn until(self, until: Version) -> Self {
        Self { until, ..self }
    }
}

const fn all(key: &'static str, shape: Shape) -> Field {
    Field { key, shape, since: Version::V2, until: Version::V32 }
}

const fn v2(key: &'static str, shape: Shape) -> Field {
    all(key, shape).until(Version::V2)
}

const fn v3(key: &'static str, shape: Shape) -> Field {
    all(key, shape).since(Version::V30)
}

const fn v31(key: &'static str, shape: Shape) -> Field {
    all(key, shape).since(Version::V31)
}

const fn v32(key: &'static str, shape: Shape) -> Field {
    all(key, shape).since(Version::V32)
}

const STYLES: &[&str] =
    &["matrix", "label", "form", "simple", "spaceDelimited", "pipeDelimited", "deepObject", "cookie"];

/// The keys of `part`, in groups that several parts share.
#[rustfmt::skip]
pub(super) fn fields(part: Part) -> impl Iterator<Item = &'static Field> + Clone {
    use Part::*;
    use Shape::*;
    use Version::*;
    // What Swagger writes on a parameter or a header, in place of a schema.
    const PLAIN_VALUE: &[Field] = &[
        v2("type", Any), v2("format", Text), v2("items", One(Items)), v2("default", Any), v2("enum", Values),
        v2("collectionFormat", Word(&["csv", "ssv", "tsv", "pipes", "multi"])), v2("pattern", Text),
        v2("maximum", Number), v2("minimum", Number), v2("exclusiveMaximum", Flag), v2("exclusiveMinimum", Flag),
        v2("maxLength", Count), v2("minLength", Count), v2("maxItems", Count), v2("minItems", Count),
        v2("uniqueItems", Flag), v2("multipleOf", Number),
    ];
    const SERIALISED: &[Field] = &[
        all("description", Text), v3("required", Flag), v3("schema", One(Schema)), v3("example", Any),
        v3("examples", Map(Example)), v3("deprecated", Flag), v3("style", Word(STYLES)), v3("explode", Flag),
        v3("allowEmptyValue", Flag), v3("allowReserved", Flag), v3("content", Map(MediaType)),
    ];
    const NESTED_ENCODINGS: &[Field] = &[v32("prefixEncoding", List(Encoding)), v32("itemEncoding", One(Encoding))];
    let own: &[Field] = match part {
        Definition => const { &[
            v2("swagger", Text), v3("openapi", Text), all("info", One(Info)), all("paths", One(Paths)),
            all("security", List(SecurityRequirement)), all("tags", List(Tag)), all("externalDocs", One(ExternalDocs)),
            v3("servers", List(Server)), v3("components", One(Components)), v31("webhooks", Map(PathItem)),
            v31("jsonSchemaDialect", Text), v32("$self", Text), v2("host", Text), v2("basePath", Text),
            v2("schemes", Texts), v2("consumes", Texts), v2("produces", Texts), v2("definitions", Map(Schema)),
            v2("parameters", Map(Parameter)), v2("responses", Map(Response)), v2("securityDefinitions", Map(SecurityScheme)),
        ] },
        Info => const { &[
            all("title", Text), all("version", Text), all("description", Text), all("termsOfService", Text),
            all("contact", One(Contact)), all("license", One(License)), v31("summary", Text),
        ] },
        Contact => const { &[all("name", Text), all("url", Text), all("email", Text)] },
        License => const { &[all("name", Text), all("url", Text), v31("identifier", Text)] },
        Server => const { &[all("url", Text), all("description", Text), all("variables", Map(ServerVariable)), v32("name", Text)] },
        ServerVariable => const { &[all("default", Text), all("enum", Texts), all("description", Text)] },
        Components => const { &[
            all("schemas", Map(Schema)), all("responses", Map(Response)), all("parameters", Map(Parameter)),
            all("examples", Map(Example)), all("requestBodies", Map(RequestBody)), all("headers", Map(Header)),
            all("securitySchemes", Map(SecurityScheme)), all("links", Map(Link)), all("callbacks", Map(Callback)),
            v31("pathItems", Map(PathItem)), v32("mediaTypes", Map(MediaType)),
        ] },
        PathItem => const { &[
            all("get", One(Operation)), all("post", One(Operation)), all("put", One(Operation)), all("patch", One(Operation)),
            all("delete", One(Operation)), all("head", One(Operation)), all("options", One(Operation)), v3("trace", One(Operation)),
            v32("query", One(Operation)), v32("additionalOperations", Map(Operation)), all("parameters", List(Parameter)),
            v3("summary", Text), v3("description", Text), v3("servers", List(Server)),
        ] },
        Operation => const { &[
            all("summary", Text), all("description", Text), all("operationId", Text), all("tags", Texts),
            all("parameters", List(Parameter)), all("responses", One(Responses)), v3("requestBody", One(RequestBody)),
            all("externalDocs", One(ExternalDocs)), all("deprecated", Flag), all("security", List(SecurityRequirement)),
            v3("callbacks", Map(Callback)), v3("servers", List(Server)),
            v2("consumes", Texts), v2("produces", Texts), v2("schemes", Texts),
        ] },
        Parameter => const { &[
            all("name", Text), v2("in", Word(&["query", "header", "path", "formData", "body"])),
            v3("in", Word(&["query", "header", "path", "cookie"])).until(V31),
            v32("in", Word(&["query", "header", "path", "cookie", "querystring"])),
            v2("required", Flag), v2("schema", One(Schema)), v2("allowEmptyValue", Flag),
        ] },
        Items => const { &[all("description", Text)] },
        RequestBody => const { &[all("description", Text), all("content", Map(MediaType)), all("required", Flag)] },
        MediaType => const { &[
            all("schema", One(Schema)), all("example", Any), all("examples", Map(Example)), all("encoding", Map(Encoding)),
            v32("itemSchema", One(Schema)), v32("description", Text),
        ] },
        Encoding => const { &[
            all("contentType", Text), all("headers", Map(Header)), all("style", Word(STYLES)), all("explode", Flag),
            all("allowReserved", Flag), v32("encoding", Map(Encoding)),
        ] },
        Response => const { &[
            all("description", Text), v3("content", Map(MediaType)), all("headers", Map(Header)), v3("links", Map(Link)),
            v2("schema", One(Schema)), v2("examples", Object), v32("summary", Text),
        ] },
        Example => const { &[
            all("value", Any), all("summary", Text), all("description", Text), all("externalValue", Text),
            v32("dataValue", Any), v32("serializedValue", Text),
        ] },
        Link => const { &[
            all("operationId", Text), all("operationRef", Text), all("parameters", Object), all("requestBody", Any),
            all("description", Text), all("server", One(Server)),
        ] },
        Tag => const { &[
            all("name", Text), all("description", Text), all("externalDocs", One(ExternalDocs)),
            v32("summary", Text), v32("parent", Text), v32("kind", Text),
        ] },
        ExternalDocs => const { &[all("url", Text), all("description", Text)] },
        SecurityScheme => const { &[
            v2("type", Word(&["basic", "apiKey", "oauth2"])),
            v3("type", Word(&["apiKey", "http", "oauth2", "openIdConnect"])).until(V30),
            v31("type", Word(&["apiKey", "http", "oauth2", "openIdConnect", "mutualTLS"])),
            all("description", Text), all("name", Text), v2("in", Word(&["query", "header"])),
            v3("in", Word(&["query", "header", "cookie"])), v3("scheme", Text), v3("bearerFormat", Text),
            v3("flows", One(Flows)), v3("openIdConnectUrl", Text), v32("oauth2MetadataUrl", Text), v32("deprecated", Flag),
            v2("flow", Word(&["implicit", "password", "application", "accessCode"])), v2("authorizationUrl", Text),
            v2("tokenUrl", Text), v2("scopes", Object),
        ] },
        Flows => const { &[
            all("implicit", One(Flow)), all("password", One(Flow)), all("clientCredentials", One(Flow)),
            all("authorizationCode", One(Flow)), v32("deviceAuthorization", One(Flow)),
        ] },
        Flow => const { &[
            all("authorizationUrl", Text), all("tokenUrl", Text), all("refreshUrl", Text), all("scopes", Object),
            v32("deviceAuthorizationUrl", Text),
        ] },
        Discriminator => const { &[all("propertyName", Text), all("mapping", Object), v32("defaultMapping", Text)] },
        Schema => const { &[
            all("type", Any), all("description", Text), all("example", Any), all("format", Text),
            all("properties", Map(Schema)), all("required", Texts), v3("nullable", Flag).until(V30), all("title", Text),
            all("enum", Values), all("items", One(Schema)), all("default", Any), all("readOnly", Flag), v3("writeOnly", Flag),
            all("additionalProperties", One(Schema)), all("allOf", List(Schema)), v3("oneOf", List(Schema)),
            v3("anyOf", List(Schema)), v3("not", One(Schema)), v3("deprecated", Flag), all("pattern", Text),
            all("maximum", Number), all("minimum", Number), all("multipleOf", Number),
            all("exclusiveMaximum", Flag).until(V30), all("exclusiveMinimum", Flag).until(V30),
            v31("exclusiveMaximum", Number), v31("exclusiveMinimum", Number),
            all("maxLength", Count), all("minLength", Count), all("maxItems", Count), all("minItems", Count),
            all("maxProperties", Count), all("minProperties", Count), all("uniqueItems", Flag),
            v2("discriminator", Text), v3("discriminator", One(Discriminator)), all("xml", Object),
            all("externalDocs", One(ExternalDocs)), v31("const", Any), v31("examples", Values),
            v31("prefixItems", List(Schema)), v31("contains", One(Schema)), v31("minContains", Count), v31("maxContains", Count),
            v31("patternProperties", Map(Schema)), v31("propertyNames", One(Schema)), v31("dependentRequired", Object),
            v31("dependentSchemas", Map(Schema)), v31("unevaluatedProperties", One(Schema)), v31("unevaluatedItems", One(Schema)),
            v31("if", One(Schema)), v31("then", One(Schema)), v31("else", One(Schema)), v31("$defs", Map(Schema)),
            v31("definitions", Map(Schema)), v31("$id", Text), v31("$schema", Text), v31("$anchor", Text), v31("$comment", Text),
            v31("$dynamicRef", Text), v31("$dynamicAnchor", Text), v31("$vocabulary", Object),
            v31("contentEncoding", Text), v31("contentMediaType", Text), v31("contentSchema", One(Schema)),
        ] },
        Header | Paths | Responses | Callback | SecurityRequirement => &[],
    };
    let shared: &[&[Field]] = match part {
        Parameter | Header => &[SERIALISED, PLAIN_VALUE],
        Items => &[PLAIN_VALUE],
        MediaType | Encoding => &[NESTED_ENCODINGS],
        _ => &[],
    };
    own.iter().chain(shared.iter().copied().flatten())
}

/// The keys that `object` must have, which may depend on its other keys.
pub(super) fn required_keys(part: Part, object: &Value, version: Version) -> &'static [&'static str] {
    let is_swagger = version == Version::V2;
    match part {
        Part::Definition if version <= Version::V30 => &["info", "paths"],
        Part::Definition => &["info"],
        Part::Info => &["title", "version"],
        Part::License | Part::Tag => &["name"],
        Part::Server | Part::ExternalDocs => &["url"],
        Part::ServerVariable => &["default"],
        Part::Parameter if is_swagger && object["in"] == "body" => &["name", "schema"],
        Part::Parameter if is_swagger => &["name", "in", "type"],
        Part::Parameter if object.get("content").is_none() => &["name", "in", "schema"],
        Part::Parameter => &["name", "in"],
        Part::Header if is_swagger => &["type"],
        Part::Header if object.get("content").is_none() => &["schema"],
        Part::RequestBody => &["content"],
        Part::Response if version < Version::V32 => &["description"],
        Part::Discriminator => &["propertyName"],
        Part::Flow => &["scopes"],
        Part::SecurityScheme => match object["type"].as_str() {
            Some("apiKey") => &["name", "in"],
            Some("http") => &["scheme"],
            Some("oauth2") if is_swagger => &["flow"],
            Some("oauth2") => &["flows"],
            Some("openIdConnect") => &["openIdConnectUrl"],
            _ => &["type"],
        },
        _ => &[],
    }
}
