//! The charts, timeline and grids of a record, worked out while one of them is on show.

use std::sync::Arc;
use std::time::Instant;

use testpion_ops::facade::store::runs::Results;
use testpion_report::breakdown::{Charts, Counts};
use testpion_report::grid::Row;
use testpion_report::matrix::Differences;
use testpion_report::{Breakdown, Matrix, RowGrid, Timeline, TimelineBuilder};

use super::reader::Turn;
use super::{Figure, GridOrder, Page};

/// Read with no figure on show, to learn whether the run has rows or environments.
const GLANCE: usize = 1_000;

#[derive(Clone, Default)]
pub struct Figures {
    pub has_rows: bool,
    pub has_environments: bool,
    /// How much of the run was read, while that is not all.
    pub read: Option<f32>,
    pub charts: Option<Arc<Charts>>,
    pub timeline: Option<Arc<Timeline>>,
    pub environments: Option<Arc<Environments>>,
    pub grid: Option<GridPage>,
    pub(super) is_moving: bool,
}

pub struct Environments {
    pub matrix: Matrix,
    /// For each step of the matrix.
    pub differences: Vec<Differences>,
}

#[derive(Clone)]
pub struct GridPage {
    /// Each name, and the length of the longest cell.
    pub columns: Vec<(String, usize)>,
    pub counts: Counts,
    pub is_cut: bool,
    pub rows: Page<Row>,
}

#[derive(Default)]
pub(super) struct Digest {
    next: usize,
    breakdown: Breakdown,
    timeline: TimelineBuilder,
    matrix: Matrix,
    grid: RowGrid,
    arranged: Option<Arranged>,
}

struct Arranged {
    order: GridOrder,
    places: Vec<u32>,
    counts: Counts,
    /// How many results it stands for.
    results: usize,
    /// Sorting a long grid takes a while, so a growing one is not sorted again before this.
    again: Instant,
}

impl Digest {
    pub fn read(&mut self, results: &mut Results, figure: Option<&Figure>, turn: &Turn<'_>) -> Figures {
        let end = if figure.is_some() { results.len() } else { results.len().min(GLANCE) };
        turn.advance(&mut self.next, end, |position| {
            let result = results.get(position).unwrap_or_else(super::unreadable);
            self.breakdown.add(&result);
            self.timeline.add(&result);
            self.matrix.add(&result);
            self.grid.add(&result);
        });
        let mut figures = Figures {
            has_rows: !self.grid.rows().is_empty(),
            has_environments: self.matrix.environments().len() > 0,
            read: (figure.is_some() && self.next < end).then(|| self.next as f32 / end as f32),
            is_moving: self.next < end,
            ..Figures::default()
        };
        match figure {
            None => {}
            Some(Figure::Charts) => figures.charts = Some(self.breakdown.charts().into()),
            Some(Figure::Timeline) => figures.timeline = Some(self.timeline.build().into()),
            Some(Figure::Environments) => {
                let differences = self.matrix.rows().map(|row| row.differences()).collect();
                figures.environments = Some(Environments { matrix: self.matrix.clone(), differences }.into());
            }
            Some(Figure::Grid(order, span)) => {
                let kept = self.arranged.take().filter(|kept| {
                    kept.order == *order && (kept.results == self.next || Instant::now() < kept.again)
                });
                let arranged = kept.unwrap_or_else(|| self.arrange(order));
                let row = |index: usize| self.grid.rows()[arranged.places[index] as usize].clone();
                figures.is_moving |= arranged.results < self.next;
                figures.grid = Some(GridPage {
                    columns: self.grid.columns().map(str::to_owned).zip(self.grid.column_lengths()).collect(),
                    counts: arranged.counts,
                    is_cut: self.grid.is_cut(),
                    rows: Page::read(arranged.places.len(), span, row),
                });
                self.arranged = Some(arranged);
            }
        }
        figures
    }

    fn arrange(&self, order: &GridOrder) -> Arranged {
        let began = Instant::now();
        let places = self.grid.arrange(order.words.trim(), order.key, order.descending);
        let (counts, again) = (self.grid.counts(), Instant::now() + 4 * began.elapsed());
        Arranged { order: order.clone(), places, counts, results: self.next, again }
    }
}
