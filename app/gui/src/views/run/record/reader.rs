//! Reads a record in short turns, so that a long search never holds up scrolling.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use testpion_format::Result;
use testpion_format::result::Status;
use testpion_ops::CancellationToken;
use testpion_ops::facade::store::runs::{ResultFilter, Results, Run, RunState};
use testpion_report::Filter;

use super::digest::Digest;
use super::{Line, Page, Pick, Picked, Snapshot, Wanted, unreadable};

/// How often a live run's view moves on.
const LIVE_INTERVAL: Duration = Duration::from_millis(80);
const TURN: Duration = Duration::from_millis(120);
/// The first answer to a new wish comes within a frame.
const FIRST_TURN: Duration = Duration::from_millis(6);
/// Results between two looks at the clock.
const BATCH: usize = 64;

pub(super) struct Reader {
    run: Run,
    results: Results,
    search: Search,
    digest: Digest,
    /// The lines of the last page, by position.
    lines: HashMap<usize, Arc<Line>>,
    picked: Option<Picked>,
}

#[derive(Default)]
struct Search {
    filter: Filter,
    found: Vec<usize>,
    /// The position that is to be looked at next.
    next: usize,
}

pub(super) struct Turn<'a> {
    end: Instant,
    hurry: &'a CancellationToken,
}

impl Turn<'_> {
    fn is_over(&self) -> bool {
        Instant::now() >= self.end || self.hurry.is_cancelled()
    }

    /// Moves `next` towards `end` until the turn is over, and by one batch at least.
    pub fn advance(&self, next: &mut usize, end: usize, mut visit: impl FnMut(usize)) {
        while *next < end {
            let batch = *next..end.min(*next + BATCH);
            *next = batch.end;
            for position in batch {
                visit(position);
            }
            if self.is_over() {
                break;
            }
        }
    }
}

impl Reader {
    pub fn open(run: Run) -> Result<Self> {
        let results = run.results()?;
        let (search, digest, lines) = Default::default();
        Ok(Self { run, results, search, digest, lines, picked: None })
    }

    pub fn read(&mut self, wanted: &Wanted, is_new: bool, hurry: &CancellationToken) -> Result<Snapshot> {
        if self.run.state == RunState::Running {
            // The state first: once it says that the run is over, the results that follow are all.
            self.run.state = self.wait_for_news(is_new, hurry)?;
            self.results.refresh()?;
        }
        let turn = Turn { end: Instant::now() + if is_new { FIRST_TURN } else { TURN }, hurry };
        let searched = self.search(&wanted.filter, &turn)?;
        let is_live = self.run.state == RunState::Running;
        let figures = self.digest.read(&mut self.results, wanted.figure.as_ref(), &turn);
        self.pick(wanted.pick.as_ref())?;
        let mut run = self.run.clone();
        run.summary = run.summary.or_else(|| Some(self.results.counts()));
        let is_moving = is_live || searched.is_some() || figures.is_moving;
        Ok(Snapshot {
            run,
            lines: self.page(wanted),
            searched,
            picked: self.picked.clone(),
            figures,
            is_moving,
        })
    }

    fn wait_for_news(&mut self, is_new: bool, hurry: &CancellationToken) -> Result<RunState> {
        let pause = Turn { end: Instant::now() + LIVE_INTERVAL, hurry };
        while !(is_new || pause.is_over()) {
            std::thread::sleep(LIVE_INTERVAL / 16);
        }
        let Run { state, summary, .. } = Run::open(self.run.folder.clone())?;
        self.run.summary = summary;
        Ok(state)
    }

    /// Gives the share of the run that was searched, unless that is all.
    fn search(&mut self, filter: &Filter, turn: &Turn<'_>) -> Result<Option<f32>> {
        let (search, total) = (&mut self.search, self.results.len());
        if search.filter != *filter {
            *search =
                Search { filter: filter.clone(), found: Vec::new(), next: filter.first_position() as usize };
        }
        if filter.is_empty() || search.next >= total {
            return Ok(None);
        }
        if filter.text.trim().is_empty() && filter.facet.is_none() {
            (search.found, search.next) = (self.results.select(&by_status(&filter.statuses))?, total);
        }
        turn.advance(&mut search.next, total, |position| {
            if self.results.get(position).is_ok_and(|result| filter.matches(&result)) {
                search.found.push(position);
            }
        });
        Ok((search.next < total).then(|| search.next as f32 / total as f32))
    }

    fn page(&mut self, wanted: &Wanted) -> Page<Arc<Line>> {
        let found = (!wanted.filter.is_empty()).then_some(&self.search.found);
        let page = Page::read(found.map_or(self.results.len(), Vec::len), &wanted.lines, |index| {
            let position = found.map_or(index, |found| found[index]);
            let known = self.lines.remove(&position);
            known.unwrap_or_else(|| Arc::new(Line::of(position, self.results.get(position))))
        });
        self.lines = page.rows.iter().map(|line| (line.position, Arc::clone(line))).collect();
        page
    }

    fn pick(&mut self, pick: Option<&Pick>) -> Result<()> {
        if self.picked.as_ref().map(|picked| &picked.by) == pick {
            return Ok(());
        }
        let position = match pick {
            None => None,
            Some(Pick::Position(position)) => Some(*position),
            Some(Pick::Test(test)) => self.results.find(test)?.map(|(position, _)| position),
            Some(Pick::Telling) => {
                let failures = self.results.select(&by_status(&[Status::Failed, Status::Error]))?;
                let is_over = self.run.state != RunState::Running && !self.results.is_empty();
                failures.first().copied().or(is_over.then_some(0))
            }
        };
        self.picked = pick.zip(position).map(|(pick, position)| Picked {
            by: pick.clone(),
            position,
            result: Arc::new(self.results.get(position).unwrap_or_else(unreadable)),
        });
        Ok(())
    }
}

fn by_status(statuses: &[Status]) -> ResultFilter {
    ResultFilter { status: statuses.to_vec(), ..ResultFilter::default() }
}
