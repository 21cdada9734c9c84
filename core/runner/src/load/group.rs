//! Closes a file's wanted steps over everything that they need, in this file and in others.

use std::path::Path;
use std::sync::Arc;

use testpion_format::result::{Role, Skip, Status};
use testpion_format::step::Action;
use testpion_format::step::block::Block;
use testpion_format::{Error, Result};

use super::source::Dependency;
use super::{Loader, Part, Source, Unit, Wait};
use crate::earlier::Producer;
use crate::variables::FileVariables;

/// Units that are scheduled together. They wait only for each other and for earlier groups, so the
/// scheduler can limit how many it holds without ever stalling.
pub struct Group<'l> {
    loader: &'l mut Loader,
    variables: FileVariables,
    units: Vec<Unit>,
    /// Steps that were included and whose own needs are still to be met.
    pending: Vec<(usize, usize)>,
    /// Steps that must come after a step of another file, by what an earlier run recorded.
    producers: Vec<(usize, usize, Producer)>,
}

impl<'l> Group<'l> {
    pub fn build(
        loader: &'l mut Loader,
        source: Arc<Source>,
        role: Role,
        variables: FileVariables,
    ) -> Vec<Unit> {
        let mut group =
            Self { loader, variables, units: Vec::new(), pending: Vec::new(), producers: Vec::new() };
        group.open(source, Some(role), false);
        while let Some((unit, step)) = group.pending.pop() {
            group.meet_needs(unit, step);
        }
        for unit in 0..group.units.len() {
            group.spare_finished_clean_ups(unit);
        }
        group.units.retain(|unit| unit.parts.iter().any(Part::is_included));
        group.units.reverse();
        group.units
    }

    /// Adds a unit. With a role, the steps that the run wants of it are included.
    fn open(&mut self, source: Arc<Source>, role: Option<Role>, is_linked: bool) -> usize {
        let variables = FileVariables { own: Arc::default(), ..self.variables.clone() };
        let shares_responses = is_linked || (variables.row.is_none() && self.loader.is_small_run());
        let mut unit = Unit::new(source, role.unwrap_or(Role::Prerequisite), variables, shares_responses);
        let wanted = role.map(|role| self.loader.wanted(&mut unit, role)).unwrap_or_default();
        let position = self.units.len();
        let source = unit.source.clone();
        self.units.push(unit);
        for step in (0..wanted.len()).filter(|step| wanted[*step]) {
            self.units[position].parts[step] = Part::Wanted;
            self.pending.push((position, step));
        }
        // The tests that remain need the whole setup and teardown, also where those are done.
        if matches!(role, Some(Role::Setup | Role::Teardown)) {
            for step in 0..wanted.len() {
                self.need(position, step);
            }
        }
        if let Some(last) = (0..wanted.len()).rfind(|step| wanted[*step]) {
            self.restore_state(position, last);
            for step in &source.finally {
                self.need(position, *step);
            }
        }
        position
    }

    /// Brings back what the steps that are left out had produced in the earlier run.
    fn restore_state(&mut self, position: usize, last_wanted: usize) {
        let run = self.loader.run.clone();
        let Some(earlier) = &run.plan.earlier else { return };
        let (source, row) = (self.units[position].source.clone(), self.units[position].row_index());
        let end = if earlier.is_resume() { source.steps().len() } else { last_wanted };
        let mut rerun = Vec::new();
        for (index, step) in source.steps().iter().enumerate() {
            let seed = if index < end && !step.finally {
                earlier.seed_of(&source.name, &step.id, row)
            } else {
                None
            };
            if self.units[position].parts[index].is_wanted() {
                if step.depends_on.is_empty() {
                    for other in &rerun {
                        self.order_after(position, index, *other);
                    }
                }
            } else if let Some(seed) = seed.filter(|seed| seed.status == Status::Passed) {
                if seed.is_lost {
                    self.need(position, index);
                    rerun.push(index);
                } else if self.trusts_seeds(position) {
                    self.units[position].variables.own.seed(&seed.variables);
                }
            }
        }
        if rerun.is_empty() && self.units[position].role == Role::Test {
            let setters: Vec<&Producer> =
                earlier.cookie_setters().filter(|setter| setter.file != source.name).collect();
            for index in 0..source.steps().len() {
                if self.units[position].parts[index].is_wanted()
                    && source.steps()[index].depends_on.is_empty()
                {
                    self.producers.extend(setters.iter().map(|setter| (position, index, (*setter).clone())));
                }
            }
        }
    }

    /// A clean-up that ran before a resume runs again only if what it removes is made again.
    fn spare_finished_clean_ups(&mut self, position: usize) {
        let Some(earlier) = self.loader.run.plan.earlier.as_ref().filter(|earlier| earlier.is_resume())
        else {
            return;
        };
        let unit = &mut self.units[position];
        let source = unit.source.clone();
        for &index in &source.finally {
            let has_run =
                earlier.seed_of(&source.name, &source.steps()[index].id, unit.row_index()).is_some();
            let mut makers = source.links[index]
                .usage
                .reads
                .iter()
                .filter_map(|name| source.last_writer(name, usize::MAX));
            if has_run
                && matches!(unit.parts[index], Part::Needed)
                && makers.any(|maker| !unit.parts[maker].runs())
            {
                unit.parts[index] = Part::Omitted;
            }
        }
    }

    /// A file whose clean-up has run has lost the things that its recorded values name.
    fn trusts_seeds(&self, position: usize) -> bool {
        let unit = &self.units[position];
        self.loader.run.plan.earlier.as_ref().is_some_and(|earlier| {
            let has_run = |step: &usize| {
                earlier.seed_of(&unit.source.name, &unit.source.steps()[*step].id, unit.row_index()).is_some()
            };
            earlier.trusts_seeds() && !(earlier.is_resume() && unit.source.finally.iter().any(has_run))
        })
    }

    fn need(&mut self, position: usize, index: usize) {
        let unit = &self.units[position];
        if unit.parts[index].is_included() {
            return;
        }
        let step = &unit.source.steps()[index];
        let earlier = self.loader.run.plan.earlier.as_ref();
        let seed = earlier.and_then(|earlier| {
            let seed = earlier.seed_of(&unit.source.name, &step.id, unit.row_index())?;
            let lacks_response = unit.source.links[index].response_is_read
                && seed.exchange.is_none()
                && !matches!(step.action, Action::Block(_));
            let is_usable = match seed.status {
                Status::Passed => !seed.is_lost && !lacks_response && self.trusts_seeds(position),
                Status::Skipped => {
                    earlier.is_resume() || (earlier.trusts_seeds() && seed.skip == Some(Skip::NotTaken))
                }
                _ => earlier.is_resume(),
            };
            (is_usable && !step.finally && unit.role != Role::Teardown).then(|| Box::new(seed.clone()))
        });
        self.units[position].parts[index] = seed.map_or(Part::Needed, Part::Seeded);
        self.pending.push((position, index));
    }

    fn order_after(&mut self, position: usize, index: usize, other: usize) {
        self.need(position, other);
        let unit = &mut self.units[position];
        // In a file that has steps wait for later ones, an added wait could close a cycle.
        if unit.source.is_ordered && !unit.source.steps()[other].finally {
            unit.waits[index].push(Wait { unit: None, step: other, id: None });
        }
    }

    fn meet_needs(&mut self, position: usize, index: usize) {
        let source = self.units[position].source.clone();
        let (step, links) = (&source.steps()[index], &source.links[index]);
        // A clean-up waits for nothing in particular: it runs last, with whatever there is.
        if step.finally {
            return;
        }
        for (dependency, id) in links.dependencies.iter().zip(&step.depends_on) {
            let wait = match dependency {
                Dependency::Own(other) => {
                    self.need(position, *other);
                    Ok(Wait { unit: None, step: *other, id: None })
                }
                Dependency::Other(id) => self
                    .loader
                    .locate(id, &source)
                    .and_then(|path| self.link(&path, id, links.reads_response)),
            };
            let unit = &mut self.units[position];
            match wait {
                Ok(wait) => unit.waits[index].push(Wait { id: Some(id.as_str().into()), ..wait }),
                Err(error) => {
                    let is_wanted = unit.parts[index].is_wanted();
                    unit.parts[index] =
                        Part::Faulty { error: error.at(step.line, 0).in_file(&source.name), is_wanted };
                }
            }
        }
        if let Some(request) = links.follows {
            self.order_after(position, index, request);
        }
        if self.units[position].parts[index].runs() {
            for name in &links.usage.reads {
                self.provide(position, index, name);
            }
        }
        for (position, index, producer) in std::mem::take(&mut self.producers) {
            let path = self.loader.run.plan.root.join(&producer.file);
            // A producer that is gone shows as an unset variable in the step that needed it.
            if let Ok(wait) = self.link(&path, &producer.step_id, false) {
                self.units[position].waits[index].push(wait);
            }
        }
    }

    /// Pulls in the step that gives `name` its value, where `dependsOn` does not say so.
    fn provide(&mut self, position: usize, index: usize, name: &str) {
        let run = self.loader.run.clone();
        let source = self.units[position].source.clone();
        let is_known =
            || name.starts_with('$') || run.variables.defines(name) || source.defaults.contains_key(name);
        let writer = source.last_writer(name, index);
        let recorded = run.plan.earlier.as_ref().and_then(|earlier| earlier.lost_producer(name));
        let sub_flow = || {
            (0..index).rfind(|other| matches!(source.steps()[*other].action, Action::Block(Block::Flow(_))))
        };
        match (writer, recorded) {
            (None, Some(producer)) if producer.file != source.name => {
                self.producers.push((position, index, producer.clone()));
            }
            _ => {
                let provider = writer.or_else(|| (!is_known()).then(sub_flow).flatten());
                if let Some(other) = provider.filter(|other| !self.units[position].parts[*other].is_wanted())
                {
                    self.order_after(position, index, other);
                }
            }
        }
    }

    /// A wait for the step `id` of another file, which is made to run unless it does already.
    fn link(&mut self, path: &Path, id: &str, reads_response: bool) -> Result<Wait> {
        let in_group = self.units.iter().position(|unit| unit.source.path == path);
        let runs_here = |position: usize| {
            let unit = &self.units[position];
            unit.source.position(id).is_some_and(|step| unit.parts[step].is_included())
        };
        if !in_group.is_some_and(runs_here)
            && let Some(wait) = self.loader.sent_step(path, id, reads_response)
        {
            return Ok(wait);
        }
        let position = in_group.unwrap_or_else(|| {
            let role = self.variables.row.is_none().then(|| self.loader.claim(path)).flatten();
            let source = Arc::new(self.loader.read(path));
            self.open(source, role, true)
        });
        let source = self.units[position].source.clone();
        let step = source.position(id);
        let step = step.ok_or_else(|| Error::not_found(format!("{} has no step `{id}`", source.name)))?;
        if source.steps()[step].finally {
            return Err(Error::config(format!("`{id}` is a finally step, and nothing may wait for one")));
        }
        self.need(position, step);
        for step in &source.finally {
            self.need(position, *step);
        }
        Ok(Wait { unit: Some(self.units[position].progress.clone()), step, id: None })
    }
}
