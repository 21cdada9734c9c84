//! The host API for Rhai.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use rhai::{AST, Dynamic, Engine, EvalAltResult, FnPtr, Map, NativeCallContext};
use serde_json::Value;

use crate::host::{self, Fault, Shared};
use crate::placeholders::{self, Syntax};
use crate::{Failure, FailureKind, Field, Next, Request, RequestBody, Response, Scope, limits};

type Fallible<T> = Result<T, Box<EvalAltResult>>;

const MOST_CACHED_SCRIPTS: usize = 1000;
/// About what one element of an array or map takes.
const ELEMENT_BYTES: usize = 32;
const MOST_DEPTH: usize = 128;

#[derive(Clone)]
struct Api;
#[derive(Clone)]
struct Variables(Option<Scope>);
#[derive(Clone)]
struct TheRequest;
#[derive(Clone)]
struct TheResponse;

/// Rhai with the host API, and its compiled scripts. Each run starts with no variables of its own.
pub struct RhaiEngine {
    engine: Engine,
    compiled: HashMap<Arc<str>, Rc<AST>>,
    shared: Shared,
}

impl RhaiEngine {
    pub fn new(shared: &Shared) -> Self {
        let mut engine = Engine::new();
        confine(&mut engine, shared);
        bind_variables(&mut engine, shared);
        bind_exchange(&mut engine, shared);
        bind_tests(&mut engine, shared);
        Self { engine, compiled: HashMap::new(), shared: shared.clone() }
    }

    pub fn compile(&mut self, source: &Arc<str>) -> Result<Rc<AST>, Failure> {
        if let Some(known) = self.compiled.get(source) {
            return Ok(known.clone());
        }
        let code = placeholders::rewrite(source, Syntax::Rhai, &mut placeholders::look_up).code;
        let compiled = self.engine.compile(code).map_err(|error| {
            Failure::new(
                FailureKind::Syntax,
                error.err_type().to_string(),
                error.position().line().map(|line| line as u32),
            )
        })?;
        if self.compiled.len() == MOST_CACHED_SCRIPTS {
            self.compiled.clear();
        }
        Ok(self.compiled.entry(source.clone()).or_insert(Rc::new(compiled)).clone())
    }

    pub fn run(&mut self, source: &Arc<str>) -> Result<(), Failure> {
        let script = self.compile(source)?;
        self.engine.run_ast(&script).map_err(|error| {
            if matches!(error.unwrap_inner(), EvalAltResult::ErrorDataTooLarge(..)) {
                self.shared.watch.out_of_memory();
            }
            crate::javascript::failure(&self.shared.watch, FailureKind::Thrown, describe(*error))
        })
    }
}

fn describe(mut error: EvalAltResult) -> Fault {
    let line = error.take_position().line().map(|line| line as u32);
    match error {
        EvalAltResult::ErrorInFunctionCall(_, _, inner, _) => {
            let fault = describe(*inner);
            Fault { line: fault.line.or(line), ..fault }
        }
        EvalAltResult::ErrorRuntime(thrown, _) => {
            Fault { message: thrown.to_string(), line, ..Fault::default() }
        }
        other => Fault { message: other.to_string(), line, ..Fault::default() },
    }
}

fn confine(engine: &mut Engine, shared: &Shared) {
    engine.set_module_resolver(rhai::module_resolvers::DummyModuleResolver);
    engine.set_max_string_size(limits::MEMORY);
    engine.set_max_array_size(limits::MEMORY / ELEMENT_BYTES);
    engine.set_max_map_size(limits::MEMORY / ELEMENT_BYTES);
    engine.set_max_call_levels(64);
    engine.set_max_expr_depths(MOST_DEPTH, MOST_DEPTH);
    let watch = shared.watch.clone();
    engine.on_progress(move |steps| (steps % 64 == 0 && watch.must_stop()).then_some(Dynamic::UNIT));
    // Rhai's own `sleep` can be neither limited nor cancelled.
    let refuse = || -> Fallible<()> { Err("sleep is not available: use a delay step".into()) };
    engine.register_fn("sleep", move |_: i64| refuse()).register_fn("sleep", move |_: f64| refuse());
    // A variable would be locked while `tp.test` runs a closure that uses it too.
    #[allow(deprecated)]
    engine.on_var(|name, _, _| Ok(matches!(name, "tp" | "pm").then(|| Dynamic::from(Api))));
    engine.register_type_with_name::<Api>("tp").register_type_with_name::<Variables>("variables");
    engine
        .register_type_with_name::<TheRequest>("request")
        .register_type_with_name::<TheResponse>("response");
}

fn bind_variables(engine: &mut Engine, shared: &Shared) {
    for (name, scope) in [
        ("variables", None),
        ("environment", Some(Scope::Environment)),
        ("globals", Some(Scope::Global)),
        ("collectionVariables", Some(Scope::Collection)),
        ("iterationData", Some(Scope::Data)),
    ] {
        engine.register_get(name, move |_: &mut Api| Variables(scope));
    }
    let s = shared.clone();
    engine.register_fn("get", move |of: Variables, name: &str| {
        to_rhai(s.with(|host| host.variables.value(of.0, name)))
    });
    let s = shared.clone();
    engine.register_fn("has", move |of: Variables, name: &str| {
        s.with(|host| host.variables.value(of.0, name).is_some())
    });
    let s = shared.clone();
    engine.register_fn("set", move |of: Variables, name: &str, value: Dynamic| -> Fallible<()> {
        let value = to_json(&value, 0)?;
        Ok(s.attempt(|host| host.variables.set(of.0, name.to_owned(), Some(value)))?)
    });
    let s = shared.clone();
    engine.register_fn("unset", move |of: Variables, name: &str| -> Fallible<()> {
        Ok(s.attempt(|host| host.variables.set(of.0, name.to_owned(), None))?)
    });
    let s = shared.clone();
    engine.register_fn("clear", move |of: Variables| s.with(|host| host.variables.clear(of.0)));
    let s = shared.clone();
    engine.register_fn("toObject", move |of: Variables| {
        to_rhai(Some(s.with(|host| host.variables.all(of.0)).into()))
    });
    let s = shared.clone();
    engine.register_fn("replaceIn", move |of: Variables, text: &str| {
        s.with(|host| host.variables.replace_in(of.0, text))
    });
    let s = shared.clone();
    engine.register_fn("__value", move |name: &str| {
        to_rhai(s.with(|host| host.variables.placeholder(name, false)))
    });
    let s = shared.clone();
    engine.register_fn("__text", move |name: &str| {
        to_rhai(s.with(|host| host.variables.placeholder(name, true)))
    });
}

fn bind_exchange(engine: &mut Engine, shared: &Shared) {
    engine
        .register_get("request", |_: &mut Api| TheRequest)
        .register_get("response", |_: &mut Api| TheResponse);
    let s = shared.clone();
    let request = move || -> Fallible<Request> {
        Ok(s.with(|host| host.request().cloned()).ok_or("There is no request here")?)
    };
    let s = shared.clone();
    let response = move |read: &dyn Fn(&Response) -> Dynamic| -> Fallible<Dynamic> {
        Ok(s.with(|host| host.response(0).map(read)).ok_or("There is no response here")?)
    };

    type Read<T> = fn(&T) -> Dynamic;
    let request_members: [(&str, Read<Request>); 4] = [
        ("method", |request| request.method.as_str().into()),
        ("url", |request| request.url.as_str().into()),
        ("body", |request| {
            request.body.as_ref().and_then(RequestBody::text).map_or(Dynamic::UNIT, Dynamic::from)
        }),
        ("headers", |request| {
            header_map(request.headers.iter().map(|field| (&field.key, &field.value))).into()
        }),
    ];
    for (name, read) in request_members {
        let request = request.clone();
        engine.register_get(name, move |_: &mut TheRequest| request().map(|request| read(&request)));
    }
    let response_members: [(&str, Read<Response>); 6] = [
        ("code", |response| i64::from(response.status).into()),
        ("status", |response| response.reason().into()),
        ("responseTime", |response| (response.time.as_millis() as i64).into()),
        ("responseSize", |response| (response.body.len() as i64).into()),
        ("body", |response| response.text().into_owned().into()),
        ("headers", |response| header_map(response.headers.iter().map(|(name, value)| (name, value))).into()),
    ];
    for (name, read) in response_members {
        let response = response.clone();
        engine.register_get(name, move |_: &mut TheResponse| response(&read));
    }
    let read = response.clone();
    engine.register_fn("text", move |_: TheResponse| read(&|response| response.text().into_owned().into()));
    let read = response.clone();
    engine.register_fn("header", move |_: TheResponse, name: &str| {
        read(&|response| {
            let found = response.headers.iter().rfind(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map_or(Dynamic::UNIT, |(_, value)| value.as_str().into())
        })
    });
    engine.register_fn("json", move |_: TheResponse| -> Fallible<Dynamic> {
        let text = response(&|response| response.text().into_owned().into())?.to_string();
        let json =
            serde_json::from_str(&text).map_err(|error| format!("The response body is not JSON: {error}"))?;
        Ok(to_rhai(Some(json)))
    });

    let s = shared.clone();
    let change = move |edit: &dyn Fn(&mut Request)| -> Fallible<()> {
        let mut changed = request()?;
        edit(&mut changed);
        s.with(|host| host.set_request(changed));
        Ok(())
    };
    type Write = fn(&mut Request, &str);
    let setters: [(&str, Write); 4] = [
        ("setMethod", |request, method| request.method = method.to_uppercase()),
        ("setUrl", |request, url| request.url = url.to_owned()),
        ("setBody", |request, text| request.body = Some(RequestBody::raw(text, "text"))),
        ("removeHeader", |request, name| {
            request.headers.retain(|field| !field.key.eq_ignore_ascii_case(name))
        }),
    ];
    for (name, write) in setters {
        let change = change.clone();
        engine.register_fn(name, move |_: TheRequest, text: &str| change(&|request| write(request, text)));
    }
    let change_body = change.clone();
    engine.register_fn("setBody", move |_: TheRequest, json: Map| {
        let text = to_json(&json.into(), 0)?.to_string();
        change_body(&|request| request.body = Some(RequestBody::raw(&text, "json")))
    });
    engine.register_fn("setHeader", move |_: TheRequest, name: &str, value: Dynamic| {
        change(&|request| {
            request.headers.retain(|field| !field.key.eq_ignore_ascii_case(name));
            request.headers.push(Field::new(name, value.to_string()));
        })
    });

    let s = shared.clone();
    engine.register_get("info", move |_: &mut Api| to_rhai(Some(s.with(|host| host.info_json()))));
    let s = shared.clone();
    engine.register_fn("setNextRequest", move |_: Api, name: Dynamic| {
        s.with(|host| {
            host.outcome.next =
                Some(if name.is_unit() { Next::Stop } else { Next::Request(name.to_string()) })
        });
    });
    let s = shared.clone();
    engine.register_fn("skipRequest", move |_: Api| -> Fallible<()> {
        Err(s.with(|host| host.skip_request()).into())
    });
    engine.register_fn("uuid", |_: Api| uuid::Uuid::new_v4().to_string());
    for algorithm in ["sha256", "md5", "base64"] {
        engine.register_fn(algorithm, move |_: Api, text: &str| host::digest(algorithm, text, ""));
    }
    engine.register_fn("hmacSha256", |_: Api, key: &str, text: &str| host::digest("hmacSha256", text, key));
}

fn bind_tests(engine: &mut Engine, shared: &Shared) {
    let s = shared.clone();
    engine.register_fn(
        "test",
        move |call: NativeCallContext, _: Api, name: &str, body: Dynamic| -> Fallible<()> {
            let index = s.attempt(|host| host.begin_test(name.to_owned(), false))?;
            let verdict = match body.clone().try_cast::<FnPtr>() {
                // A closure that only asserts gives nothing, and has passed.
                Some(body) => body
                    .call_within_context::<Dynamic>(&call, ())
                    .map(|given| if given.is_unit() { true.into() } else { given }),
                None => Ok(body),
            };
            let line = call.call_position().line().map(|line| line as u32);
            let fault = match verdict {
                Ok(given) if given.as_bool() == Ok(true) => None,
                Ok(given) => Some(Fault {
                    message: format!("expected true but got {given:?}"),
                    line,
                    ..Fault::default()
                }),
                Err(error) if error.unwrap_inner().is_system_exception() => return Err(error),
                Err(error) => Some(describe(*error)),
            };
            s.with(|host| match fault {
                Some(fault) => host.fail_test(index, fault),
                None => host.close_test(index),
            });
            Ok(())
        },
    );
    let assert =
        |holds: bool, message: &str| -> Fallible<()> { if holds { Ok(()) } else { Err(message.into()) } };
    engine
        .register_fn("assert", assert)
        .register_fn("assert", move |holds: bool| assert(holds, "assertion failed"));
    engine.register_fn("assert_eq", move |actual: Dynamic, expected: Dynamic| {
        let (actual, expected) = (to_json(&actual, 0)?, to_json(&expected, 0)?);
        assert(actual == expected, &format!("expected {actual} to equal {expected}"))
    });

    let s = shared.clone();
    engine.on_print(move |text| s.with(|host| host.log("log".into(), text.to_owned())));
    let s = shared.clone();
    engine.on_debug(move |text, _, _| s.with(|host| host.log("debug".into(), text.to_owned())));
    let s = shared.clone();
    engine.register_fn("log", move |_: Api, value: Dynamic| {
        s.with(|host| host.log("log".into(), value.to_string()))
    });
}

fn header_map<'a>(headers: impl Iterator<Item = (&'a String, &'a String)>) -> Map {
    headers.map(|(name, value)| (name.to_lowercase().into(), value.as_str().into())).collect()
}

fn to_rhai(value: Option<Value>) -> Dynamic {
    match value.unwrap_or_default() {
        Value::Null => Dynamic::UNIT,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Dynamic::from)
        }
        Value::String(text) => text.into(),
        Value::Array(items) => {
            Dynamic::from_array(items.into_iter().map(|item| to_rhai(Some(item))).collect())
        }
        Value::Object(members) => Dynamic::from_map(
            members.into_iter().map(|(key, item)| (key.into(), to_rhai(Some(item)))).collect(),
        ),
    }
}

fn to_json(value: &Dynamic, depth: usize) -> Fallible<Value> {
    if depth > MOST_DEPTH {
        return Err(format!("This value is nested more than {MOST_DEPTH} levels deep").into());
    }
    Ok(if let Ok(items) = value.as_array_ref() {
        items.iter().map(|item| to_json(item, depth + 1)).collect::<Fallible<_>>()?
    } else if let Ok(members) = value.as_map_ref() {
        let members = members.iter().map(|(key, item)| Ok((key.to_string(), to_json(item, depth + 1)?)));
        Value::Object(members.collect::<Fallible<_>>()?)
    } else if let Ok(integer) = value.as_int() {
        integer.into()
    } else if let Ok(float) = value.as_float() {
        // As in JavaScript, 5.0 is 5.
        if float.fract() == 0.0 && float.abs() < 1e15 { (float as i64).into() } else { float.into() }
    } else if let Ok(flag) = value.as_bool() {
        flag.into()
    } else if value.is_unit() {
        Value::Null
    } else {
        value.to_string().into()
    })
}
