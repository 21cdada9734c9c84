//! How many users there are, or how many iterations start, at each moment of a test.

use serde::Serialize;
use testpion_format::{Error, Result};
use testpion_report::display::{counted, number};
use testpion_report::load::{figure, seconds};

use crate::LoadTest;

const DEFAULT_USERS: u64 = 10;
const DEFAULT_MAX_USERS: u64 = 1_000;
const DEFAULT_SECONDS: f64 = 10.0;
const MOST_USERS: u64 = 100_000;
const HIGHEST_RATE: f64 = 1_000_000.0;
const LONGEST_SECONDS: f64 = 7.0 * 24.0 * 3_600.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Model {
    /// The level is a number of users, so a slow server gets fewer requests.
    Users,
    /// The level is a number of iterations to start each second, whatever the server does.
    Rate,
}

/// A level that moves in straight lines from corner to corner. It always has an end.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub model: Model,
    /// Seconds and levels, in order of time from `(0, 0)`.
    pub corners: Vec<(f64, f64)>,
    /// The most that are ever active.
    pub most_users: u64,
}

impl Profile {
    pub fn of(test: &LoadTest) -> Result<Self> {
        let (model, stages) = if test.stages.is_empty() { plain_stages(test)? } else { listed_stages(test)? };
        let mut corners = vec![(0.0, 0.0)];
        let mut end = 0.0;
        for (length, level) in stages {
            if !(length >= 0.0 && level >= 0.0) {
                return Err(Error::config("times, users and rates cannot be negative"));
            }
            end += length;
            corners.push((end, level));
        }
        let mut profile = Self { model, corners, most_users: 0 };
        profile.most_users = match model {
            Model::Users => profile.peak() as u64,
            Model::Rate => test.max_vus.unwrap_or(DEFAULT_MAX_USERS),
        };
        let has_area =
            profile.corners.windows(2).any(|ends| ends[1].0 > ends[0].0 && ends[0].1 + ends[1].1 > 0.0);
        let fault = if !(end > 0.0 && end <= LONGEST_SECONDS) {
            "a load test lasts more than no time, and at most 7 days".to_owned()
        } else if !has_area || profile.most_users == 0 {
            "a load test needs at least one user, or a rate above 0".to_owned()
        } else if profile.most_users > MOST_USERS || profile.peak() > HIGHEST_RATE {
            format!(
                "a load test has at most {} users and {} iterations a second",
                number(MOST_USERS),
                figure(HIGHEST_RATE)
            )
        } else if model == Model::Rate
            && (test.rps.is_some_and(|cap| cap > 0.0) || test.think_ms.is_some_and(|ms| ms > 0))
        {
            "a rate already says when each iteration starts, so it takes no think time and no cap on requests"
                .to_owned()
        } else if test.rps.is_some_and(|cap| cap != 0.0 && !(0.001..=HIGHEST_RATE).contains(&cap)) {
            format!("the cap on requests a second is from 0.001 to {}", figure(HIGHEST_RATE))
        } else {
            return Ok(profile);
        };
        Err(Error::config(fault))
    }

    pub fn seconds(&self) -> f64 {
        self.corners.last().map_or(0.0, |corner| corner.0)
    }

    pub fn peak(&self) -> f64 {
        self.corners.iter().map(|corner| corner.1).fold(0.0, f64::max)
    }

    /// Nothing from the end on.
    pub(crate) fn level_at(&self, second: f64) -> f64 {
        for ends in self.corners.windows(2) {
            let [(from, low), (to, high)] = [ends[0], ends[1]];
            if second < to {
                return low + (high - low) * (second - from).max(0.0) / (to - from);
            }
        }
        0.0
    }

    /// When the iteration of this number, from 0, is to start: the moment at which the area under the
    /// level reaches the number. Each shard and thread can so work out its own starts.
    pub(crate) fn start_of(&self, number: u64) -> Option<f64> {
        let mut left = number as f64;
        for ends in self.corners.windows(2) {
            let [(from, low), (to, high)] = [ends[0], ends[1]];
            let area = (low + high) / 2.0 * (to - from);
            // Less a hair, so that rounding cannot add a start at the very end.
            if left < area - 1e-6 {
                let slope = (high - low) / (to - from);
                let rate_then = (low * low + 2.0 * slope * left).max(0.0).sqrt();
                return Some(if left <= 0.0 { from } else { from + 2.0 * left / (low + rate_then) });
            }
            left -= area;
        }
        None
    }

    /// "50 users for 1 min", "up to 200 iterations a second for 30 s".
    pub fn describe(&self) -> String {
        let peak = self.peak();
        let is_level = self
            .corners
            .windows(2)
            .all(|ends| ends[0].0 == ends[1].0 || (ends[0].1, ends[1].1) == (peak, peak));
        let level = match self.model {
            Model::Users => counted(peak as u64, "user"),
            Model::Rate => format!("{} iterations a second", figure(peak)),
        };
        format!("{}{level} for {}", if is_level { "" } else { "up to " }, seconds(self.seconds()))
    }
}

/// Lengths and levels.
type Stages = Vec<(f64, f64)>;

fn plain_stages(test: &LoadTest) -> Result<(Model, Stages)> {
    let (model, level) = match (test.vus, test.rate) {
        (Some(_), Some(_)) => {
            return Err(Error::config("give either a number of users or a rate")
                .hint("a rate takes the users that it needs, up to --max-vus"));
        }
        (None, Some(rate)) => (Model::Rate, rate),
        (users, None) => (Model::Users, users.unwrap_or(DEFAULT_USERS) as f64),
    };
    let (up, down) = (test.ramp_up.unwrap_or(0.0), test.ramp_down.unwrap_or(0.0));
    let whole = test.duration.unwrap_or(DEFAULT_SECONDS);
    if whole > 0.0 && up + down > whole {
        return Err(Error::config(format!("the ramps take longer than the test's {}", seconds(whole)))
            .hint("the duration includes them"));
    }
    Ok((model, vec![(up, level), (whole - up - down, level), (down, 0.0)]))
}

fn listed_stages(test: &LoadTest) -> Result<(Model, Stages)> {
    if [test.duration, test.ramp_up, test.ramp_down, test.rate].iter().any(Option::is_some)
        || test.vus.is_some()
    {
        return Err(Error::config(
            "stages say the users or the rate, and the duration: give those in no other way",
        ));
    }
    let model = if test.stages[0].rate.is_some() { Model::Rate } else { Model::Users };
    let mut stages = Vec::new();
    for stage in &test.stages {
        match (model, stage.vus, stage.rate) {
            (Model::Users, Some(users), None) => stages.push((stage.duration, users as f64)),
            (Model::Rate, None, Some(rate)) => stages.push((stage.duration, rate)),
            _ => return Err(Error::config("every stage needs a number of users, or every stage a rate")),
        }
    }
    Ok((model, stages))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn profile(test: Value) -> Result<Profile> {
        Profile::of(&serde_json::from_value(test).unwrap())
    }

    #[test]
    fn ramps_lie_inside_the_duration() {
        let ramped = profile(json!({ "vus": 10, "duration": 10, "rampUp": 4, "rampDown": 2 })).unwrap();
        assert_eq!(
            [0.0, 2.0, 7.9, 9.0, 10.0].map(|second| ramped.level_at(second)),
            [0.0, 5.0, 10.0, 5.0, 0.0]
        );
        assert_eq!(ramped.describe(), "up to 10 users for 10 s");
        assert_eq!(profile(json!({})).unwrap().level_at(0.0), 10.0);
    }

    #[test]
    fn starts_follow_the_area_under_the_rate() {
        let starts = |test| {
            let profile = profile(test).unwrap();
            (0..).map_while(|number| profile.start_of(number)).collect::<Vec<_>>()
        };
        assert_eq!(starts(json!({ "rate": 2, "duration": 2 })), [0.0, 0.5, 1.0, 1.5]);
        assert_eq!(starts(json!({ "rate": 0.1, "duration": 30 })).len(), 3);
        let ramped = starts(json!({ "rate": 100, "duration": 10, "rampUp": 4, "rampDown": 2 }));
        assert_eq!((ramped.len(), ramped[50], ramped[200], ramped[675]), (700, 2.0, 4.0, 9.0));
        assert!(ramped.is_sorted());
    }

    #[test]
    fn a_test_without_an_end_or_a_load_is_refused() {
        for test in [
            json!({ "duration": 0 }),
            json!({ "duration": 1e9 }),
            json!({ "vus": 0 }),
            json!({ "rate": -1 }),
            json!({ "vus": 1, "rate": 1 }),
            json!({ "rampUp": 11 }),
            json!({ "rate": 5, "thinkMs": 100 }),
            json!({ "stages": [{ "duration": 1, "vus": 1 }, { "duration": 1, "rate": 1 }] }),
            json!({ "stages": [{ "duration": 1, "vus": 0 }, { "duration": 0, "vus": 5 }] }),
        ] {
            assert!(profile(test.clone()).is_err(), "{test}");
        }
    }
}
