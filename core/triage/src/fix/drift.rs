//! Evidence that a checked value changed for a harmless reason. Only such evidence lets a fix loosen a check
//! by default.

use testpion_format::result::CheckResult;

use crate::case::Case;
use crate::facts::lists::Listing;
use crate::facts::{mismatch, pinned};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Drift {
    /// The server makes the value up.
    Generated { why: &'static str },
    /// A count follows a list that gained rows like the old ones.
    ListGrew { from: usize },
}

impl Drift {
    pub fn of(case: &Case, check: &CheckResult) -> Option<Self> {
        let wrong = mismatch::of_check(case, check)
            .into_iter()
            .next()
            .filter(|wrong| wrong.is_literal && case.said.is_none())?;
        if let Some(why) = pinned::generated(case, &wrong) {
            return Some(Self::Generated { why });
        }
        let (rows_before, rows) = Listing::of(case, &wrong)?.plain_growth(case, &wrong)?;
        let from = usize::try_from(wrong.expected?.as_u64()?).ok()?;
        // The checked number has grown by just the new rows.
        (wrong.actual?.as_u64()? as usize == from + rows - rows_before).then_some(Self::ListGrew { from })
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Generated { why } => format!("the server makes this value up: {why}"),
            Self::ListGrew { .. } => {
                "the count follows a list whose new rows are like the old ones".to_owned()
            }
        }
    }
}
