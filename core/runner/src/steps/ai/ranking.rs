//! Scores of a retrieval, from the ids of the contexts that it should have given.

use std::collections::BTreeSet;

use testpion_format::check::CheckKind;
use testpion_format::{Value, template};

use super::measures::{Score, share};
use super::rag::Passage;

pub const DEFAULT_K: usize = 10;

/// From a list, from one as JSON text, or from text with one id on each line or between semicolons.
pub fn ids(written: &Value) -> BTreeSet<String> {
    let parsed = written.as_str().and_then(|text| serde_json::from_str::<Vec<Value>>(text).ok());
    match parsed.as_ref().or(written.as_array()) {
        Some(items) => items.iter().map(|id| template::display(id).into_owned()).collect(),
        None => {
            let text = template::display(written);
            text.split(['\n', ';']).map(str::trim).filter(|id| !id.is_empty()).map(str::to_owned).collect()
        }
    }
}

/// The usual pass mark, if `kind` is a score of this module.
pub fn threshold(kind: CheckKind) -> Option<f64> {
    use CheckKind::*;
    Some(match kind {
        PrecisionAtK => 0.3,
        ContextPrecisionIds | MrrAtK | MapAtK | RPrecision => 0.5,
        NdcgAtK => 0.6,
        ContextRecallIds | RecallAtK => 0.8,
        HitRateAtK => 1.0,
        _ => return None,
    })
}

/// A context that comes twice counts once, where it first stands.
pub fn score(kind: CheckKind, contexts: &[Passage], right: &BTreeSet<String>, k: usize) -> Score {
    use CheckKind::*;
    let mut seen = BTreeSet::new();
    let retrieved: Vec<_> =
        contexts.iter().map(|context| &context.id).filter(|id| seen.insert(*id)).collect();
    let k = match kind {
        ContextPrecisionIds | ContextRecallIds => retrieved.len(),
        RPrecision => right.len(),
        _ => k,
    };
    let counted = &retrieved[..k.min(retrieved.len())];
    let ranks: Vec<usize> =
        (1..).zip(counted).filter(|(_, id)| right.contains(**id)).map(|(rank, _)| rank).collect();
    let gain = |rank: usize| 1.0 / (rank as f64 + 1.0).log2();
    let best = right.len().min(k);
    let value = match kind {
        ContextRecallIds | RecallAtK => share(ranks.len(), right.len()),
        HitRateAtK => f64::from(!ranks.is_empty()),
        MrrAtK => ranks.first().map_or(0.0, |rank| share(1, *rank)),
        NdcgAtK => ranks.iter().copied().map(gain).sum::<f64>() / (1..=best).map(gain).sum::<f64>(),
        MapAtK => (1..).zip(&ranks).map(|(found, rank)| share(found, *rank)).sum::<f64>() / best as f64,
        _ => share(ranks.len(), k),
    };
    let missed: Vec<_> = right.iter().filter(|id| !counted.contains(id)).map(String::as_str).collect();
    let explanation = (!missed.is_empty()).then(|| format!("not among the first {k}: {}", missed.join(", ")));
    // An empty sum is -0.
    Score { value: value.abs(), explanation }
}

#[cfg(test)]
mod tests {
    use CheckKind::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn each_measure_follows_its_definition() {
        let contexts = ["x", "a", "a", "y", "b"].map(|id| json!({"id": id, "text": ""}));
        let contexts = super::super::rag::passages(&json!(contexts)).unwrap();
        let right = ids(&json!("a; b\nc"));
        for (kind, k, wanted) in [
            (ContextPrecisionIds, 1, 0.5),
            (ContextRecallIds, 1, 0.667),
            (PrecisionAtK, 10, 0.2),
            (RecallAtK, 2, 0.333),
            (HitRateAtK, 1, 0.0),
            (MrrAtK, 10, 0.5),
            (NdcgAtK, 10, 0.498),
            (MapAtK, 10, 0.333),
            (RPrecision, 10, 0.333),
        ] {
            let value = score(kind, &contexts, &right, k).value;
            assert!((value - wanted).abs() < 0.001, "{kind:?}: {value}");
        }
    }
}
