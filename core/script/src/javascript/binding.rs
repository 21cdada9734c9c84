//! The host API as the `host` object that js/sandbox.js builds `tp` on.

use std::cell::RefCell;
use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jsonschema::error::{TypeKind, ValidationErrorKind};
use rquickjs::convert::List;
use rquickjs::{Ctx, Exception, Function, Object, Result, Value};
use serde_json::Value as Json;
use testpion_format::collection::postman_auth;
use testpion_format::result::Timestamp;

use super::libraries;
use super::values::{Data, Text, describe};
use crate::host::{self, Shared};
use crate::{Next, Request, Response, Scope, Visualization};

const MOST_SCHEMAS: usize = 200;
const MOST_SCHEMA_FAULTS: usize = 5;
/// A longer value is left out of a message, never cut: half a secret would get past masking.
const LONGEST_QUOTE: usize = 300;

fn or_throw<T>(ctx: &Ctx<'_>, result: std::result::Result<T, String>) -> Result<T> {
    result.map_err(|message| Exception::throw_message(ctx, &message))
}

fn read_request(ctx: &Ctx<'_>, request: Data) -> Result<Request> {
    let read = serde_json::from_value::<Request>(request.0.unwrap_or_default());
    let request = or_throw(ctx, read.map_err(|error| format!("This request cannot be read: {error}")))?;
    if let Some(auth) = &request.auth {
        or_throw(ctx, postman_auth::read(auth).map_err(|error| error.message))?;
    }
    Ok(request)
}

pub fn host_object<'js>(ctx: &Ctx<'js>, shared: &Shared) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! bind {
        ($name:literal, $function:expr) => {
            object.set($name, Function::new(ctx.clone(), $function)?)?
        };
        ($name:literal, $shared:ident, $function:expr) => {{
            let $shared = shared.clone();
            bind!($name, $function)
        }};
    }

    bind!("getVariable", s, move |scope: String, Text(name)| {
        Data(s.with(|host| host.variables.value(Scope::named(&scope), &name)))
    });
    bind!("setVariable", s, move |ctx: Ctx<'js>, scope: String, Text(name), Data(value)| {
        or_throw(&ctx, s.attempt(|host| host.set_variable(Scope::named(&scope), name, value)))
    });
    bind!("clearVariables", s, move |scope: String| s
        .with(|host| host.variables.clear(Scope::named(&scope))));
    bind!("variables", s, move |scope: String| {
        Data::some(s.with(|host| host.variables.all(Scope::named(&scope))).into())
    });
    bind!("replaceIn", s, move |scope: String, Text(template)| {
        s.with(|host| host.variables.replace_in(Scope::named(&scope), &template))
    });
    bind!("placeholder", s, move |name: String| Data(
        s.with(|host| host.variables.placeholder(&name, false))
    ));
    bind!("placeholderText", s, move |name: String| Data(
        s.with(|host| host.variables.placeholder(&name, true))
    ));

    bind!("info", s, move || Data::some(s.with(|host| host.info_json())));
    bind!("request", s, move || Data(s.with(|host| serde_json::to_value(host.request()?).ok())));
    bind!("setRequest", s, move |ctx: Ctx<'js>, request: Data| {
        read_request(&ctx, request).map(|request| s.with(|host| host.set_request(request)))
    });
    bind!("response", s, move |index: usize| {
        s.with(|host| {
            let response = host.response(index)?;
            let milliseconds = (response.time.as_secs_f64() * 1000.0).round();
            Some(List((response.status, response.reason().to_owned(), milliseconds, response.body.len())))
        })
    });
    bind!("responseUrl", s, move || s.with(|host| Some(host.response(0)?.url.clone())));
    bind!("responseHeaders", s, move |ctx: Ctx<'js>, index: usize| {
        let headers = s.with(|host| Some(host.response(index)?.headers.clone())).unwrap_or_default();
        let member = |(key, value)| {
            let member = Object::new(ctx.clone())?;
            member.set("key", key)?;
            member.set("value", value)?;
            Ok(member)
        };
        headers.into_iter().map(member).collect::<Result<Vec<_>>>()
    });
    bind!("responseText", s, move |ctx: Ctx<'js>, index: usize| {
        s.with(|host| Some(rquickjs::String::from_str(ctx, &host.response(index)?.text()))).transpose()
    });
    bind!("responseBase64", s, move |index: usize| {
        s.with(|host| Some(BASE64_STANDARD.encode(&host.response(index)?.body)))
    });

    bind!("beginTest", s, move |ctx: Ctx<'js>, Text(name), skipped: bool| {
        or_throw(&ctx, s.attempt(|host| host.begin_test(name, skipped)))
    });
    bind!("passTest", s, move |index: usize| s.with(|host| host.close_test(index)));
    bind!("failTest", s, move |index: usize, thrown: Value<'js>| {
        let fault = describe(&thrown);
        s.with(|host| host.fail_test(index, fault));
    });
    bind!("log", s, move |level: String, Text(text)| s.with(|host| host.log(level, text)));
    bind!("visualize", s, move |template: Option<String>, Data(data)| {
        let visualization =
            template.map(|template| Visualization { template, data: data.unwrap_or_default() });
        s.with(|host| host.outcome.visualization = visualization);
    });
    bind!("setNextRequest", s, move |name: Option<String>| {
        s.with(|host| host.outcome.next = Some(name.map_or(Next::Stop, Next::Request)));
    });
    bind!("skipRequest", s, move |ctx: Ctx<'js>| or_throw::<()>(
        &ctx,
        Err(s.with(|host| host.skip_request()))
    ));

    bind!("addTimer", s, move |ctx: Ctx<'js>, milliseconds: f64, repeats: bool| {
        or_throw(&ctx, s.attempt(|host| host.add_timer(milliseconds, repeats)))
    });
    bind!("clearTimer", s, move |id: f64| s.with(|host| host.clear_timer(id as u32)));
    bind!("send", s, move |ctx: Ctx<'js>, request: Data| {
        let request = read_request(&ctx, request)?;
        or_throw(&ctx, s.attempt(|host| host.send(request)))
    });
    bind!("runSaved", s, move |ctx: Ctx<'js>, Text(name)| or_throw(
        &ctx,
        s.attempt(|host| host.run_saved(name))
    ));
    bind!("cookies", s, move |url: String| {
        Data::some(s.with(|host| host.ask(move |services| services.cookies(&url))).into())
    });
    bind!("setCookie", s, move |url: String, cookie: String| {
        s.with(|host| host.ask(move |services| services.set_cookie(&url, &cookie)));
    });

    bind!("compile", |ctx: Ctx<'js>, name: String| libraries::load(&ctx, &name));
    bind!("loadPackage", s, move |ctx: Ctx<'js>, name: String| {
        let file = name.trim_start_matches("./").trim_end_matches(".js").to_owned();
        let is_plain = |part: &str| !part.is_empty() && part != ".." && !part.contains(['\\', ':', '\0']);
        let confined = file.split('/').all(is_plain);
        let missing =
            format!("Cannot find module '{name}': it is not built in, and there is no packages/{file}.js");
        let source =
            s.with(|host| host.ask(move |services| confined.then(|| services.package(&file)).flatten()));
        libraries::common_js(&ctx, &format!("packages/{name}"), &or_throw(&ctx, source.ok_or(missing))?)
    });

    bind!("digest", |algorithm: String, Text(text), Text(key)| host::digest(&algorithm, &text, &key));
    bind!("reason", |status: u16| Response { status, ..Response::default() }.reason().to_owned());
    bind!("zoneOffset", |ctx: Ctx<'js>, name: String, milliseconds: f64| {
        let time = Timestamp::from_millisecond(milliseconds as i64).unwrap_or_default();
        let offset = time.in_tz(&name).map(|there| there.offset().seconds());
        offset.map_err(|_| Exception::throw_range(&ctx, &format!("This computer knows no time zone {name}")))
    });
    bind!("uuid", || uuid::Uuid::new_v4().to_string());
    bind!("randomBytes", |count: u16| {
        // These bytes of a version 4 UUID come straight from the system's generator.
        let bytes = std::iter::repeat_with(|| uuid::Uuid::new_v4().into_bytes().into_iter().skip(9));
        bytes.flatten().take(count.into()).collect::<Vec<u8>>()
    });
    let validators = RefCell::default();
    bind!("schemaFaults", move |ctx: Ctx<'js>, Data(schema), Data(data)| {
        or_throw(&ctx, schema_faults(&validators, &schema.unwrap_or_default(), &data.unwrap_or_default()))
    });
    Ok(object)
}

/// Empty when the data fits. Without `$schema`, a schema is draft 7, as in Postman.
fn schema_faults(
    validators: &RefCell<HashMap<String, jsonschema::Validator>>,
    schema: &Json,
    data: &Json,
) -> std::result::Result<String, String> {
    let mut validators = validators.borrow_mut();
    if validators.len() == MOST_SCHEMAS {
        validators.clear();
    }
    let validator = match validators.entry(schema.to_string()) {
        std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
        std::collections::hash_map::Entry::Vacant(new) => {
            let compiled = testpion_bulky::compile_schema(schema, jsonschema::Draft::Draft7);
            new.insert(compiled.map_err(|error| format!("The schema is not valid: {error}"))?)
        }
    };
    let faults = validator.iter_errors(data).take(MOST_SCHEMA_FAULTS);
    let in_words = |fault: jsonschema::ValidationError| {
        let pointer = fault.instance_path().to_string();
        let value = data.pointer(&pointer).map(Json::to_string).filter(|value| value.len() <= LONGEST_QUOTE);
        let (place, value) = (pointer.replace('/', "."), value.unwrap_or_else(|| "the value".to_owned()));
        match fault.kind() {
            ValidationErrorKind::Type { kind: TypeKind::Single(wanted) } => {
                format!("data{place} should be {wanted}, and {value} is not")
            }
            _ => format!("data{place}: {}", fault.masked_with(value)),
        }
    };
    Ok(faults.map(in_words).collect::<Vec<_>>().join("; "))
}
