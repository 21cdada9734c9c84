//! Weighing facts. Each speaks for or against kinds of cause, and certainty comes from the margin between the
//! two kinds that got most.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::fact::{Fact, Facts, Sign};
use crate::values::built_in;

/// The least that a kind must get, and lead by, to be named.
const LEAST_SCORE: f64 = 3.0;
const LIKELY_MARGIN: f64 = 1.5;
const SETTLED_MARGIN: f64 = 7.0;
/// What a fact must give the winning kind to settle it, and to supply its title.
const SETTLING_WEIGHT: f64 = 5.0;
const LEADING_WEIGHT: f64 = 2.0;

/// Whose fault a failure is.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    ApiRegression,
    StaleTest,
    Auth,
    Environment,
    TestData,
    Flaky,
    Timing,
}

impl Kind {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The kind in a sentence or on a badge.
    pub fn words(self) -> &'static str {
        match self {
            Self::ApiRegression => "API regression",
            Self::StaleTest => "stale test",
            Self::Auth => "credentials",
            Self::Environment => "environment",
            Self::TestData => "test data",
            Self::Flaky => "flaky",
            Self::Timing => "timing",
        }
    }
}

/// How far the leading kind is ahead of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Certainty {
    /// The facts fit several kinds, and none is named.
    #[strum(serialize = "cannot tell")]
    CannotTell,
    Likely,
    /// A hard fact speaks for the kind, and little for any other.
    Settled,
}

/// What the facts about a failure add up to.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// `None` exactly when the certainty is "cannot tell".
    pub kind: Option<Kind>,
    pub certainty: Certainty,
    /// The likeliest kinds, when none is named.
    pub candidates: Vec<Kind>,
    /// The fact that speaks most for the kind.
    pub lead: Option<Sign>,
    /// Quotes nothing from the run, so it may be sent at any privacy level.
    pub title: String,
    /// What to do or, when no kind is named, what would decide.
    pub advice: String,
    /// Groups with this kind and lead have one cause, whatever their endpoints.
    pub is_shared: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Weights {
    kinds: BTreeMap<Kind, KindText>,
    facts: HashMap<Sign, Weight>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct KindText {
    title: String,
    advice: String,
    shown_by: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Weight {
    #[serde(rename = "for")]
    speaks_for: BTreeMap<Kind, f64>,
    settles: bool,
    shared: bool,
    title: Option<String>,
    advice: Option<String>,
}

static WEIGHTS: LazyLock<Weights> =
    LazyLock::new(|| built_in(include_str!("../../../assets/triage/weights.yaml")));

impl Sign {
    fn weight(self) -> &'static Weight {
        &WEIGHTS.facts[&self]
    }
}

impl Fact {
    /// How much the fact speaks for a kind. Negative when it speaks against it.
    pub fn support(&self, kind: Kind) -> f64 {
        self.sign.weight().speaks_for.get(&kind).map_or(0.0, |weight| weight * self.strength)
    }
}

impl Cause {
    pub fn weigh(facts: &Facts) -> Self {
        let score = |kind: &Kind| (*kind, facts.iter().map(|fact| fact.support(*kind)).sum::<f64>());
        let mut scores: Vec<(Kind, f64)> = Kind::ALL.iter().map(score).collect();
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (kind, best) = scores[0];
        let margin = best - scores[1].1.max(0.0);
        if best < LEAST_SCORE || margin < LIKELY_MARGIN {
            let close =
                scores.iter().filter(|(_, score)| *score > 0.0 && *score >= best - 2.0 * LIKELY_MARGIN);
            return Self::cannot_tell(close.map(|(kind, _)| *kind).take(3).collect());
        }
        let settles = |fact: &Fact| fact.sign.weight().settles && fact.support(kind) >= SETTLING_WEIGHT;
        let is_settled = margin >= SETTLED_MARGIN && facts.iter().any(settles);
        // A fact's title tells the story of the kind that it speaks for most.
        let may_lead = |fact: &&Fact| {
            let is_mainly_for = Kind::ALL.iter().all(|other| fact.support(*other) <= fact.support(kind));
            is_mainly_for && fact.support(kind) >= LEADING_WEIGHT && fact.sign.weight().title.is_some()
        };
        let rank = |fact: &Fact| fact.support(kind) + if settles(fact) { SETTLING_WEIGHT } else { 0.0 };
        let lead = facts.iter().filter(may_lead).max_by(|a, b| rank(a).total_cmp(&rank(b)));
        let (weight, general) = (lead.map(|fact| fact.sign.weight()), &WEIGHTS.kinds[&kind]);
        Self {
            kind: Some(kind),
            certainty: if is_settled { Certainty::Settled } else { Certainty::Likely },
            candidates: Vec::new(),
            lead: lead.map(|fact| fact.sign),
            title: weight.and_then(|weight| weight.title.as_ref()).unwrap_or(&general.title).clone(),
            advice: weight.and_then(|weight| weight.advice.as_ref()).unwrap_or(&general.advice).clone(),
            is_shared: weight.is_some_and(|weight| weight.shared),
        }
    }

    /// The cause that a rule of the workspace names.
    pub(crate) fn by_rule(kind: Kind) -> Self {
        let general = &WEIGHTS.kinds[&kind];
        Self {
            kind: Some(kind),
            certainty: Certainty::Settled,
            candidates: Vec::new(),
            lead: Some(Sign::OwnRule),
            title: general.title.clone(),
            advice: general.advice.clone(),
            is_shared: true,
        }
    }

    fn cannot_tell(mut candidates: Vec<Kind>) -> Self {
        for usual in [Kind::ApiRegression, Kind::StaleTest] {
            if candidates.len() < 2 && !candidates.contains(&usual) {
                candidates.push(usual);
            }
        }
        let names: Vec<&str> = candidates.iter().map(|kind| kind.words()).collect();
        let deciders: Vec<&str> = candidates.iter().map(|kind| &*WEIGHTS.kinds[kind].shown_by).collect();
        Self {
            kind: None,
            certainty: Certainty::CannotTell,
            lead: None,
            title: format!("The record fits more than one cause: {}", names.join(" or ")),
            advice: format!("What would decide: {}.", deciders.join("; ")),
            is_shared: false,
            candidates,
        }
    }

    /// Whether the kind is named, or is among the likeliest.
    pub fn may_be(&self, kind: Kind) -> bool {
        self.kind == Some(kind) || self.candidates.contains(&kind)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weigh(signs: &[Sign]) -> Cause {
        let mut facts = Facts::default();
        for sign in signs {
            facts.add(*sign, "");
        }
        Cause::weigh(&facts)
    }

    #[test]
    fn every_sign_and_kind_has_its_row() {
        assert!(Sign::VARIANTS.iter().all(|sign| WEIGHTS.facts.contains_key(sign)));
        assert_eq!(WEIGHTS.kinds.len(), Kind::ALL.len());
    }

    #[test]
    fn certainty_comes_from_the_margin_and_no_kind_is_a_fallback() {
        assert_eq!(weigh(&[Sign::SaidCrash]).certainty, Certainty::Settled);
        assert_eq!(weigh(&[Sign::SaidCrash, Sign::HealthFails]).certainty, Certainty::Likely);
        let torn = weigh(&[Sign::SaidCrash, Sign::SaidUnavailable]);
        assert_eq!((torn.kind, torn.candidates), (None, vec![Kind::ApiRegression, Kind::Environment]));
        assert_eq!(weigh(&[]).kind, None);
    }
}
