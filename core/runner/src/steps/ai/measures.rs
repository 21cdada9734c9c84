//! Scores from 0 to 1 that go by shared words, and ask no model.

use std::collections::{BTreeMap, BTreeSet};

use super::rag::Passage;

/// In order. Negations are not among them, since they change what a sentence says.
const STOP_WORDS: &[&str] = &[
    "a", "about", "also", "am", "an", "and", "are", "as", "at", "be", "been", "but", "by", "can", "could",
    "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "his", "how", "i", "if", "in",
    "into", "is", "it", "its", "me", "my", "of", "on", "or", "our", "s", "she", "should", "so", "than",
    "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "to", "was", "we",
    "were", "what", "when", "where", "which", "who", "why", "will", "with", "would", "you", "your",
];
/// The share of a sentence's words that must be found for the sentence to count.
const RECALLED: f64 = 0.6;
const SUPPORTED: f64 = 0.5;
/// The share of the reference's words that makes a context relevant.
const RELEVANT: f64 = 0.3;
/// What an answer says when it admits that it has none.
const ADMISSIONS: &[&str] = &[
    "not find",
    "not know",
    "not have",
    "not answer",
    "not help",
    "not mention",
    "not contain",
    "not say",
    "not covered",
    "not available",
    "not enough information",
    "no information",
    "unable to",
];

pub struct Score {
    pub value: f64,
    pub explanation: Option<String>,
}

impl From<f64> for Score {
    fn from(value: f64) -> Self {
        Self { value, explanation: None }
    }
}

/// How often each telling word occurs.
#[derive(Default)]
struct Words(BTreeMap<String, usize>);

impl Words {
    fn of(text: &str) -> Self {
        let lower = text.to_lowercase();
        let is_telling = |word: &&str| STOP_WORDS.binary_search(word).is_err();
        let all_stop_words = !split(&lower).any(|word| is_telling(&word));
        let mut words = Self::default();
        for word in split(&lower).filter(|word| all_stop_words || is_telling(word)) {
            *words.0.entry(singular(word).to_owned()).or_default() += 1;
        }
        words
    }

    fn of_all(passages: &[Passage]) -> Self {
        Self(passages.iter().flat_map(|passage| Self::of(&passage.text).0).collect())
    }

    fn total(&self) -> usize {
        self.0.values().sum()
    }

    /// The share of these words that `other` has too.
    fn covered_by(&self, other: &Self) -> f64 {
        share(self.0.keys().filter(|word| other.0.contains_key(*word)).count(), self.0.len())
    }

    fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (usize, usize)> + 'a {
        self.0.iter().filter_map(|(word, count)| Some((*count, *other.0.get(word)?)))
    }
}

/// Scripts that put no space between words give a word for each character.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let runs =
        text.split(|c: char| !c.is_alphanumeric()).flat_map(move |run| run.split_inclusive(stands_alone));
    runs.filter(|word| !word.is_empty())
}

/// Lets "opens" meet "open".
fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with('s')).unwrap_or(word)
}

/// 0 of nothing, so that an empty answer never scores.
pub fn share(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

fn harmonic_mean(a: f64, b: f64) -> f64 {
    if a + b == 0.0 { 0.0 } else { 2.0 * a * b / (a + b) }
}

pub fn admits_ignorance(answer: &str) -> Score {
    let spelt_out = answer.to_lowercase().replace('’', "'").replace("n't", " not");
    let admits = ADMISSIONS.iter().any(|words| spelt_out.contains(words));
    let explanation =
        (!admits).then(|| "the question cannot be answered, and the answer does not say so".to_owned());
    Score { value: f64::from(admits), explanation }
}

/// Without their citations.
fn sentences(text: &str) -> Vec<String> {
    let marks: BTreeSet<_> = bracketed(text).collect();
    let text = marks.into_iter().fold(text.to_owned(), |text, mark| text.replace(&format!("[{mark}]"), ""));
    let lines = [". ", "! ", "? ", "。"].into_iter().fold(text, |text, end| text.replace(end, "\n"));
    lines
        .lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric))
        .map(str::to_owned)
        .collect()
}

/// The share of the sentences of `text` that `source` covers, naming the first that it does not.
fn sentences_covered(text: &str, source: &Words, enough: f64, fault: &str) -> Score {
    let sentences = sentences(text);
    let lacking: Vec<_> =
        sentences.iter().filter(|sentence| Words::of(sentence).covered_by(source) < enough).collect();
    Score {
        value: share(sentences.len() - lacking.len(), sentences.len()),
        explanation: lacking.first().map(|first| {
            format!("{} of {} sentences {fault}, such as: {first}", lacking.len(), sentences.len())
        }),
    }
}

pub fn cosine(a: impl Iterator<Item = f64>, b: impl Iterator<Item = f64>, dot: f64) -> f64 {
    let lengths = (a.map(|x| x * x).sum::<f64>() * b.map(|x| x * x).sum::<f64>()).sqrt();
    if lengths == 0.0 { 0.0 } else { (dot / lengths).clamp(0.0, 1.0) }
}

pub fn lexical_similarity(answer: &str, reference: &str) -> f64 {
    let (answer, reference) = (Words::of(answer), Words::of(reference));
    let dot: usize = answer.shared(&reference).map(|(a, b)| a * b).sum();
    let [a, b] = [&answer, &reference].map(|words| words.0.values().map(|count| *count as f64));
    cosine(a, b, dot as f64)
}

pub fn word_f1(answer: &str, reference: &str) -> f64 {
    let (answer, reference) = (Words::of(answer), Words::of(reference));
    let common = answer.shared(&reference).map(|(a, b)| a.min(b)).sum();
    harmonic_mean(share(common, answer.total()), share(common, reference.total()))
}

/// Average precision over rank.
pub fn context_precision(contexts: &[Passage], reference: &str) -> Score {
    let reference = Words::of(reference);
    let is_relevant = |passage: &Passage| reference.covered_by(&Words::of(&passage.text)) >= RELEVANT;
    let relevant: Vec<_> = (1..).zip(contexts).filter(|(_, passage)| is_relevant(passage)).collect();
    let precisions = (1..).zip(&relevant).map(|(found, (rank, _))| share(found, *rank));
    let ids: Vec<_> = relevant.iter().map(|(_, passage)| passage.id.as_str()).collect();
    Score {
        value: precisions.fold(0.0, |sum, precision| sum + precision) / relevant.len().max(1) as f64,
        explanation: Some(if ids.is_empty() {
            "No context is relevant".to_owned()
        } else {
            format!("Relevant: {}", ids.join(", "))
        }),
    }
}

pub fn context_recall(contexts: &[Passage], reference: &str) -> Score {
    sentences_covered(reference, &Words::of_all(contexts), RECALLED, "of the reference are in no context")
}

pub fn groundedness(answer: &str, contexts: &[Passage]) -> Score {
    sentences_covered(answer, &Words::of_all(contexts), SUPPORTED, "have no support in the contexts")
}

/// The numbers and capitalised words of `text`.
pub fn entities(text: &str) -> Vec<String> {
    let is_entity = |word: &&str| {
        word.starts_with(|c: char| c.is_uppercase() || c.is_numeric())
            && !STOP_WORDS.contains(&&*word.to_lowercase())
    };
    split(text).filter(is_entity).collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
}

pub fn entity_recall(contexts: &[Passage], entities: &[String]) -> Score {
    let known = Words::of_all(contexts);
    let missing: Vec<_> =
        entities.iter().filter(|entity| Words::of(entity).covered_by(&known) < 1.0).cloned().collect();
    Score {
        value: share(entities.len() - missing.len(), entities.len()),
        explanation: (!missing.is_empty()).then(|| format!("In no context: {}", missing.join(", "))),
    }
}

pub fn answer_relevance(answer: &str, question: &str, reference: Option<&str>) -> f64 {
    let coverage = Words::of(question).covered_by(&Words::of(answer));
    reference.map_or(coverage, |reference| coverage.midpoint(word_f1(answer, reference)))
}

/// `mode` is `precision`, `recall` or `f1`.
pub fn answer_correctness(answer: &str, reference: &str, mode: &str) -> Score {
    let precision = sentences_covered(answer, &Words::of(reference), SUPPORTED, "are not in the reference");
    let recall = sentences_covered(reference, &Words::of(answer), RECALLED, "of the reference are missing");
    match mode {
        "precision" => precision,
        "recall" => recall,
        _ => Score {
            value: harmonic_mean(precision.value, recall.value),
            explanation: recall.explanation.or(precision.explanation),
        },
    }
}

/// What stands in square brackets, but for the text of Markdown links.
fn bracketed(text: &str) -> impl Iterator<Item = &str> {
    let closed = text.split('[').skip(1).filter_map(|rest| rest.split_once(']'));
    closed.filter(|(inside, after)| !after.starts_with('(') && inside.len() <= 200).map(|(inside, _)| inside)
}

pub fn citations(text: &str) -> impl Iterator<Item = &str> {
    bracketed(text).flat_map(|inside| inside.split(',')).map(str::trim).filter(|cited| !cited.is_empty())
}

pub fn citation(answer: &str, contexts: &[Passage], is_required: bool) -> Score {
    let is_known = |cited: &&str| {
        contexts.iter().any(|passage| passage.id == *cited)
            || cited.parse().is_ok_and(|number: usize| (1..=contexts.len()).contains(&number))
    };
    let (known, unknown): (Vec<_>, Vec<_>) = citations(answer).partition(is_known);
    match known.len() + unknown.len() {
        0 => Score {
            value: if is_required { 0.0 } else { 1.0 },
            explanation: Some("The answer cites nothing".to_owned()),
        },
        cited => Score {
            value: share(known.len(), cited),
            explanation: (!unknown.is_empty())
                .then(|| format!("No context is called {}", unknown.join(" or "))),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::rag::passages;
    use super::*;

    #[test]
    fn stop_words_are_in_order() {
        assert!(STOP_WORDS.is_sorted());
    }

    #[test]
    fn precision_rewards_relevant_contexts_that_rank_first() {
        let score = |contexts| context_precision(&passages(&contexts).unwrap(), "Paris is the capital").value;
        assert_eq!(score(json!(["Paris is a capital", "Cheese ripens"])), 1.0);
        assert_eq!(score(json!(["Cheese ripens", "Paris is a capital"])), 0.5);
        assert_eq!(score(json!(["Cheese ripens"])), 0.0);
    }

    #[test]
    fn an_empty_or_invented_answer_is_not_grounded() {
        let contexts = passages(&json!(["The clinic opens at 9.30 on Mondays."])).unwrap();
        let score = |answer| groundedness(answer, &contexts).value;
        assert_eq!(score("It opens at 9.30 [doc-1]."), 1.0);
        assert_eq!(score("It opens at 9.30. Parking costs nothing."), 0.5);
        assert_eq!(score(" "), 0.0);
    }

    #[test]
    fn similarity_works_without_spaces_and_on_stop_words_alone() {
        assert!(lexical_similarity("东京是日本的首都", "日本的首都是东京") > 0.99);
        assert_eq!((word_f1("It is", "it is"), word_f1("", "")), (1.0, 0.0));
    }

    #[test]
    fn citations_name_a_context_by_id_or_number() {
        let contexts = passages(&json!([{"id": "faq", "content": "a"}, "b"])).unwrap();
        assert_eq!(citation("See [faq, 2], [3], [doc-2] and [this](http://x).", &contexts, true).value, 0.75);
    }
}
