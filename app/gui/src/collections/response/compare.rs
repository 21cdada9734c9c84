//! Two responses of a request, with their differences marked.

use egui::Ui;
use testpion_format::result::TestResult;
use testpion_kit::{Dialog, Diff, text};

use crate::views::BodyView;

/// These differ between any two responses.
const PASSING_HEADERS: [&str; 2] = ["date", "content-length"];

pub struct Comparison {
    legend: String,
    diff: Diff,
}

fn as_text(result: &TestResult) -> String {
    let Some(response) = result.response() else { return result.problem().unwrap_or_default() };
    let lasting =
        response.headers.iter().filter(|(name, _)| !PASSING_HEADERS.contains(&name.to_lowercase().as_str()));
    let mut headers: Vec<_> = lasting.map(|(name, value)| format!("{name}: {value}\n")).collect();
    headers.sort();
    let body = response.body.as_ref().map(|body| BodyView::comparable(&body.text)).unwrap_or_default();
    format!("Status {}\n{}\n{body}\n", response.status, headers.concat())
}

impl Comparison {
    pub fn new(one: &TestResult, other: &TestResult) -> Self {
        let (older, newer) = if one.started_at <= other.started_at { (one, other) } else { (other, one) };
        let [from, to] = [older, newer].map(|result| text::ago(result.started_at));
        let is_cut = [older, newer]
            .iter()
            .filter_map(|result| result.response()?.body.as_ref())
            .any(|body| body.cut || body.binary);
        let caveat =
            if is_cut { " Only the start of a text body is kept, so only that is compared." } else { "" };
        let legend = format!("− is the older ({from}), and + the newer ({to}).{caveat}");
        Self { legend, diff: Diff::new(&as_text(older), &as_text(newer)) }
    }

    /// Returns whether it was dismissed.
    pub fn show(&self, ui: &Ui) -> bool {
        Dialog::new("Compare responses").width(860.0).show(ui, |ui| {
            text::muted(ui, &self.legend);
            self.diff.show(
                ui,
                "responses",
                ((ui.content_rect().height() - 240.0) / testpion_kit::size::CODE_LINE) as usize,
            );
        })
    }
}
