//! Whether a create made its record. Some answer with one that was there already: the caller's open
//! cart, or the tag of that name. A status cannot tell, since many say 201 then too. So a file asks twice.

use testpion_format::{Value, template};
use testpion_openapi::{Key, ResourceId, TURNED_AWAY, reach_check};

use super::fields::Fill;
use super::records::{RecordId, Scope, key_in_script};
use super::step::{Step, StepId};
use super::writer::Writer;

/// A random value with fewer letters or digits may be that of somebody's record.
const DISTINCT_LENGTH: usize = 6;

/// What a file finds out about the create of one resource.
#[derive(Clone)]
pub(super) struct Novelty {
    /// The variable that is true once a second request has not been answered with the first one's record.
    pub is_new: String,
    /// The step that is skipped otherwise, along with all that waits for it.
    gate: StepId,
    second: RecordId,
    /// The variable that is true if even the same request twice makes two records, and the step that sets it.
    always: Option<(String, StepId)>,
}

impl<'a> Writer<'a> {
    /// Follows the file's first record of a resource with a second one, and compares what they are called.
    /// Gives the gate, unless no test could change a record that was there already.
    pub fn prove_new(&mut self, first: RecordId) -> Option<StepId> {
        let (source, resource) = (self.source, self.records.all[first].resource);
        let key = source.keys_without_parents.get(&resource)?;
        let (noun, mut scope) = (&source.graph[resource].noun, Scope::new());
        let mut step = self.create_request(resource, &mut scope, Fill::Required);
        self.wait_for(first, &mut step);
        // Where chance could meet an existing record, even the same values must make a new one.
        for field in source.fields(&source.api[source.graph[resource].create]) {
            if step.get(&field.slot).is_some_and(may_be_taken) {
                step = step
                    .with(&field.slot, self.steps[self.records.all[first].step].get(&field.slot).cloned());
            }
        }
        (step.name, step.doubts) = (format!("Create a second {noun}, to compare"), Default::default());
        let second = self.add_record(resource, &mut scope, step, &[400]);
        self.steps[self.records.all[second].step].checks = own_answer();

        let is_new = self.declare(&format!("is {noun} new"), false.into());
        let [one, other] = [first, second].map(|record| in_script(&self.value(record, key)));
        let script = format!(
            "const isNew = !tp.variables.get('{}') || {one} != {other};\n\
             tp.variables.set('{is_new}', isNew);\n\
             if (!isNew) tp.execution.skipRequest();",
            self.records.all[second].flag
        );
        let mut gate = Step::default()
            .named(format!("The {noun} is a new one, and no {noun} that was there already"))
            .after(self.records.all[second].step);
        gate.extra.extend([
            ("type".into(), "log".into()),
            ("message".into(), "The tests may change it".into()),
            ("preRequestScript".into(), script.into()),
        ]);
        let gate = self.push_as(&format!("{noun} is new"), gate);
        self.records.novelty.insert(resource, Novelty { is_new, gate, second, always: None });
        Some(gate)
    }

    /// For a create whose values may be those of an existing record: the condition under which its
    /// answer is a new one all the same, and the step that finds out. Nothing where there is no danger.
    pub fn always_new(&mut self, resource: ResourceId) -> Option<(String, StepId)> {
        let source = self.source;
        let key = source.keys_without_parents.get(&resource)?;
        self.first_record(resource);
        let Novelty { gate, second, always, .. } = self.records.novelty.get(&resource)?.clone();
        if always.is_some() {
            return always;
        }
        let noun = &source.graph[resource].noun;
        let variable = self.declare(&format!("is {noun} always new"), false.into());
        let differs = match key {
            Key::Sent(_) => String::new(),
            _ => format!(
                " || String({}) != {}",
                key_in_script(&source.api[source.graph[resource].create], key),
                in_script(&self.value(second, key))
            ),
        };
        let earlier = &self.steps[self.records.all[second].step];
        let mut step = Step { call: earlier.call.clone(), waits: earlier.waits.clone(), ..Step::default() };
        if let Some(call) = &mut step.call {
            let (operation, fresh) = (call.operation, source.sample(call.operation, Fill::Required));
            let is_nonce = |at: &usize| operation.parameters[*at].is_nonce();
            call.values.extend(fresh.values.into_iter().filter(|(at, _)| is_nonce(at)));
        }
        step.script.push(format!(
            "if (!{TURNED_AWAY:?}.includes(tp.response.code)) tp.variables.set('{variable}', tp.response.code >= 300{differs});"
        ));
        let always = (format!("vars.{variable}"), self.steps.len());
        self.records.novelty.get_mut(&resource)?.always = Some(always.clone());
        self.mind_strays(resource, &mut step);
        let name = format!("See whether the same values make another {noun}");
        self.push(step.after(gate).named(name).checking(own_answer()));
        Some(always)
    }

    /// Sends such a create only where its record is sure to be new.
    pub fn if_always_new(&mut self, resource: ResourceId, step: Step<'a>) -> Step<'a> {
        match self.always_new(resource) {
            Some((condition, known)) => step.after(known).when(condition),
            None => step,
        }
    }
}

/// Other tests judge the answer, and a fault in it must not hold them up. But a request that was turned
/// away before the operation saw it proves nothing.
fn own_answer() -> Vec<Value> {
    vec![reach_check(&TURNED_AWAY.map(|own| own.to_string()).join("|"))]
}

/// A record's key as a script reads it, from its template.
fn in_script(key: &Value) -> String {
    match key.as_str().and_then(template::lone) {
        Some(variable) => format!("String(tp.variables.get('{variable}'))"),
        None => "''".to_owned(),
    }
}

/// Whether a value is random, but one of only a few.
fn may_be_taken(value: &Value) -> bool {
    let length = |name: &str| {
        let (kind, last) = name.strip_suffix(')')?.rsplit_once(',')?;
        if kind.starts_with("$randomInt") { Some(last.len()) } else { last.parse().ok() }
    };
    let random = template::names(value.as_str().unwrap_or_default()).filter(|name| name.starts_with('$'));
    (1..DISTINCT_LENGTH).contains(&random.map(|name| length(name).unwrap_or(DISTINCT_LENGTH)).sum::<usize>())
}
