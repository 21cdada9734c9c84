//! The shapes of whole files, steps and checks, built when first needed.

use std::sync::{Arc, LazyLock, Once, OnceLock};

use crate::check::{COMMON_KEYS, CheckType, Key, KeyShape, Need, check_types};
use crate::file::{Suite, TestFile};
use crate::step::http::Part;
use crate::step::{KEY_ALIASES, Step, StepType, step_type, step_types};
use schemars::JsonSchema;

use super::from_schema::fields;
use super::{Choice, Family, Field, Shape, Tagged, Variant};

pub fn steps() -> &'static Arc<Tagged> {
    static STEPS: LazyLock<Arc<Tagged>> =
        LazyLock::new(|| Arc::new(family_of(&step_types().collect::<Vec<_>>())));
    &STEPS
}

/// The keys of one type of step. A run builds only the types that it meets.
pub(super) fn step_fields(kind: &'static StepType) -> &'static [Field] {
    static FIELDS: LazyLock<Vec<OnceLock<Vec<Field>>>> =
        LazyLock::new(|| step_types().map(|_| OnceLock::new()).collect());
    let position = step_types().position(|known| known.name == kind.name).unwrap_or_default();
    FIELDS[position].get_or_init(|| family_of(&[kind]).variants.swap_remove(0).fields)
}

/// Builds the keys of an HTTP step on another thread, while the caller does what comes before loading.
/// They take a fifth of a short run's time.
pub fn prepare_ahead() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| drop(std::thread::Builder::new().spawn(|| step_type("http").map(step_fields))));
}

fn family_of(kinds: &[&StepType]) -> Tagged {
    let mut shared = fields(Step::json_schema);
    add_aliases(&mut shared, KEY_ALIASES.iter().copied());
    let variants = kinds.iter().copied().map(step_variant).collect();
    let help = "What the step does. Without it, a `url` makes an HTTP request.";
    let mut steps = Tagged::new(Family::Step, help, variants, &shared);
    for (variant, kind) in steps.variants.iter_mut().zip(kinds) {
        for field in &mut variant.fields {
            field
                .aliases
                .retain(|alias| kind.canonical_key(alias) == field.name || !is_step_alias(kind, alias));
        }
        add_aliases(&mut variant.fields, kind.key_aliases.iter().copied());
    }
    steps
}

fn is_step_alias(kind: &StepType, key: &str) -> bool {
    kind.key_aliases.iter().chain(KEY_ALIASES).any(|(alias, _)| *alias == key)
}

fn step_variant(kind: &StepType) -> Variant {
    let mut own = fields(kind.schema);
    add_aliases(&mut own, kind.key_aliases.iter().copied());
    if kind.nests_request() {
        let shape = Shape::Either(vec![Shape::Text, Shape::Record(own.clone().into())]);
        own.push(Field::new(
            "request",
            "The keys of the request, which may also stand in the step itself.",
            shape,
        ));
    }
    Variant::new(kind.name, kind.aliases, kind.help, own)
}

fn add_aliases<'a>(fields: &mut [Field], aliases: impl Iterator<Item = (&'a str, &'a str)>) {
    for (alias, key) in aliases {
        let field = fields.iter_mut().find(|field| field.name == key);
        if let Some(field) = field.filter(|field| field.spellings().all(|known| known != alias)) {
            field.aliases.push(alias.to_owned());
        }
    }
}

pub fn checks() -> &'static Arc<Tagged> {
    static CHECKS: LazyLock<Arc<Tagged>> = LazyLock::new(|| {
        let variant = |kind: &CheckType| {
            Variant::new(kind.name, kind.aliases, kind.help, kind.keys.iter().map(check_field).collect())
        };
        let shared: Vec<_> = COMMON_KEYS.iter().filter(|key| key.name != "type").map(check_field).collect();
        Arc::new(Tagged::new(
            Family::Check,
            "What to check.",
            check_types().iter().map(variant).collect(),
            &shared,
        ))
    });
    &CHECKS
}

fn check_field(key: &Key) -> Field {
    let choice = |value: &&str| Choice { value: (*value).to_owned(), help: String::new() };
    let shape = match key.shape {
        KeyShape::Any => Shape::Any,
        KeyShape::Text | KeyShape::Path => Shape::Text,
        KeyShape::Number => Shape::Number,
        KeyShape::Flag => Shape::Flag,
        KeyShape::Texts => Shape::Either(vec![Shape::List(Shape::Text.into()), Shape::Text]),
        KeyShape::Choice(values) => Shape::Choice(values.iter().map(choice).collect()),
    };
    Field {
        aliases: key.aliases.iter().map(|&alias| alias.to_owned()).collect(),
        required: key.need == Need::Required,
        ..Field::new(key.name, key.help, shape)
    }
}

/// The keys of a test file that has a `tests` list.
pub fn test_file() -> &'static [Field] {
    static FILE: LazyLock<Vec<Field>> = LazyLock::new(|| {
        let mut file = fields(TestFile::json_schema);
        for defaults in file.iter_mut().filter(|field| field.name == "defaults") {
            defaults.shape = Shape::Record(steps().any.clone());
        }
        let list = Shape::List(Shape::Tagged(steps().clone()).into());
        file.insert(file.len().min(3), Field::new("tests", "The steps of the file.", list));
        file
    });
    &FILE
}

pub fn suite() -> &'static [Field] {
    static SUITE: LazyLock<Vec<Field>> = LazyLock::new(|| fields(Suite::json_schema));
    &SUITE
}

/// The keys of one field of a multipart body.
pub(super) fn part() -> &'static [Field] {
    static PART: LazyLock<Vec<Field>> = LazyLock::new(|| fields(Part::json_schema));
    &PART
}
