//! Automatic layout: a column for each depth of dependency, ordered so that few edges cross.

use std::collections::{HashMap, HashSet};

use super::{Flow, Point};

pub const COLUMN_STEP: i32 = 260;
pub const ROW_STEP: i32 = 140;
/// Passes that pull each card toward its neighbours: forward, backward, and forward last.
const SWEEPS: usize = 5;
/// A thin flow wraps after this many columns, as text does, so that a window shows all of it.
const LINE_COLUMNS: usize = 4;
/// Room for the edge that leads back to the start of the next line.
const LINE_GAP: i32 = 30;

impl Flow {
    /// A place for each step, whatever the file's layout says.
    pub fn arranged(&self) -> Vec<Point> {
        let mut depths = vec![0; self.steps.len()];
        for step in self.order() {
            depths[step] =
                self.steps[step].waits_for.iter().map(|&earlier| depths[earlier] + 1).max().unwrap_or(0);
        }
        // Finally steps run after all the others, one at a time.
        let (last, ordinary): (Vec<_>, Vec<_>) =
            (0..depths.len()).partition(|&step| self.steps[step].step.finally);
        let after_all = ordinary.iter().map(|&step| depths[step] + 1).max().unwrap_or(0);
        for (position, &step) in last.iter().enumerate() {
            depths[step] = after_all + position;
        }

        let mut columns = vec![Vec::new(); depths.iter().max().map_or(0, |deepest| deepest + 1)];
        for (step, &depth) in depths.iter().enumerate() {
            columns[depth].push(step);
        }
        let mut rows = vec![0.0; depths.len()];
        for column in &columns {
            for (row, &step) in column.iter().enumerate() {
                rows[step] = row as f32;
            }
        }
        let dependants = self.dependants();
        for sweep in 0..SWEEPS {
            let is_forward = sweep % 2 == 0;
            for position in 0..columns.len() {
                let column = &columns[if is_forward { position } else { columns.len() - 1 - position }];
                let neighbours =
                    |step: usize| if is_forward { &self.steps[step].waits_for } else { &dependants[step] };
                let wanted = column.iter().map(|&step| {
                    let pull = mean(neighbours(step).iter().map(|&other| rows[other]));
                    (step, pull.unwrap_or(rows[step]))
                });
                for (step, row) in spread(self.sorted(wanted.collect())) {
                    rows[step] = row;
                }
            }
        }
        let top = rows.iter().copied().fold(f32::INFINITY, f32::min);
        let y = |row: f32| ((row - top) * 2.0 + 0.01).round() as i32 * ROW_STEP / 2;
        let bottom = rows.iter().map(|&row| y(row)).max().unwrap_or(0);
        let per_line = if bottom <= ROW_STEP { LINE_COLUMNS } else { usize::MAX };
        let place = |(&depth, row): (&usize, f32)| {
            let (line, column) = ((depth / per_line) as i32, (depth % per_line) as i32);
            [column * COLUMN_STEP, y(row) + line * (bottom + ROW_STEP + LINE_GAP)]
        };
        depths.iter().zip(rows).map(place).collect()
    }

    /// By wanted row, with a group's steps together and a true branch above its false one.
    fn sorted(&self, mut column: Vec<(usize, f32)>) -> Vec<(usize, f32)> {
        let group = |step: usize| self.steps[step].step.parallel.as_deref();
        let mut groups: HashMap<&str, Vec<f32>> = HashMap::new();
        for &(step, row) in &column {
            if let Some(name) = group(step) {
                groups.entry(name).or_default().push(row);
            }
        }
        let centres: HashMap<_, _> =
            groups.into_iter().map(|(name, rows)| (name, mean(rows.into_iter()))).collect();
        let key = |&(step, row): &(usize, f32)| {
            let centre = group(step).and_then(|name| centres[name]).unwrap_or(row);
            let branch = self.steps[step].step.when.map_or(1, |when| if when { 0 } else { 2 });
            ((centre * 64.0) as i64, branch, group(step), (row * 64.0) as i64)
        };
        column.sort_by_key(key);
        column
    }

    /// A place for each step: the one in `known`, else a free one to the right of what it waits for.
    pub fn placed(&self, known: &HashMap<String, Point>) -> Vec<Point> {
        let mut places: Vec<_> = self.steps.iter().map(|step| known.get(&step.step.id).copied()).collect();
        if places.iter().all(Option::is_none) {
            return self.arranged();
        }
        let cell = |[x, y]: Point| [x.div_euclid(COLUMN_STEP / 2), y.div_euclid(ROW_STEP / 2)];
        let mut taken: HashSet<_> = places.iter().flatten().map(|&place| cell(place)).collect();
        let left = places.iter().flatten().map(|place| place[0]).min().unwrap_or(0);
        let mut bottom = places.iter().flatten().map(|place| place[1]).max().unwrap_or(0);
        for step in self.order().into_iter().chain(0..self.steps.len()) {
            if places[step].is_some() {
                continue;
            }
            let earlier = self.steps[step].waits_for.iter().filter_map(|&earlier| places[earlier]).max();
            let is_free = |&place: &Point| {
                let [column, row] = cell(place);
                (-1..=1).all(|dx| (-1..=1).all(|dy| !taken.contains(&[column + dx, row + dy])))
            };
            let nearby = earlier
                .into_iter()
                .flat_map(|[x, y]| (0..8).map(move |row| [x + COLUMN_STEP, y + row * ROW_STEP]));
            let below_all = [earlier.map_or(left, |[x, _]| x + COLUMN_STEP), bottom + ROW_STEP];
            let place = { nearby }.find(is_free).unwrap_or(below_all);
            bottom = bottom.max(place[1]);
            taken.insert(cell(place));
            places[step] = Some(place);
        }
        places.into_iter().flatten().collect()
    }
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> Option<f32> {
    let count = values.len();
    (count > 0).then(|| values.sum::<f32>() / count as f32)
}

/// Rows at least one apart, in the given order, as near to the wanted ones as can be.
fn spread(column: Vec<(usize, f32)>) -> impl Iterator<Item = (usize, f32)> {
    // Runs of touching cards, as the mean of where each wants the column to start, and their count.
    let mut runs: Vec<(f32, usize)> = Vec::new();
    for (position, &(_, row)) in column.iter().enumerate() {
        let mut run = (row - position as f32, 1);
        while let Some((start, count)) = runs.pop_if(|above| above.0 > run.0) {
            run = ((start * count as f32 + run.0 * run.1 as f32) / (count + run.1) as f32, count + run.1);
        }
        runs.push(run);
    }
    let starts = runs.into_iter().flat_map(|(start, count)| std::iter::repeat_n(start, count));
    column
        .into_iter()
        .zip(starts)
        .enumerate()
        .map(|(position, ((step, _), start))| (step, start + position as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flow(steps: &[&str]) -> Flow {
        Flow::read(
            &steps.iter().map(|keys| format!("- {{ url: u, {keys} }}\n")).collect::<String>(),
            "a.yaml",
        )
        .unwrap()
    }

    #[test]
    fn branches_straddle_their_condition_and_finally_comes_last() {
        let steps = [
            "id: end, finally: true",
            "id: c, type: condition, if: x",
            "id: no, dependsOn: c, when: false",
            "id: yes, dependsOn: c, when: true",
            "id: merge, dependsOn: [yes, no]",
        ];
        assert_eq!(flow(&steps).arranged()[1..], [[0, 70], [260, 140], [260, 0], [520, 70]]);
        assert_eq!(flow(&steps).arranged()[0][0], 780);
    }

    #[test]
    fn a_long_chain_wraps() {
        let steps: Vec<_> =
            (1..=6).map(|number| format!("id: s{number}, dependsOn: s{}", number - 1)).collect();
        let places = flow(&steps.iter().map(String::as_str).collect::<Vec<_>>()).arranged();
        assert_eq!(places[3..], [[780, 0], [0, 170], [260, 170]]);
    }

    #[test]
    fn crossed_edges_are_untangled() {
        let flow = flow(&["id: a", "id: b", "id: c", "dependsOn: c", "dependsOn: a", "dependsOn: [b, c]"]);
        let places = flow.arranged();
        let rows = |edge: &crate::flow::Edge| (places[edge.from][1], places[edge.to][1]);
        for (a, b) in flow.edges.iter().flat_map(|a| flow.edges.iter().map(move |b| (rows(a), rows(b)))) {
            assert!((a.0 - b.0) * (a.1 - b.1) >= 0, "{places:?}");
        }
    }

    #[test]
    fn new_steps_find_a_free_place() {
        let flow = flow(&["id: a", "id: b, dependsOn: a", "id: c, dependsOn: a", "id: d"]);
        let known = HashMap::from([("a".to_owned(), [0, 0]), ("b".to_owned(), [270, 10])]);
        assert_eq!(flow.placed(&known), [[0, 0], [270, 10], [260, 140], [0, 150]]);
    }
}
