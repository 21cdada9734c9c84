//! What was sent, what came back, and where the time went.

use egui::{Align2, Label, Rect, RichText, Sense, Ui, pos2, vec2};
use testpion_format::result::{Exchange, Headers, RecordedBody, RecordedResponse, Timing};
use testpion_format::words::prefix;
use testpion_kit::{self as kit, Tone, colors, font, size, text};
use testpion_ops::facade::checks::GrpcStatus;
use testpion_report::breakdown::phases;
use testpion_report::display::duration;

use crate::views::{BodyView, table};

/// The view of a request or of a response.
#[derive(Default)]
pub struct MessageView {
    on_headers: Option<bool>,
    body: Option<BodyView>,
}

impl MessageView {
    pub fn request(&mut self, ui: &mut Ui, exchange: &Exchange) {
        let request = &exchange.request;
        kit::padded(ui, |ui| {
            ui.horizontal_top(|ui| {
                kit::badge(ui, &request.method, kit::method_tone(&request.method));
                ui.add(Label::new(RichText::new(prefix(&request.url, 2_000)).font(font::mono())).wrap());
            });
        });
        self.parts(ui, "Request body", &request.headers, request.body.as_ref(), exchange.over_budget);
    }

    pub fn response(&mut self, ui: &mut Ui, exchange: &Exchange, latency_ms: Option<f64>) {
        let Some(response) = &exchange.response else { return };
        kit::padded(ui, |ui| {
            ui.horizontal(|ui| {
                status_badge(ui, response);
                let size = response.body.as_ref().map(|body| text::bytes(body.size));
                let facts = [Some(response.http_version.clone()), latency_ms.map(duration), size];
                let facts: Vec<_> = facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect();
                text::muted(ui, facts.join("  ·  "));
            });
            if !exchange.redirects.is_empty() {
                redirects_view(ui, exchange);
            }
        });
        self.parts(ui, "Response body", &response.headers, response.body.as_ref(), exchange.over_budget);
    }

    fn parts(
        &mut self,
        ui: &mut Ui,
        name: &str,
        headers: &Headers,
        body: Option<&RecordedBody>,
        left_out: bool,
    ) {
        let notice =
            |ui: &mut Ui, words: &str| kit::padded(ui, |ui| kit::banner(ui, Tone::Neutral, words, |_| ()));
        if left_out {
            let words = "Headers and bodies were not kept: the run had used up its room for them. Run this test alone to see them.";
            return notice(ui, words);
        }
        let on_headers = self.on_headers.get_or_insert(body.is_none());
        kit::bar(ui, |ui| {
            kit::tabs(ui, on_headers, &[(false, "Body"), (true, &format!("Headers\t{}", headers.len()))])
        });
        match body {
            _ if *on_headers => super::scrolled(ui, |ui| {
                kit::facts(ui, headers.iter().map(|(name, value)| (&**name, &**value)))
            }),
            None => kit::note(ui, "There is no body."),
            Some(body) if body.binary => {
                notice(ui, &format!("{} that are not text.", text::bytes(body.size)))
            }
            Some(body) => {
                if body.cut {
                    let (kept, whole) = (text::bytes(body.text.len() as u64), text::bytes(body.size));
                    notice(ui, &format!("The first {kept} of {whole} were kept."));
                }
                let content_type = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
                let content_type = content_type.map_or("", |(_, value)| value);
                self.body
                    .get_or_insert_with(|| BodyView::new(body.text.clone(), content_type))
                    .show(ui, name);
            }
        }
    }
}

/// A gRPC call is answered with HTTP's 200 however it went, so its own status stands in that place.
pub fn status_label(response: Option<&RecordedResponse>) -> (String, Tone) {
    let Some(response) = response else { return ("—".to_owned(), Tone::Danger) };
    match GrpcStatus::recorded(response) {
        Some(grpc) => (grpc.name().to_owned(), if grpc.code == 0 { Tone::Success } else { Tone::Danger }),
        None => (response.status.to_string(), kit::http_status_tone(response.status)),
    }
}

pub fn status_badge(ui: &mut Ui, response: &RecordedResponse) {
    let (status, tone) = status_label(Some(response));
    kit::badge(ui, &status, tone);
}

pub(super) fn request_line(ui: &mut Ui, exchange: &Exchange) {
    ui.horizontal(|ui| {
        if let Some(response) = &exchange.response {
            status_badge(ui, response);
        }
        let line = format!("{} {}", exchange.request.method, prefix(&exchange.request.url, 2_000));
        ui.add(Label::new(RichText::new(line).font(font::mono())).truncate());
    });
}

/// Each address that was asked, with the status that it answered.
pub fn redirects_view(ui: &mut Ui, exchange: &Exchange) {
    let urls =
        std::iter::once(&exchange.request.url).chain(exchange.redirects.iter().map(|redirect| &redirect.to));
    let mut statuses = exchange
        .redirects
        .iter()
        .map(|redirect| redirect.status)
        .chain(exchange.response.iter().map(|response| response.status));
    for url in urls {
        ui.horizontal_top(|ui| {
            match statuses.next() {
                Some(status) => kit::badge(ui, &status.to_string(), kit::http_status_tone(status)),
                None => kit::badge(ui, "No response", Tone::Danger),
            };
            ui.add(Label::new(RichText::new(prefix(url, 2_000)).font(font::mono())).wrap());
        });
    }
}

/// The phases of a request as a waterfall.
pub fn timing_view(ui: &mut Ui, timing: &Timing) {
    let (phases, colors) = (phases(timing), colors(ui));
    let total: f64 = phases.iter().map(|(_, ms)| ms).sum();
    let mut before = 0.0;
    for (row, (label, ms)) in phases.into_iter().chain([("Total", total)]).enumerate() {
        let (rect, response) =
            ui.allocate_exact_size(vec2(ui.available_width(), size::ROW - 4.0), Sense::hover());
        response.widget_info(|| {
            egui::WidgetInfo::labeled(egui::WidgetType::Label, true, format!("{label}: {}", duration(ms)))
        });
        let (name, track) = rect.split_left_right_at_x(rect.left() + 170.0);
        table::cell(ui, name, None, label, if ms > 0.0 { colors.text } else { colors.faint });
        let x = |ms: f64| track.left() + (track.width() - 70.0) * (ms / total.max(0.001)) as f32;
        if ms > 0.0 && row < phases.len() {
            let bar = Rect::from_x_y_ranges(
                x(before)..=x(before + ms).max(x(before) + 2.0),
                track.y_range().shrink(5.0),
            );
            ui.painter().rect_filled(bar, 2.0, colors.accent);
        }
        ui.painter().text(
            pos2(rect.right(), rect.center().y),
            Align2::RIGHT_CENTER,
            duration(ms),
            font::body(),
            colors.muted,
        );
        before += ms;
    }
    if timing.connect_ms == 0.0 {
        text::small(ui, "The connection was already open.");
    }
}
