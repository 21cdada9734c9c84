//! The templates in `assets/report`, and what they can call. Every value that they print is escaped.

use std::io;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context, escape_formatter};

use crate::display::{cost, counted, duration, number};
use crate::escape::Markup;

macro_rules! asset {
    ($name:literal) => {
        ($name, include_str!(concat!("../../../../assets/report/", $name)))
    };
}

const TEMPLATES: &[(&str, &str)] = &[
    asset!("charts.html"),
    asset!("details.html"),
    asset!("head.html"),
    asset!("header.html"),
    asset!("load.html"),
    asset!("parts.html"),
    asset!("report.html"),
    asset!("status.html"),
    asset!("timeline.html"),
];

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(environment);

pub fn render(name: &str, values: Value) -> io::Result<String> {
    ENVIRONMENT.get_template(name).and_then(|template| template.render(values)).map_err(io::Error::other)
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    if let Ok(syntax) = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build() {
        environment.set_syntax(syntax);
    }
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    // A template is compiled when it is first used.
    environment.set_loader(|name| {
        Ok(TEMPLATES.iter().find(|(own, _)| *own == name).map(|(_, source)| (*source).to_owned()))
    });
    // Our own escaping also replaces control characters.
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => Ok(write!(out, "{}", Markup(text))?),
        _ => escape_formatter(out, state, value),
    });

    environment.add_global("STYLE", Value::from_safe_string(asset!("report.css").1.to_owned()));
    environment.add_global("SCRIPT", Value::from_safe_string(asset!("report.js").1.to_owned()));
    environment.add_global("SYMBOL", context! { passed => "✓", failed => "✕", error => "!", skipped => "–" });
    environment.add_global(
        "COLOUR",
        context! {
            passed => "#2fb170", failed => "#e5484d", error => "#e8890c", skipped => "#8d93a1", accent => "#6c72f2"
        },
    );
    environment.add_filter("cost", cost);
    environment.add_filter("counted", |count: u64, noun: String| counted(count, &noun));
    environment.add_filter("duration", duration);
    environment.add_filter("number", number);
    environment.add_filter("percent", percent);
    environment.add_filter("score", |score: f64| format!("{score:.2}"));
    environment
}

/// To two decimals. A share of nothing is 0.
fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (10_000.0 * part / whole).round() / 100.0 } else { 0.0 }
}
