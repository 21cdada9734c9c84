//! Insomnia's exports. Format 4 is a flat list of resources, and is first put in the shape of format 5.

mod templates;

use std::collections::HashMap;

use serde_json::json;
use templates::Templates;
use testpion_format::collection::{Item, MAX_FOLDER_DEPTH};
use testpion_format::step::http::{
    ApiKeyPlace, Auth, Body, ClientAuth, GrantType, Hawk, HttpRequest, Ntlm, OAuth1, OAuth2, Part, PartKind,
    Settings, TextKind,
};
use testpion_format::workspace::{Environment, KeyValue, Pairs};
use testpion_format::{Error, Result, Value};

use crate::conversion::{
    Captures, Conversion, Script, aws_auth, collection_of, hand_down, oauth1, rewrite_texts, script,
    typed_variable,
};
use crate::import::{Import, Importer, Source, list, text};

pub(crate) const IMPORTER: Importer = Importer { is_own, read };

fn is_own(Source { document, .. }: &Source) -> bool {
    let kind = document["type"].as_str().unwrap_or_default();
    document.get("__export_format").is_some()
        || ["collection", "spec", "environment"]
            .iter()
            .any(|own| kind.starts_with(&format!("{own}.insomnia.rest/5")))
}

fn read(source: &Source, conversion: &mut Conversion) -> Result<Import> {
    let newer = source.document.get("resources").map(|resources| as_format_5(list(resources))).transpose()?;
    let document = newer.as_ref().unwrap_or(&source.document);
    let base = &document["environments"];
    let top = json!({ "name": document["name"], "meta": document["meta"], "environment": base["data"] });
    let mut root = folder(&top, list(&document["collection"]), conversion, 0)?;
    let mut requests = HashMap::new();
    root.visit_mut(&mut |item| drop(requests.insert(item.id.clone(), item.name.clone())));
    for environment in list(&base["subEnvironments"]) {
        conversion.add_environment(&text(&environment["name"]), variables(&environment["data"]));
    }
    let mut templates = Templates {
        requests,
        captures: Captures::default(),
        notes: &mut conversion.notes,
        sources: HashMap::new(),
        unsent: Default::default(),
    };
    rewrite_texts(&mut root, &mut |place, text| templates.rewrite(place, text));
    for environment in &mut conversion.environments {
        for variable in environment.variables.iter_mut() {
            variable.value = templates.rewrite(&environment.name, &variable.value);
        }
    }
    for id in &templates.unsent {
        templates
            .notes
            .add(&templates.requests[id], "Other requests use the responses of these, so send them first");
    }
    let of_environments: Vec<_> =
        conversion.environments.iter().flat_map(|own| own.variables.0.clone()).collect();
    templates.add_sending(&mut root, &Auth::None, &of_environments);
    root.visit_mut(&mut |item| templates.captures.add_to(&item.id.clone(), item));
    if document["type"].as_str().is_some_and(|kind| kind.starts_with("environment.")) {
        return Ok(Import::Globals(Environment {
            name: root.name,
            variables: root.variables,
            ..Environment::default()
        }));
    }
    Ok(Import::Collection(Box::new(collection_of(root))))
}

fn as_format_5(resources: &[Value]) -> Result<Value> {
    let mut by_parent: HashMap<&str, Vec<&Value>> = HashMap::new();
    for resource in resources {
        by_parent.entry(resource["parentId"].as_str().unwrap_or_default()).or_default().push(resource);
    }
    let (globals, collections): (Vec<&Value>, Vec<&Value>) = resources
        .iter()
        .filter(|own| own["_type"] == "workspace")
        .partition(|own| own["scope"] == "environment");
    let (kind, workspaces) = if collections.is_empty() {
        ("environment.insomnia.rest/5.0", globals)
    } else {
        ("collection.insomnia.rest/5.0", collections)
    };
    let first = workspaces.first().ok_or_else(|| Error::parse("this Insomnia export holds no collection"))?;
    let environments_of = |parent: &Value| -> Vec<&Value> {
        let children = by_parent.get(parent["_id"].as_str().unwrap_or("none")).into_iter().flatten();
        children.copied().filter(|own| own["_type"] == "environment").collect()
    };
    let bases: Vec<&Value> = workspaces.iter().flat_map(|workspace| environments_of(workspace)).collect();
    let below: Vec<&Value> = bases.iter().flat_map(|base| environments_of(base)).collect();
    let mut nodes = Vec::new();
    for workspace in &workspaces {
        let mut node = node(workspace, &mut by_parent, 0);
        // Of several collections, each becomes a folder with its own base variables.
        node["environment"] = bases
            .iter()
            .find(|base| base["parentId"] == workspace["_id"])
            .map_or(Value::Null, |base| base["data"].clone());
        nodes.push(node);
    }
    Ok(match &nodes[..] {
        [only] => json!({
            "type": kind, "name": first["name"], "meta": only["meta"], "collection": only["children"],
            "environments": { "data": only["environment"], "subEnvironments": below },
        }),
        all => json!({ "name": "Insomnia", "collection": all, "environments": { "subEnvironments": below } }),
    })
}

/// Children leave `by_parent` as they are placed, so that parents in a circle end.
fn node(resource: &Value, by_parent: &mut HashMap<&str, Vec<&Value>>, depth: usize) -> Value {
    let mut own = resource.clone();
    own["meta"] = json!({ "id": resource["_id"], "sortKey": resource["metaSortKey"], "description": resource["description"] });
    own["scripts"] = json!({ "preRequest": resource["preRequestScript"], "afterResponse": resource["afterResponseScript"] });
    let cookies = json!({ "send": resource["settingSendCookies"], "store": resource["settingStoreCookies"] });
    own["settings"] = json!({ "encodeUrl": resource["settingEncodeUrl"], "followRedirects": resource["settingFollowRedirects"], "cookies": cookies });
    if ["workspace", "request_group"].iter().any(|kind| resource["_type"] == *kind)
        && depth <= MAX_FOLDER_DEPTH + 1
    {
        let children = by_parent.remove(resource["_id"].as_str().unwrap_or("none")).unwrap_or_default();
        let is_item = |child: &&Value| text(&child["_type"]).contains("request");
        own["children"] =
            children.into_iter().filter(is_item).map(|child| node(child, by_parent, depth + 1)).collect();
    }
    own
}

fn folder(source: &Value, children: &[Value], conversion: &mut Conversion, depth: usize) -> Result<Item> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Error::limit(format!("folders may be nested at most {MAX_FOLDER_DEPTH} deep")));
    }
    let mut children: Vec<&Value> = children.iter().collect();
    let position = |own: &Value| own["meta"]["sortKey"].as_f64().unwrap_or_default();
    children.sort_by(|one, other| position(one).total_cmp(&position(other)));
    let mut items = Vec::new();
    for child in children {
        if child.get("method").is_some() {
            items.push(request(child, conversion));
        } else if child.get("url").is_some() {
            conversion
                .notes
                .add(&text(&child["name"]), "WebSocket, Socket.IO and gRPC requests are left out");
        } else {
            items.push(folder(child, list(&child["children"]), conversion, depth + 1)?);
        }
    }
    let mut item = Item { variables: variables(&source["environment"]), ..Item::folder("Insomnia", items) };
    hand_down(&pairs(&source["headers"]), &mut item);
    Ok(with_shared_parts(item, source, conversion))
}

fn request(source: &Value, conversion: &mut Conversion) -> Item {
    let (settings, cookies) = (&source["settings"], &source["settings"]["cookies"]);
    let mut request = HttpRequest {
        method: source["method"].as_str().filter(|own| !own.is_empty()).unwrap_or("GET").to_uppercase(),
        url: text(&source["url"]),
        params: pairs(&source["parameters"]),
        path_variables: pairs(&source["pathParameters"]),
        headers: pairs(&source["headers"]),
        body: body(&source["body"]),
        settings: Settings {
            follow_redirects: (settings["followRedirects"] == "off").then_some(false),
            encode_url: (settings["encodeUrl"] == false).then_some(false),
            disable_cookie_jar: cookies["send"] == false && cookies["store"] == false,
            ..Settings::default()
        },
        ..HttpRequest::default()
    };
    // Insomnia adds its own name to every request, and a multipart type without its boundary.
    let is_its_own =
        |header: &KeyValue| header.value.starts_with("insomnia/") || header.value == "multipart/form-data";
    request.headers.retain(|header| !is_its_own(header));
    let media = text(&source["body"]["mimeType"]);
    if matches!(request.body, Body::Text { kind: None, .. })
        && !media.is_empty()
        && request.headers.header("content-type").is_none()
    {
        request.headers.push(KeyValue::new("Content-Type", media));
    }
    with_shared_parts(Item::request(crate::har::request_name(&request), request), source, conversion)
}

fn with_shared_parts(mut item: Item, source: &Value, conversion: &mut Conversion) -> Item {
    item.name = Some(text(&source["name"])).filter(|name| !name.trim().is_empty()).unwrap_or(item.name);
    (item.id, item.description) = (text(&source["meta"]["id"]), text(&source["meta"]["description"]));
    let code = |key: &str| {
        // Its classes are those of Postman's SDK.
        let written = text(&source["scripts"][key]).replace("insomnia-collection", "postman-collection");
        script("insomnia", &["insomnia"], &[Script::Written(written)])
    };
    (item.pre_request_script, item.test_script) = (code("preRequest"), code("afterResponse"));
    match (auth(&source["authentication"]), item.http_mut()) {
        (Ok(auth), Some(request)) => request.auth = auth,
        (Ok(auth), None) => item.auth = auth,
        (Err(kind), _) => conversion.refuse_auth(&mut item, &kind),
    }
    item
}

fn pairs(source: &Value) -> Pairs {
    let pair = |own: &Value| KeyValue {
        enabled: own["disabled"] != true,
        ..KeyValue::new(text(&own["name"]), text(&own["value"]))
    };
    list(source).iter().map(pair).filter(|pair| !pair.key.is_empty()).collect()
}

/// Nested objects get dotted names, so that an environment can override one field of them.
fn variables(data: &Value) -> Pairs {
    fn add(prefix: &str, data: &Value, variables: &mut Pairs) {
        for (name, value) in
            data.as_object().into_iter().flatten().filter(|(name, _)| !name.starts_with("__insomnia"))
        {
            if value.is_object() {
                add(&format!("{prefix}{name}."), value, variables);
            } else {
                variables.push(typed_variable(&format!("{prefix}{name}"), value));
            }
        }
    }
    let mut variables = Pairs::default();
    add("", data, &mut variables);
    variables
}

fn body(source: &Value) -> Body {
    let (media, content) = (text(&source["mimeType"]), text(&source["text"]));
    let part = |own: &Value| {
        let is_file = own["type"] == "file";
        let part = Part::text(text(&own["name"]), text(&own[if is_file { "fileName" } else { "value" }]));
        Part {
            enabled: own["disabled"] != true,
            kind: if is_file { PartKind::File } else { PartKind::Text },
            ..part
        }
    };
    match media.as_str() {
        "application/x-www-form-urlencoded" => Body::Form(pairs(&source["params"])),
        "multipart/form-data" => Body::Multipart(
            list(&source["params"]).iter().map(part).filter(|part| !part.key.is_empty()).collect(),
        ),
        _ if !text(&source["fileName"]).is_empty() => {
            Body::Binary { file_path: text(&source["fileName"]), content_type: Some(media) }
        }
        _ if content.is_empty() => Body::None,
        // A GraphQL body is kept as the JSON that is sent.
        "application/json" | "application/graphql" => Body::Text { content, kind: Some(TextKind::Json) },
        _ => Body::Text { content, kind: None },
    }
}

/// The error is the name of a kind that we cannot send.
fn auth(source: &Value) -> Result<Auth, String> {
    let field = |key: &str| text(&source[key]);
    Ok(match source["type"].as_str() {
        None => Auth::Inherit,
        Some(_) if source["disabled"] == true => Auth::None,
        Some("none") => Auth::None,
        Some("bearer") => Auth::Bearer {
            token: field("token"),
            prefix: Some(field("prefix")).filter(|prefix| !prefix.is_empty()),
        },
        Some("basic") => Auth::Basic { username: field("username"), password: field("password") },
        Some("digest") => Auth::digest(field("username"), field("password")),
        Some("apikey") => match field("addTo").as_str() {
            "cookie" => Auth::ApiKey {
                key: "Cookie".into(),
                value: format!("{}={}", field("key"), field("value")),
                place: ApiKeyPlace::Header,
            },
            "queryParams" => {
                Auth::ApiKey { key: field("key"), value: field("value"), place: ApiKeyPlace::Query }
            }
            _ => Auth::ApiKey { key: field("key"), value: field("value"), place: ApiKeyPlace::Header },
        },
        Some("ntlm") => {
            Auth::Ntlm(Ntlm { username: field("username"), password: field("password"), ..Ntlm::default() })
        }
        Some("hawk") => Auth::Hawk(Box::new(Hawk {
            auth_id: field("id"),
            auth_key: field("key"),
            algorithm: field("algorithm"),
            extra_data: field("ext"),
            include_payload_hash: source["validatePayload"] == true,
            ..Hawk::default()
        })),
        Some("oauth1") => Auth::OAuth1(Box::new(OAuth1 {
            token: field("tokenKey"),
            token_secret: field("tokenSecret"),
            private_key: field("privateKey"),
            callback: field("callback"),
            ..oauth1(field)
        })),
        Some("iam") => aws_auth(field),
        Some("oauth2") => Auth::OAuth2(Box::new(OAuth2 {
            grant_type: match field("grantType").as_str() {
                "client_credentials" => GrantType::ClientCredentials,
                "password" => GrantType::Password,
                "authorization_code" => GrantType::AuthorizationCode,
                other => return Err(format!("OAuth 2 {other}")),
            },
            token_url: field("accessTokenUrl"),
            auth_url: field("authorizationUrl"),
            redirect_uri: field("redirectUrl"),
            client_id: field("clientId"),
            client_secret: field("clientSecret"),
            scope: field("scope"),
            audience: field("audience"),
            username: field("username"),
            password: field("password"),
            use_pkce: Some(source["usePkce"] == true),
            client_auth: if source["credentialsInBody"] == true {
                ClientAuth::Body
            } else {
                ClientAuth::Header
            },
        })),
        Some(other) => return Err(other.to_uppercase()),
    })
}
