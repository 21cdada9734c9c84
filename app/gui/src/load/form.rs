//! The form of a load test, with a preview of its profile.

use egui::Ui;
use testpion_format::{Error, Result};
use testpion_forms::headers_form;
use testpion_kit::{
    self as kit, Button, Field, KnownVariables, Language, TextEditor, Tone, icon, space, text,
};
use testpion_ops::collections::{ListCollections, open};
use testpion_ops::load::{LoadTest, Model, Profile, SavedLoadTest, Stage, Target, check_thresholds};
use testpion_ops::{Context, NoInput};

use super::{Command, charts};
use crate::shell::FilePicker;
use crate::{Pending, Shell};

const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];
const TARGETS: [(Target, &str); 4] = [
    (Target::Url, "URL"),
    (Target::TestFile, "Test file"),
    (Target::Collection, "Collection"),
    (Target::Grpc, "gRPC"),
];

/// Ids with their labels.
type Choices = Vec<(String, String)>;

#[derive(Default)]
pub struct Form {
    pub saved: SavedLoadTest,
    /// Why the test did not start.
    pub refusal: Option<Error>,
    /// Absent while the headers and the body are out of sight.
    body: Option<TextEditor>,
    picker: FilePicker,
    variables: KnownVariables,
    collections: Choices,
    items: Choices,
    /// The collection that the choices were last asked for.
    asked_for: Option<String>,
    loading_choices: Option<Pending<(Choices, Choices)>>,
    loading_variables: Option<Pending<KnownVariables>>,
}

fn read_choices(context: &Context, chosen: &str) -> Result<(Choices, Choices)> {
    let collections = context.call::<ListCollections>(NoInput {})?.collections;
    let mut items = vec![(String::new(), "All of it".to_owned())];
    if let Ok(document) = open(context, chosen) {
        items.extend(document.value.entries().map(|entry| (entry.item.id.clone(), entry.path())));
    }
    Ok((collections.into_iter().map(|collection| (collection.id, collection.name)).collect(), items))
}

/// Shows a choice that is not among `choices` as it is written, so that it is never changed unseen.
fn choose(ui: &mut Ui, name: &str, current: &mut String, choices: &Choices) -> bool {
    let mut all = choices.clone();
    if all.iter().all(|(id, _)| id != current) {
        all.insert(
            0,
            (current.clone(), if current.is_empty() { "Choose…" } else { current.as_str() }.to_owned()),
        );
    }
    kit::select(ui, name, current, &all)
}

/// A number that may have decimals, and its unit.
fn amount(ui: &mut Ui, name: &str, hint: &str, value: &mut Option<f64>, unit: &str) {
    kit::decimal_field(ui, name, hint, value);
    text::muted(ui, unit);
}

fn model_of(test: &LoadTest) -> Model {
    let rate = test.stages.first().map_or(test.rate, |stage| stage.rate);
    if rate.is_some() { Model::Rate } else { Model::Users }
}

fn stage(model: Model, duration: f64, level: f64) -> Stage {
    match model {
        Model::Users => Stage { duration, vus: Some(level.round() as u64), rate: None },
        Model::Rate => Stage { duration, vus: None, rate: Some(level) },
    }
}

fn level_of(stage: &Stage) -> f64 {
    stage.rate.or(stage.vus.map(|users| users as f64)).unwrap_or(0.0)
}

impl Form {
    pub fn new(mut saved: SavedLoadTest) -> Self {
        if let Ok(target) = saved.data.target() {
            target.name().clone_into(&mut saved.data.kind);
        }
        let has_request = !saved.data.headers.is_empty() || !saved.data.body.is_empty();
        Self { saved, body: has_request.then(TextEditor::boxed), ..Self::default() }
    }

    pub fn forget_choices(&mut self) {
        self.asked_for = None;
    }

    fn target(&self) -> Target {
        let kind = &self.saved.data.kind;
        TARGETS.iter().map(|(target, _)| *target).find(|target| target.name() == kind).unwrap_or(Target::Url)
    }

    /// Without what was typed for another kind of target, which is out of sight.
    pub fn to_saved(&self) -> SavedLoadTest {
        let (mut saved, target) = (self.saved.clone(), self.target());
        let test = &mut saved.data;
        let fields = [
            (Target::Url, &mut test.url),
            (Target::TestFile, &mut test.test_file),
            (Target::Collection, &mut test.collection_id),
            (Target::Collection, &mut test.folder_id),
            (Target::Grpc, &mut test.grpc_target),
        ];
        for (_, field) in fields.into_iter().filter(|(owner, _)| *owner != target) {
            field.clear();
        }
        if matches!(target, Target::TestFile | Target::Collection) {
            test.headers.clear();
            test.body.clear();
        }
        saved
    }

    fn keep_choices_current(&mut self, shell: &mut Shell) {
        let chosen = &self.saved.data.collection_id;
        if self.asked_for.as_ref() != Some(chosen) {
            let chosen = self.asked_for.insert(chosen.clone()).clone();
            self.loading_choices = Some(shell.load(move |context| read_choices(context, &chosen)));
            self.loading_variables = Some(shell.load_variables(None));
        }
        if let Some(Ok(choices)) = Pending::finish(&mut self.loading_choices) {
            (self.collections, self.items) = choices;
        }
        if let Some(Ok(variables)) = Pending::finish(&mut self.loading_variables) {
            self.variables = variables;
        }
    }

    pub fn show(&mut self, ui: &mut Ui, is_running: bool, shell: &mut Shell) {
        self.keep_choices_current(shell);
        let profile = Profile::of(&self.saved.data);
        let rules = check_thresholds(&self.saved.data.thresholds);
        let has_target = self.to_saved().data.target().is_ok();
        kit::bar(ui, |ui| {
            Field::new("Name of the load test", &mut self.saved.name)
                .hint("Name, to save it")
                .width(260.0)
                .show(ui);
            kit::right(ui, |ui| {
                let is_sound = has_target && profile.is_ok() && rules.is_ok();
                if Button::primary("Start").icon(icon::PLAY).enabled(is_sound && !is_running).clicked(ui) {
                    shell.queue(Command::Start);
                }
                if Button::new("Save").enabled(is_sound && !self.saved.name.trim().is_empty()).clicked(ui) {
                    shell.queue(Command::Save);
                }
            });
        });
        kit::page(ui, "load form", |ui| {
            if let Some(error) = &self.refusal {
                shell.error_banner(ui, error);
            }
            text::heading(ui, "What to load");
            kit::card(ui, |ui| self.target_rows(ui, shell));
            ui.add_space(space::M);
            text::heading(ui, "How hard");
            kit::card(ui, |ui| {
                profile_rows(ui, &mut self.saved.data);
                ui.add_space(space::S);
                charts::profile(ui, &profile);
            });
            ui.add_space(space::M);
            text::heading(ui, "When it passes");
            kit::card(ui, |ui| {
                let test = &mut self.saved.data;
                kit::form_row(ui, "Thresholds", |ui| {
                    Field::new("Thresholds", &mut test.thresholds)
                        .hint("p95<500, errors<1%, p99[Log in]<1s")
                        .mono()
                        .show(ui)
                });
                kit::form_row(ui, "", |ui| {
                    kit::checkbox(ui, &mut test.abort_on_fail, "Stop as soon as an upper limit is passed")
                });
                kit::form_row(ui, "", |ui| match &rules {
                    Err(error) => text::toned(ui, &error.message, Tone::Danger),
                    Ok(()) => text::small(
                        ui,
                        "More than 5% errors fail it, unless you set a limit on errors. A failed check is an error.",
                    ),
                });
            });
        });
    }

    fn target_rows(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let mut target = self.target();
        let (test, variables) = (&mut self.saved.data, &self.variables);
        if kit::form_row(ui, "Target", |ui| kit::segmented(ui, &mut target, &TARGETS)) {
            target.name().clone_into(&mut test.kind);
        }
        let mut file_row = |ui: &mut Ui, name: &str, hint: &str, path: &mut String| {
            kit::form_row(ui, name, |ui| {
                Field::new(name, path).hint(hint).mono().width(ui.available_width() - 36.0).show(ui);
                self.picker.button(ui, &format!("Choose the {}", name.to_lowercase()), path, shell);
            });
        };
        match target {
            Target::Url => kit::form_row(ui, "Request", |ui| {
                if test.method.is_empty() {
                    test.method = if test.body.is_empty() { "GET" } else { "POST" }.to_owned();
                }
                choose(
                    ui,
                    "Method",
                    &mut test.method,
                    &METHODS.map(|name| (name.to_owned(), name.to_owned())).to_vec(),
                );
                Field::new("URL to load", &mut test.url)
                    .hint("{{baseUrl}}/health")
                    .mono()
                    .variables(variables)
                    .show(ui);
            }),
            Target::TestFile => file_row(ui, "Test file", "A file, a folder or a suite", &mut test.test_file),
            Target::Collection => {
                if kit::form_row(ui, "Collection", |ui| {
                    choose(ui, "Collection to load", &mut test.collection_id, &self.collections)
                }) {
                    test.folder_id.clear();
                }
                kit::form_row(ui, "Folder or request", |ui| {
                    choose(ui, "Folder or request", &mut test.folder_id, &self.items)
                });
                kit::form_row(ui, "", |ui| {
                    kit::checkbox(ui, &mut test.warm_up, "Run its scripts only once, before the load")
                });
            }
            Target::Grpc => {
                kit::form_row(ui, "Server", |ui| {
                    Field::new("gRPC server", &mut test.grpc_target)
                        .hint("localhost:50051")
                        .mono()
                        .variables(variables)
                        .show(ui)
                });
                kit::form_row(ui, "Method", |ui| {
                    Field::new("gRPC method", &mut test.grpc_method)
                        .hint("package.Service/Method")
                        .mono()
                        .show(ui)
                });
                let mut proto = test.protos.first().cloned().unwrap_or_default();
                file_row(ui, "Proto file", "None: the server is asked", &mut proto);
                test.protos.splice(..test.protos.len().min(1), Some(proto).filter(|path| !path.is_empty()));
            }
        }
        if matches!(target, Target::Url | Target::Grpc) {
            let (headers, body) =
                if target == Target::Url { ("Headers", "Body") } else { ("Metadata", "Message") };
            if let Some(editor) = &mut self.body {
                kit::form_row(ui, headers, |ui| {
                    ui.vertical(|ui| {
                        headers_form(ui, headers.trim_end_matches('s'), &mut test.headers, variables)
                    })
                });
                kit::form_row(ui, body, |ui| {
                    ui.vertical(|ui| editor.show(ui, body, &mut test.body, Language::Json, Some(variables)))
                });
            } else {
                let label = format!("Add {} or a {}", headers.to_lowercase(), body.to_lowercase());
                self.body =
                    kit::form_row(ui, "", |ui| kit::link(ui, &label).clicked()).then(TextEditor::boxed);
            }
        }
        file_row(ui, "Data file", "Optional: a row for each user", &mut test.data);
    }
}

fn profile_rows(ui: &mut Ui, test: &mut LoadTest) {
    let mut model = model_of(test);
    let models = [(Model::Users, "Users"), (Model::Rate, "Arrival rate")];
    let is_changed = kit::form_row(ui, "Model", |ui| {
        let is_changed = kit::segmented(ui, &mut model, &models);
        text::small(
            ui,
            match model {
                Model::Users => "Each user starts again when they finish.",
                Model::Rate => "Iterations start on time, whatever the server does.",
            },
        );
        is_changed
    });
    if is_changed {
        test.rate = (model == Model::Rate && test.stages.is_empty()).then_some(100.0);
        (test.vus, test.max_vus, test.think_ms, test.rps) = (None, None, None, None);
        for own in &mut test.stages {
            *own = stage(model, own.duration, level_of(own));
        }
    }
    if test.stages.is_empty() {
        plain_rows(ui, test, model);
    } else {
        stage_rows(ui, test, model);
    }
    match model {
        Model::Users => kit::form_row(ui, "Pace", |ui| {
            kit::number_field(ui, "Think time", "0", &mut test.think_ms);
            text::muted(ui, "ms between iterations, at most");
            amount(ui, "Most requests a second", "any", &mut test.rps, "requests a second");
        }),
        Model::Rate => kit::form_row(ui, "Most users", |ui| {
            kit::number_field(ui, "Most users", "1000", &mut test.max_vus)
        }),
    }
}

fn plain_rows(ui: &mut Ui, test: &mut LoadTest, model: Model) {
    match model {
        Model::Users => {
            kit::form_row(ui, "Users", |ui| kit::number_field(ui, "Number of users", "10", &mut test.vus))
        }
        Model::Rate => kit::form_row(ui, "Rate", |ui| {
            amount(ui, "Rate", "", &mut test.rate, "iterations a second");
            test.rate.get_or_insert(0.0);
        }),
    }
    kit::form_row(ui, "Duration", |ui| {
        amount(ui, "Duration", "10", &mut test.duration, "s, of which");
        amount(ui, "Ramp up", "0", &mut test.ramp_up, "s up and");
        amount(ui, "Ramp down", "0", &mut test.ramp_down, "s down");
        if kit::link(ui, "Use stages").clicked() {
            let corners = Profile::of(test).map_or(vec![(0.0, 0.0), (10.0, 10.0)], |profile| profile.corners);
            let stages = corners.windows(2).map(|ends| stage(model, ends[1].0 - ends[0].0, ends[1].1));
            test.stages = stages.filter(|own| own.duration > 0.0 || level_of(own) > 0.0).collect();
            (test.vus, test.rate, test.duration, test.ramp_up, test.ramp_down) =
                (None, None, None, None, None);
        }
    });
}

fn stage_rows(ui: &mut Ui, test: &mut LoadTest, model: Model) {
    let mut removed = None;
    for (index, own) in test.stages.iter_mut().enumerate() {
        let name = format!("Stage {}", index + 1);
        kit::form_row(ui, &name, |ui| {
            let (mut level, mut duration) = (Some(level_of(own)), Some(own.duration));
            let unit = if model == Model::Users { "users, reached in" } else { "a second, reached in" };
            amount(ui, &format!("{name} level"), "0", &mut level, unit);
            amount(ui, &format!("{name} duration"), "0", &mut duration, "s");
            *own = stage(model, duration.unwrap_or(0.0), level.unwrap_or(0.0));
            if kit::icon_button(ui, icon::X, &format!("Remove {}", name.to_lowercase())).clicked() {
                removed = Some(index);
            }
        });
    }
    if kit::form_row(ui, "", |ui| kit::link(ui, "Add a stage").clicked()) {
        test.stages.push(stage(model, 10.0, test.stages.last().map_or(10.0, level_of)));
    }
    if let Some(index) = removed {
        test.stages.remove(index);
    }
}
