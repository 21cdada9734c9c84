//! The workspace's API definitions, and what changed in them since a test last passed.

use std::cell::RefCell;
use std::collections::HashMap;

use testpion_contracts::diff::Changes;
use testpion_files::Git;
use testpion_format::definition::Definition;
use testpion_format::result::Timestamp;
use testpion_openapi::Api;
use testpion_operation::Context;
use testpion_triage::case::Case;
use testpion_triage::contract::Contracts;

/// The definitions directly under `specs/`. One that cannot be read is lint's to report.
pub(crate) fn read(context: &Context) -> Contracts {
    let Some(workspace) = context.workspace_if_any() else { return Contracts::default() };
    let paths = [".yaml", ".yml", ".json"]
        .into_iter()
        .flat_map(|ending| workspace.list("specs", ending).unwrap_or_default());
    let read =
        |path: String| Api::read(Definition::load(&path, &|path| Ok(workspace.read(path)?.text)).ok()?).ok();
    Contracts(paths.filter_map(read).collect())
}

/// By the run of a last pass, how each definition differs from the one that git had then.
#[derive(Default)]
pub(crate) struct Announcements(RefCell<HashMap<String, Vec<Changes>>>);

impl Announcements {
    /// `fields` are those that the failed checks read.
    pub fn find(
        &self,
        context: &Context,
        contracts: &Contracts,
        case: &Case,
        fields: &[&str],
    ) -> Option<String> {
        /// Each costs several starts of git.
        const MOST_VERSIONS: usize = 5;
        let (pass, request, status) = (case.last_pass.as_ref()?, case.request()?, case.status()?);
        let mut known = self.0.borrow_mut();
        if contracts.0.is_empty() || (known.len() >= MOST_VERSIONS && !known.contains_key(&pass.run_id)) {
            return None;
        }
        let all = known
            .entry(pass.run_id.clone())
            .or_insert_with(|| since(context, contracts, pass.result.started_at).unwrap_or_default());
        let change = all
            .iter()
            .find_map(|changes| changes.announcing(&request.method, &request.url, status, fields))?;
        Some(format!("{}: {}", change.place, change.message))
    }
}

fn since(context: &Context, contracts: &Contracts, time: Timestamp) -> Option<Vec<Changes>> {
    let git = Git::at(&context.root()).ok()?;
    let commit = git
        .run(&["rev-list", "-1", &format!("--before={}", time.strftime("%Y-%m-%dT%H:%M:%SZ")), "HEAD"])
        .ok()?;
    let commit = commit.split_whitespace().next()?;
    let changes = |now: &Api| {
        let read = |path: &str| git.run(&["cat-file", "blob", &format!("{commit}:./{path}")]);
        let then = Definition::load(now.definition.files.first()?, &read).ok()?;
        Some(Changes::of(Api::read(then).ok()?, now))
    };
    Some(contracts.0.iter().filter_map(changes).collect())
}
