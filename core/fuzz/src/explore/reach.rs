//! Finds a request that succeeds for each operation, learning from each refusal what to change.

use std::collections::{BTreeSet, HashMap};

use testpion_format::{Value, words};
use testpion_openapi::{Aim, Method, OperationId, Place, Purpose, Sampler, Slot, Source, Type, names};

use crate::cases::{is_address, nearest};
use crate::field::{Field, label};
use crate::fuzzer::{Flow, Fuzzer, Recipe};
use crate::scene::Scene;
use crate::step::{BODY, Caller, Edit, Given, Step, StepId};

const REMEDIES: usize = 14;
const PRELUDES: usize = 10;
const ROUNDS: usize = 4;
/// Fields that say how much of something there is to order or book.
const SUPPLIES: &str = "stock capacity seats available inventory copies quota slots";

/// How the server refused a request that should have been valid.
#[derive(Clone, Default, PartialEq)]
struct Complaint {
    status: u16,
    /// Without ids and other figures, so that the same complaint reads the same.
    text: String,
}

/// What has been tried for the operations that have not succeeded.
#[derive(Default)]
struct Attempts {
    /// The recipe that got furthest, and what was still wrong with it.
    complaints: HashMap<OperationId, (Recipe, Complaint)>,
    preludes: BTreeSet<(OperationId, Vec<OperationId>)>,
}

impl Fuzzer<'_> {
    pub(super) fn reach_all(&mut self) -> Flow {
        let target = self.target;
        let selected: Vec<_> = target.operations().filter(|own| self.learned[own.0].is_selected).collect();
        let mut kinds: BTreeSet<_> = selected.iter().flat_map(|own| target.ancestors(*own)).collect();
        kinds.extend(selected.iter().flat_map(|own| [target.creates(*own), target.lists(*own)]).flatten());
        // What is not selected may still be needed to make a record, read it back and remove it.
        let mut wanted: BTreeSet<OperationId> = selected.iter().copied().collect();
        for own in kinds.iter().map(|kind| &target.graph[*kind]) {
            wanted.extend([Some(own.create), own.read, own.list, own.delete].into_iter().flatten());
            wanted.extend(target.ancestors(own.create).iter().map(|parent| target.graph[*parent].create));
        }
        let mut attempts = Attempts::default();
        self.reach_each(&wanted, &mut attempts)?;
        // Or to get a record into a state.
        let blocked =
            wanted.iter().filter(|own| !self.is_reached(**own) && attempts.complaints.contains_key(own));
        let kinds: BTreeSet<_> = blocked.filter_map(|own| target.subject(*own)).collect();
        let count = wanted.len();
        wanted.extend(target.operations().filter(|own| {
            !target.reads(*own) && target.subject(*own).is_some_and(|kind| kinds.contains(&kind))
        }));
        if wanted.len() > count { self.reach_each(&wanted, &mut attempts) } else { Ok(()) }
    }

    /// Goes round, since each operation that succeeds may be what another was waiting for.
    fn reach_each(&mut self, wanted: &BTreeSet<OperationId>, attempts: &mut Attempts) -> Flow {
        let target = self.target;
        let is_sendable = |own: &OperationId| !matches!(target.graph[*own].aim, Aim::Unsafe(_) | Aim::LogsIn);
        let mut open: Vec<_> =
            wanted.iter().copied().filter(is_sendable).filter(|own| !self.is_reached(*own)).collect();
        open.sort_by_key(|own| {
            (target.ancestors(*own).len(), target.lists(*own).is_none(), target.creates(*own).is_none())
        });
        for _ in 0..ROUNDS {
            let before = open.len();
            for operation in &open {
                self.reach(*operation, attempts)?;
            }
            open.retain(|own| !self.is_reached(*own));
            if open.len() == before {
                break;
            }
        }
        Ok(())
    }

    fn reach(&mut self, operation: OperationId, attempts: &mut Attempts) -> Flow {
        let Some((recipe, complaint)) = attempts.complaints.get(&operation).cloned() else {
            self.note_existing(operation)?;
            let recipe = Recipe {
                prelude: self.target.graph[operation].after.into_iter().collect(),
                fixes: Vec::new(),
            };
            if let Some(refused) = self.try_afresh(operation, recipe, None)? {
                attempts.complaints.insert(operation, refused);
                return self.reach(operation, attempts);
            }
            return Ok(());
        };
        for prelude in self.preludes(operation, &recipe, &complaint) {
            if self.is_reached(operation) || !attempts.preludes.insert((operation, prelude.clone())) {
                continue;
            }
            // Another status means that one condition is met, and the next can be worked on.
            if let Some(other) =
                self.try_afresh(operation, Recipe { prelude, ..recipe.clone() }, Some(complaint.status))?
                && other.1.status != complaint.status
                && recipe.prelude.is_empty()
            {
                attempts.complaints.insert(operation, other);
            }
        }
        Ok(())
    }

    /// Tries a recipe on new records and, unless it gets the status that is known, remedies for it.
    /// Nothing when it succeeded, or could not be sent for want of a record.
    fn try_afresh(
        &mut self,
        operation: OperationId,
        recipe: Recipe,
        known: Option<u16>,
    ) -> Flow<Option<(Recipe, Complaint)>> {
        self.episode(operation, |fuzzer| {
            let mut scene = Scene::default();
            let Some(complaint) = fuzzer.try_recipe(operation, &recipe, &mut scene)? else { return Ok(None) };
            if known == Some(complaint.status) {
                return Ok(Some((recipe, complaint)));
            }
            let remedied = fuzzer.remedy(operation, recipe, complaint, &mut scene)?;
            Ok((!fuzzer.is_reached(operation)).then_some(remedied))
        })
    }

    fn note_existing(&mut self, create: OperationId) -> Flow {
        let target = self.target;
        let Some(resource) = target.creates(create).filter(|own| !self.existing.contains_key(own)) else {
            return Ok(());
        };
        let is_open = |list: &OperationId| self.is_reached(*list) && target.graph[*list].needs.is_empty();
        let Some(list) = target.graph[resource].list.filter(is_open) else { return Ok(()) };
        self.episode(list, |fuzzer| {
            let listed = fuzzer.try_out(list, &mut Scene::default(), &fuzzer.large_page(list))?;
            if let Some(items) = listed.and_then(|step| fuzzer.now.items(step)) {
                let ids = items.iter().map(|item| item[target.identity(resource)].clone()).collect();
                fuzzer.existing.insert(resource, ids);
            }
            Ok(())
        })
    }

    /// Changes one field at a time, and keeps a change that gets another answer.
    fn remedy(
        &mut self,
        operation: OperationId,
        mut recipe: Recipe,
        mut refusal: Complaint,
        scene: &mut Scene,
    ) -> Flow<(Recipe, Complaint)> {
        let mut tried: Vec<Vec<Edit>> = Vec::new();
        while tried.len() < REMEDIES && !self.is_reached(operation) {
            let remedies = self.remedies(operation, &refusal);
            let Some(edits) = remedies.into_iter().find(|edits| !edits.is_empty() && !tried.contains(edits))
            else {
                break;
            };
            let mut changed = recipe.clone();
            changed.fixes.retain(|old| edits.iter().all(|new| new.slot != old.slot));
            changed.fixes.extend(edits.iter().cloned());
            let name = label(&self.target.api[operation], &edits[0].slot);
            let (was_mentioned, is_single) = (is_mentioned(&name, &refusal.text), edits.len() == 1);
            tried.push(edits);
            if let Some(other) = self.try_recipe(operation, &changed, scene)?
                && other != refusal
                && is_single
                && was_mentioned
                && (!is_mentioned(&name, &other.text) || recipe.fixes.len() < changed.fixes.len())
            {
                (recipe, refusal) = (changed, other);
            }
        }
        Ok((recipe, refusal))
    }

    /// Nothing when it succeeds, which makes the recipe the operation's own, or when it cannot be sent.
    fn try_recipe(
        &mut self,
        operation: OperationId,
        recipe: &Recipe,
        scene: &mut Scene,
    ) -> Flow<Option<Complaint>> {
        let Some(step) = self.plan_with(operation, recipe, scene, &[])? else {
            self.learned[operation.0].obstacle = Some(self.missing_record(operation));
            return Ok(None);
        };
        if self.novelty(operation).obstacle().is_some() {
            return Ok(None);
        }
        let sent = self.send(step)?;
        let outcome = self.outcome(sent);
        let is_successful_read =
            self.target.reads(operation) && self.target.api[operation].succeeds_with(outcome.status);
        if outcome.succeeded() || is_successful_read {
            self.learned[operation.0].recipe = Some(recipe.clone());
            self.learn_novelty(sent)?;
            if self.novelty(operation).obstacle().is_some() {
                self.stop_creating(operation);
                return Ok(None);
            }
            self.learn_habits(operation, scene)?;
            return Ok(None);
        }
        let text = outcome.answer().map(|answer| answer.body.text()).unwrap_or_default();
        let complaint =
            without_echo(&outcome.json).map_or_else(|| text.into_owned(), |json| json.to_string());
        let complaint = words::prefix(&complaint, 2_000).replace(|own: char| own.is_ascii_digit(), "");
        let refusal = Complaint { status: outcome.status, text: complaint };
        if self.learned[operation.0].obstacle.is_none()
            || recipe.fixes.is_empty() && recipe.prelude.is_empty()
        {
            self.learned[operation.0].obstacle = Some(self.obstacle(sent));
        }
        Ok(Some(refusal))
    }

    /// Whether it can be sent twice, and whether a new record takes a large stock.
    fn learn_habits(&mut self, operation: OperationId, scene: &mut Scene) -> Flow {
        let target = self.target;
        let mut is_repeatable = target.reads(operation);
        if !is_repeatable && !target.deletes(operation) {
            is_repeatable =
                self.try_out(operation, scene, &[])?.is_some_and(|again| self.outcome(again).succeeded());
        }
        self.learned[operation.0].is_repeatable = is_repeatable;
        let is_supply = |field: &&Field| {
            matches!(field.shape(&target.api).kind(), Some(Type::Integer | Type::Number))
                && names::mentions(&field.name, SUPPLIES)
        };
        let plenty = |field: &Field| {
            let shape = field.shape(&target.api);
            let most = shape.maximum.as_ref().map_or(900.0, |most| (most.value * 0.9).floor().min(900.0));
            Edit::ordinary(&field.slot, Given::Value(nearest(shape, most)))
        };
        let ample: Vec<Edit> =
            target.profile(operation).fields.iter().filter(is_supply).map(plenty).collect();
        if target.creates(operation).is_some()
            && !ample.is_empty()
            && self
                .try_out(operation, &mut Scene::default(), &ample)?
                .is_some_and(|sent| self.outcome(sent).succeeded())
        {
            self.learned[operation.0].ample = ample;
        }
        Ok(())
    }

    /// Changes to try, first to the fields that the refusal names.
    fn remedies(&self, operation: OperationId, refusal: &Complaint) -> Vec<Vec<Edit>> {
        let target = self.target;
        if matches!(refusal.status, 0 | 401 | 405 | 501) {
            return Vec::new();
        }
        let is_free = |field: &&Field| {
            let is_reference = target.need(operation, &field.slot).is_some() || field.says_id();
            field.slot != BODY
                && field.within.is_empty()
                && !(is_reference && field.required)
                && !target.is_key(operation, field)
        };
        let fields: Vec<&Field> = target.profile(operation).fields.iter().filter(is_free).collect();
        let mut named: Vec<&Field> =
            fields.iter().copied().filter(|own| is_mentioned(&own.name, &refusal.text)).collect();
        named.sort_by_key(|field| field.required);
        let choices: Vec<Vec<Given>> =
            named.iter().map(|field| self.other_values(operation, field, refusal)).collect();
        let mut remedies = Vec::new();
        for rank in 0..choices.iter().map(Vec::len).max().unwrap_or(0) {
            for (field, givens) in named.iter().zip(&choices) {
                remedies
                    .extend(givens.get(rank).map(|given| vec![Edit::ordinary(&field.slot, given.clone())]));
            }
        }
        if matches!(refusal.status, 400 | 412 | 422 | 428 | 500) {
            let is_shallow = |field: &&&Field| !matches!(&field.slot, Slot::Field(path) if path.len() > 1);
            let optional = fields.iter().filter(is_shallow).filter(|field| !field.required);
            let optional: Vec<Edit> =
                optional.map(|field| Edit::ordinary(&field.slot, Given::Plain)).collect();
            remedies.extend(optional.iter().take(4).map(|edit| vec![edit.clone()]));
            remedies.push(optional);
        }
        remedies
    }

    fn other_values(&self, operation: OperationId, field: &Field, refusal: &Complaint) -> Vec<Given> {
        let (api, shape) = (&self.target.api, field.shape(&self.target.api));
        let mut values: Vec<Value> = shape.allowed.iter().flatten().take(5).cloned().collect();
        match (shape.kind(), shape.format.as_deref()) {
            _ if shape.allowed.is_some()
                || field.says_id()
                || self.target.need(operation, &field.slot).is_some() => {}
            (Some(Type::Boolean), _) => values.extend([false.into(), true.into()]),
            (Some(Type::Integer | Type::Number), _) => {
                values.extend([1.0, 100.0, 2.0, 0.0].map(|own| nearest(shape, own)))
            }
            (_, Some(format @ ("date" | "date-time"))) => {
                for days in [7, -7] {
                    let day =
                        (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)).strftime("%F");
                    values.push(
                        if format == "date" { day.to_string() } else { format!("{day}T10:00:00Z") }.into(),
                    );
                }
            }
            (Some(Type::String), _)
                if field.place == Some(Place::Header) && names::plain(&field.name) == "ifmatch" =>
            {
                values.push("*".into());
            }
            (Some(Type::String), _) if !is_address(&field.name) => {
                // As in "must be one of 'red', 'green'".
                let offered = refusal.text.split_once("one of").map_or("", |(_, rest)| rest);
                let offered = offered.split(|own: char| !own.is_alphanumeric() && !"_-".contains(own));
                values.extend(offered.filter(|word| word.len() > 1).take(2).map(Value::from));
                let plain = Sampler::new(&api.schemas, Purpose::LeanRequest).value(field.schema, &field.name);
                // The plain value may be one that the server knows, where a unique one is not.
                values.extend(self.target.creates(operation).is_none().then_some(plain));
            }
            _ => {}
        }
        let mut givens = vec![Given::Plain];
        givens.extend(values.into_iter().map(Given::Value));
        givens.extend((!field.required).then_some(Given::Absent));
        givens
    }

    /// What might be done to an operation's records first, for it to be allowed.
    fn preludes(
        &self,
        operation: OperationId,
        recipe: &Recipe,
        refusal: &Complaint,
    ) -> Vec<Vec<OperationId>> {
        let target = self.target;
        let names_unknown =
            target.graph[operation].needs.iter().any(|need| need.required && need.source == Source::Unknown);
        if names_unknown || !matches!(refusal.status, 400 | 402..=404 | 409 | 412 | 422 | 423) {
            return Vec::new();
        }
        let needed = target.ancestors(operation);
        let is_candidate = |own: &OperationId| {
            let is_about_them = match target.subject(*own) {
                Some(subject) => needed.contains(&subject),
                None => target.ancestors(*own).iter().any(|kind| needed.contains(kind)),
            };
            let is_new = target.creates(*own).is_none_or(|kind| !needed.contains(&kind));
            is_about_them
                && is_new
                && self.is_reached(*own)
                && !target.reads(*own)
                && target.api[*own].method != Method::Delete
        };
        let mut candidates: Vec<OperationId> = target.operations().filter(is_candidate).collect();
        let shared = |own: &OperationId| {
            let pairs = target.api[*own].path.split('/').zip(target.api[operation].path.split('/'));
            pairs.take_while(|(one, other)| one == other).count()
        };
        candidates.sort_by_key(|own| (target.updates(*own), std::cmp::Reverse(shared(own))));
        let with_its_own = |own: &OperationId| {
            let theirs = self.learned[own.0].recipe.iter().flat_map(|recipe| recipe.prelude.iter().copied());
            let all: indexmap::IndexSet<_> =
                recipe.prelude.iter().copied().chain(theirs).chain([*own]).collect();
            Vec::from_iter(all)
        };
        let mut preludes: Vec<_> = candidates.iter().take(PRELUDES).map(with_its_own).collect();
        // Such as a line and an address before a checkout.
        let additions = candidates
            .iter()
            .filter(|own| target.creates(**own).is_some() || target.api[**own].method == Method::Put);
        let additions: Vec<OperationId> = additions.copied().take(4).collect();
        preludes.extend((additions.len() > 1).then_some(additions));
        preludes
    }

    fn missing_record(&self, operation: OperationId) -> String {
        let (target, api) = (self.target, &self.target.api);
        for need in target.graph[operation].needs.iter().filter(|need| need.required) {
            let name = label(&api[operation], &need.slot);
            match &need.source {
                Source::Made(resource, _) if !self.is_reached(target.graph[*resource].create) => {
                    return format!(
                        "It needs a record from {}, which never succeeded.",
                        api[target.graph[*resource].create]
                    );
                }
                Source::Listed(list, _) => {
                    let variable = names::camel_case(name.rsplit('.').next().unwrap_or_default());
                    return format!(
                        "{} lists nothing to take its {name} from. Set the variable {variable}.",
                        api[*list]
                    );
                }
                _ => {}
            }
        }
        "The records that it needs could not be created.".to_owned()
    }

    /// What the server said, and what would help.
    fn obstacle(&mut self, id: StepId) -> String {
        let (target, Step { operation, .. }) = (self.target, self.now.steps[id].clone());
        let status = self.outcome(id).status;
        let Some(report) = self.now.outcomes[id].report.take() else {
            return "The records that it needs were created without an id that names them.".to_owned();
        };
        let result = self.wire.record(report);
        let body =
            result.response().and_then(|response| response.body.as_ref()).map(|body| body.text.as_str());
        let said = body.or(result.error.as_ref().map(|error| error.message.as_str())).unwrap_or_default();
        let said = words::prefix(said, 160).split_whitespace().collect::<Vec<_>>().join(" ");
        let unknown =
            target.graph[operation].needs.iter().find(|need| need.required && need.source == Source::Unknown);
        let advice = match (status, unknown) {
            (401, _) if !target.credentials.knows(Caller::Owner) => {
                "Set accessToken, apiKey, or username and password.".to_owned()
            }
            (401, _) => "The credentials are not accepted here.".to_owned(),
            (403, _) => "It needs a user with more rights.".to_owned(),
            (300..=399, _) => {
                "Redirects are not followed: check the base URL and the credentials.".to_owned()
            }
            (0 | 500.., _) => "It fails on a valid request.".to_owned(),
            (_, Some(need)) => {
                let name = label(&target.api[operation], &need.slot);
                format!(
                    "Set the variable {} to one that exists.",
                    names::camel_case(name.rsplit('.').next().unwrap_or_default())
                )
            }
            (404 | 409 | 412 | 423, _) => {
                "Its record may need a state that no other operation gives it.".to_owned()
            }
            _ => "An example in the definition that the server accepts would be used.".to_owned(),
        };
        let answer = format!("{status} {said}");
        format!("It answers {}. {advice}", answer.trim_end())
    }
}

fn is_mentioned(name: &str, complaint: &str) -> bool {
    let (wanted, said) = (names::words(name.rsplit('.').next().unwrap_or(name)), names::words(complaint));
    !wanted.is_empty()
        && (said.windows(wanted.len()).any(|words| words == wanted) || said.contains(&wanted.concat()))
}

/// Some servers quote the whole request in an error, which would name every field.
fn without_echo(json: &Value) -> Option<Value> {
    Some(match json {
        Value::Null => return None,
        Value::Array(items) => items.iter().filter_map(without_echo).collect(),
        Value::Object(fields) => {
            let kept = fields
                .iter()
                .filter(|(name, _)| !names::is_among(name, "input body request url path instance"));
            // A key such as `title` or `type` is the error's own, unless it holds a list of complaints.
            let said = kept.filter_map(|(name, own)| {
                Some(if own.is_array() {
                    serde_json::json!([name, without_echo(own)?])
                } else {
                    without_echo(own)?
                })
            });
            said.collect()
        }
        other => other.clone(),
    })
}
