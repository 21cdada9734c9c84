//! Monitors: the schedules in `library/monitors.json`, and how each last went on this computer.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_collections::saved::load;
use testpion_format::{Error, Map, Result, Value, file, words};
use testpion_operation::{Context, Surface, to_json};
use testpion_store::{Commit, ContentHash, Document, SettingsSection, new_id};

const FILE: &str = "library/monitors.json";
pub(super) const LATEST: &str = "monitors.v1.json";
/// A year.
pub(super) const LONGEST_MINUTES: u32 = 527_040;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Library {
    items: Vec<Monitor>,
}

/// Tests that run on a schedule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Monitor {
    /// Empty for one that is not saved yet.
    pub id: String,
    pub name: String,
    pub data: Schedule,
    #[serde(flatten)]
    pub other: Map,
}

/// What a monitor runs, and when.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Schedule {
    /// A test file, folder or suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collection_id: Option<String>,
    /// The ids of the collection's folders and requests to run; all if there are none.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub selection: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
    pub every_minutes: u32,
    pub enabled: bool,
    /// Gets a POST when the monitor begins to fail, and when it passes again. It may be a `{{secret}}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    /// How many failures in a row it takes to tell the webhook. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alert_after: Option<u32>,
    /// A run whose 95th percentile of latency is above this fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_p95_ms: Option<u32>,
    /// A run that meets a certificate with fewer days left fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_cert_days: Option<u32>,
    #[serde(flatten)]
    pub other: Map,
}

impl Default for Schedule {
    fn default() -> Self {
        let (selection, other) = Default::default();
        Self {
            test_file: None,
            collection_id: None,
            selection,
            environment: None,
            every_minutes: 15,
            enabled: true,
            webhook: None,
            alert_after: None,
            max_p95_ms: None,
            min_cert_days: None,
            other,
        }
    }
}

/// How a monitor's latest run went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Outcome {
    pub run_id: Option<String>,
    /// Absent when it passed.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Latest {
    pub started_at: Option<Timestamp>,
    pub outcome: Option<Outcome>,
    pub failures_in_a_row: u32,
    /// The last thing that the webhook heard is that the monitor fails.
    pub is_alerted: bool,
    pub paused_until: Option<Timestamp>,
}

/// A monitor with what this computer knows of its runs.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MonitorState {
    #[serde(flatten)]
    pub monitor: Monitor,
    pub last_started_at: Option<Timestamp>,
    pub last: Option<Outcome>,
    /// The end of a pause on this computer that is still going.
    pub paused_until: Option<Timestamp>,
    /// It was saved on this computer as it is now. Opening someone's workspace must not start sending its requests.
    pub runs_in_window: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Approved {
    approved: BTreeSet<String>,
}

impl SettingsSection for Approved {
    const KEY: &'static str = "monitors";
}

impl Monitor {
    pub(super) fn is_due(&self, last_started_at: Option<Timestamp>, now: Timestamp) -> bool {
        let period = SignedDuration::from_mins(self.data.every_minutes.max(1).into());
        // A start in the future means that the clock was set back.
        self.data.enabled
            && last_started_at.is_none_or(|last| last > now || now.duration_since(last) >= period)
    }

    fn approval(&self, context: &Context) -> Result<String> {
        Ok(ContentHash::of(format!("{}\n{}\n{}", context.root().display(), self.id, to_json(&self.data)?))
            .to_string())
    }
}

fn library(context: &Context) -> Result<Document<Library>> {
    context.workspace()?.read_json_or_default(FILE)
}

pub fn list_monitors(context: &Context) -> Result<Vec<MonitorState>> {
    let mut latest: BTreeMap<String, Latest> = context.workspace()?.read_local(LATEST)?.unwrap_or_default();
    let Approved { approved } = context.home.settings()?;
    let describe = |mut monitor: Monitor| {
        if monitor.id.is_empty() {
            monitor.id = words::slug(&monitor.name);
        }
        let Latest { started_at, outcome, paused_until, .. } = latest.remove(&monitor.id).unwrap_or_default();
        let paused_until = paused_until.filter(|end| *end > Timestamp::now());
        let runs_in_window = approved.contains(&monitor.approval(context)?);
        Ok(MonitorState { monitor, last_started_at: started_at, last: outcome, paused_until, runs_in_window })
    };
    library(context)?.value.items.into_iter().map(describe).collect()
}

pub fn save_monitor(context: &Context, mut monitor: Monitor) -> Result<Commit> {
    let workspace = context.workspace()?;
    if !(1..=LONGEST_MINUTES).contains(&monitor.data.every_minutes) {
        return Err(Error::config("a monitor runs at most once a minute, and at least once a year"));
    }
    let usual_name = match (&mut monitor.data.test_file, &mut monitor.data.collection_id) {
        (Some(path), _) => {
            *path = workspace.relative(&workspace.resolve(&context.locate(path)?.to_string_lossy())?);
            file::stem(file::stem(path)).to_owned()
        }
        (None, Some(id)) => {
            let collection = load(workspace, id)?.value;
            *id = collection.id;
            collection.name
        }
        (None, None) => return Err(Error::config("name the tests or the collection to monitor")),
    };
    if monitor.name.trim().is_empty() {
        monitor.name = usual_name;
    }
    if let Some(environment) = &mut monitor.data.environment {
        *environment = workspace.environment(environment)?.value.id;
    }
    if monitor.id.is_empty() {
        // Adding the same tests again changes their schedule.
        let target = |Monitor { data, .. }: &Monitor| {
            (
                data.test_file.clone(),
                data.collection_id.clone(),
                data.selection.clone(),
                data.environment.clone(),
            )
        };
        let same =
            list_monitors(context)?.into_iter().find(|other| target(&other.monitor) == target(&monitor));
        let Monitor { id, data: earlier, .. } = same.map(|same| same.monitor).unwrap_or_default();
        monitor.id = if id.is_empty() { new_id("mon") } else { id };
        let data = &mut monitor.data;
        data.webhook = data.webhook.take().or(earlier.webhook);
        data.alert_after = data.alert_after.or(earlier.alert_after);
        data.max_p95_ms = data.max_p95_ms.or(earlier.max_p95_ms);
        data.min_cert_days = data.min_cert_days.or(earlier.min_cert_days);
    }
    // An empty text or 0 takes the setting away.
    let Schedule { webhook, alert_after, max_p95_ms, min_cert_days, .. } = &mut monitor.data;
    webhook.take_if(|address| address.trim().is_empty());
    for number in [alert_after, max_p95_ms, min_cert_days] {
        number.take_if(|number| *number == 0);
    }
    let is_address =
        |text: &str| text.contains("{{") || text.starts_with("http://") || text.starts_with("https://");
    if webhook.as_deref().is_some_and(|text| !is_address(text)) {
        return Err(Error::config("a webhook is an http or https address, or a {{variable}} that holds one"));
    }
    let (mut document, approval, label) =
        (library(context)?, monitor.approval(context)?, format!("Save the monitor {}", monitor.name));
    match position(&document.value, &monitor.id) {
        Some(index) => document.value.items[index] = monitor,
        None => document.value.items.push(monitor),
    }
    // What an agent set up sends nothing by itself until a person switches it on.
    if context.surface != Surface::Mcp {
        context.home.update_settings(|settings: &mut Approved| _ = settings.approved.insert(approval))?;
    }
    workspace.commit(&label, [document.change()?])
}

/// Names one monitor.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct MonitorId {
    /// The monitor's id or name.
    pub monitor: String,
}

impl MonitorId {
    pub fn find(&self, context: &Context) -> Result<Monitor> {
        let mut all: Vec<_> = list_monitors(context)?.into_iter().map(|state| state.monitor).collect();
        all.retain(|monitor| monitor.id == self.monitor || monitor.name.eq_ignore_ascii_case(&self.monitor));
        match (all.pop(), all.is_empty()) {
            (Some(only), true) => Ok(only),
            (Some(_), false) => {
                Err(Error::config(format!("several monitors are called \"{}\"", self.monitor))
                    .hint("Name one by its id."))
            }
            (None, _) => Err(Error::not_found(format!("there is no monitor \"{}\"", self.monitor))),
        }
    }
}

fn position(library: &Library, id: &str) -> Option<usize> {
    library
        .items
        .iter()
        .position(|item| item.id == id || (item.id.is_empty() && words::slug(&item.name) == id))
}

pub fn delete_monitor(context: &Context, input: MonitorId) -> Result<Commit> {
    let (monitor, mut document) = (input.find(context)?, library(context)?);
    if let Some(index) = position(&document.value, &monitor.id) {
        document.value.items.remove(index);
    }
    context.workspace()?.commit(&format!("Delete the monitor {}", monitor.name), [document.change()?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_runs_only_what_was_saved_here() {
        let (_folder, context) = testpion_operation::scratch();
        let data = Schedule { test_file: Some("health.yaml".into()), ..Schedule::default() };
        save_monitor(&context, Monitor { name: "Up".into(), data, ..Monitor::default() }).unwrap();
        let runs_in_window = || list_monitors(&context).unwrap()[0].runs_in_window;
        assert!(runs_in_window());
        let pulled = context.workspace().unwrap().read(FILE).unwrap().text.replace("health", "other");
        std::fs::write(context.root().join(FILE), pulled).unwrap();
        assert!(!runs_in_window());
        let mut agent = context.clone();
        agent.surface = Surface::Mcp;
        let mut by_agent = list_monitors(&agent).unwrap().remove(0).monitor;
        by_agent.data.test_file = Some("health.yaml".into());
        by_agent.data.every_minutes = 1;
        save_monitor(&agent, by_agent).unwrap();
        assert!(!runs_in_window());
    }

    #[test]
    fn a_monitor_is_due_after_its_period_and_after_the_clock_went_back() {
        let (monitor, now) = (Monitor::default(), Timestamp::now());
        let due = [0, 14, 15, -60]
            .map(|minutes| monitor.is_due(Some(now - SignedDuration::from_mins(minutes)), now));
        assert_eq!(due, [false, false, true, true]);
    }
}
