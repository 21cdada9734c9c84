//! The conditions inside `[?…]`.

use std::cmp::Ordering;
use std::sync::Arc;

use testpion_format::{Result, Value};

use super::{JsonPath, Search};
use crate::compare::{Equality, order};
use crate::item::Item;
use crate::json::{Kind, Node};
use crate::pattern::{Pattern, regex};

#[derive(Debug)]
pub enum Filter<'p> {
    Any(Vec<Filter<'p>>),
    All(Vec<Filter<'p>>),
    Not(Box<Filter<'p>>),
    Exists(Operand<'p>),
    /// Holds when the operands compare in one of the ways listed.
    Compare(Operand<'p>, &'static [Ordering], Operand<'p>),
    /// `=~ /pattern/flags`
    Fits(Operand<'p>, Arc<Pattern>),
    /// The functions `match`, which takes the whole text, and `search`.
    Matches {
        text: Operand<'p>,
        pattern: Operand<'p>,
        whole: bool,
    },
}

#[derive(Debug)]
pub enum Operand<'p> {
    Literal(Value),
    Query { from_root: bool, path: JsonPath<'p> },
    Length(Box<Operand<'p>>),
    Count(Box<Operand<'p>>),
}

impl Filter<'_> {
    pub(super) fn holds<'a>(&self, node: Node<'a>, search: &Search<'a>) -> Result<bool> {
        let text =
            |operand: &Operand| Ok(operand.value(node, search)?.filter(|item| item.kind() == Kind::String));
        Ok(match self {
            Self::Any(parts) => {
                parts.iter().try_fold(false, |held, part| Ok(held || part.holds(node, search)?))?
            }
            Self::All(parts) => {
                parts.iter().try_fold(true, |held, part| Ok(held && part.holds(node, search)?))?
            }
            Self::Not(inner) => !inner.holds(node, search)?,
            Self::Exists(operand) => !operand.items(node, search)?.is_empty(),
            Self::Compare(left, ways, right) => {
                compared(left.value(node, search)?, right.value(node, search)?)?
                    .is_some_and(|way| ways.contains(&way))
            }
            Self::Fits(operand, pattern) => {
                text(operand)?.map_or(Ok(false), |item| pattern.is_match(&item.text()))?
            }
            Self::Matches { text: operand, pattern, whole } => match (text(operand)?, text(pattern)?) {
                (Some(item), Some(pattern)) if *whole => {
                    regex(&format!("^(?:{})$", pattern.text()), "")?.is_match(&item.text())?
                }
                (Some(item), Some(pattern)) => regex(&pattern.text(), "")?.is_match(&item.text())?,
                _ => false,
            },
        })
    }
}

impl Operand<'_> {
    fn items<'a>(&self, node: Node<'a>, search: &Search<'a>) -> Result<Vec<Item<'a>>> {
        let number = |number: usize| Item::Value(number.into());
        Ok(match self {
            Self::Literal(value) => vec![Item::Value(value.clone())],
            Self::Query { from_root, path } => {
                path.find_from(if *from_root { search.root } else { node }, search)?
            }
            Self::Length(inner) => {
                Vec::from_iter(inner.value(node, search)?.and_then(|item| item.length()).map(number))
            }
            Self::Count(inner) => vec![number(inner.items(node, search)?.len())],
        })
    }

    fn value<'a>(&self, node: Node<'a>, search: &Search<'a>) -> Result<Option<Item<'a>>> {
        let mut items = self.items(node, search)?;
        Ok(if items.len() == 1 { items.pop() } else { None })
    }
}

/// Nothing for values that differ and have no order.
fn compared(left: Option<Item>, right: Option<Item>) -> Result<Option<Ordering>> {
    let (Some(a), Some(b)) = (&left, &right) else {
        return Ok((left.is_none() && right.is_none()).then_some(Ordering::Equal));
    };
    Ok(match (a.kind(), b.kind()) {
        (Kind::Number, Kind::Number) => order(&a.text(), &b.text()),
        (Kind::String, Kind::String) => Some(a.text().cmp(&b.text())),
        (one, other) if one != other => None,
        _ => Equality::default().holds(&a.to_value()?, &b.to_value()?, None).then_some(Ordering::Equal),
    })
}
