//! A shard keeps its histograms beside its result, so that merging gives the percentiles of one joint test.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testpion_format::load::{Ending, HISTOGRAMS, LoadResult};
use testpion_format::{Error, ErrorKind, Result};
use testpion_runner::Shard;
use testpion_store::runs::Run;

use crate::collector::choose_examples;
use crate::measures::{Measures, Second};
use crate::tally::conclude;
use crate::threshold::Threshold;

/// Shards that start further apart than so many seconds did not load the server together.
const LINED_UP: f64 = 2.0;

/// One line of the file: each second in order, then the whole test.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Line {
    Second(Box<Second>),
    Whole(Box<Measures>),
}

/// Writes a shard's histograms as it goes, so that they take no memory.
pub(crate) struct Journal {
    path: PathBuf,
    file: BufWriter<File>,
}

impl Journal {
    pub fn create(folder: &Path) -> Result<Self> {
        let path = folder.join(HISTOGRAMS);
        let file = File::create_new(&path).map_err(|error| Error::io("write", &path, error))?;
        Ok(Self { path, file: BufWriter::new(file) })
    }

    pub fn add_second(&mut self, second: Second) -> Result<()> {
        self.write(&Line::Second(second.into()))
    }

    pub fn finish(mut self, measures: Measures) -> Result<()> {
        self.write(&Line::Whole(measures.into()))
    }

    fn write(&mut self, line: &Line) -> Result<()> {
        let written = serde_json::to_writer(&mut self.file, line).map_err(Into::into);
        let ended = written.and_then(|()| self.file.write_all(b"\n")).and_then(|()| self.file.flush());
        ended.map_err(|error| Error::io("write", &self.path, error))
    }
}

/// The one test that all of `parts` are the shards of, with its thresholds judged anew.
pub fn merge(parts: &[Run]) -> Result<LoadResult> {
    let shards = all_shards(parts)?;
    let Some(mut whole) = shards.first().map(|(_, first)| first.clone()) else {
        return Err(Error::config("name the runs to merge"));
    };
    whole.shard = None;
    whole.started_at = shards.iter().map(|(_, shard)| shard.started_at).min().unwrap_or_default();
    let (mut measures, mut seconds) = (Measures::default(), BTreeMap::new());
    let (mut examples, mut latest_start) = (Vec::new(), 0.0_f64);
    for (run, shard) in shards {
        let offset = shard.started_at.duration_since(whole.started_at).as_secs_f64();
        latest_start = latest_start.max(offset);
        whole.elapsed_sec = whole.elapsed_sec.max(((offset + shard.elapsed_sec) * 1e3).round() / 1e3);
        if shard.ending != Ending::Finished && whole.ending != Ending::Aborted {
            whole.ending = shard.ending;
        }
        measures.add(&read(run, shard.requests, &mut |second| {
            let index = second.index.saturating_add(offset.round() as u32);
            seconds.entry(index).or_insert_with(|| Second::new(index)).add(&second);
        })?);
        examples.extend(shard.examples);
    }
    whole.series = seconds.values().filter_map(|second| second.point(whole.elapsed_sec)).collect();
    whole.virtual_users = seconds.values().map(|second| second.users).max().unwrap_or(0);
    whole.examples = choose_examples(examples);
    let has_rate = whole.service_time.is_some();
    measures.describe(&mut whole, has_rate);
    if latest_start > LINED_UP {
        whole.notes.push(format!("The shards started up to {latest_start:.0} s apart, so the server did not get their load together. Give them one --start-at."));
    }
    let written: Vec<&str> = whole.thresholds.iter().map(|verdict| verdict.expr.as_str()).collect();
    let mut rules = Threshold::list(&written.join("\n"))?;
    let names: Vec<&str> = whole.per_request.iter().map(|step| step.name.as_str()).collect();
    for rule in &mut rules {
        rule.find_step(&names)?;
    }
    whole.thresholds = rules.iter().map(|rule| rule.judge(&whole)).collect();
    // A shard that a threshold stopped left part of the load unsent, so the whole has not shown that it passes.
    if whole.ending == Ending::Aborted && whole.thresholds.iter().all(|verdict| verdict.passed == Some(true))
    {
        whole.ending = Ending::Stopped;
    }
    conclude(&mut whole);
    Ok(whole)
}

/// The results in the shards' order. A missing or foreign one would pass for a lighter test, so it is refused.
fn all_shards(parts: &[Run]) -> Result<Vec<(&Run, LoadResult)>> {
    let mut shards: BTreeMap<u64, (&Run, LoadResult)> = BTreeMap::new();
    let mut count = 0;
    for part in parts {
        let place = part.folder.display();
        let result = part.load_result()?;
        let shard = result.as_ref().and_then(|result| result.shard.as_deref()?.parse::<Shard>().ok());
        let (Some(result), Some(shard)) = (result, shard) else {
            return Err(Error::config(format!("{place} is not a finished shard of a load test")));
        };
        if let Some((first, other)) = shards.values().next()
            && (count, &other.test, &other.environment) != (shard.count, &result.test, &result.environment)
        {
            let message =
                format!("{} and {place} are shards of different load tests", first.folder.display());
            return Err(Error::new(ErrorKind::Conflict, message).hint("Run every shard with the same flags."));
        }
        count = shard.count;
        if let Some((other, _)) = shards.insert(shard.number, (part, result)) {
            let message =
                format!("both {} and {place} are shard {}/{count}", other.folder.display(), shard.number);
            return Err(Error::config(message).hint("Name only the one that should count."));
        }
    }
    match (1..=count).find(|number| !shards.contains_key(number)) {
        Some(missing) => {
            Err(Error::not_found(format!("shard {missing}/{count} is missing ({} found)", shards.len()))
                .hint("Run it, or check that its results were uploaded."))
        }
        None => Ok(shards.into_values().collect()),
    }
}

/// `requests` is how many the shard's result counts. Histograms of fewer would pass for a lighter test.
fn read(run: &Run, requests: u64, take: &mut dyn FnMut(Second)) -> Result<Measures> {
    let path = run.folder.join(HISTOGRAMS);
    let unreadable = |error| Error::io("read", &path, error);
    let refusal = |why: String| Error::parse(format!("{} {why}", path.display())).hint("Upload it again.");
    for (number, line) in (1..).zip(BufReader::new(File::open(&path).map_err(unreadable)?).lines()) {
        let line = line.map_err(unreadable)?;
        match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
            Ok(Line::Second(second)) => take(*second),
            Ok(Line::Whole(measures)) if measures.requests() == requests => return Ok(*measures),
            Ok(Line::Whole(_)) => {
                return Err(refusal("belongs to another run than the result beside it".into()));
            }
            Err(_) if line.trim().is_empty() => {}
            Err(error) => {
                return Err(refusal(format!("was cut short or damaged in line {number} ({error})")));
            }
        }
    }
    Err(refusal("was cut short".into()))
}
