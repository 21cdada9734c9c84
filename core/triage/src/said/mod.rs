//! What the API said about a failure, wherever it put it: an error body of any shape, an error inside a 200,
//! a gRPC status, an HTML page or a header.

#[cfg(test)]
mod tests;
mod trace;
pub(crate) mod vocabulary;

use std::sync::LazyLock;

use regex::Regex;
use testpion_format::result::{RecordedResponse, TestResult};
use testpion_format::{Value, template, words};
pub use vocabulary::Meaning;

use crate::diff::read_body;
use crate::fact::Sign;
use crate::foreign;
use crate::values::{field_name, leaves, regex, shorten};

const TEXT_READ: usize = 3_000;
const QUOTE_BYTES: usize = 240;
/// By gRPC code, the HTTP status that means the same.
const GRPC_AS_HTTP: [u16; 17] =
    [200, 499, 500, 400, 504, 404, 409, 403, 429, 400, 409, 400, 501, 500, 503, 500, 401];

/// An answer that reports an error.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    /// The error's HTTP status: the response's own, or the one that its body or gRPC code stands for.
    pub status: Option<u16>,
    /// The codes and messages, one a line.
    pub text: String,
    /// The leading one first.
    pub meanings: Vec<Meaning>,
    /// It is an HTML page.
    pub is_page: bool,
}

impl Said {
    /// Nothing when the result has no answer, or one that reports no error.
    pub fn of(result: &TestResult) -> Option<Self> {
        if result.kind == foreign::RESULT_TYPE {
            return result.status.is_failure().then(|| trace::said(result));
        }
        Self::in_response(result.response()?)
    }

    pub(crate) fn in_response(response: &RecordedResponse) -> Option<Self> {
        let raw = response.body.as_ref().map_or("", |body| &body.text);
        let is_page = is_page(response);
        let body = if is_page { None } else { read_body(raw).filter(|body| !body.is_string()) };
        let grpc =
            response.header("grpc-status").and_then(|code| GRPC_AS_HTTP.get(code.parse::<usize>().ok()?));
        let mut status =
            [Some(response.status), grpc.copied()].into_iter().flatten().find(|status| *status >= 400);
        let mut lines = match &body {
            Some(body) if status.is_some() => messages(body, true),
            Some(body) => {
                let lines = messages(body, false);
                if !reports_error(body) && !is_bare_notice(body, &lines) {
                    return None;
                }
                status = status_within(body);
                lines
            }
            None if status.is_some() => vec![without_markup(raw)],
            None if starts_like_error(raw) => vec![raw.to_owned()],
            None => return None,
        };
        for (name, value) in &response.headers {
            let name = name.to_lowercase();
            if name == "www-authenticate" {
                lines.extend(value.split_once("error").map(|(_, error)| error.to_owned()));
            } else if name == "grpc-message" || ["error", "reason"].iter().any(|word| name.contains(word)) {
                lines.push(value.replace("%20", " "));
            }
        }
        Some(Self { is_page, ..Self::from_text(status, &lines.join("\n")) })
    }

    pub(crate) fn from_text(status: Option<u16>, text: &str) -> Self {
        let mut kept: Vec<&str> = Vec::new();
        let mut has_frames = false;
        for line in words::prefix(text, 10 * TEXT_READ).lines().map(str::trim) {
            // The frames of a trace name filters and libraries that have nothing to do with the error.
            if trace::is_frame(line) {
                has_frames = true;
            } else if !line.is_empty() && !kept.contains(&line) {
                kept.push(line);
            }
        }
        let text = words::prefix(&kept.join("\n"), TEXT_READ).to_owned();
        let mut meanings = vocabulary::meanings(&text, status);
        if has_frames && meanings.is_empty() {
            meanings.push(Meaning { sign: Sign::SaidInternal, is_clear: false });
        }
        Self { status, text, meanings, is_page: false }
    }

    /// The text of a page that came where data was expected.
    pub(crate) fn on_page(response: &RecordedResponse) -> Self {
        let raw = response.body.as_ref().map_or("", |body| &body.text);
        Self { is_page: true, ..Self::from_text(None, &without_markup(raw)) }
    }

    pub fn meaning(&self) -> Option<Sign> {
        self.meanings.first().map(|meaning| meaning.sign)
    }

    pub(crate) fn clear_meaning(&self) -> Option<Sign> {
        if self.is_clear() { self.meaning() } else { None }
    }

    pub(crate) fn is_clear(&self) -> bool {
        self.meanings.first().is_some_and(|meaning| meaning.is_clear)
    }

    /// The API's own words, short enough for a sentence.
    pub fn quote(&self) -> String {
        shorten(&self.text.lines().take(6).collect::<Vec<_>>().join(" · "), QUOTE_BYTES)
    }

    /// Whether the words hold this name or value, in any spelling.
    pub(crate) fn names(&self, name: &str) -> bool {
        let (wanted, words) = (vocabulary::words_of(name), vocabulary::words_of(&self.text));
        !wanted.is_empty() && words.windows(wanted.len()).any(|window| window == wanted)
    }
}

pub(crate) fn is_page(response: &RecordedResponse) -> bool {
    let start =
        response.body.as_ref().map_or("", |body| words::prefix(body.text.trim_start(), 20)).to_lowercase();
    let is_declared = response.header("content-type").is_some_and(|kind| kind.contains("html"));
    (is_declared && start.starts_with('<'))
        || start.starts_with("<!doctype html")
        || start.starts_with("<html")
}

fn without_markup(text: &str) -> String {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?is)<script.*?</script>|<style.*?</style>|<!--.*?-->|</?(?:h\d|p|div|title|li|tr|br|pre|hr|center)\b[^>]*>",
        )
    });
    static INLINE: LazyLock<Regex> = LazyLock::new(|| regex(r"<[!/a-zA-Z][^>]*>|&#?\w+;"));
    INLINE.replace_all(&MARKUP.replace_all(text, "\n"), " ").into_owned()
}

fn starts_like_error(text: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i)^\s*(<br ?/?>\s*)?(<b>)?(err(or)?|fatal error|fail(ed|ure)?|exception)\b")
    });
    START.is_match(text)
}

fn is_error_key(name: &str) -> bool {
    const PARTS: [&str; 9] =
        ["error", "fault", "exception", "fehler", "erreur", "erro", "errcode", "errmsg", "errno"];
    !name.contains("default") && (name == "err" || PARTS.iter().any(|part| name.contains(part)))
}

/// A field in which an API speaks, as against one that holds a record's data.
fn is_voice_key(name: &str) -> bool {
    const PARTS: [&str; 15] = [
        "message",
        "msg",
        "detail",
        "reason",
        "meldung",
        "mensaje",
        "mensagem",
        "messaggio",
        "status",
        "code",
        "result",
        "note",
        "information",
        "description",
        "cause",
    ];
    is_error_key(name) || PARTS.iter().any(|part| name.contains(part))
}

/// Fields that repeat the request, or identify it.
fn is_echo_key(name: &str) -> bool {
    const ENDS: [&str; 17] = [
        "url",
        "uri",
        "link",
        "href",
        "instance",
        "path",
        "timestamp",
        "time",
        "date",
        "requestid",
        "traceid",
        "correlationid",
        "moreinfo",
        "input",
        "rejectedvalue",
        "file",
        "docs",
    ];
    ENDS.iter().any(|end| name.ends_with(end)) || matches!(name, "jsonrpc" | "id" | "apiversion" | "method")
}

fn is_blank(value: &Value) -> bool {
    let text = template::display(value).to_lowercase();
    matches!(
        text.as_str(),
        "" | "0" | "null" | "false" | "none" | "ok" | "success" | "[]" | "{}" | "200" | "noerror"
    )
}

/// Whether the body of a successful status says that the request failed.
fn reports_error(body: &Value) -> bool {
    static FAILED: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(err|error|errors|fail|failed|failure|fault|ko|ng|nok|notok|notfound|fehler|erro|erreur|.*denied|over.*limit|invalid.*|.+error)$",
        )
    });
    let fields = leaves(body);
    let has_message = fields
        .iter()
        .any(|leaf| leaf.depth() <= 2 && (leaf.name.contains("msg") || leaf.name.contains("message")));
    fields.iter().any(|leaf| {
        // The errors of a listed record, such as a failed job among many, are data.
        let is_listed = leaf.keys.iter().take_while(|key| !is_error_key(key)).any(|key| key == "[]");
        let is_near_top = leaf.depth() <= 2 && !is_listed;
        let is_success_flag = matches!(
            leaf.name.as_str(),
            "ok" | "success" | "succeeded" | "successful" | "issuccess" | "erfolg" | "sucesso" | "exito"
        );
        let is_outcome = ["status", "stat", "result", "outcome", "ack", "state", "resultcode"]
            .iter()
            .any(|end| leaf.name.ends_with(end));
        let is_code = matches!(
            leaf.name.as_str(),
            "code" | "ret" | "retcode" | "statuscode" | "resultcode" | "responsecode" | "status" | "rc"
        );
        let number = template::display(leaf.value).parse::<i64>().ok();
        let is_counter = leaf.value.is_number() && !leaf.name.contains("code") && !leaf.name.contains("no");
        let is_batch = body.is_array() && leaf.depth() <= 3;
        (leaf.keys.iter().any(|key| is_error_key(key))
            && (!is_listed || is_batch)
            && leaf.depth() <= 7
            && !is_blank(leaf.value)
            && !is_counter)
            || (leaf.depth() <= 4
                && !is_listed
                && is_success_flag
                && template::display(leaf.value) == "false")
            || (is_near_top
                && is_outcome
                && leaf.value.as_str().is_some_and(|state| FAILED.is_match(&field_name(state))))
            || (is_near_top
                && is_code
                && has_message
                && number.is_some_and(|code| !matches!(code, 0 | 1 | 200..300)))
    })
}

/// A body that is nothing but a message with a clear meaning, such as `{"Note": "call frequency exceeded"}`.
fn is_bare_notice(body: &Value, lines: &[String]) -> bool {
    let is_bare = leaves(body)
        .iter()
        .all(|leaf| is_voice_key(&leaf.name) || is_echo_key(&leaf.name) || is_blank(leaf.value));
    let is_complaint = |meaning: &Meaning| meaning.is_clear && meaning.sign != Sign::SaidAbsent;
    is_bare && vocabulary::meanings(&lines.join("\n"), None).iter().any(is_complaint)
}

fn status_within(body: &Value) -> Option<u16> {
    let codes =
        leaves(body).into_iter().filter(|leaf| leaf.name.contains("code") || leaf.name.contains("status"));
    codes.filter_map(|leaf| template::display(leaf.value).parse().ok()).find(|code| (400..600).contains(code))
}

/// The texts of an error body. `is_all_error` is false for a body that may hold data too.
fn messages(body: &Value, is_all_error: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for leaf in leaves(body) {
        let is_under_error = leaf.keys.iter().any(|key| is_error_key(key));
        let is_spoken =
            leaf.keys.iter().any(|key| is_voice_key(key)) && is_voice_key(&leaf.name) && leaf.depth() <= 4;
        let is_trace = leaf.keys.iter().any(|key| key.contains("trace"))
            && !leaf.value.as_str().is_some_and(|text| text.contains(": "));
        if !(is_all_error || is_under_error || is_spoken) || is_echo_key(&leaf.name) || is_trace {
            continue;
        }
        let is_label = is_voice_key(&leaf.name)
            || matches!(leaf.name.as_str(), "type" | "title" | "name" | "text" | "data" | "");
        match leaf.value {
            // A problem's type is an address that ends in its name.
            Value::String(text) if text.starts_with("http") && !text.contains(' ') => {
                lines.extend(
                    text.rsplit(['/', '#'])
                        .next()
                        .filter(|end| !end.starts_with("section"))
                        .map(str::to_owned),
                );
            }
            Value::String(text) if text == "about:blank" => {}
            Value::String(text) if is_label => lines.push(text.clone()),
            Value::String(text) => lines.push(format!("{}: {text}", leaf.key)),
            Value::Number(code) if leaf.name.contains("code") => lines.push(code.to_string()),
            _ => {}
        }
    }
    lines
}
