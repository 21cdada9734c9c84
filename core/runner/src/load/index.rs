//! Where each step id is defined. Built only once a step waits for one in another file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use testpion_format::{Error, Result, words};

use super::source::Dependency;
use super::{Source, discover, relative_path};
use crate::{Plan, Shard};

/// Linked files go to one shard, unless that would be more than its share and this many.
const SMALL_GROUP: usize = 16;

/// The ids that some files define and need, without the files' contents.
#[derive(Default)]
pub struct Index {
    files: Vec<PathBuf>,
    definitions: HashMap<String, Vec<usize>>,
    /// For each file, the ids that it waits for and does not define.
    needs: Vec<Vec<String>>,
}

impl Index {
    pub fn of(plan: &Plan, files: &[PathBuf]) -> Self {
        let mut index = Self { files: files.to_vec(), ..Self::default() };
        for (position, path) in files.iter().enumerate() {
            let source = Source::read(plan, path, false);
            for step in source.steps() {
                index.definitions.entry(step.id.clone()).or_default().push(position);
            }
            let dependencies = source.links.into_iter().flat_map(|links| links.dependencies);
            let other = |dependency| if let Dependency::Other(id) = dependency { Some(id) } else { None };
            index.needs.push(dependencies.filter_map(other).collect());
        }
        index
    }

    /// The workspace's tests or, outside one, the files beside `file`.
    pub fn around(plan: &Plan, file: &Path) -> Self {
        let tests = plan.root.join("tests");
        let files = if tests.is_dir() {
            discover(plan.files(), &[tests])
        } else {
            let beside =
                file.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
            let is_test = |path: &PathBuf| testpion_format::file::is_test_file(&path.to_string_lossy());
            Ok(beside.map(|entry| entry.path()).filter(is_test).collect())
        };
        Self::of(plan, &files.unwrap_or_default())
    }

    /// The file that defines `id`; of several, the one nearest to `from`.
    pub fn find(&self, id: &str, from: &Path, root: &Path) -> Result<Option<&Path>> {
        let nearest = self.nearest(id, from);
        match nearest[..] {
            [] => Ok(None),
            [only] => Ok(Some(&self.files[only])),
            [first, second, ..] => {
                let [first, second] =
                    [first, second].map(|position| relative_path(root, &self.files[position]));
                let message =
                    format!("dependsOn `{id}` could mean the step in {first} or the one in {second}");
                Err(Error::config(message).hint("give one of them another id"))
            }
        }
    }

    fn nearest(&self, id: &str, from: &Path) -> Vec<usize> {
        let closeness = |position: &usize| {
            let file = &self.files[*position];
            let shared = file.components().zip(from.components()).take_while(|(a, b)| a == b).count();
            (shared, file.parent() == from.parent())
        };
        let candidates = self.definitions.get(id).map(Vec::as_slice).unwrap_or_default();
        let best = candidates.iter().map(closeness).max();
        candidates.iter().filter(|position| Some(closeness(position)) == best).copied().collect()
    }

    pub fn similar_id(&self, id: &str) -> Option<&str> {
        words::nearest(id, self.definitions.keys().map(String::as_str))
    }

    /// The files of a shard. Groups of linked files are dealt out in turn, in the order of the files.
    pub fn files_of(&self, shard: Shard) -> Vec<PathBuf> {
        let mut leaders: Vec<usize> = (0..self.files.len()).collect();
        let leader_of = |leaders: &mut Vec<usize>, mut file: usize| {
            while leaders[file] != file {
                leaders[file] = leaders[leaders[file]];
                file = leaders[file];
            }
            file
        };
        for (file, needs) in self.needs.iter().enumerate() {
            for other in needs.iter().flat_map(|id| self.nearest(id, &self.files[file])) {
                let (a, b) = (leader_of(&mut leaders, file), leader_of(&mut leaders, other));
                leaders[a.max(b)] = a.min(b);
            }
        }
        let leaders: Vec<usize> = (0..self.files.len()).map(|file| leader_of(&mut leaders, file)).collect();
        let mut sizes = vec![0; leaders.len()];
        for leader in &leaders {
            sizes[*leader] += 1;
        }
        let share =
            SMALL_GROUP.max(self.files.len() / usize::try_from(shard.count).unwrap_or(usize::MAX).max(1));
        let mut turns: HashMap<usize, u64> = HashMap::new();
        let mut is_held = |file: usize| {
            let group = if sizes[leaders[file]] > share { file } else { leaders[file] };
            let next = turns.len() as u64;
            shard.holds(*turns.entry(group).or_insert(next))
        };
        (0..self.files.len()).filter(|file| is_held(*file)).map(|file| self.files[file].clone()).collect()
    }
}
