//! The list of a run's results, and its filters.

use egui::Ui;
use testpion_format::result::Status;
use testpion_kit::{self as kit, Button, Field, List, Row, Tone, icon, text};
use testpion_report::Filter;
use testpion_report::display::{counted, number};

use super::record::{Line, Snapshot, Span};
use super::{RunPanel, is_live};
use crate::Shell;

impl RunPanel {
    /// From right to left.
    pub(super) fn result_filters(&mut self, ui: &mut Ui, snapshot: &Snapshot) {
        let mut filter = self.wanted.filter.clone();
        let width = (ui.available_width() - 260.0).clamp(90.0, 220.0);
        Field::new("Filter results", &mut filter.text)
            .hint("Filter")
            .icon(icon::MAGNIFYING_GLASS)
            .width(width)
            .show(ui);
        let choices = [
            (Vec::new(), "All"),
            (vec![Status::Failed, Status::Error], "Failures"),
            (vec![Status::Passed], "Passes"),
            (vec![Status::Skipped], "Skips"),
        ];
        let shown = if snapshot.counts().skipped > 0 { &choices[..] } else { &choices[..3] };
        kit::segmented(ui, &mut filter.statuses, shown);
        if filter != self.wanted.filter {
            self.narrow(filter);
        }
    }

    pub(super) fn results(&mut self, ui: &mut Ui, snapshot: &Snapshot, shell: &mut Shell) {
        let (page, live) = (&snapshot.lines, is_live(snapshot));
        if !self.wanted.filter.is_empty() {
            kit::bar(ui, |ui| self.filter_notice(ui, snapshot));
        } else if page.total == 0 && !live {
            let advice = "No test was selected. Check the file, the folder or the filters of the run.";
            return kit::empty_state(ui, icon::LIST_CHECKS, "Nothing ran", advice, |_| ());
        }
        let picked = self.details.as_ref().map(|(position, _)| *position);
        self.reveal |= self.listed_in.replace(ui.id()).is_some_and(|before| before != ui.id());
        let is_wanted = picked.is_some() && !live && std::mem::take(&mut self.reveal);
        let reveal = if is_wanted && self.wanted.filter.is_empty() { picked } else { None };
        ui.add_space(kit::space::XS);
        let list = List::new(("results", self.searches), page.total).follow_end(live).reveal(reveal);
        let visible = list.show(ui, |ui, index| {
            if let Some(line) = page.get(index) {
                self.line(ui, line, shell);
            }
        });
        let follows = live && visible.end == page.total;
        self.wanted.lines = Span::around(visible, follows);
    }

    fn filter_notice(&mut self, ui: &mut Ui, snapshot: &Snapshot) {
        if let Some(facet) = &self.wanted.filter.facet {
            kit::badge(ui, &facet.label(), Tone::Accent);
        }
        let found = number(snapshot.lines.total as u64);
        text::muted(ui, format!("{found} of {}", counted(snapshot.counts().total(), "result")));
        if kit::right(ui, |ui| Button::ghost("Show all").clicked(ui)) {
            self.narrow(Filter::default());
        }
    }

    fn line(&mut self, ui: &mut Ui, line: &Line, shell: &mut Shell) {
        let position = line.position as u64;
        let mut row = Row::new(&line.title)
            .status(line.status)
            .tag(&line.tag.0, line.tag.1)
            .detail(&line.detail)
            .trailing(&line.time)
            .selected(self.is_selected(position));
        if !line.remarks.is_empty() {
            row = row.badge(&line.remarks, Tone::Neutral);
        }
        let response = row.show(ui);
        if response.clicked() || response.secondary_clicked() || response.gained_focus() {
            self.select(position);
        }
        if response.clicked() {
            response.request_focus();
        }
        kit::context_menu(&response, |ui| match &self.details {
            Some((shown, details)) if *shown == line.position => details.menu(ui, shell),
            _ => drop(kit::spinner(ui)),
        });
    }
}
