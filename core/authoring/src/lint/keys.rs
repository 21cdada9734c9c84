//! Keys that the runner would not read, and checks that it cannot run.

use testpion_format::check::{Check, check_types};
use testpion_format::shape::stray::{self, STATUS_KEYS, StrayKey};
use testpion_format::step::{Step, step_type};
use testpion_format::yaml::{Kind, Node};
use testpion_format::{Map, Value};

use super::{Code, Linter, Severity, entry, inner};

impl Linter<'_> {
    /// `searched` is the map in which the keys were found.
    pub(super) fn stray_keys(&mut self, strays: Vec<StrayKey>, searched: &Node) {
        for stray in strays {
            if self.is_full() {
                return;
            }
            let span = stray.entry(searched).map(|(key, _)| inner(key));
            let is_placed = span.is_some();
            let span = span.unwrap_or(searched.span.clone());
            let found = self.report(Severity::Error, Code::UnknownKey, span, stray.message);
            found.hint = stray.hint;
            if is_placed {
                found.replacement = stray.meant.map(str::to_owned);
            }
        }
    }

    pub(super) fn step_keys(&mut self, step: &Step, node: &Node, defaults: &Map, is_whole_file: bool) {
        let Value::Object(keys) = node.to_value() else { return };
        let kind = step_type(step.type_name);
        // The keys of a type that we do not know cannot be judged.
        if kind.is_some() || !keys.contains_key("type") {
            self.stray_keys(stray::in_step(&keys, kind, defaults, is_whole_file), node);
        }
        // Checks of the step's own would replace those of `defaults`.
        let has_checks = ["assertions", "checks"].iter().any(|key| defaults.contains_key(*key));
        if !has_checks && entry(step, node, "assertions").is_none() {
            self.offer_status_check(node);
        }
        self.checks(node);
    }

    /// Rewrites `expectedStatus: 404` and its kin as the check that was meant.
    fn offer_status_check(&mut self, step: &Node) {
        for (key, value) in STATUS_KEYS.iter().filter_map(|key| step.entry(key)) {
            let is_code =
                matches!(value.kind, Kind::Scalar(..)) && value.line == key.line && !value.is_null();
            let is_json = self.text[key.span.clone()].starts_with('"');
            if let Some(found) = self.found.iter_mut().rfind(|found| found.span == key.span)
                && is_code
                && !is_json
            {
                let code = &self.text[value.span.clone()];
                found.span.end = value.span.end;
                found.replacement = Some(format!("assertions: [{{ type: status, expected: {code} }}]"));
            }
        }
    }

    /// The checks of a step, or of `defaults`.
    pub(super) fn checks(&mut self, holder: &Node) {
        let lists =
            ["assertions", "checks", "evaluators"].into_iter().filter_map(|key| holder.get(key)?.as_list());
        for node in lists.flatten() {
            if let (false, Value::Object(keys)) = (self.is_full(), node.to_value()) {
                self.check(&keys.into(), node);
            }
        }
    }

    fn check(&mut self, check: &Check, node: &Node) {
        let Some(error) = check.problem().or_else(|| self.known.compiler?.check(check)) else { return };
        if let (None, Some(written)) = (check.kind(), node.get("type")) {
            let names = check_types().iter().flat_map(|kind| kind.aliases.iter().copied().chain([kind.name]));
            let message = format!("unknown check type `{}`", check.type_name());
            let found = self.report(Severity::Error, Code::InvalidCheck, inner(written), message);
            found.hint = error.hint;
            found.suggest(check.type_name(), names);
            return;
        }
        // A misspelt key explains a missing one.
        let within = &node.resolved().span;
        if !self
            .found
            .iter()
            .any(|found| found.code == Code::UnknownKey && within.contains(&found.span.start))
        {
            self.report(Severity::Error, Code::InvalidCheck, node.span.clone(), error.message).hint =
                error.hint;
        }
    }
}
