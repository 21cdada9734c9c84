//! A saved request, made into a step with the chain of scripts that it inherits.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use testpion_format::collection::{
    Collection, Entry, ProtocolRequest, UNSUPPORTED_AUTH, UNUSABLE_AUTH, typed_value,
};
use testpion_format::step::http::{Auth, HttpRequest};
use testpion_format::step::{Action, Language, Step};
use testpion_format::{Error, ErrorKind, Map, template};
use testpion_script::{Dialect, Event, Request, Script};

use super::CollectionRun;
use crate::load::Source;
use crate::steps;

/// Postman sets no limit, and scripts that sleep for a minute are common.
const SCRIPT_TIMEOUT: Duration = Duration::from_secs(300);

/// A request of a collection, ready to run any number of times.
pub struct SavedRequest {
    /// Holds the one step, which has no scripts of its own.
    pub source: Arc<Source>,
    /// Its name after those of its folders.
    pub path: String,
    pub kind: String,
    pub description: String,
    /// Those of its folders, then its own.
    pub variables: Arc<Map>,
    /// The names of the collection, the folders and the request.
    pub location: Vec<String>,
    pub script_timeout: Duration,
    /// Why the auth that it was imported with cannot be made.
    pub unusable_auth: Option<Error>,
    pre_request_scripts: Vec<Script>,
    test_scripts: Vec<Script>,
    /// What the step was read from, unless it is HTTP.
    protocol: Option<ProtocolRequest>,
}

/// The pre-request and test scripts that a request inherits, then its own, each pair with its owner's name.
pub fn scripts<'a>(
    collection: &'a Collection,
    entry: &Entry<'a>,
) -> impl Iterator<Item = (&'a str, [&'a str; 2])> {
    let of_items =
        entry.chain().map(|item| (item.name.as_str(), [item.pre_request_script.as_str(), &item.test_script]));
    [(collection.name.as_str(), [collection.pre_request_script.as_str(), &collection.test_script])]
        .into_iter()
        .chain(of_items)
}

impl SavedRequest {
    /// The selected requests, in order.
    pub fn all(asked: &CollectionRun) -> Vec<Self> {
        // By address, so that the requests of a folder share one copy of its scripts.
        let mut sources = HashMap::new();
        asked.requests().map(|entry| Self::new(asked, &entry, &mut sources)).collect()
    }

    fn new(asked: &CollectionRun, entry: &Entry, sources: &mut HashMap<usize, Arc<str>>) -> Self {
        let (mut location, mut chains) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (owner, pair) in scripts(&asked.collection, entry) {
            let is_own = location.len() > entry.folders.len();
            location.push(owner.to_owned());
            for ((event, code), chain) in
                [Event::PreRequest, Event::Test].into_iter().zip(pair).zip(&mut chains)
            {
                if asked.without_scripts || code.trim().is_empty() {
                    continue;
                }
                let label = steps::scripts::label(event);
                let label = if is_own { Cow::from(label) } else { format!("{label} of {owner}").into() };
                let source = sources.entry(code.as_ptr().addr()).or_insert_with(|| code.into());
                chain.push(Script::new(source.clone(), Language::JavaScript, label));
            }
        }
        let [pre_request_scripts, test_scripts] = chains;
        let item = entry.item;
        let inherited = entry.inherited_auth(&asked.collection);
        let protocol =
            item.protocol().map(|own| ProtocolRequest::new(own.type_name(), item.step_keys(inherited)));
        let Step { type_name, mut action, timeout_ms, .. } = match item.http() {
            Some(saved) => {
                Step { type_name: "http", action: http_action(asked, saved, inherited), ..Step::default() }
            }
            None => protocol.as_ref().map(protocol_step).unwrap_or_default(),
        };
        let auth_fault = |key: &str| {
            let error = Error::new(ErrorKind::Unsupported, template::display(item.other.get(key)?));
            Some(error.hint("choose another auth for the request"))
        };
        if let Some(error) = auth_fault(UNSUPPORTED_AUTH)
            && matches!(&action, Action::Http(request) if matches!(request.auth, Auth::None | Auth::Inherit))
        {
            action = Action::Invalid(error);
        }
        let step = Step {
            id: item.id.clone(),
            name: item.name.clone(),
            safe: item.safe,
            assertions: item.assertions.clone(),
            extract: item.extract.clone(),
            type_name,
            action,
            timeout_ms,
            ..Step::default()
        };
        let variables = entry.chain().flat_map(|item| item.variables.enabled());
        Self {
            source: Arc::new(Source::of_step(&asked.folder, asked.file.clone(), step)),
            path: entry.path(),
            kind: item.kind().to_owned(),
            description: item.description.clone(),
            variables: Arc::new(
                variables.map(|variable| (variable.key.clone(), typed_value(variable))).collect(),
            ),
            location,
            script_timeout: asked.script_timeout.unwrap_or(SCRIPT_TIMEOUT),
            unusable_auth: auth_fault(UNUSABLE_AUTH),
            pre_request_scripts,
            test_scripts,
            protocol,
        }
    }

    pub fn step(&self) -> &Step {
        &self.source.steps()[0]
    }

    /// Those of the collection, of each folder, then its own.
    pub fn scripts(&self, event: Event) -> &[Script] {
        if event == Event::Test { &self.test_scripts } else { &self.pre_request_scripts }
    }

    /// Whether the production guard may stop it.
    pub fn may_change_data(&self) -> bool {
        let mut scripts = self.pre_request_scripts.iter().chain(&self.test_scripts);
        !self.step().safe
            && (steps::action_may_change_data(&self.step().action)
                || scripts.any(|script| steps::code_may_change_data(&script.source)))
    }

    /// The address and the headers of a request that is not HTTP, as `pm.request` shows them.
    pub fn protocol_as_http(&self) -> HttpRequest {
        let mut request = HttpRequest { method: "POST".to_owned(), ..HttpRequest::default() };
        if let Some(mut saved) = self.protocol.clone() {
            let (address, headers) = saved.protocol.address_and_headers();
            (request.url, request.headers) = (std::mem::take(address), std::mem::take(headers));
        }
        request
    }

    /// That request with the address and the headers that a script gave it.
    pub fn changed_protocol(&self, changed: Request) -> Action {
        let mut request = self.protocol_as_http();
        changed.apply(&mut request, Dialect::Postman);
        let Some(mut saved) = self.protocol.clone() else { return self.step().action.clone() };
        let (address, headers) = saved.protocol.address_and_headers();
        (*address, *headers) = (request.url, request.headers);
        protocol_step(&saved).action
    }
}

fn http_action(asked: &CollectionRun, saved: &HttpRequest, inherited: &Auth) -> Action {
    let mut request = Box::new(saved.clone());
    let auth = if saved.auth == Auth::Inherit { inherited } else { &saved.auth };
    (request.auth, request.auth_owner) = (auth.clone(), Some(std::ptr::from_ref(auth).addr()));
    if asked.ignore_redirects {
        request.settings.follow_redirects.get_or_insert(false);
    }
    Action::Http(request)
}

fn protocol_step(request: &ProtocolRequest) -> Step {
    let mut keys = request.keys();
    keys.insert("type".to_owned(), request.protocol.type_name().into());
    Step::from_value(keys.into())
}
