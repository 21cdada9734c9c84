//! Inputs: text, a choice from a list, and on or off.

use egui::{
    Align, Align2, Frame, Id, Key, Margin, Rect, Response, ScrollArea, Sense, StrokeKind, TextBuffer,
    TextEdit, Ui, Vec2, WidgetInfo, WidgetType, pos2, vec2,
};

use crate::button::{focus_ring, paint_caret};
use crate::{Icon, KnownVariables, MenuItem, colors, font, icon, menu, size, text, variables};

/// A text input. It fills the free width unless given one.
#[must_use]
pub struct Field<'a> {
    name: &'a str,
    value: &'a mut String,
    hint: &'a str,
    icon: Option<Icon>,
    width: Option<f32>,
    rows: Option<usize>,
    mono: bool,
    password: bool,
    bare: bool,
    variables: Option<&'a KnownVariables>,
    suggestions: &'a [&'a str],
}

impl<'a> Field<'a> {
    /// `name` is the accessible name. It is not drawn: see [`crate::form_row`].
    pub fn new(name: &'a str, value: &'a mut String) -> Self {
        let (mono, password, bare) = (false, false, false);
        Self {
            name,
            value,
            hint: "",
            icon: None,
            width: None,
            rows: None,
            mono,
            password,
            bare,
            variables: None,
            suggestions: &[],
        }
    }

    pub fn hint(self, hint: &'a str) -> Self {
        Self { hint, ..self }
    }

    pub fn icon(self, icon: Icon) -> Self {
        Self { icon: Some(icon), ..self }
    }

    pub fn width(self, width: f32) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Several lines, for prose. Code belongs in a [`crate::Code`].
    pub fn rows(self, rows: usize) -> Self {
        Self { rows: Some(rows), ..self }
    }

    pub fn mono(self) -> Self {
        Self { mono: true, ..self }
    }

    pub fn password(self, password: bool) -> Self {
        Self { password, ..self }
    }

    /// No frame until it has the focus, as in a table's cell.
    pub fn bare(self) -> Self {
        Self { bare: true, ..self }
    }

    /// Colours, completes and explains `{{variables}}`.
    pub fn variables(self, variables: &'a KnownVariables) -> Self {
        Self { variables: Some(variables), ..self }
    }

    /// Usual values, which complete as the user types.
    pub fn suggestions(self, suggestions: &'a [&'a str]) -> Self {
        Self { suggestions, ..self }
    }

    /// Whether Enter was pressed in the field that gave `response`.
    pub fn submitted(response: &Response) -> bool {
        response.lost_focus() && response.ctx.input(|input| input.key_pressed(Key::Enter))
    }

    pub fn show(self, ui: &mut Ui) -> Response {
        let colors = colors(ui);
        let id: Id = ui.auto_id_with(self.name);
        let font = if self.mono { font::mono() } else { font::body() };
        let known = if self.password { None } else { self.variables };
        let help = variables::FieldHelp { variables: known, suggestions: self.suggestions };
        let completed = variables::take_keys(ui, id, self.value, &help);

        let focused = ui.memory(|memory| memory.has_focus(id));
        let margin = Margin { left: if self.icon.is_some() { 26 } else { 7 }, right: 7, top: 4, bottom: 4 };
        let (fill, border) = match (focused, self.bare) {
            (true, _) => (colors.field, colors.accent),
            (false, false) => (colors.field, colors.border_strong),
            (false, true) => Default::default(),
        };
        let frame =
            Frame::new().fill(fill).stroke((1.0, border)).corner_radius(size::RADIUS).inner_margin(margin);
        let wraps = self.rows.is_some();
        let mut layouter = |ui: &Ui, text: &dyn TextBuffer, width: f32| {
            let mut job = variables::coloured(text.as_str(), &font, colors, known);
            job.wrap.max_width = if wraps { width } else { f32::INFINITY };
            job.break_on_newline = wraps;
            job.keep_trailing_whitespace = true;
            ui.painter().layout_job(job)
        };
        let mut edit = match self.rows {
            Some(rows) => TextEdit::multiline(self.value).desired_rows(rows),
            None => TextEdit::singleline(self.value).vertical_align(Align::Center),
        };
        if known.is_some() {
            edit = edit.layouter(&mut layouter);
        }
        let output = edit
            .id(id)
            .font(font.clone())
            .frame(frame)
            .hint_text(self.hint.to_owned())
            .password(self.password)
            .desired_width(self.width.unwrap_or(f32::INFINITY))
            .min_size(vec2(0.0, size::CONTROL))
            .show(ui);
        let mut response = output.response.response.clone();
        ui.accesskit_node_builder(id, |node| node.set_label(self.name));
        if let Some(icon) = self.icon {
            text::paint_icon(ui, response.rect.left_center() + vec2(15.0, 0.0), icon, colors.faint);
        }
        if variables::assist(ui, &output, self.value, &help) || completed {
            response.mark_changed();
        }
        response
    }
}

/// The search box above a list.
pub fn filter_field(ui: &mut Ui, name: &str, value: &mut String) -> Response {
    Field::new(name, value).hint(name).icon(icon::MAGNIFYING_GLASS).show(ui)
}

/// A drop-down list named `name`. Returns whether the choice changed.
pub fn select<T: PartialEq + Clone>(
    ui: &mut Ui,
    name: &str,
    current: &mut T,
    choices: &[(T, impl AsRef<str>)],
) -> bool {
    let shown =
        choices.iter().find(|(value, _)| value == current).map_or("Choose…", |(_, label)| label.as_ref());
    let button = crate::Button::new(shown).caret().show(ui);
    ui.accesskit_node_builder(button.id, |node| {
        node.set_role(egui::accesskit::Role::ComboBox);
        node.set_label(name);
        node.set_value(shown);
    });
    let mut changed = false;
    menu(&button, |ui| {
        ScrollArea::vertical().max_height(360.0).show(ui, |ui| {
            for (value, label) in choices {
                if MenuItem::choice(label.as_ref(), value == current).clicked(ui) && value != current {
                    (*current, changed) = (value.clone(), true);
                }
            }
        });
    });
    changed
}

/// Text after a tab character in `label` is only read out, as in `"\tSend this header"`.
pub fn checkbox(ui: &mut Ui, checked: &mut bool, label: &str) -> Response {
    let colors = colors(ui);
    let (mark, response) = toggle(ui, checked, label, Vec2::splat(15.0));
    if *checked {
        ui.painter().rect_filled(mark, 4.0, colors.accent_fill);
        paint_caret(ui, mark.center(), icon::CHECK, colors.on_accent);
    } else {
        let border = if response.hovered() { colors.accent } else { colors.faint };
        ui.painter().rect(mark, 4.0, colors.field, (1.0, border), StrokeKind::Inside);
    }
    response
}

/// For something that takes effect at once.
pub fn switch(ui: &mut Ui, on: &mut bool, label: &str) -> Response {
    let colors = colors(ui);
    let (track, response) = toggle(ui, on, label, vec2(28.0, 16.0));
    let x = egui::lerp(track.left() + 8.0..=track.right() - 8.0, ui.animate_bool(response.id, *on));
    ui.painter().rect_filled(track, 8.0, if *on { colors.accent_fill } else { colors.border_strong });
    ui.painter().circle_filled(pos2(x, track.center().y), 6.0, colors.on_accent);
    response
}

fn toggle(ui: &mut Ui, on: &mut bool, label: &str, mark: Vec2) -> (Rect, Response) {
    let shown = label.split('\t').next().unwrap_or_default();
    let gap = if shown.is_empty() { 0.0 } else { 7.0 };
    let name = text::line(ui, shown, font::body(), colors(ui).text, ui.available_width() - mark.x - gap);
    let (rect, mut response) =
        ui.allocate_exact_size(vec2(mark.x + gap + name.size().x, 22.0), Sense::click());
    if response.clicked() {
        *on = !*on;
        response.mark_changed();
    }
    response.widget_info(|| {
        WidgetInfo::selected(WidgetType::Checkbox, ui.is_enabled(), *on, label.replace('\t', ""))
    });
    let mark = Align2::LEFT_CENTER.anchor_size(rect.left_center(), mark);
    if !shown.is_empty() {
        text::paint_line(ui, mark.right_center() + vec2(gap, 0.0), name);
    }
    focus_ring(ui, &response, mark.expand(3.0));
    (mark, response)
}
