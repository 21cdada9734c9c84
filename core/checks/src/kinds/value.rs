//! Checks on the body, or on a value in it.

use testpion_format::{Error, Map, Result, Value, template};

use crate::compare::{Equality, decimal};
use crate::item::{Item, quoted};
use crate::json::{Document, Kind};
use crate::pattern::regex;
use crate::question::{Question, Verdict, members};

/// The first way in which an item differs from `expected`.
fn difference(question: &Question, item: &Item, expected: &Value) -> Result<Option<String>> {
    let equality = question.equality()?;
    let is_whole_text = |text| {
        question.check.path().is_none()
            && equality.folded(&question.subject.body.text()) == equality.folded(text)
    };
    if expected.as_str().is_some_and(is_whole_text) {
        return Ok(None);
    }
    Ok(equality.difference(&item.to_value()?, expected, question.check.expected()))
}

pub fn equals(question: &Question) -> Result<Verdict> {
    let expected = question.required("expected")?;
    question.each(question.selection()?, |item| {
        Ok(Verdict::unless(difference(question, item, &expected)?).expected(&expected))
    })
}

pub fn not_equals(question: &Question) -> Result<Verdict> {
    let unwanted = question.required("expected")?;
    let is_structure = unwanted.is_object() || unwanted.is_array();
    let selection = if is_structure { question.json_selection()? } else { question.selection()? };
    question.each(selection, |item| {
        let differs = difference(question, item, &unwanted)?.is_some();
        Ok(Verdict::that(differs, || format!("expected anything but {}", quoted(&unwanted))))
    })
}

pub fn not_exists(question: &Question) -> Result<Verdict> {
    Ok(match question.selection()?.searched()?.items.first() {
        Some(item) => {
            Verdict::fail(format!("expected nothing, got {}", item.quoted())).actual(item.recorded())
        }
        None => Verdict::default(),
    })
}

pub fn contains(question: &Question, is_wanted: bool) -> Result<Verdict> {
    let expected = question.required("expected")?;
    let written = question.check.expected();
    let equality = Equality { subset: true, ..question.equality()? };
    let needs_all = is_wanted && !question.flag("any", false)?;
    let is_member = |item: &Item, sought: &Value, written: Option<&Value>| {
        item.to_value().map(|value| equality.holds(&value, sought, written))
    };
    let holds = |item: &Item, sought: &Value, written: Option<&Value>| -> Result<bool> {
        match item {
            Item::Node(list) if list.kind() == Kind::Array => {
                any(list.children(), |member| is_member(&Item::Node(member), sought, written))
            }
            _ if sought.is_object() && item.kind() == Kind::Object => is_member(item, sought, written),
            // Its text is no text of the server's, and would contain "nu" or "l".
            _ if item.kind() == Kind::Null => Ok(sought.is_null()),
            _ => {
                let exact = Equality { trim: false, ..equality };
                let sought = template::display(sought);
                Ok(question
                    .readings(item)
                    .iter()
                    .any(|text| exact.folded(text).contains(&*exact.folded(&sought))))
            }
        }
    };
    let judge = |is_found: &dyn Fn(&Value, Option<&Value>) -> Result<bool>| {
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        for (index, sought) in members(&expected).iter().enumerate() {
            let written = written.map(|written| written.get(index).unwrap_or(written));
            if is_found(sought, written)? { &mut found } else { &mut missing }.push(sought);
        }
        let list =
            |values: &[&Value]| values.iter().map(|value| quoted(value)).collect::<Vec<_>>().join(", ");
        let verdict = if is_wanted {
            let has_enough = if needs_all { missing.is_empty() } else { !found.is_empty() };
            Verdict::that(has_enough, || format!("does not contain {}", list(&missing)))
        } else {
            Verdict::that(found.is_empty(), || format!("contains {}", list(&found)))
        };
        Ok(verdict.expected(&expected))
    };
    let seeks_structure = members(&expected).iter().any(|sought| sought.is_object() || sought.is_array());
    let selection =
        if seeks_structure { question.json_selection()? } else { question.text_selection()?.searched()? };
    // An empty text can be a member of a list, but every text contains it.
    let is_list = selection.is_plural || selection.items.iter().all(|item| item.kind() == Kind::Array);
    let is_empty =
        |sought: &Value| (sought == "" && !is_list) || sought.as_object().is_some_and(Map::is_empty);
    if members(&expected).is_empty() || members(&expected).iter().any(is_empty) {
        return Err(Error::config("`expected` is empty, so there is nothing to look for"));
    }
    if !selection.is_plural {
        return question.each(selection, |item| judge(&|sought, written| holds(item, sought, written)));
    }
    let verdict = judge(&|sought, written| {
        any(&selection.items, |item| {
            Ok(is_member(item, sought, written)?
                || (item.kind() == Kind::Array && holds(item, sought, written)?))
        })
    })?;
    Ok(verdict.actual(selection.items.iter().take(20).map(Item::recorded).collect::<Value>()))
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))
}

pub fn matches(question: &Question, is_wanted: bool) -> Result<Verdict> {
    question.sought("pattern")?;
    let source = question.text("pattern")?.unwrap_or_default();
    let pattern = regex(&source, &question.text("flags")?.unwrap_or_default())?;
    question.each(question.text_selection()?, |item| {
        // `null` would otherwise pass a pattern such as `\w+`.
        let is_match = item.kind() != Kind::Null && pattern.is_match_in_any(&question.readings(item))?;
        let verb = if is_wanted { "does not match" } else { "matches" };
        Ok(Verdict::that(is_match == is_wanted, || format!("{} {verb} /{source}/", item.quoted()))
            .expected(&source.as_ref().into()))
    })
}

pub fn has_type(question: &Question) -> Result<Verdict> {
    let wanted = question.choice("expected")?;
    question.each(question.selection()?, |item| {
        let kind = item.kind();
        let is_integer =
            || kind == Kind::Number && decimal(&item.text()).is_some_and(|number| number.is_integer());
        let fits = kind.name() == wanted || (wanted == "integer" && is_integer());
        let verdict = Verdict::that(fits, || format!("expected {wanted}, got {}", kind.name()));
        Ok(verdict.expected(&wanted.into()).actual(kind.name()))
    })
}

pub fn is_json(question: &Question) -> Result<Verdict> {
    let not_json = |why: &str| format!("it is not JSON: {why}");
    if question.path()?.is_none() {
        return Ok(Verdict::unless(question.subject.body.document().err().map(not_json)));
    }
    question.each(question.selection()?, |item| {
        Ok(Verdict::unless(Document::parse(item.text().into_owned().into()).err().as_deref().map(not_json)))
    })
}
