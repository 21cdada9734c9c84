//! Labels in the window's text styles, and the way that it writes times and sizes.

use std::sync::Arc;

use egui::text::{LayoutJob, TextWrapping};
use egui::{Align2, Color32, FontId, Galley, Pos2, Response, RichText, Sense, Ui, Vec2};
use testpion_format::words;

pub use crate::advice::{advice, fault};
use crate::{Icon, Tone, colors, font, size};

fn styled(ui: &mut Ui, text: impl Into<String>, font: FontId, color: Color32) -> Response {
    let text = text.into();
    // Only the monospace style is for data, which stays as it is.
    let text = if text.contains('`') && font != font::mono() { without_backticks(&text) } else { text };
    ui.label(RichText::new(text).font(font).color(color))
}

pub fn title(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::title(), colors(ui).text)
}

pub fn heading(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::heading(), colors(ui).text)
}

pub fn strong(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::strong(), colors(ui).text)
}

pub fn body(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::body(), colors(ui).text)
}

pub fn muted(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::body(), colors(ui).muted)
}

pub fn small(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::small(), colors(ui).faint)
}

/// The small heading of a group.
pub fn label(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::semibold(12.0), colors(ui).muted)
}

/// Where something is, then its name, at the left of the free width.
pub fn breadcrumb<'a>(ui: &mut Ui, parts: impl IntoIterator<Item = &'a str>) {
    let mut parts: Vec<_> = parts.into_iter().collect();
    let (rect, _) = ui.allocate_exact_size(Vec2::new(ui.available_width(), size::CONTROL), Sense::hover());
    let name = line(ui, parts.pop().unwrap_or_default(), font::strong(), colors(ui).text, rect.width());
    let place: String = parts.into_iter().flat_map(|part| [part, "  /  "]).collect();
    let place = line(ui, &place, font::body(), colors(ui).faint, rect.width() - name.size().x);
    let end = paint_line(ui, rect.left_center(), place);
    paint_line(ui, Pos2::new(end, rect.center().y), name);
}

pub fn mono(ui: &mut Ui, text: impl Into<String>) -> Response {
    styled(ui, text, font::mono(), colors(ui).text)
}

pub fn toned(ui: &mut Ui, text: impl Into<String>, tone: Tone) -> Response {
    styled(ui, text, font::body(), colors(ui).tone(tone))
}

pub fn icon(ui: &mut Ui, icon: Icon, tone: Tone) -> Response {
    let (rect, response) = ui.allocate_exact_size(Vec2::splat(size::ICON + 1.0), Sense::hover());
    paint_icon(ui, rect.center(), icon, colors(ui).tone(tone));
    response
}

pub fn paint_icon(ui: &Ui, center: Pos2, icon: Icon, color: Color32) {
    ui.painter().text(center, Align2::CENTER_CENTER, icon, font::icon(size::ICON), color);
}

/// One line, ending in `…` where it does not fit. Cheap for text of any length.
pub fn line(ui: &Ui, text: &str, font: FontId, color: Color32, width: f32) -> Arc<Galley> {
    let shown = words::prefix(text, 600).replace(['\n', '\r', '\t'], " ");
    let mut job = LayoutJob::simple_singleline(shown, font, color);
    job.wrap = TextWrapping::truncate_at_width(width.max(0.0));
    ui.painter().layout_job(job)
}

/// Paints from the middle of the left edge, and gives the x where the text ends.
pub fn paint_line(ui: &Ui, left_center: Pos2, galley: Arc<Galley>) -> f32 {
    let size = galley.size();
    ui.painter().galley(left_center - Vec2::new(0.0, size.y / 2.0), galley, colors(ui).text);
    left_center.x + size.x
}

/// "0.4 ms", "82 ms", "1.25 s", "3 min 5 s".
pub fn millis(ms: f64) -> String {
    match ms {
        ..9.95 => format!("{ms:.1} ms"),
        ..999.5 => format!("{ms:.0} ms"),
        ..60_000.0 => format!("{:.2} s", ms / 1000.0),
        _ => format!("{} min {} s", ms as u64 / 60_000, ms as u64 / 1000 % 60),
    }
}

pub fn bytes(count: u64) -> String {
    match count {
        ..1000 => format!("{count} B"),
        1000..1_000_000 => format!("{:.1} KB", count as f64 / 1e3),
        _ => format!("{:.1} MB", count as f64 / 1e6),
    }
}

/// "Mar 1, 10:04:00", in this computer's time zone.
pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%b %-d, %H:%M:%S").to_string()
}

/// "just now", "5 min ago", "3 h ago", "2 days ago".
pub fn ago(time: jiff::Timestamp) -> String {
    match jiff::Timestamp::now().duration_since(time).as_secs() {
        ..60 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..86_400 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} ago", words::count(seconds as u64 / 86_400, "day")),
    }
}

/// Messages mark a name with backticks, as in a terminal. The window puts it in quotes.
pub fn without_backticks(message: &str) -> String {
    if message.matches('`').count() % 2 == 1 {
        return message.to_owned();
    }
    let mut plain = String::with_capacity(message.len());
    for (index, part) in message.split('`').enumerate() {
        if index > 0 {
            plain.push(if index % 2 == 1 { '“' } else { '”' });
        }
        plain.push_str(part);
    }
    plain
}
