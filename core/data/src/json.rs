//! JSON documents and JSON Lines.

use std::fmt;
use std::io::BufRead;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;
use testpion_format::{Error, Result, Value};

use crate::source::{self, Records, Source};

pub fn lines(source: &Source) -> Result<Records> {
    let has_record = |line: &Result<(u32, String)>| !matches!(line, Ok((_, text)) if text.is_empty() || text.starts_with("//"));
    Ok(Box::new(source.lines()?.filter(has_record).map(|line| {
        let (number, text) = line?;
        let value: Value = serde_json::from_str(&text).map_err(|error| {
            let column = error.column() as u32;
            invalid(error).at(number, column).hint("each line of a JSONL file is one whole JSON value")
        })?;
        Ok(value.into())
    })))
}

/// The items of a list, which is never in memory whole.
pub fn document(source: Source, records_path: Option<&str>) -> Result<Records> {
    let given: Option<Vec<String>> = records_path.map(|path| {
        let keys = path.trim_start_matches('$').split(['.', '[', ']', '\'', '"']);
        keys.filter(|key| !["", "*"].contains(key)).map(str::to_owned).collect()
    });
    let first = source.text()?.fill_buf().map_err(source::unreadable)?.trim_ascii_start().first().copied();
    let path = match given {
        None if first == Some(b'[') => Some(Vec::new()),
        None => {
            let has_list = |path: &Vec<String>| walk(&source, path, &mut |_: IgnoredAny| Ok(())) == Ok(true);
            ["records", "data"].into_iter().map(|key| vec![key.to_owned()]).find(has_list)
        }
        given => given,
    };
    source::pushed(move |sink| match path {
        Some(path) => {
            if walk(&source, &path, &mut |value: Value| sink.push(value.into()))? {
                Ok(())
            } else {
                Err(Error::parse(format!("there is no list at the recordsPath `{}`", path.join("."))))
            }
        }
        // One object, or JSON Lines under the wrong extension.
        None => Deserializer::from_reader(source.text()?)
            .into_iter::<Value>()
            .try_for_each(|value| sink.push(value.map_err(invalid)?.into())),
    })
}

/// Passes each item of the list at `path` on. False when there is nothing at that path.
fn walk<T: DeserializeOwned>(
    source: &Source,
    path: &[String],
    take: &mut dyn FnMut(T) -> Result<()>,
) -> Result<bool> {
    let mut deserializer = Deserializer::from_reader(source.text()?);
    let found = ListAt { path, take }.deserialize(&mut deserializer).map_err(invalid)?;
    deserializer.end().map_err(invalid)?;
    Ok(found)
}

fn invalid(error: serde_json::Error) -> Error {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    let located = if cause.contains("unicode code point") {
        source::not_utf8()
    } else {
        Error::parse(format!("bad JSON: {cause}"))
    };
    located.at(error.line() as u32, error.column() as u32)
}

struct ListAt<'a, T> {
    path: &'a [String],
    take: &'a mut dyn FnMut(T) -> Result<()>,
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for ListAt<'_, T> {
    type Value = bool;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for ListAt<'_, T> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<bool, A::Error> {
        let Some((key, path)) = self.path.split_first() else {
            while let Some(item) = items.next_element()? {
                (self.take)(item).map_err(de::Error::custom)?;
            }
            return Ok(true);
        };
        let mut found = false;
        for index in 0_usize.. {
            let item = if key.parse() == Ok(index) {
                items.next_element_seed(ListAt { path, take: &mut *self.take })?
            } else {
                items.next_element::<IgnoredAny>()?.map(|_| false)
            };
            let Some(here) = item else { break };
            found |= here;
        }
        Ok(found)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<bool, A::Error> {
        let mut found = false;
        while let Some(key) = members.next_key::<String>()? {
            found |= match self.path.split_first() {
                Some((wanted, path)) if *wanted == key => {
                    members.next_value_seed(ListAt { path, take: &mut *self.take })?
                }
                _ => members.next_value::<IgnoredAny>().map(|_| false)?,
            };
        }
        Ok(found)
    }
}
