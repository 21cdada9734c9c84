//! The status page of a workspace's monitors. It is meant to be published, so it holds names and counts only.

use std::io;

use minijinja::context;
use minijinja::value::Serde;
use serde::Serialize;
use testpion_format::result::{Status, Timestamp};

use crate::display::counted;
use crate::html::render;

/// How every monitor stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StatusPage {
    /// The workspace's.
    pub name: String,
    pub made_at: Timestamp,
    pub days: u32,
    pub monitors: Vec<MonitorStatus>,
}

/// One monitor's row.
#[derive(Clone, Debug, Serialize)]
pub struct MonitorStatus {
    pub name: String,
    pub health: Health,
    /// The share of its runs that passed. Absent when there were none.
    pub percent: Option<f64>,
    pub outages: usize,
    /// Oldest first.
    pub days: Vec<Day>,
}

/// What a monitor says of the present.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Up,
    Down,
    Paused,
    /// It has not run lately.
    Unknown,
}

/// A monitor's runs on one day.
#[derive(Clone, Debug, Serialize)]
pub struct Day {
    /// Such as `2030-01-31`.
    pub date: String,
    pub runs: u64,
    pub passed: u64,
}

impl StatusPage {
    /// One file, without scripts.
    pub fn html(&self) -> io::Result<String> {
        let count = |health| self.monitors.iter().filter(|monitor| monitor.health == health).count();
        let (status, verdict) = match (count(Health::Up), count(Health::Down), count(Health::Unknown)) {
            (_, down @ 1.., _) => (Status::Failed, format!("{down} down")),
            (1.., 0, 0) => (Status::Passed, "All up".to_owned()),
            _ => (Status::Skipped, "Not all known".to_owned()),
        };
        let made_at = self.made_at.strftime("%Y-%m-%d %H:%M UTC");
        let byline = format!("{made_at} · the last {}", counted(self.days.into(), "day"));
        let page =
            context! { kind => "Status", name => &self.name, byline, verdict, status => Serde(status) };
        render("status.html", context! { page, monitors => Serde(&self.monitors) })
    }
}
