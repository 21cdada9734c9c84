//! The rules on paths, operations and their parameters.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use testpion_format::definition::{entries, list, text};
use testpion_format::{Value, words};

use super::grammar::{Part, Shape, Version, fields};
use super::linter::{Linter, Mend};
use super::{Rule, Severity};

/// The names between braces in a path or a server's address.
pub(super) fn placeholders(template: &str) -> impl Iterator<Item = &str> + Clone {
    template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

fn operations_of(item: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let is_method = |key: &str| {
        fields(Part::PathItem).any(|field| field.key == key && field.shape == Shape::One(Part::Operation))
    };
    entries(item).filter(move |(key, operation)| is_method(key) && operation.is_object())
}

impl<'a> Linter<'a> {
    /// Returns the number of operations.
    pub(super) fn check_paths(&mut self) -> usize {
        let mut shapes = HashMap::new();
        let mut count = 0;
        let paths = self.resolve(&self.definition.root["paths"]);
        for (path, written) in entries(paths).filter(|(path, _)| !path.starts_with("x-") && *path != "$ref") {
            self.check_path_text(path, written);
            let first = *shapes.entry(crate::path_shape(path)).or_insert(path);
            if first != path {
                let message = format!("{path} and {first} differ only in the names of their parameters");
                self.note(Rule::PathAmbiguous, written, message).on_key();
            }
            let item = self.resolve(written);
            self.check_unused_parameters(path, item, item);
            for (method, operation) in operations_of(item) {
                let operation = self.resolve(operation);
                self.check_operation(method, path, item, operation);
                count += 1;
            }
        }
        self.check_operation_ids();
        for holder in [self.all(Part::PathItem), self.all(Part::Operation)].concat() {
            self.check_duplicate_parameters(holder);
        }
        for parameter in self.all(Part::Parameter) {
            if parameter["in"] == "path" && parameter["required"] != true {
                let message =
                    format!("the path parameter {} must have required: true", text(&parameter["name"]));
                self.note(Rule::PathParamRequired, parameter, message)
                    .mend(Mend::SetKey("required", true.into()));
            }
        }
        for responses in self.all(Part::Responses) {
            self.check_statuses(responses);
        }
        count
    }

    fn check_path_text(&mut self, path: &str, item: &'a Value) {
        if !path.starts_with('/') {
            let noted = self.note(Rule::Structure, item, format!("the path {path} must start with /"));
            noted.on_key().mend(Mend::RenameKey(format!("/{path}")));
        } else if path.contains('?') {
            let message = format!("the path {path} holds a query, which belongs in parameters");
            self.note(Rule::Structure, item, message).on_key();
        } else if path.matches('{').count() != path.matches('}').count() || path.contains("{}") {
            let message = format!("each {{ of the path {path} needs a name and a }}");
            self.note(Rule::Structure, item, message).on_key();
        } else if path.len() > 1 && path.ends_with('/') {
            self.note(Rule::PathTrailingSlash, item, format!("the path {path} ends in a slash")).on_key();
        }
    }

    /// Each entry of a holder's `parameters`, with what it refers to.
    fn parameters(&self, holder: &'a Value) -> Vec<(&'a Value, &'a Value)> {
        list(&holder["parameters"]).iter().map(|entry| (entry, self.resolve(entry))).collect()
    }

    fn path_parameter_names(&self, holders: &[&'a Value]) -> Vec<&'a str> {
        let declared = holders.iter().flat_map(|holder| self.parameters(holder));
        let in_path = declared.filter(|(_, parameter)| parameter["in"] == "path");
        in_path.filter_map(|(_, parameter)| parameter["name"].as_str()).collect()
    }

    fn check_unused_parameters(&mut self, path: &str, item: &'a Value, holder: &'a Value) {
        let declared = self.path_parameter_names(&[item, holder]);
        let undeclared: Vec<&str> = placeholders(path).filter(|name| !declared.contains(name)).collect();
        for (entry, parameter) in self.parameters(holder) {
            let Some(name) = parameter["name"].as_str() else { continue };
            if parameter["in"] == "path" && placeholders(path).all(|own| own != name) {
                let mend = match undeclared[..] {
                    [only] if std::ptr::eq(entry, parameter) => Mend::SetKey("name", only.into()),
                    _ => Mend::Remove,
                };
                self.note(Rule::PathParamUnused, entry, format!("the path {path} has no {{{name}}}"))
                    .mend(mend);
            }
        }
    }

    fn check_operation(&mut self, method: &str, path: &str, item: &'a Value, operation: &'a Value) {
        let name = format!("{} {path}", method.to_uppercase());
        self.check_unused_parameters(path, item, operation);
        self.check_undeclared_parameters(&name, path, item, operation);
        self.check_responses(&name, operation);
        let all = [self.parameters(item), self.parameters(operation)].concat();
        let old_body = all.iter().find(|(_, parameter)| parameter["in"] == "body").map(|(entry, _)| *entry);
        if let Some(body) = operation.get("requestBody").or(old_body)
            && matches!(method, "get" | "head")
        {
            let message = format!("{name} has a body, which many clients and proxies drop");
            self.note(Rule::RequestBodyOnGet, body, message);
        }
        if operation.get("operationId").is_none() {
            let id = words::slug(&format!("{method} {}", path.replace('{', "by ")));
            let noted = self.note(Rule::OperationId, operation, format!("{name} has no operationId"));
            noted.mend(Mend::SetKey("operationId", id.into()));
        }
        if text(&operation["summary"]).is_empty() {
            self.note(Rule::OperationSummary, operation, format!("{name} has no summary"));
        }
        if list(&operation["tags"]).is_empty() {
            self.note(Rule::OperationTags, operation, format!("{name} has no tag"));
        }
    }

    fn check_undeclared_parameters(&mut self, name: &str, path: &str, item: &'a Value, operation: &'a Value) {
        let all = [self.parameters(item), self.parameters(operation)].concat();
        // A broken reference may be the declaration, and has a finding of its own.
        if all.iter().any(|(_, parameter)| parameter.is_null()) {
            return;
        }
        let declared = self.path_parameter_names(&[item, operation]);
        let has_misnamed = declared.iter().any(|name| placeholders(path).all(|own| own != *name));
        for missing in placeholders(path).filter(|own| !own.is_empty() && !declared.contains(own)) {
            let declaration = match self.version {
                Version::V2 => json!({ "name": missing, "in": "path", "required": true, "type": "string" }),
                _ => {
                    json!({ "name": missing, "in": "path", "required": true, "schema": { "type": "string" } })
                }
            };
            let message = format!("{name} does not declare the path parameter {missing}");
            let noted = self.note(Rule::PathParamUndeclared, operation, message).about(missing);
            if !has_misnamed {
                noted.mend(Mend::Append("parameters", declaration));
            }
        }
    }

    fn check_duplicate_parameters(&mut self, holder: &'a Value) {
        let mut seen = HashMap::new();
        for (entry, parameter) in self.parameters(holder) {
            let (Some(name), Some(place)) = (parameter["name"].as_str(), parameter["in"].as_str()) else {
                continue;
            };
            let identity = match place {
                "header" => name.to_lowercase(),
                "body" => String::new(),
                _ => name.to_owned(),
            };
            if let Some(first) = seen.insert((place, identity), parameter) {
                let message = match place {
                    "body" => "an operation may have only one body parameter".to_owned(),
                    _ => format!("the {place} parameter {name} is declared twice"),
                };
                let noted = self.note(Rule::ParameterDuplicate, entry, message);
                if first == parameter {
                    noted.mend(Mend::Remove);
                }
            }
        }
    }

    fn check_responses(&mut self, name: &str, operation: &'a Value) {
        let written = operation.get("responses");
        let responses = entries(self.resolve(&operation["responses"]));
        let responses: Vec<_> = responses.filter(|(status, _)| !status.starts_with("x-")).collect();
        let at = written.unwrap_or(operation);
        if written.is_none() && self.version >= Version::V31 {
            // Valid since 3.1, and still of no use to a test.
            self.note(Rule::OperationResponses, at, format!("{name} has no responses")).severity =
                Severity::Warning;
        } else if responses.is_empty() {
            self.note(Rule::OperationResponses, at, format!("{name} has no responses"));
        } else if responses.iter().all(|(status, _)| status.starts_with(['4', '5'])) {
            self.note(Rule::OperationSuccessResponse, at, format!("{name} has only error responses"));
        }
        for (status, response) in responses.into_iter().filter(|(status, _)| status.starts_with('2')) {
            for (media_type, media) in entries(&self.resolve(response)["content"]) {
                let has_schema = ["schema", "itemSchema", "$ref"].iter().any(|key| media.get(key).is_some());
                if media_type.contains("json") && !has_schema && status != "204" {
                    let message =
                        format!("the {status} response of {name} has no schema, so nothing checks its body");
                    self.note(Rule::ResponseSchema, media, message).on_key();
                }
            }
        }
    }

    fn check_statuses(&mut self, responses: &'a Value) {
        for (status, response) in entries(responses).filter(|(status, _)| !status.starts_with("x-")) {
            let is_status = match status.as_bytes() {
                b"default" | [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] => true,
                [b'1'..=b'5', b'X', b'X'] | [b'1'..=b'5', b'x', b'x'] => self.version > Version::V2,
                _ => false,
            };
            if !is_status {
                let message = format!("{status} is no status code, range or default");
                self.note(Rule::Structure, response, message).on_key().suggest(status, ["default"]);
            }
        }
    }

    fn check_operation_ids(&mut self) {
        let written: Vec<&Value> = self.all(Part::Operation).iter().map(|own| &own["operationId"]).collect();
        let taken: HashSet<&str> = written.iter().filter_map(|id| id.as_str()).collect();
        let mut uses: HashMap<&str, u32> = HashMap::new();
        for value in written {
            let Some(id) = value.as_str() else { continue };
            let number = *uses.entry(id).and_modify(|count| *count += 1).or_insert(1);
            if number > 1 {
                let noted =
                    self.note(Rule::OperationIdUnique, value, format!("another operation has the id {id}"));
                noted.mend(Mend::Replace(format!("{id}{number}").into()));
            }
        }
        for link in self.all(Part::Link) {
            let value = &link["operationId"];
            if let Some(id) = value.as_str().filter(|id| !taken.contains(id)) {
                let noted = self.note(Rule::LinkOperation, value, format!("no operation has the id {id}"));
                noted.suggest(id, taken.iter().copied());
            }
        }
    }
}
