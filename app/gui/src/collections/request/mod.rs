//! The editor of one request, with its response below or beside it.

mod address;
mod examples;
mod options;
mod query;
pub mod scripts;

use egui::Ui;
use testpion_format::collection::Item;
use testpion_format::step::http::{Auth, Body, HttpRequest};
use testpion_forms::{BodyForm, Offered, auth_form, auth_kind, checks_form, headers_form};
use testpion_kit::{self as kit, Button, Field, KnownVariables, PairsTable, Split, icon, space, text};

use super::document::Document;
use super::{Command, Part, Target};
use crate::Shell;
use crate::collections::protocols::{self, Kind};
use crate::shell::FilePicker;
use crate::views::scrolled;

/// From this width on, the response stands beside the request.
const SIDE_BY_SIDE: f32 = 1000.0;

/// What the parts keep beside the draft, such as each text's cursor and undo.
#[derive(Default)]
pub struct Editors {
    pub scripts: scripts::Editor,
    pub address: address::Line,
    body: BodyForm,
    picker: FilePicker,
    examples: examples::Editor,
    protocol: protocols::Editor,
}

pub fn show(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    if has_address(&document.draft) {
        kit::padded(ui, |ui| {
            ui.horizontal(|ui| {
                kit::right(ui, |ui| {
                    send_button(ui, document, shell);
                    kit::left(ui, |ui| {
                        let Some(protocol) = document.draft.protocol_mut() else {
                            return address::show(ui, document, shell);
                        };
                        if document.editors.protocol.address(ui, protocol, &document.known) {
                            shell.queue(Command::Send(document.target.clone()));
                        }
                    });
                });
            });
        });
        ui.add_space(-ui.spacing().item_spacing.y - space::XS);
    }
    let is_beside = shell.layout.response_beside.unwrap_or(ui.available_width() >= SIDE_BY_SIDE);
    let split = if is_beside { Split::side_by_side } else { Split::stacked };
    let mut panes = split(ui, &mut shell.layout.request_share);
    parts(&mut panes.first, document, shell);
    super::response::show(&mut panes.second, document, is_beside, shell);
}

/// Whether Send stands beside its address.
pub fn has_address(item: &Item) -> bool {
    item.http().is_some() || Kind::of(item).is_some()
}

pub fn send_button(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    if document.response.is_sending() {
        let label = if document.response.is_connected() { "Disconnect" } else { "Cancel" };
        if Button::new(label).icon(icon::STOP).clicked(ui) {
            document.response.cancel();
        }
        return;
    }
    if Button::primary("Send").icon(icon::PAPER_PLANE_TILT).clicked(ui) {
        shell.queue(Command::Send(document.target.clone()));
    }
    let can_stay = matches!(document.draft.kind(), "websocket" | "socketio" | "mqtt");
    if can_stay && Button::new("Connect").icon(icon::PLUG).tooltip("Send, and stay connected").clicked(ui) {
        document.is_preview = false;
        document.response.send(document.send_input(shell), true, shell);
    }
}

fn parts(ui: &mut Ui, document: &mut Document, shell: &mut Shell) {
    let saved = (document.part == Part::First && Kind::of(&document.draft).is_some())
        .then(|| document.send_input(shell));
    let Document { draft, known, part, editors, inherited, .. } = document;
    let mut parts = match draft.http() {
        Some(request) => vec![
            (
                Part::First,
                format!(
                    "Params\t{}",
                    query::rows(request).iter().filter(|row| row.enabled).count()
                        + request.path_variables.len()
                ),
            ),
            (Part::Headers, format!("Headers\t{}", request.headers.enabled().count())),
            (Part::Body, format!("Body\t{}", if request.body == Body::None { "" } else { "•" })),
            (Part::Auth, "Auth".to_owned()),
        ],
        None if let Some(kind) = Kind::of(draft) => {
            [(Part::First, kind.part), (Part::Headers, kind.headers.0), (Part::Auth, "Auth")]
                .map(|(part, title)| (part, title.to_owned()))
                .into()
        }
        None => vec![(Part::First, "Request".to_owned())],
    };
    parts.extend([
        (Part::Scripts, scripts::title(draft)),
        (Part::Tests, format!("Tests\t{}", draft.assertions.len() + draft.extract.len())),
        (Part::Examples, format!("Examples\t{}", draft.examples.len())),
        (Part::Settings, "Settings".to_owned()),
    ]);
    kit::tab_bar(ui, part, &parts);
    crate::fill(ui, *part, |ui| match (*part, draft.http_mut()) {
        (Part::Scripts, _) => editors.scripts.show(ui, draft),
        (Part::Tests, _) => scrolled(ui, |ui| tests(ui, draft, known)),
        (Part::Examples, _) => editors.examples.show(ui, &mut draft.examples),
        (Part::Settings, _) => scrolled(ui, |ui| options::show(ui, draft, known)),
        (part, None) => match (part, draft.protocol_mut()) {
            (Part::Headers, Some(protocol)) => scrolled(ui, |ui| protocols::headers(ui, protocol, known)),
            (Part::Auth, Some(protocol)) => {
                if let Some((own, _)) = protocol.auth_and_settings() {
                    scrolled(ui, |ui| auth(ui, own, inherited, known, shell));
                }
            }
            _ => editors.protocol.show(ui, draft, known, saved.unwrap_or_default(), shell),
        },
        (Part::Body, Some(request)) => {
            let mut pick =
                |ui: &mut Ui, title: &str, path: &mut String| editors.picker.button(ui, title, path, shell);
            editors.body.show(ui, &mut request.body, Some(&mut request.headers), known, &mut pick);
        }
        (Part::Auth, Some(request)) => {
            scrolled(ui, |ui| auth(ui, &mut request.auth, inherited, known, shell))
        }
        (Part::Headers, Some(request)) => scrolled(ui, |ui| {
            headers_form(ui, "Header", &mut request.headers, known);
            left_out_headers(ui, &mut request.settings.without_headers);
            kit::section(ui, "Cookies");
            PairsTable::new("Cookie", &mut request.cookies).variables(known).show(ui);
        }),
        (_, Some(request)) => scrolled(ui, |ui| params(ui, request, known)),
    });
}

/// An import may have switched off a header that is otherwise added.
fn left_out_headers(ui: &mut Ui, names: &mut Vec<String>) {
    names.retain(|name| {
        let line = ui.horizontal(|ui| {
            text::muted(ui, format!("The usual {name} is left out."));
            kit::link(ui, &format!("Send {name}")).clicked()
        });
        !line.inner
    });
}

fn params(ui: &mut Ui, request: &mut HttpRequest, known: &KnownVariables) {
    if !request.path_variables.is_empty() {
        text::label(ui, "In the path");
        for variable in request.path_variables.iter_mut() {
            let (label, description) =
                (format!(":{}", variable.key), kit::description_of(variable).to_owned());
            kit::form_row(ui, &label, |ui| {
                ui.vertical(|ui| {
                    Field::new(&label, &mut variable.value).mono().variables(known).show(ui);
                    if !description.is_empty() {
                        text::small(ui, testpion_format::words::prefix(&description, 300));
                    }
                })
            });
        }
        kit::section(ui, "In the query");
    }
    let mut rows = query::rows(request);
    if PairsTable::new("Parameter", &mut rows).variables(known).show(ui) {
        query::set_rows(request, rows);
    }
}

fn tests(ui: &mut Ui, draft: &mut Item, known: &KnownVariables) {
    if draft.assertions.is_empty() {
        text::muted(
            ui,
            "Checks run on each response. Add one here, or click a value in the response's tree.",
        );
    }
    checks_form(ui, &mut draft.assertions, Offered::ForRequests, known);
    kit::section(ui, "Variables from the response");
    text::small(ui, "A name and a JSONPath, such as $.id. Each response sets them for later requests.");
    testpion_forms::extract_form(ui, &mut draft.extract);
}

/// `inherited` is absent for what has nothing above it.
pub fn auth(
    ui: &mut Ui,
    auth: &mut Auth,
    inherited: &Option<(Target, String, Auth)>,
    known: &KnownVariables,
    shell: &mut Shell,
) {
    auth_form(ui, auth, inherited.is_some(), known);
    if let (Auth::Inherit, Some((giver, name, given))) = (&*auth, inherited) {
        kit::form_row(ui, "Inherited", |ui| {
            text::body(ui, format!("{}, from", auth_kind(given)));
            if kit::link(ui, name).clicked() {
                shell.queue(Command::OpenAt(giver.clone(), Part::Auth));
            }
        });
    }
}
