//! Formats that we know and cannot import, so that a refusal can name them.

use testpion_format::{Error, ErrorKind};

use crate::import::Source;

const AS_POSTMAN: &str = "Export it as a Postman collection or an OpenAPI definition, and import that.";
const AS_OPENAPI: &str = "Convert it to OpenAPI, and import that.";

/// The format's name, how to tell it, and what to do instead.
type Known = (&'static str, fn(&Source) -> bool, &'static str);

#[rustfmt::skip]
const KNOWN: &[Known] = &[
    ("a zip archive", |own| own.text.starts_with("PK\u{3}\u{4}"), "Unpack it, and import the folder."),
    ("a Hurl file", |own| own.name.ends_with(".hurl") || is_hurl(own.text), "Write its requests as a .http file, or as curl commands with `hurl --curl`."),
    ("Bruno's JSON export", |own| own.document["brunoConfig"].is_object() || own.document["items"][0]["seq"].is_number(),
        "Import the collection's folder, or export it as OpenCollection."),
    ("an Insomnia export older than format 4", |own| own.document["__export_format"].as_u64().is_some_and(|format| format < 4),
        "Export it again with a newer Insomnia."),
    ("an Insomnia mock server or environment", |own| ["mock.insomnia", "environment.insomnia"].iter().any(|kind| own.document["type"].as_str().is_some_and(|own| own.starts_with(kind))),
        "Export a collection, which holds its environments."),
    ("a Hoppscotch export", |own| { let first = own.document.get(0).unwrap_or(&own.document); first.get("v").is_some() && first["requests"].is_array() }, AS_POSTMAN),
    ("a Thunder Client export", |own| ["client", "clientName"].iter().any(|key| own.document[key] == "Thunder Client"), AS_POSTMAN),
    ("a Yaak export", |own| own.document.get("yaakSchema").is_some(), "Copy its requests as curl commands."),
    ("an HTTPie export", |own| own.document["meta"]["format"] == "httpie", "Copy its requests as curl commands."),
    ("an Apidog export", |own| ["apidogProject", "apifoxProject"].iter().any(|key| own.document.get(key).is_some()), AS_POSTMAN),
    ("an Arazzo description", |own| own.document.get("arazzo").is_some(), "`testpion flow import` makes flows of it."),
    ("Swagger 1", |own| own.document.get("swaggerVersion").is_some(), AS_OPENAPI),
    ("RAML", |own| own.text.starts_with("#%RAML"), AS_OPENAPI),
    ("API Blueprint", |own| own.text.starts_with("FORMAT: 1A"), AS_OPENAPI),
    ("a SoapUI project", |own| is_xml_with(own, "soapui-project"), AS_POSTMAN),
    ("a JMeter plan", |own| is_xml_with(own, "<jmeterTestPlan"), "Record its requests as a HAR file."),
    ("WSDL", |own| is_xml_with(own, "schemas.xmlsoap.org/wsdl") || is_xml_with(own, "w3.org/ns/wsdl"), "Add its operations as requests with an XML body."),
    ("a GraphQL schema", |own| own.text.lines().any(|line| line.starts_with("type Query") || line.starts_with("schema {")),
        "Add a GraphQL request, which reads the schema from its server."),
    ("a Protocol Buffers file", |own| own.name.ends_with(".proto") || own.text.starts_with("syntax = \"proto"), "Add a gRPC request that names it."),
    ("fetch or PowerShell code", |own| ["fetch(", "await fetch(", "Invoke-WebRequest", "Invoke-RestMethod", "$session = "].iter().any(|start| own.text.trim_start().starts_with(start)),
        "In the browser, choose Copy as cURL."),
];

pub(crate) fn refusal(source: &Source) -> Option<Error> {
    let (name, _, advice) = KNOWN.iter().find(|(_, is_own, _)| is_own(source))?;
    Some(
        Error::new(ErrorKind::Unsupported, format!("this is {name}, which cannot be imported")).hint(*advice),
    )
}

fn is_xml_with(source: &Source, mark: &str) -> bool {
    source.text.trim_start().starts_with('<') && source.text.contains(mark)
}

/// Hurl starts like a `.http` file, and would be misread as one.
fn is_hurl(text: &str) -> bool {
    let is_status = |line: &str| {
        line.strip_prefix("HTTP ").is_some_and(|status| status == "*" || status.parse::<u16>().is_ok())
    };
    text.lines().map(str::trim_end).any(|line| is_status(line) || ["[Asserts]", "[Captures]"].contains(&line))
}
