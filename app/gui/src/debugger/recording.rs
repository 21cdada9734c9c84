//! One capture on screen: its toolbar, its grid and the exchange that is picked.

use std::sync::Arc;

use egui::Ui;
use testpion_kit::{self as kit, Button, Field, Split, Tone, icon, text};
use testpion_ops::debugger::{Session, Status};
use testpion_report::display::{counted, number};

use super::details::Details;
use super::grid::Grid;
use super::held::Breakpoint;
use super::{Command, rules};
use crate::Shell;

pub struct Recording {
    pub session: Arc<Session>,
    pub grid: Grid,
    details: Details,
    share: f32,
}

impl Recording {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session, grid: Grid::default(), details: Details::default(), share: 0.42 }
    }

    pub fn show(&mut self, ui: &mut Ui, rule_count: usize, held: &mut Breakpoint, shell: &mut Shell) {
        let status = self.session.status();
        self.grid.catch_up(&self.session, ui);
        kit::bar(ui, |ui| self.toolbar(ui, &status, rule_count, shell));
        if let Some(error) = self.session.capture.failure() {
            kit::padded(ui, |ui| shell.error_banner(ui, &error));
        }
        held.banner(ui, &self.session);
        if status.exchanges == 0 {
            return waiting(ui, &status);
        }
        kit::bar(ui, |ui| self.filter(ui, &status));
        if self.grid.picked().is_empty() {
            return self.grid.show(ui, &self.session, status.url.is_some(), shell);
        }
        let Split { mut first, mut second } = Split::stacked(ui, &mut self.share);
        self.grid.show(&mut first, &self.session, false, shell);
        self.details.show(&mut second, &self.session, self.grid.picked(), shell);
    }

    fn toolbar(&self, ui: &mut Ui, status: &Status, rule_count: usize, shell: &mut Shell) {
        if let Some(url) = &status.url {
            if Button::new("Stop").icon(icon::STOP).clicked(ui) {
                shell.queue(Command::Stop);
            }
            text::mono(ui, url);
            kit::copy_button(ui, "Copy the address", || url.clone());
        } else {
            text::strong(ui, super::title(&status.capture));
        }
        kit::right(ui, |ui| {
            let picked = self.grid.picked();
            let is_some = picked.len() > 1;
            let label = if is_some {
                format!("Make a flow of {}", number(picked.len() as u64))
            } else {
                "Make a flow".into()
            };
            if Button::primary(&label).icon(icon::FLOW_ARROW).enabled(self.grid.count() > 0).clicked(ui) {
                shell.queue(Command::MakeFlow(if is_some {
                    picked.iter().copied().collect()
                } else {
                    Vec::new()
                }));
            }
            if status.url.is_some() {
                rules::button(ui, rule_count, shell);
            }
        });
    }

    fn filter(&mut self, ui: &mut Ui, status: &Status) {
        let width = (ui.available_width() - 190.0).clamp(90.0, 360.0);
        let field =
            Field::new("Filter exchanges", &mut self.grid.filter).icon(icon::MAGNIFYING_GLASS).width(width);
        if field.hint("Filter: post, 5xx, /orders, -health").show(ui).changed() {
            self.grid.filter_again();
            ui.ctx().request_repaint();
        }
        let all = counted(status.exchanges as u64, "exchange");
        let is_filtered = !self.grid.filter.trim().is_empty();
        text::muted(
            ui,
            if is_filtered { format!("{} of {all}", number(self.grid.count() as u64)) } else { all },
        );
    }
}

fn waiting(ui: &mut Ui, status: &Status) {
    let Some(url) = &status.url else {
        return kit::empty_state(
            ui,
            icon::WAVEFORM,
            "Nothing was recorded",
            "Start a new recording with the + button.",
            |_| (),
        );
    };
    let advice = match &status.target {
        Some(target) => {
            format!("Point your app or browser at {url} in place of {target}, and use it as usual.")
        }
        None => format!("Set {url} as your program's HTTP proxy, and use it as usual."),
    };
    kit::empty_state(ui, icon::RECORD, "Waiting for requests", &advice, |ui| {
        if !status.variables.is_empty()
            && Button::new("Copy the variables for a shell").icon(icon::COPY).clicked(ui)
        {
            ui.copy_text(status.shell_lines());
        }
        match &status.certificate {
            Some(root) if Button::new("Copy the certificate's path").icon(icon::COPY).clicked(ui) => {
                ui.copy_text(root.display().to_string());
            }
            None if status.target.is_none() => drop(text::toned(ui, "HTTPS passes unread.", Tone::Neutral)),
            _ => {}
        }
    });
}
