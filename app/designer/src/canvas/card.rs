//! What a card says about its step.

use egui::{Vec2, vec2};
use testpion_authoring::flow::{Flow, FlowStep};
use testpion_format::result::{Status, TestResult};
use testpion_format::step::Action;
use testpion_format::{Value, template, words};
use testpion_kit::{Icon, Tone, icon, method_tone, status_look, text};

use crate::blocks::look_of;
use crate::{Document, Item, Marks, Progress};

pub const CARD: Vec2 = vec2(180.0, 94.0);
/// The size of Start and Output.
pub const TERMINAL: Vec2 = vec2(92.0, 36.0);
/// The keys that best sum a step up, the best first.
const TELLING_KEYS: &[&str] = &[
    "tool", "method", "query", "url", "endpoint", "question", "prompt", "input", "file", "message", "script",
    "set", "duration", "ms", "server",
];

pub struct Card {
    pub item: Item,
    pub look: (Icon, Tone),
    pub title: String,
    /// The method of a request, else the step's type.
    pub tag: (String, Tone),
    pub detail: String,
    pub badges: Vec<(String, Tone)>,
    pub checks: usize,
    pub is_condition: bool,
    pub has_breakpoint: bool,
    pub progress: Option<Progress>,
    /// The tone of the worst that lint found.
    pub problem: Option<Tone>,
}

impl Card {
    pub fn terminal(item: Item, document: &Document) -> Self {
        let (look, title) = match item {
            Item::Start => ((icon::PLAY, Tone::Success), "Start"),
            _ => ((icon::SIGN_OUT, Tone::Accent), "Output"),
        };
        let problem = document.problems(&item).next().map(|(tone, _)| tone);
        Self {
            problem,
            item,
            look,
            title: title.to_owned(),
            tag: Default::default(),
            detail: String::new(),
            badges: Vec::new(),
            checks: 0,
            is_condition: false,
            has_breakpoint: false,
            progress: None,
        }
    }

    pub fn of(written: &FlowStep, document: &Document, marks: &Marks) -> Self {
        let (step, item) = (&written.step, Item::Step(written.step.id.clone()));
        let look = look_of(step.type_name);
        let tag = match &step.action {
            Action::Http(request) => {
                let method = request.method.to_uppercase();
                let tone = method_tone(&method);
                (method, tone)
            }
            _ if written.is_condition() => ("IF".to_owned(), look.1),
            _ => (step.type_name.to_uppercase(), look.1),
        };
        let mut badges = badges(&document.flow, written, marks.result(&step.id).map(AsRef::as_ref));
        badges.extend(marks.pinned.contains(&step.id).then(|| ("pinned".to_owned(), Tone::Warning)));
        let problem = document.problems(&item).next().map(|(tone, _)| tone);
        Self {
            problem,
            item,
            look,
            title: if written.keys.get("name").is_some() { &step.name } else { &step.id }.clone(),
            tag,
            detail: detail(written),
            badges,
            checks: step.assertions.len(),
            is_condition: written.is_condition(),
            has_breakpoint: marks.breakpoints.contains(&step.id),
            progress: marks.progress.get(&step.id).cloned(),
        }
    }

    pub fn size(&self) -> Vec2 {
        if self.item.step().is_some() { CARD } else { TERMINAL }
    }

    pub fn result(&self) -> Option<&TestResult> {
        self.progress.as_ref()?.result().map(AsRef::as_ref)
    }

    pub fn is_skipped(&self) -> bool {
        self.result().is_some_and(|result| result.status == Status::Skipped)
    }

    /// The sign and the word for how far the run has come here.
    pub fn status(&self) -> Option<((Icon, Tone), &'static str)> {
        Some(match self.progress.as_ref()? {
            Progress::Running => ((icon::CIRCLE_NOTCH, Tone::Accent), "running"),
            Progress::Paused => ((icon::PAUSE_CIRCLE, Tone::Warning), "paused"),
            Progress::Done(result) => (status_look(result.status), result.status.into()),
        })
    }

    /// Such as "201 · 12 ms".
    pub fn outcome(&self) -> String {
        let ran = if self.is_skipped() { None } else { self.result() };
        let Some(result) = ran else {
            return self.status().map(|(_, word)| word.to_owned()).unwrap_or_default();
        };
        match (result.metadata.condition, result.response()) {
            (Some(outcome), _) => outcome.to_string(),
            (_, Some(response)) if self.badges.is_empty() => {
                format!("{} · {}", response.status, text::millis(result.duration_ms))
            }
            _ => text::millis(result.duration_ms),
        }
    }

    /// Everything on the card, for screen readers.
    pub fn describe(&self) -> String {
        let badges = self.badges.iter().map(|(badge, _)| badge.as_str());
        let breakpoint = self.has_breakpoint.then_some("breakpoint");
        let status = self.status().map(|(_, word)| word);
        let all: Vec<_> =
            status.into_iter().chain(breakpoint).chain([&*self.tag.0, &self.detail]).chain(badges).collect();
        format!("{}: {}", self.title, all.join(", "))
    }
}

fn detail(written: &FlowStep) -> String {
    let step = &written.step;
    let text = match (&step.action, TELLING_KEYS.iter().find_map(|key| written.value_of(key))) {
        (Action::Http(request), _) => request.url.clone(),
        _ if written.is_condition() => step.condition.clone().unwrap_or_default(),
        (_, Some(Value::Object(names))) => names.keys().map(String::as_str).collect::<Vec<_>>().join(", "),
        (_, Some(Value::Number(ms))) => text::millis(ms.as_f64().unwrap_or_default()),
        (_, Some(value)) => template::display(value).into_owned(),
        (_, None) => step.assertions.iter().map(|check| check.type_name()).collect::<Vec<_>>().join(", "),
    };
    // Nearly every address starts with the same variable, so the path says more.
    let path = text
        .strip_prefix("{{")
        .and_then(|rest| rest.split_once("}}"))
        .filter(|(_, path)| path.starts_with('/'));
    words::prefix(path.map_or(&text, |(_, path)| path), 120).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn badges(flow: &Flow, written: &FlowStep, result: Option<&TestResult>) -> Vec<(String, Tone)> {
    let step = &written.step;
    let until = step.until.as_ref().map(|until| match result.and_then(|result| result.metadata.tries) {
        Some(1) => "until … · 1 try".to_owned(),
        Some(tries) => format!("until … · {tries} tries"),
        None => format!("until {}", until.condition),
    });
    let rows = result.map(|result| result.metadata.iteration_results.len()).filter(|&rows| rows > 0);
    let each = (step.for_each.is_some() || step.dataset.is_some())
        .then(|| rows.map_or("for each".to_owned(), |rows| format!("for each · {rows}")));
    let steering = [
        step.skip.as_ref().map(|_| "skip".to_owned()),
        step.depends_on.iter().find(|id| flow.step(id).is_none()).map(|outside| format!("after {outside}")),
        step.finally.then(|| "finally".to_owned()),
        if written.is_condition() { None } else { step.condition.as_ref().map(|_| "if".to_owned()) },
        step.repeat.map(|times| format!("repeat ×{times}")),
        each,
        until,
    ];
    let attempts =
        result.filter(|result| result.attempts > 1).map(|result| format!("{} attempts", result.attempts));
    let steering = steering.into_iter().flatten().map(|badge| (badge, Tone::Accent));
    steering.chain(attempts.map(|badge| (badge, Tone::Warning))).collect()
}
