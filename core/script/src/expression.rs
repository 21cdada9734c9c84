//! The expressions of `if` and `until`: JavaScript over a response and the variables, with no `tp`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::convert::Coerced;
use rquickjs::function::Args;
use rquickjs::{Context, Ctx, Function, IntoJs, Object, Persistent, Value};
use testpion_format::Result;

use crate::javascript::values::{Data, USER_FILE, caught};
use crate::javascript::{self, libraries};
use crate::limits::{self, Watch};
use crate::placeholders::{self, Placeholder, Syntax};
use crate::variables::View;
use crate::{Failure, FailureKind, Response, Scopes};

/// Expressions run on the caller's thread, which may have no more than 2 MB.
pub const STACK: usize = 768 << 10;
const MOST_CACHED: usize = 2000;

/// Something that an expression reads. Only what it names is handed to it.
#[derive(Clone, Debug, PartialEq)]
enum Input {
    Status,
    Headers,
    Body,
    Text,
    Variables,
    Placeholder(Placeholder),
}

const NAMES: [(&str, Input); 6] = [
    ("status", Input::Status),
    ("headers", Input::Headers),
    ("body", Input::Body),
    ("$", Input::Body),
    ("text", Input::Text),
    ("vars", Input::Variables),
];

/// Make one for each step and keep it; each thread compiles it once.
#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    /// A function that takes `inputs`.
    code: Arc<str>,
    inputs: Vec<Input>,
}

impl Expression {
    pub fn new(source: &str) -> Self {
        let mut inputs = Vec::new();
        let rewritten = placeholders::rewrite(
            source.trim().trim_end_matches(';'),
            Syntax::Expression,
            &mut |placeholder| {
                inputs.push(Input::Placeholder(placeholder));
                format!("__in[{}]", inputs.len() - 1)
            },
        );
        // As constants, so that `status = 200` is an error and not true.
        let mut constants = String::new();
        for (name, input) in NAMES.into_iter().filter(|(name, _)| rewritten.names.contains(name)) {
            let wrapper = if input == Input::Headers { "__anyCase" } else { "" };
            constants += &format!("const {name} = {wrapper}(__in[{}]); ", inputs.len());
            inputs.push(input);
        }
        let code = format!(
            "(function (...__in) {{ {constants}return __truth({}\n); }})",
            read_as_conditions(&rewritten.code)
        );
        Self { source: source.to_owned(), code: code.into(), inputs }
    }

    pub fn reads_response(&self) -> bool {
        self.inputs.iter().any(|input| !matches!(input, Input::Variables | Input::Placeholder(_)))
    }

    /// Compiles the expression without running it.
    pub fn check(&self) -> Result<()> {
        self.with_compiled(0, |_, _| Ok(true)).map(drop)
    }

    /// Whether the expression is truthy. With no response, the names that read one are `undefined`.
    pub fn evaluate(&self, variables: &dyn Scopes, response: Option<&Response>) -> Result<bool> {
        self.with_compiled(response.map_or(0, |response| response.body.len()), |ctx, function| {
            let mut arguments = Args::new(ctx.clone(), self.inputs.len());
            for input in &self.inputs {
                arguments.push_arg(read(ctx, input, variables, response)?)?;
            }
            let value: Value = function.call_arg(arguments)?;
            // A pending promise or a forgotten call would always count as true.
            if value.is_promise() || value.is_function() {
                return Err(rquickjs::Exception::throw_type(
                    ctx,
                    "the result is a function or a promise, not a condition",
                ));
            }
            Ok(value.get::<Coerced<bool>>()?.0)
        })
    }

    fn with_compiled(
        &self,
        body_bytes: usize,
        act: impl for<'js> FnOnce(&Ctx<'js>, Function<'js>) -> rquickjs::Result<bool>,
    ) -> Result<bool> {
        thread_local!(static EVALUATOR: RefCell<Option<Evaluator>> = const { RefCell::new(None) });
        let result = EVALUATOR.with_borrow_mut(|slot| {
            let mut evaluator = slot.take().map_or_else(Evaluator::new, Ok)?;
            let result = evaluator.run(&self.code, body_bytes, act);
            let spoilt =
                evaluator.watch.failure(None).is_some() || evaluator.context.runtime().is_job_pending();
            *slot = (!spoilt).then_some(evaluator);
            result
        });
        result.map_err(|failure| {
            Failure { script: format!("expression `{}`", self.source), line: None, ..failure }.into()
        })
    }
}

/// Environments and command lines hold only text, so a variable that stands alone beside `!`, `&&`, `||`
/// or `?` is asked whether it says no. Where it is compared, it stays the text that it is.
fn read_as_conditions(code: &str) -> String {
    let mut written = String::new();
    let mut done = 0;
    for (start, _) in code.match_indices("__in[") {
        let end = code[start..].find(']').map_or(code.len(), |length| start + length + 1);
        let (before, after) = (code[..start].trim_end(), code[end..].trim_start());
        let opens = before.is_empty()
            || before.ends_with(['(', '!'])
            || before.ends_with("&&")
            || before.ends_with("||");
        let is_joined = ["&&", "||", "? "].iter().any(|operator| after.starts_with(operator));
        let closes = after.is_empty() || after.starts_with(')');
        if opens && (is_joined || (closes && !before.ends_with('('))) {
            written += &format!("{}__truth({})", &code[done..start], &code[start..end]);
            done = end;
        }
    }
    written + &code[done..]
}

fn read<'js>(
    ctx: &Ctx<'js>,
    input: &Input,
    variables: &dyn Scopes,
    response: Option<&Response>,
) -> rquickjs::Result<Value<'js>> {
    match (input, response) {
        (Input::Placeholder(wanted), _) => {
            Data(View::placeholder(variables, &wanted.name, wanted.quoted)).into_js(ctx)
        }
        (Input::Variables, _) => Data::some(View::typed(variables, None).all().into()).into_js(ctx),
        (Input::Headers, _) => {
            let headers = Object::new_proto(ctx.clone(), None)?;
            for (name, value) in response.iter().flat_map(|response| &response.headers) {
                let name = name.to_ascii_lowercase();
                let earlier: Option<String> = headers.get(&name)?;
                headers.set(
                    name,
                    earlier.map_or_else(|| value.clone(), |earlier| format!("{earlier}, {value}")),
                )?;
            }
            Ok(headers.into_value())
        }
        (_, None) => Ok(Value::new_undefined(ctx.clone())),
        (Input::Status, Some(response)) => response.status.into_js(ctx),
        (Input::Text, Some(response)) => response.text().as_ref().into_js(ctx),
        (Input::Body, Some(response)) => ctx.json_parse(response.text().into_owned()).or_else(|_| {
            ctx.catch();
            response.text().as_ref().into_js(ctx)
        }),
    }
}

const SET_UP: &str = "(function (lockDown, meansNo) {
  const anyCase = {
    get: (headers, name) => headers[String(name).toLowerCase()],
    has: (headers, name) => String(name).toLowerCase() in headers,
  };
  globalThis.__anyCase = (headers) => new Proxy(headers, anyCase);
  globalThis.__truth = (value) => (typeof value === 'string' && meansNo(value) ? false : value);
  lockDown();
  Object.freeze(globalThis);
})";

/// One thread's context for expressions, frozen so that they cannot affect each other.
struct Evaluator {
    // Values must be dropped before their context.
    compiled: HashMap<Arc<str>, Persistent<Function<'static>>>,
    context: Context,
    watch: Rc<Watch>,
}

impl Evaluator {
    fn new() -> Result<Self, Failure> {
        let watch = Rc::new(Watch::new());
        watch.start(limits::SCRIPT_TIME, 0);
        let context = javascript::context(&watch, STACK)?;
        context.with(|ctx| {
            let set_up = || {
                libraries::compile(&ctx, "set-up", SET_UP, true)?.call::<_, ()>((
                    libraries::part(&ctx, "./harden")?,
                    Function::new(ctx.clone(), |text: String| testpion_format::lenient::means_no(&text))?,
                ))
            };
            set_up().map_err(|error| javascript::failure(&watch, FailureKind::Thrown, caught(&ctx, error)))
        })?;
        Ok(Self { compiled: HashMap::new(), context, watch })
    }

    fn run(
        &mut self,
        code: &Arc<str>,
        body_bytes: usize,
        act: impl for<'js> FnOnce(&Ctx<'js>, Function<'js>) -> rquickjs::Result<bool>,
    ) -> Result<bool, Failure> {
        self.watch.start(limits::EXPRESSION_TIME, body_bytes);
        self.context.with(|ctx| {
            let failed = |kind, error| javascript::failure(&self.watch, kind, caught(&ctx, error));
            let function = match self.compiled.get(code) {
                Some(known) => known.clone().restore(&ctx),
                None => libraries::compile(&ctx, USER_FILE, code.as_bytes(), true).inspect(|function| {
                    if self.compiled.len() == MOST_CACHED {
                        self.compiled.clear();
                    }
                    self.compiled.insert(code.clone(), Persistent::save(&ctx, function.clone()));
                }),
            };
            let function = function.map_err(|error| failed(FailureKind::Syntax, error))?;
            let verdict = act(&ctx, function).map_err(|error| failed(FailureKind::Thrown, error))?;
            match self.watch.failure(None) {
                Some(stop) if stop.kind == FailureKind::Memory => Err(stop),
                _ => Ok(verdict),
            }
        })
    }
}
