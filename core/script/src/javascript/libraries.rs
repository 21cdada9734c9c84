//! The JavaScript that comes with the sandbox. Each piece is compiled at its first use.

use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Function, Result};

macro_rules! sources {
    ($folder:literal: $($name:literal)*) => {
        &[$(($name, include_str!(concat!($folder, $name, ".js")))),*]
    };
}

/// The sandbox's own modules, each an expression that gives a function.
const PARTS: &[(&str, &str)] = sources!("js/": "ajv" "assertions" "bruno" "cookies" "expect" "harden" "imported" "legacy" "list" "locale" "messages" "modules" "request" "response" "sandbox" "sdk" "shared" "sugar");

/// CommonJS bundles of npm packages.
pub const LIBRARIES: &[(&str, &str)] = sources!(
    "../../../../assets/vendor/lib/": "ajv" "buffer" "chai" "cheerio" "crypto-js" "csv-parse" "events" "lodash"
    "lodash3" "moment" "path" "querystring" "string_decoder" "tv4" "url" "xml2js"
);

/// Bundles that only js/sugar.js loads.
const SUGAR: &[(&str, &str)] = sources!("../../../../assets/vendor/lib/": "sugar" "sugar-names");

pub fn compile<'js>(
    ctx: &Ctx<'js>,
    file: &str,
    source: impl Into<Vec<u8>>,
    strict: bool,
) -> Result<Function<'js>> {
    let mut options = EvalOptions::default();
    options.strict = strict;
    options.filename = Some(file.to_owned());
    ctx.eval_with_options(source, options)
}

pub fn common_js<'js>(ctx: &Ctx<'js>, name: &str, source: &str) -> Result<Function<'js>> {
    let wrapped = format!("(function (module, exports, require, global) {{{source}\n}})");
    compile(ctx, &format!("{name}.js"), wrapped, false)
}

/// `./name` is one of the sandbox's own modules, and any other name a library.
pub fn load<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Option<Function<'js>>> {
    let find = |sources: &[(&str, &'static str)], name: &str| {
        Some(sources.iter().find(|source| source.0 == name)?.1)
    };
    match name.strip_prefix("./") {
        Some(part) => find(PARTS, part).map(|source| compile(ctx, name, source, true)),
        None => {
            find(LIBRARIES, name).or_else(|| find(SUGAR, name)).map(|source| common_js(ctx, name, source))
        }
    }
    .transpose()
}

pub fn part<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    load(ctx, name)?.ok_or(rquickjs::Error::Unknown)
}
