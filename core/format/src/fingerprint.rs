//! Tells whether a step or a data row is still what an earlier run tested.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::Value;

/// A hash of some keys and their values. The default stands for "not known".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of<'a, K: AsRef<str>>(entries: impl IntoIterator<Item = (K, &'a Value)>) -> Self {
        let mut hasher = DefaultHasher::new();
        feed_entries(entries, &mut hasher);
        // Short enough to pass through a JavaScript number unchanged.
        Self(hasher.finish() >> 12 | 1)
    }

    /// Changes when either does.
    pub fn and(self, other: Self) -> Self {
        Self((self.0 ^ other.0) | 1)
    }

    pub fn is_known(self) -> bool {
        self != Self::default()
    }
}

fn feed_entries<'a, K: AsRef<str>>(
    entries: impl IntoIterator<Item = (K, &'a Value)>,
    hasher: &mut DefaultHasher,
) {
    for (key, value) in entries {
        key.as_ref().hash(hasher);
        match value {
            // A map's own hash would sort its keys first.
            Value::Object(map) => feed_entries::<&String>(map, hasher),
            Value::Array(items) => {
                feed_entries(items.iter().map(|item| ("", item)).collect::<Vec<_>>(), hasher)
            }
            scalar => scalar.hash(hasher),
        }
    }
    hasher.write_u8(0);
}
