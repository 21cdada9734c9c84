//! A deleted record is gone, or marked where the API keeps it.

use serde_json::json;
use testpion_openapi::{Method, Operation, Place, Record, ResourceId, names};

use crate::openapi::fields::Fill;
use crate::openapi::records::{RecordId, Scope};
use crate::openapi::source::{Source, documents, speaks_of, title};
use crate::openapi::step::{Step, StepId};
use crate::openapi::texts::member;
use crate::openapi::writer::Writer;
use crate::openapi::{checks, doubts};

const KEEPING: &str = "soft archive archives cancel cancels deactivate deactivates disable mark marks trash";
/// The fields in which a record that is kept may show that it was deleted.
const MARKS: &str =
    "deleted archived trashed removed cancelled canceled active enabled disabled status state";

impl Source<'_> {
    /// False where the definition says that a deleted record stays, or goes only later.
    pub fn really_deletes(&self, resource: ResourceId) -> bool {
        let own = &self.graph[resource];
        let Some(delete) = own.delete.map(|id| &self.api[id]) else { return false };
        let has_mark = own.record.fields.keys().any(|name| names::mentions(name, "deleted"));
        let may_keep = has_mark || speaks_of(delete, KEEPING);
        !documents(delete, 202)
            && (!may_keep || (speaks_of(delete, "permanently") && !speaks_of(delete, "soft")))
    }

    /// Whether a list must be asked to show deleted records, and so leaves them out otherwise.
    fn hides_deleted(&self, list: &Operation) -> bool {
        list.parameters.iter().any(|own| {
            own.place == Place::Query
                && names::mentions(&own.name, "include show with")
                && names::mentions(&own.name, "deleted trashed")
                && self.api[own.schema].default.as_deref() != Some(&json!(true))
        })
    }
}

impl<'a> Writer<'a> {
    /// A record that is created after this one. Servers that count from their highest id would
    /// otherwise give a deleted record's id to the next one.
    pub fn newer_than(&mut self, record: RecordId) -> RecordId {
        let (resource, mut scope) = (self.records.all[record].resource, Scope::new());
        let mut step = self.creation(resource, &mut scope, Fill::Required);
        self.wait_for(record, &mut step);
        step.name = format!("Create another {}", self.source.graph[resource].noun);
        self.add_record(resource, &mut scope, step, &[])
    }

    pub(super) fn test_delete(&mut self, delete: &'a Operation, resource: ResourceId) -> StepId {
        let source = self.source;
        let (own, noun) = (&source.graph[resource], &source.graph[resource].noun);
        let record = self.record(resource, &mut Scope::new());
        let newer = self.newer_than(record);
        let (is_gone, is_done) = (source.really_deletes(resource), !documents(delete, 202));
        let marks = if is_done && !is_gone { self.note_marks(record) } else { None };
        let mut step = self.deletion(delete, record).checking(vec![checks::any_success(&[])]);
        // Even a new record may be in a state that the API will not delete it in.
        step.doubts = doubts::documented(delete, &[409]);
        step.doubts.extend(step.call.iter().flat_map(|call| source.doubts(call, Fill::Required)));
        step.waits.extend(marks.as_ref().map(|(noted, _)| *noted));
        self.wait_for(newer, &mut step);
        let deleted = self.push(step);
        self.push_documented(deleted, delete);
        let afterwards =
            |step: Step<'a>, name: String| step.after(deleted).named(format!("{}: {name}", title(delete)));
        let missing = |operation| {
            // A server may not tell even this user whether there is such a record.
            let statuses = doubts::documented(operation, &[403]).into_iter().chain([404, 410]);
            source.refusal(operation, checks::status(statuses.collect()), &[404])
        };
        if let Some(read) = source.usable(own.read) {
            let step = self.request_for(read, newer).checking(vec![checks::success(read, &[])]);
            self.push(afterwards(step, format!("the other {noun} is still there")));
            let mut step = self.request_for(read, record);
            if is_gone {
                self.push(afterwards(step.checking(missing(read)), format!("the {noun} is gone")));
            } else if let Some((_, test)) = marks {
                step.script.push(test);
                let step = step.checking(vec![checks::success(read, &[404, 410])]);
                self.push(afterwards(step, format!("the {noun} is gone or marked")));
            }
        }
        if let Some(list) =
            source.usable(own.list).filter(|list| is_gone || (is_done && source.hides_deleted(list)))
            && let Some(shown) = Record::listed_by(source.api, list)
            && let Some(check) = self.presence("not-contains", record, &shown)
        {
            let step = self.page(list, record).checking(vec![checks::success(list, &[]), check]);
            self.push(afterwards(
                step.doubting(source.doubts_of_access(list)),
                format!("the {noun} is no longer listed"),
            ));
        }
        if !is_gone {
            return deleted;
        }
        for update in own
            .updates
            .iter()
            .filter_map(|id| source.usable(Some(*id)))
            .filter(|own| own.method == Method::Patch)
        {
            let step = self.changing(update, record, 1).checking(vec![checks::refused()]);
            self.push(afterwards(step, format!("the {noun} can no longer be changed")));
        }
        // Deleting twice may succeed twice, unless a 404 is documented that can only be for this record.
        let again = if documents(delete, 404) && source.graph.parent(resource).is_none() {
            missing(delete)
        } else {
            let statuses = doubts::documented(delete, &[403]).into_iter().chain([404, 410]);
            vec![checks::any_success(&Vec::from_iter(statuses))]
        };
        let step = self.request_for(delete, record).checking(again);
        self.push(afterwards(step, "a second time finds nothing".into()));
        deleted
    }

    /// Reads the fields that could mark a record as deleted. Gives that step, and a test that one has changed.
    fn note_marks(&mut self, record: RecordId) -> Option<(StepId, String)> {
        let (source, resource) = (self.source, self.records.all[record].resource);
        let read = source.usable(source.graph[resource].read)?;
        let shown = source.answer(read, Some(resource));
        let marks = shown.fields.keys().filter(|name| names::mentions(name, MARKS));
        let marks: Vec<String> =
            marks.map(|name| member("tp.response.json()", &shown.path_to(name))).collect();
        if marks.is_empty() {
            return None;
        }
        let variable = self.declare(&format!("{} marks", self.records.all[record].label), json!(""));
        let now = format!("[{}].join()", marks.join(", "));
        let mut step = self.request_for(read, record).checking(vec![checks::success(read, &[])]);
        step.script.push(format!("tp.variables.set('{variable}', {now});"));
        let noted =
            self.push(step.named(format!("Read the {} before it is deleted", source.graph[resource].noun)));
        let test = format!(
            "tp.test('it shows that it is deleted', () => tp.response.code >= 400 || {now} != tp.variables.get('{variable}'));"
        );
        Some((noted, test))
    }
}
