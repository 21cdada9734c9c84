//! Checks that hold a number within bounds.

use std::borrow::Cow;
use std::cmp::Ordering::{self, Equal, Greater, Less};

use testpion_format::{Error, Result, Value};

use crate::compare::order;
use crate::item::Item;
use crate::json::Kind;
use crate::question::{Question, Verdict};

struct Bounds<'a> {
    min: Option<Cow<'a, str>>,
    max: Option<Cow<'a, str>>,
}

impl<'a> Bounds<'a> {
    fn of(question: &Question<'a>) -> Result<Self> {
        Ok(Self { min: question.number("min")?, max: question.number("max")? })
    }

    fn judge(&self, number: &str, unit: &str) -> Verdict {
        let limits = [(&self.min, Greater, "at least"), (&self.max, Less, "at most")];
        let broken = limits.into_iter().find_map(|(bound, side, words)| {
            let bound = bound.as_ref()?;
            let holds = order(number, bound).is_some_and(|way| way == side || way == Equal);
            (!holds).then(|| {
                Verdict::fail(format!("expected {words} {bound}{unit}, got {number}{unit}"))
                    .expected(&as_value(bound))
            })
        });
        broken.unwrap_or_default()
    }
}

fn as_value(number: &str) -> Value {
    number.parse().map_or_else(|_| number.into(), Value::Number)
}

/// Numbers that come as text count too, as prices and long ids often do.
fn numeric(item: &Item, judge: impl FnOnce(&str) -> Verdict) -> Verdict {
    let text = item.text();
    if matches!(item.kind(), Kind::Number | Kind::String) && order(&text, "0").is_some() {
        judge(text.trim())
    } else {
        Verdict::fail(format!("expected a number, got {}", item.quoted()))
    }
}

pub fn length(question: &Question) -> Result<Verdict> {
    let (exact, bounds) = (question.number("expected")?, Bounds::of(question)?);
    let judge = |length: usize| {
        let digits = length.to_string();
        match &exact {
            Some(exact) if order(&digits, exact) != Some(Equal) => {
                Verdict::fail(format!("expected a length of {exact}, got {length}"))
                    .expected(&as_value(exact))
            }
            Some(exact) if bounds.min.is_none() && bounds.max.is_none() => {
                Verdict::default().expected(&as_value(exact))
            }
            _ => bounds.judge(&digits, ""),
        }
        .actual(length)
    };
    let selection = question.selection()?.searched()?;
    if selection.is_plural {
        return Ok(judge(selection.items.len()));
    }
    question.each(selection, |item| {
        Ok(item.length().map_or_else(|| Verdict::fail(format!("{} has no length", item.quoted())), judge))
    })
}

pub fn threshold(question: &Question) -> Result<Verdict> {
    let bounds = Bounds::of(question)?;
    question.each(question.selection()?, |item| Ok(numeric(item, |number| bounds.judge(number, ""))))
}

pub fn beyond(question: &Question, side: Ordering) -> Result<Verdict> {
    let bound = question.number("expected")?.unwrap_or_default();
    let words = if side == Greater { "more than" } else { "less than" };
    let judge = |number: &str| {
        Verdict::that(order(number, &bound) == Some(side), || {
            format!("expected {words} {bound}, got {number}")
        })
    };
    question.each(question.selection()?, |item| Ok(numeric(item, judge).expected(&as_value(&bound))))
}

pub fn budget(question: &Question, measured: Option<f64>, unit: &str) -> Result<Verdict> {
    let unmeasured = || Error::config(format!("this step has no {} to check", question.check.type_name()));
    // Rounded past anything that is measured, so that a message does not show float noise.
    let number = ((measured.ok_or_else(unmeasured)? * 1e9).round() / 1e9).to_string();
    Ok(Bounds::of(question)?.judge(&number, unit).actual(as_value(&number)))
}

pub fn tokens(question: &Question) -> Result<Verdict> {
    let field = question.choice("field")?;
    let used = question.subject.tokens.map(|tokens| match field {
        "input" => tokens.input_tokens,
        "output" => tokens.output_tokens,
        _ => tokens.total_tokens,
    });
    budget(question, used.map(|used| used as f64), " tokens")
}
