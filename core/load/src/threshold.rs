//! Rules such as `p95[Log in]<500`, and their verdicts.

use testpion_format::duration::Millis;
use testpion_format::load::{LoadResult, Verdict};
use testpion_format::result::Latency;
use testpion_format::{Error, Result, words};
use testpion_report::display::duration;
use testpion_report::load::{figure, percent};

/// What a test must meet unless it has a rule on all its errors. A server that refuses every request is
/// quick, and would pass any rule on time.
const DEFAULT: &str = "errors<=5%";
/// A percentile or a share says little before so many seconds and requests.
const SETTLED: (f64, u64) = (3.0, 20);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Metric {
    Time(Statistic),
    FirstToken,
    ErrorShare,
    Errors,
    Dropped,
    Rate,
    Requests,
    TokenRate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Statistic {
    P50,
    P90,
    P95,
    P99,
    Mean,
    Min,
    Max,
}

const METRICS: &[(&str, Metric)] = &[
    ("p50", Metric::Time(Statistic::P50)),
    ("p90", Metric::Time(Statistic::P90)),
    ("p95", Metric::Time(Statistic::P95)),
    ("p99", Metric::Time(Statistic::P99)),
    ("avg", Metric::Time(Statistic::Mean)),
    ("min", Metric::Time(Statistic::Min)),
    ("max", Metric::Time(Statistic::Max)),
    ("errors", Metric::Errors),
    ("error_rate", Metric::ErrorShare),
    ("dropped", Metric::Dropped),
    ("rps", Metric::Rate),
    ("requests", Metric::Requests),
    ("ttft_p95", Metric::FirstToken),
    ("tokens_per_sec", Metric::TokenRate),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Threshold {
    written: String,
    metric: Metric,
    step: Option<String>,
    is_ceiling: bool,
    allows_equal: bool,
    /// In milliseconds, percent or a count.
    limit: f64,
}

/// Whether `text` can be read as rules. Their step names are checked only against a flow.
pub fn check_thresholds(text: &str) -> Result<()> {
    Threshold::list(text).map(drop)
}

impl Threshold {
    /// Rules are separated by commas or lines, outside brackets.
    pub fn list(text: &str) -> Result<Vec<Self>> {
        let mut depth = 0;
        let separates = |c: char| {
            depth += i32::from(c == '[') - i32::from(c == ']');
            c == '\n' || (c == ',' && depth == 0)
        };
        let written = text.split(separates).map(str::trim).filter(|rule| !rule.is_empty());
        let mut rules = written.map(Self::parse).collect::<Result<Vec<_>>>()?;
        if !rules.iter().any(Self::judges_all_errors) {
            rules.push(Self::parse(DEFAULT)?);
        }
        Ok(rules)
    }

    fn judges_all_errors(&self) -> bool {
        self.step.is_none() && matches!(self.metric, Metric::Errors | Metric::ErrorShare)
    }

    fn parse(written: &str) -> Result<Self> {
        let invalid = |why: &str| {
            Error::config(format!("the threshold `{written}` {why}"))
                .hint("write rules such as p95<500, p99[Log in]<1s, errors<1% or rps>=200")
        };
        let at = written.rfind(['<', '>']).ok_or_else(|| invalid("has no <, <=, > or >="))?;
        let (subject, value) = (written[..at].trim(), written[at + 1..].trim_start_matches('=').trim());
        let (name, step) = match subject.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
            Some((name, step)) => (name.trim(), Some(step.trim().to_owned())),
            None => (subject, None),
        };
        let known = METRICS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        let (_, metric) = known.ok_or_else(|| {
            let names = METRICS.iter().map(|(name, _)| *name);
            invalid(&format!(
                "measures `{name}`, which is not one of {}",
                names.collect::<Vec<_>>().join(", ")
            ))
        })?;
        let number = |text: &str| {
            text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0)
        };
        let (metric, limit) = match (*metric, value.strip_suffix('%')) {
            (Metric::Errors | Metric::ErrorShare, Some(percent)) => (Metric::ErrorShare, number(percent)),
            (Metric::ErrorShare, None) if number(value).is_some_and(|share| share >= 1.0) => {
                return Err(invalid(&format!("could mean {value}% or all requests; write the % sign")));
            }
            // A fraction of one error can only be meant as a share, as k6 writes it.
            (Metric::Errors | Metric::ErrorShare, None)
                if *metric == Metric::ErrorShare
                    || number(value).is_some_and(|share| share > 0.0 && share < 1.0) =>
            {
                (Metric::ErrorShare, number(value).map(|share| share * 100.0))
            }
            (metric @ (Metric::Time(_) | Metric::FirstToken), None) => {
                let with_unit = || Millis::parse(value, 1).ok().map(|millis| millis.0 as f64);
                (metric, number(value.trim_end_matches("ms")).or_else(with_unit))
            }
            (metric, _) => (metric, number(value)),
        };
        if step.is_some() && matches!(metric, Metric::FirstToken | Metric::TokenRate | Metric::Dropped) {
            return Err(invalid("names a step, and that is measured only for the whole test"));
        }
        Ok(Self {
            written: written.to_owned(),
            metric,
            step,
            is_ceiling: written[at..].starts_with('<'),
            allows_equal: written[at + 1..].starts_with('='),
            limit: limit.ok_or_else(|| {
                invalid(&format!("compares with `{value}`, which is no number of its unit"))
            })?,
        })
    }

    /// Settles which of `names` the rule is about. A collection's request may go by its name alone.
    pub fn find_step(&mut self, names: &[&str]) -> Result<()> {
        let Some(wanted) = &self.step else { return Ok(()) };
        let lower = wanted.to_lowercase();
        let rules: [&dyn Fn(&str) -> bool; 3] =
            [&|name| name == wanted, &|name| name.to_lowercase() == lower, &|name| {
                name.rsplit('/').next().is_some_and(|own| own.trim().to_lowercase() == lower)
            }];
        let found = rules
            .iter()
            .map(|rule| names.iter().filter(|name| rule(name)).collect::<Vec<_>>())
            .find(|found| !found.is_empty());
        match found.as_deref().unwrap_or_default() {
            [only] => {
                self.step = Some((**only).to_owned());
                Ok(())
            }
            [first, second, ..] => Err(Error::config(format!(
                "the threshold `{}` could mean \"{first}\" or \"{second}\"",
                self.written
            ))),
            [] => {
                let error = Error::not_found(format!(
                    "the threshold `{}` names no step that sends a request",
                    self.written
                ));
                Err(error.hint(match words::nearest(wanted, names.iter().copied()) {
                    Some(near) => format!("did you mean \"{near}\"?"),
                    None => format!("the steps are {}", names[..names.len().min(20)].join(", ")),
                }))
            }
        }
    }

    fn actual(&self, result: &LoadResult) -> Option<f64> {
        let (requests, errors, latency) = match &self.step {
            Some(name) => {
                let step = result.per_request.iter().find(|step| step.name == *name)?;
                (step.requests, step.errors, &step.latency)
            }
            None => (result.requests, result.errors, &result.latency),
        };
        let has_run = requests + errors > 0;
        match self.metric {
            Metric::Time(statistic) => (latency.count > 0).then(|| statistic.of(latency)),
            Metric::FirstToken => result.first_token.map(|latency| latency.p95),
            Metric::ErrorShare => has_run.then(|| 100.0 * errors as f64 / requests.max(errors) as f64),
            Metric::Errors => has_run.then_some(errors as f64),
            Metric::Dropped => Some(result.dropped_starts as f64),
            Metric::Rate => (result.elapsed_sec > 0.0).then(|| requests as f64 / result.elapsed_sec),
            Metric::Requests => Some(requests as f64),
            Metric::TokenRate => result.tokens_per_sec,
        }
    }

    /// A number that is missing fails.
    pub fn judge(&self, result: &LoadResult) -> Verdict {
        let actual = self.actual(result);
        let holds = |actual: f64| {
            if actual == self.limit { self.allows_equal } else { (actual < self.limit) == self.is_ceiling }
        };
        let show = |actual: f64| match self.metric {
            Metric::Time(_) | Metric::FirstToken => duration(actual),
            Metric::ErrorShare => percent(actual / 100.0),
            _ => figure(actual),
        };
        let is_total = matches!(self.metric, Metric::Rate | Metric::Requests | Metric::TokenRate);
        Verdict {
            expr: self.written.clone(),
            passed: if is_total && result.shard.is_some() { None } else { Some(actual.is_some_and(holds)) },
            actual,
            shown: actual.map_or_else(|| "nothing measured".to_owned(), show),
        }
    }

    /// Whether a test that is under way has passed this upper limit, on enough evidence to stop for it.
    pub fn is_breached(&self, result: &LoadResult) -> bool {
        let only_grows =
            matches!(self.metric, Metric::Errors | Metric::Dropped | Metric::Time(Statistic::Max));
        let is_settled = result.elapsed_sec >= SETTLED.0 && result.requests.max(result.errors) >= SETTLED.1;
        let verdict = self.judge(result);
        self.is_ceiling
            && (only_grows || is_settled)
            && verdict.actual.is_some()
            && verdict.passed == Some(false)
    }
}

impl Statistic {
    fn of(self, latency: &Latency) -> f64 {
        match self {
            Self::P50 => latency.p50,
            Self::P90 => latency.p90,
            Self::P95 => latency.p95,
            Self::P99 => latency.p99,
            Self::Mean => latency.mean,
            Self::Min => latency.min,
            Self::Max => latency.max,
        }
    }
}

#[cfg(test)]
mod tests {
    use testpion_format::load::StepFigures;

    use super::*;

    fn passes(rule: &str) -> Result<Option<bool>> {
        let latency = |p95| Latency { count: 1, p95, ..Latency::default() };
        let step = StepFigures {
            name: "Auth / Log in, <b>".into(),
            requests: 10,
            errors: 2,
            latency: latency(900.0),
        };
        let result = LoadResult {
            requests: 200,
            errors: 2,
            elapsed_sec: 2.0,
            latency: latency(0.4),
            per_request: vec![step],
            ..LoadResult::default()
        };
        let mut rule = Threshold::list(rule)?.remove(0);
        rule.find_step(&["Auth / Log in, <b>"])?;
        Ok(rule.judge(&result).passed)
    }

    #[test]
    fn rules_are_judged_in_their_units() {
        for rule in [
            "",
            "p95<0.5ms",
            "P95 [log in, <b>] <= 0.9s",
            "errors<=1%",
            "errors<3",
            "error_rate<0.02",
            "rps>=100",
        ] {
            assert_eq!(passes(rule), Ok(Some(true)), "{rule}");
        }
        for rule in [
            "p95[Log in, <b>]<500",
            "errors<1%",
            "errors<0.01",
            "errors[Log in, <b>]<10%",
            "requests>200",
            "ttft_p95<1s",
        ] {
            assert_eq!(passes(rule), Ok(Some(false)), "{rule}");
        }
    }

    #[test]
    fn a_rule_that_could_be_misread_is_refused() {
        for rule in [
            "p95",
            "p95=5",
            "p96<5",
            "p95<fast",
            "p95<5%",
            "rps>1s",
            "error_rate<1",
            "p95[Log out]<5",
            "p95<NaN",
            "p95<<5",
        ] {
            assert!(passes(rule).is_err(), "{rule}");
        }
    }
}
