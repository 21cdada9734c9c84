//! One run, live or over: its results bar, and its results as a list, grids, a timeline and charts.

mod charts;
mod data_grid;
mod environments;
mod header;
mod record;
mod results;
mod timeline;

use std::sync::Arc;

use egui::{Panel, Ui};
use testpion_kit::{self as kit, Tone, colors, icon, panel_frame, text};
use testpion_ops::facade::store::runs::RunState;
use testpion_report::{Facet, Filter};

use self::record::{Figure, GridOrder, Pick, Record, Snapshot, Span, Wanted};
use super::ResultDetails;
use crate::commands::runs::Focus;
use crate::{Shell, fill};

/// In a narrower panel the details go below the results.
const SIDE_BY_SIDE: f32 = 760.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Tab {
    Results,
    Data,
    Environments,
    Timeline,
    Charts,
}

/// Make it once and keep it. It fills the free space.
pub struct RunPanel {
    record: Record,
    wanted: Wanted,
    /// `None` until the user chooses; a run with data or environments opens on its grid.
    tab: Option<Tab>,
    details: Option<(usize, ResultDetails)>,
    history_first: bool,
    /// The list is to scroll to the picked result.
    reveal: bool,
    /// Each view that shows the panel scrolls its list by itself.
    listed_in: Option<egui::Id>,
    /// Counts changes of the filter, each of which starts the list at its top.
    searches: u32,
    grid_order: GridOrder,
    grid_span: Span,
    only_differences: bool,
    only_critical: bool,
    closable: bool,
}

impl RunPanel {
    pub fn new(run_id: impl Into<String>) -> Self {
        Self {
            record: Record::new(run_id.into()),
            wanted: Wanted { pick: Some(Pick::Telling), ..Wanted::default() },
            tab: None,
            details: None,
            history_first: false,
            reveal: true,
            listed_in: None,
            searches: 0,
            grid_order: GridOrder::default(),
            grid_span: Span::default(),
            only_differences: false,
            only_critical: false,
            closable: false,
        }
    }

    /// With a button that closes it in the Runs view.
    pub fn closable(mut self) -> Self {
        self.closable = true;
        self
    }

    pub fn run_id(&self) -> &str {
        &self.record.run_id
    }

    pub fn focus(&mut self, focus: Focus) {
        self.history_first = matches!(focus, Focus::History(_));
        self.wanted.pick = Some(match focus {
            Focus::Test(test) | Focus::History(test) => Pick::Test(test),
            Focus::Position(position) => Pick::Position(position),
            Focus::Charts => return self.tab = Some(Tab::Charts),
        });
        self.narrow(Filter::default());
        (self.details, self.reveal) = (None, true);
        self.take_pick();
    }

    /// Shows the results that pass `filter`.
    fn narrow(&mut self, filter: Filter) {
        (self.wanted.filter, self.wanted.lines) = (filter, Span::default());
        (self.tab, self.searches) = (Some(Tab::Results), self.searches + 1);
    }

    fn narrow_to(&mut self, facet: Facet) {
        self.narrow(Filter { facet: Some(facet), ..Filter::default() });
    }

    fn select(&mut self, position: u64) {
        self.wanted.pick = Some(Pick::Position(position as usize));
        (self.reveal, self.history_first) = (false, false);
    }

    fn is_selected(&self, position: u64) -> bool {
        let selected = match self.wanted.pick {
            Some(Pick::Position(position)) => Some(position),
            Some(Pick::Telling)
                if matches!(self.wanted.figure, Some(Figure::Grid(..) | Figure::Environments)) =>
            {
                None
            }
            _ => self.details.as_ref().map(|(position, _)| *position),
        };
        selected == Some(position as usize)
    }

    fn take_pick(&mut self) {
        let picked = self.record.snapshot.as_ref().and_then(|snapshot| snapshot.picked.as_ref());
        let Some(picked) = picked.filter(|picked| Some(&picked.by) == self.wanted.pick.as_ref()) else {
            return;
        };
        if self.details.as_ref().is_none_or(|(position, _)| *position != picked.position) {
            let details = ResultDetails::new(Arc::clone(&picked.result), Some(self.record.run_id.clone()));
            let details = match &self.details {
                _ if self.history_first => details.on_history(),
                Some((_, before)) => details.on_tab_of(before),
                None => details,
            };
            self.details = Some((picked.position, details));
        }
    }

    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if self.record.receive() {
            self.take_pick();
        }
        match (self.record.error.clone(), self.record.snapshot.clone()) {
            (Some(error), _) => {
                kit::empty_state(ui, icon::WARNING, "This run cannot be shown", &error.message, |_| ());
            }
            (None, Some(snapshot)) => {
                let id = ("run", self.record.run_id.clone());
                fill(ui, id, |ui| self.show_snapshot(ui, &snapshot, shell));
            }
            (None, None) => drop(kit::padded(ui, kit::spinner)),
        }
        self.record.ask(&self.wanted, shell);
    }

    fn show_snapshot(&mut self, ui: &mut Ui, snapshot: &Snapshot, shell: &mut Shell) {
        header::show(ui, snapshot, self.closable, shell);
        let tab = self.tabs(ui, snapshot, shell);
        if tab == Tab::Results || tab != Tab::Charts && self.wanted.pick != Some(Pick::Telling) {
            self.show_details(ui, shell);
        }
        let figures = &snapshot.figures;
        fill(ui, "figure", |ui| match tab {
            Tab::Results => self.results(ui, snapshot, shell),
            Tab::Data => {
                if let Some(grid) = &figures.grid {
                    self.data_grid(ui, grid, is_live(snapshot));
                }
            }
            Tab::Environments => {
                if let Some(it) = &figures.environments {
                    self.environments(ui, it);
                }
            }
            Tab::Timeline => {
                if let Some(timeline) = &figures.timeline {
                    self.timeline(ui, timeline);
                }
            }
            Tab::Charts => {
                if let Some(charts) = &figures.charts {
                    self.charts(ui, charts, &snapshot.run);
                }
            }
        });
        self.wanted.figure = match self.tab.unwrap_or(tab) {
            Tab::Results => None,
            Tab::Data => Some(Figure::Grid(self.grid_order.clone(), self.grid_span.clone())),
            Tab::Environments => Some(Figure::Environments),
            Tab::Timeline => Some(Figure::Timeline),
            Tab::Charts => Some(Figure::Charts),
        };
        if self.tab.is_some_and(|chosen| chosen != tab) {
            ui.request_repaint();
        }
    }

    fn tabs(&mut self, ui: &mut Ui, snapshot: &Snapshot, shell: &mut Shell) -> Tab {
        let figures = &snapshot.figures;
        let choices = [
            Some((Tab::Results, "Results")),
            figures.has_rows.then_some((Tab::Data, "Data")),
            figures.has_environments.then_some((Tab::Environments, "Environments")),
            Some((Tab::Timeline, "Timeline")),
            Some((Tab::Charts, "Charts")),
        ];
        let mut tab = self.tab.unwrap_or(if figures.has_environments {
            Tab::Environments
        } else if figures.has_rows && snapshot.run.info.request.get("data").is_some() {
            Tab::Data
        } else {
            Tab::Results
        });
        kit::bar(ui, |ui| {
            if kit::tabs(ui, &mut tab, &choices.into_iter().flatten().collect::<Vec<_>>()) {
                self.tab = Some(tab);
                // A grid or a timeline starts with the whole width.
                if !matches!(tab, Tab::Results | Tab::Charts) {
                    self.close_details();
                }
            }
            kit::right(ui, |ui| {
                match tab {
                    Tab::Results => self.result_filters(ui, snapshot),
                    Tab::Data => self.data_filter(ui),
                    Tab::Environments => {
                        kit::checkbox(ui, &mut self.only_differences, "Only differences");
                    }
                    Tab::Timeline => self.timeline_controls(ui, shell),
                    Tab::Charts => {}
                }
                if let Some(share) = snapshot.searched.or(figures.read) {
                    kit::progress(ui, 60.0, &[(share, Tone::Accent)]);
                    text::small(ui, "Reading");
                }
            });
        });
        tab
    }

    fn show_details(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let Some((position, details)) = &mut self.details else { return };
        let room = ui.available_size();
        let panel = if room.x >= SIDE_BY_SIDE {
            Panel::right("details beside").default_size(room.x * 0.48).size_range(320.0..=room.x - 240.0)
        } else {
            Panel::bottom("details below").default_size(room.y * 0.55).size_range(0.0..=room.y * 0.85)
        };
        let mut closed = false;
        panel.frame(panel_frame(colors(ui).canvas)).resizable(true).show(ui, |ui| {
            fill(ui, *position, |ui| closed = details.show_closable(ui, shell));
        });
        if closed {
            self.close_details();
        }
    }

    fn close_details(&mut self) {
        (self.details, self.wanted.pick) = (None, None);
    }
}

fn is_live(snapshot: &Snapshot) -> bool {
    snapshot.run.state == RunState::Running
}
