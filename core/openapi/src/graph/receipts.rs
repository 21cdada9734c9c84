//! Creates that answer with a record of another kind, such as the task that will do the work. Its `id` would
//! name somebody else's record at the new one's address.

use std::collections::HashMap;

use super::Record;
use super::outline::{HOLE, Outline};
use crate::{Api, Method, Operation, Status, names};

const WORK: &str = "task job operation";

/// What the paths that name one record answer with.
#[derive(Default)]
pub(super) struct Reads<'a> {
    /// The name of the schema, by outline. A path that is only written to has none.
    types: HashMap<String, Option<&'a str>>,
    /// By the name of a schema, the noun of a path that reads it and is called after it.
    nouns: HashMap<&'a str, String>,
    /// Whether work that goes on after an answer can be looked up.
    has_work: bool,
}

impl<'a> Reads<'a> {
    pub fn of(api: &'a Api, outlines: &[Outline]) -> Self {
        let mut reads = Self::default();
        for (operation, outline) in api.operations.iter().zip(outlines) {
            if !outline.ends_in_parameter() {
                continue;
            }
            let known = reads.types.entry(outline.whole()).or_default();
            if operation.method != Method::Get {
                continue;
            }
            let noun = outline.noun();
            *known = Record::answered_by(api, operation, &noun).type_name(api);
            reads.has_work |= names::mentions(&noun, WORK);
            if let Some(name) = known.filter(|name| is_called(name, &noun)) {
                reads.nouns.insert(name, noun);
            }
        }
        reads
    }

    /// Whether `answer`, the schema of what `create` answers with, is not that of the record that it makes.
    pub fn is_receipt(&self, create: &Operation, outline: &Outline, answer: Option<&str>) -> bool {
        let Some(own) = self.types.get(&format!("{}/{HOLE}", outline.collection())) else { return false };
        if answer.is_some() && answer == *own {
            return false;
        }
        let noun = outline.noun();
        let is_put_off = create.successes().all(|response| response.status == Status::Code(202))
            && create.successes().next().is_some();
        let Some(answer) = answer else {
            return is_put_off && self.has_work && !names::mentions(&noun, WORK);
        };
        let is_work = names::mentions(answer, WORK) && !is_called(answer, &noun);
        // Under a parent, as in `/teams/{id}/members`, the address often does take the other record's id.
        let is_read_elsewhere =
            outline.parameter_count() == 0 && self.nouns.get(answer).is_some_and(|other| *other != noun);
        is_read_elsewhere
            || (is_work && (is_put_off || own.is_some()))
            || (is_put_off && self.has_work && !is_called(answer, &noun))
    }
}

fn is_called(type_name: &str, noun: &str) -> bool {
    names::plain(type_name).contains(&names::plain(noun))
}
