//! The differences between two versions of one operation.

use std::collections::HashSet;

use testpion_format::json_path;
use testpion_openapi::{
    Api, Direction, Media, Operation, Parameter, Place, Response, SchemaId, Status, Type,
};

use super::change::{Aspect, Change, Kind, Level, Subject};
use super::listing::Listing;
use super::schemas::{Comparer, Step, Usage};
use super::security;

pub(super) struct OperationPair<'a, 'b> {
    pub apis: (&'a Api, &'a Api),
    pub old: &'a Operation,
    pub new: &'a Operation,
    pub comparer: &'b mut Comparer<'a>,
    /// The API sends the request and the client answers it, so each is judged as the other would be.
    pub is_callback: bool,
    pub changes: Vec<Change>,
}

impl<'a> OperationPair<'a, '_> {
    pub fn compare(mut self) -> Vec<Change> {
        if self.new.deprecated && !self.old.deprecated {
            self.note(
                false,
                Kind(Subject::Operation, Aspect::Deprecated),
                "",
                "the operation is now deprecated",
            );
        }
        if !self.is_callback
            && let Some((breaks, aspect, message)) = security::compare(self.apis, self.old, self.new)
        {
            self.note(breaks, Kind(Subject::Security, aspect), "security", message);
        }
        self.parameters();
        self.body();
        self.responses();
        // Media types often share a schema, and so its changes.
        let mut seen = HashSet::new();
        self.changes.retain(|change| seen.insert((change.place.clone(), change.message.clone())));
        self.changes
    }

    fn note(&mut self, breaks: bool, kind: Kind, part: &str, message: impl Into<String>) -> &mut Change {
        let change =
            Change::new(Level::breaking_if(breaks), kind, self.new.to_string(), part, message.into());
        self.changes.push_mut(Change { old: Some(self.old.id), ..change })
    }

    /// `name` is that of a parameter or header; a body has none.
    fn schemas(
        &mut self,
        subject: Subject,
        part: &str,
        name: Option<&str>,
        ids: (Option<SchemaId>, Option<SchemaId>),
        is_text: bool,
    ) {
        let direction = if matches!(subject, Subject::Parameter | Subject::Request) != self.is_callback {
            Direction::Request
        } else {
            Direction::Response
        };
        let (operation, old) = (self.new.to_string(), Some(self.old.id));
        let differences = self.comparer.differences(ids.0, ids.1, Usage { direction, is_text });
        for Listing { level, listed, more } in differences {
            for (mut steps, difference) in listed {
                steps.extend(difference.field.map(Step::Field));
                let path = path_of(&steps);
                let part =
                    if name.is_some() { format!("{part}{}", &path[1..]) } else { format!("{part} {path}") };
                let last = steps
                    .iter()
                    .rev()
                    .find_map(|step| if let Step::Field(name) = step { Some(*name) } else { None });
                let change = Change::new(
                    level,
                    Kind(subject, difference.aspect),
                    operation.clone(),
                    &part,
                    difference.message,
                );
                self.changes.push(Change { field: last.or(name).map(str::to_owned), old, ..change });
            }
            if more > 0 {
                let change = Change::new(
                    level,
                    Kind(subject, Aspect::MoreChanges),
                    operation.clone(),
                    part,
                    format!("and {more} more"),
                );
                self.changes.push(Change { old, ..change });
            }
        }
    }

    fn parameters(&mut self) {
        // A path's parameters go by position, and a header's name has no letter case.
        let key = |operation: &Operation, parameter: &Parameter| {
            let name = match parameter.place {
                Place::Path => {
                    format!("{:?}", operation.path_names().position(|name| name == parameter.name))
                }
                Place::Header => parameter.name.to_lowercase(),
                Place::Query | Place::Cookie => parameter.name.clone(),
            };
            (parameter.place, name)
        };
        let keyed = |operation: &'a Operation| -> indexmap::IndexMap<_, &'a Parameter> {
            let is_sent = |own: &&Parameter| {
                own.place != Place::Path || operation.path_names().any(|name| name == own.name)
            };
            operation.parameters.iter().filter(is_sent).map(|own| (key(operation, own), own)).collect()
        };
        let (old, new) = (keyed(self.old), keyed(self.new));
        for (key, before) in &old {
            if !new.contains_key(key) {
                self.note_parameter(before, self.is_callback, Aspect::Removed, "the parameter is gone");
            }
        }
        for (key, after) in &new {
            match old.get(key) {
                Some(before) => self.parameter(before, after),
                None if after.required => self.note_parameter(
                    after,
                    !self.is_callback,
                    Aspect::Required,
                    "there is a new required parameter",
                ),
                None => self.note_parameter(after, false, Aspect::Added, "there is a new optional parameter"),
            }
        }
    }

    fn note_parameter(&mut self, parameter: &Parameter, breaks: bool, aspect: Aspect, message: &str) {
        self.note(breaks, Kind(Subject::Parameter, aspect), &part_of(parameter), message).field =
            Some(parameter.name.clone());
    }

    fn parameter(&mut self, old: &Parameter, new: &Parameter) {
        match (old.required, new.required) {
            (false, true) => {
                self.note_parameter(new, !self.is_callback, Aspect::Required, "the parameter is now required")
            }
            (true, false) => {
                self.note_parameter(new, self.is_callback, Aspect::Optional, "the parameter is now optional")
            }
            _ => {}
        }
        if new.deprecated && !old.deprecated {
            self.note_parameter(new, false, Aspect::Deprecated, "the parameter is now deprecated");
        }
        let schemas = &self.apis.0.schemas;
        let has_parts =
            matches!(schemas[schemas.first_option(old.schema)].kind(), Some(Type::Array | Type::Object));
        let in_path_otherwise = new.place == Place::Path && old.encoding.style != new.encoding.style;
        if old.encoding != new.encoding && (has_parts || in_path_otherwise) {
            self.note_parameter(new, true, Aspect::StyleChanged, "the value is now written in another style");
        }
        self.schemas(
            Subject::Parameter,
            &part_of(new),
            Some(&new.name),
            (Some(old.schema), Some(new.schema)),
            true,
        );
    }

    fn body(&mut self) {
        let (breaks, aspect, message) = match (&self.old.body, &self.new.body) {
            (None, None) => return,
            (None, Some(new)) if new.required => {
                (!self.is_callback, Aspect::BodyRequired, "a body is now required")
            }
            (None, Some(_)) => (false, Aspect::BodyAdded, "a body may now be sent"),
            (Some(_), None) => (true, Aspect::BodyRemoved, "there is no longer a body"),
            (Some(old), Some(new)) => {
                self.content(Subject::Request, "request", &old.content, &new.content);
                match (old.required, new.required) {
                    (false, true) => (!self.is_callback, Aspect::BodyRequired, "the body is now required"),
                    (true, false) => (self.is_callback, Aspect::BodyOptional, "the body is now optional"),
                    _ => return,
                }
            }
        };
        self.note(breaks, Kind(Subject::Request, aspect), "request", message);
    }

    /// A client picks the media type in both directions, so losing one breaks it and gaining one does not.
    /// Only that of a callback's request is picked by the API.
    fn content(&mut self, subject: Subject, part: &str, old: &[Media], new: &[Media]) {
        let is_imposed = self.is_callback && subject == Subject::Request && !new.is_empty();
        let mut kept = Vec::new();
        for before in old {
            let exact = new.iter().find(|after| after.media_type.eq_ignore_ascii_case(&before.media_type));
            // A range such as */* is how many definitions say that they name no type.
            let within = || {
                new.iter()
                    .filter(|after| Media::find(std::slice::from_ref(before), &after.media_type).is_some())
                    .min_by_key(|after| !after.is_json())
            };
            match exact.or_else(|| Media::find(new, &before.media_type)).or_else(within) {
                Some(after) => {
                    kept.push(&after.media_type);
                    self.schemas(
                        subject,
                        part,
                        None,
                        (before.schema, after.schema),
                        after.media_type.contains("form"),
                    );
                }
                None => {
                    self.note(
                        !is_imposed,
                        Kind(subject, Aspect::MediaTypeRemoved),
                        part,
                        format!("{} is gone", before.media_type),
                    );
                }
            }
        }
        for after in new.iter().filter(|after| !kept.contains(&&after.media_type)) {
            self.note(
                is_imposed,
                Kind(subject, Aspect::MediaTypeAdded),
                part,
                format!("{} is new", after.media_type),
            );
        }
    }

    fn responses(&mut self) {
        let (old, new) = (self.old, self.new);
        for after in &new.responses {
            let part = format!("response {}", after.status);
            match standing_for(old, after.status) {
                Some(before) if before.status == after.status || after.status.is_success() => {
                    self.response(&part, before, after)
                }
                // Any request may fail in a way that is not documented, so naming one more way breaks nobody.
                _ => {
                    let breaks =
                        !self.is_callback && after.status.is_success() && old.successes().next().is_some();
                    self.note(breaks, Kind(Subject::Response, Aspect::Added), &part, "the status is new");
                }
            }
        }
        for before in old
            .responses
            .iter()
            .filter(|before| new.responses.iter().all(|after| after.status != before.status))
        {
            let part = format!("response {}", before.status);
            let is_split = new
                .responses
                .iter()
                .any(|after| standing_for(old, after.status).is_some_and(|own| own.status == before.status));
            match standing_for(new, before.status) {
                Some(after) if before.status.is_success() => self.response(&part, before, after),
                _ => {
                    self.note(
                        before.status.is_success() && !is_split,
                        Kind(Subject::Response, Aspect::Removed),
                        &part,
                        "the status is gone",
                    );
                }
            }
        }
    }

    fn response(&mut self, part: &str, old: &Response, new: &Response) {
        self.content(Subject::Response, part, &old.content, &new.content);
        for before in &old.headers {
            let (part, name) = (format!("{part} header {}", before.name), Some(before.name.clone()));
            let Some(after) = new.headers.iter().find(|after| after.name.eq_ignore_ascii_case(&before.name))
            else {
                self.note(
                    !self.is_callback,
                    Kind(Subject::ResponseHeader, Aspect::Removed),
                    &part,
                    "the header is gone",
                )
                .field = name;
                continue;
            };
            if before.required != after.required {
                let (aspect, message) = if after.required {
                    (Aspect::Required, "the header is now always sent")
                } else {
                    (Aspect::Optional, "the header is now optional")
                };
                self.note(
                    before.required != self.is_callback,
                    Kind(Subject::ResponseHeader, aspect),
                    &part,
                    message,
                )
                .field = name;
            }
            self.schemas(
                Subject::ResponseHeader,
                &part,
                Some(&before.name),
                (Some(before.schema), Some(after.schema)),
                true,
            );
        }
        for after in &new.headers {
            if old.headers.iter().all(|before| !before.name.eq_ignore_ascii_case(&after.name)) {
                let part = format!("{part} header {}", after.name);
                self.note(
                    self.is_callback && after.required,
                    Kind(Subject::ResponseHeader, Aspect::Added),
                    &part,
                    "the header is new",
                );
            }
        }
    }
}

/// The response that documents `status`. `default` stands for success only where nothing else does.
fn standing_for(operation: &Operation, status: Status) -> Option<&Response> {
    let covers = |own: Status| match (own, status) {
        _ if own == status => true,
        (Status::Range(_), Status::Code(code)) => own.covers(code),
        (Status::Default, _) => status.is_success() && operation.successes().next().is_none(),
        _ => false,
    };
    operation.responses.iter().filter(|own| covers(own.status)).min_by_key(|own| own.status)
}

fn part_of(parameter: &Parameter) -> String {
    format!("{} {}", parameter.place.as_str(), parameter.name)
}

fn path_of(steps: &[Step]) -> String {
    steps.iter().fold("$".to_owned(), |parent, step| match step {
        Step::Field(name) => json_path::member(&parent, name),
        Step::Item => parent + "[*]",
        Step::OtherField => parent + ".*",
    })
}
