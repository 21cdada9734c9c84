//! The tabs of a response.

use std::sync::Arc;

use egui::{Panel, Ui};
use testpion_format::check::Check;
use testpion_format::collection::Item;
use testpion_format::result::{Exchange, RecordedRequest, TestResult};
use testpion_format::{Value, words};
use testpion_kit::{self as kit, Button, Field, KnownVariables, Tone, colors, icon, text};
use testpion_ops::collections::variables::{KeepValue, KeepValueInput};
use testpion_ops::facade::checks::Subject;
use testpion_ops::facade::privacy::{holds_mask, is_sensitive_name};

use super::{Shown, cookies};
use crate::shell::Toast;
use crate::views::scrolled;
use crate::{Shell, views};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tab {
    #[default]
    Body,
    Messages,
    Headers,
    Cookies,
    Checks,
    Redirects,
    Timing,
    Request,
    Console,
    History,
}

fn headers_of(exchange: &Option<Box<Exchange>>) -> &[(String, String)] {
    exchange
        .as_ref()
        .and_then(|exchange| exchange.response.as_ref())
        .map_or(&[], |response| &response.headers)
}

pub fn tabs(shown: Option<&Shown>, sent_before: usize) -> Vec<(Tab, String)> {
    let mut tabs = vec![(Tab::Body, "Body".to_owned())];
    if let Some(shown) = shown {
        let logs = shown.result.metadata.logs.len();
        tabs.extend(shown.messages.as_ref().map(|_| (Tab::Messages, "Messages".to_owned())));
        tabs.extend([
            (Tab::Headers, format!("Response headers\t{}", headers_of(&shown.exchange).len())),
            (Tab::Cookies, format!("Cookies\t{}", cookies::set_by(headers_of(&shown.exchange)).count())),
            (Tab::Checks, format!("Checks\t{}", shown.result.checks.len())),
            (Tab::Timing, "Timing".to_owned()),
            (Tab::Request, "Sent".to_owned()),
        ]);
        let redirects = shown.exchange.as_ref().map_or(0, |exchange| exchange.redirects.len());
        tabs.extend((redirects > 0).then(|| (Tab::Redirects, format!("Redirects\t{redirects}"))));
        tabs.extend((logs > 0).then(|| (Tab::Console, format!("Console\t{logs}"))));
    }
    tabs.push((Tab::History, format!("History\t{sent_before}")));
    tabs
}

pub fn show(
    ui: &mut Ui,
    tab: Tab,
    shown: &mut Shown,
    draft: &mut Item,
    known: &KnownVariables,
    shell: &mut Shell,
) {
    if let Some(error) = &shown.result.error {
        kit::padded(ui, |ui| shell.remedy_banner(ui, error));
    } else {
        unset_variable(ui, shown, known);
    }

    match (tab, &shown.exchange) {
        (Tab::Messages, _) if let Some(messages) = &mut shown.messages => messages.show(ui),
        (Tab::Headers, _) => scrolled(ui, |ui| kit::facts(ui, pairs(headers_of(&shown.exchange)))),
        (Tab::Cookies, exchange) => scrolled(ui, |ui| shown.jar.show(ui, headers_of(exchange), shell)),
        (Tab::Checks, _) if shown.result.checks.is_empty() => {
            kit::note(ui, "There are no checks. Add some under Tests.")
        }
        (Tab::Checks, _) => scrolled(ui, |ui| views::checks_view(ui, &shown.result.checks)),
        (Tab::Redirects, _) if let Some(exchange) = &shown.result.exchange => {
            scrolled(ui, |ui| views::redirects_view(ui, exchange))
        }
        (Tab::Console, _) => scrolled(ui, |ui| {
            drop(text::mono(ui, words::prefix(&shown.result.metadata.logs.join("\n"), 50_000)))
        }),
        (Tab::Timing, Some(exchange)) if let Some(timing) = &exchange.timing => {
            scrolled(ui, |ui| views::timing_view(ui, timing))
        }
        (Tab::Timing, _) => kit::note(ui, "No phases were timed."),
        // The masked one: it holds the credentials that were filled in.
        (Tab::Request, _) if let Some(exchange) = &shown.result.exchange => {
            scrolled(ui, |ui| request(ui, &exchange.request))
        }
        (Tab::Request, _) => kit::note(ui, "Nothing was sent."),
        _ if shown.body.is_some() => body(ui, shown, draft, shell),
        _ if shown.size > 0 => {
            kit::note(ui, "The history keeps only text. Send the request again to see this body.")
        }
        _ if shown.result.response().is_some() => kit::note(ui, "The body is empty."),
        _ => kit::note(ui, shown.result.metadata.reason.as_deref().unwrap_or_default()),
    }
}

/// Asks for the value of the first variable that the request was sent without, until it has one.
fn unset_variable(ui: &mut Ui, shown: &mut Shown, known: &KnownVariables) {
    let mut unset = shown.result.metadata.unresolved_variables.iter();
    let Some(name) = unset.find(|name| known.find(name).is_none()) else { return };
    let message = format!("{{{{{name}}}}} has no value, so it was sent as written.");
    kit::padded(ui, |ui| {
        kit::banner(ui, Tone::Warning, &message, |ui| {
            let clicked = Button::new("Set").enabled(!shown.typed.is_empty()).clicked(ui);
            let label = format!("Give {name} a value");
            let field = Field::new(&label, &mut shown.typed)
                .hint("Value")
                .mono()
                .password(is_sensitive_name(name))
                .width(150.0)
                .show(ui);
            if (clicked || Field::submitted(&field)) && !shown.typed.is_empty() {
                kit::VariableEdit { name: name.clone(), value: std::mem::take(&mut shown.typed) }.make(ui);
            }
        })
    });
}

fn pairs(headers: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
}

fn request(ui: &mut Ui, request: &RecordedRequest) {
    text::mono(ui, format!("{} {}", request.method, request.url));
    kit::facts(ui, pairs(&request.headers));
    if let Some(body) = &request.body {
        text::mono(ui, words::prefix(&body.text, 20_000));
    }
}

fn body(ui: &mut Ui, shown: &mut Shown, draft: &mut Item, shell: &mut Shell) {
    if let Some(picked) = shown.picked.clone() {
        let frame = kit::panel_frame(colors(ui).panel).inner_margin(kit::space::S);
        Panel::bottom("picked value").frame(frame).resizable(false).show(ui, |ui| {
            let recorded = shown.result.response().map(Subject::from).unwrap_or_default();
            let is_secret = views::may_be_secret(&picked, &recorded);
            ui.horizontal(|ui| {
                kit::right(ui, |ui| {
                    if kit::icon_button(ui, icon::X, "Dismiss").clicked() {
                        shown.picked = None;
                    }
                    let line =
                        format!("{} is {}", picked.path, words::prefix(&picked.value.to_string(), 200));
                    kit::left(ui, |ui| ui.add(egui::Label::new(line).truncate()));
                })
            });
            ui.horizontal_wrapped(|ui| {
                let before = draft.assertions.len();
                let check = |kind| Check::new(kind).with("path", picked.path.as_str());
                let name = free_name(&picked.path, draft);
                if Button::new(&format!("Keep as {{{{{name}}}}}")).icon(icon::BRACKETS_CURLY).clicked(ui) {
                    draft.extract.insert(name.clone(), picked.path.clone());
                    keep(name, picked.value.clone(), is_secret, shell);
                    shown.picked = None;
                }
                if !holds_mask(&picked.value) && Button::new("Check this value").clicked(ui) {
                    draft.assertions.push(check("equals").with("expected", picked.value.clone()));
                }
                if Button::new("Check that it is there").clicked(ui) {
                    draft.assertions.push(check("exists"));
                }
                if draft.assertions.len() > before {
                    shown.picked = None;
                    shell.toast(Toast::success("Added a check under Tests"));
                }
            });
        });
    }
    if let Some(picked) = shown.body.as_mut().and_then(|body| body.show(ui, "Response body")) {
        shown.picked = Some(picked);
        ui.request_repaint();
    }
}

/// One that the request does not take from another path already.
fn free_name(path: &str, draft: &Item) -> String {
    let name = testpion_forms::variable_for(path);
    let numbered = (2..).map(|number| format!("{name}{number}"));
    [name.clone()]
        .into_iter()
        .chain(numbered)
        .find(|name| draft.extract.get(name).is_none_or(|taken| taken == path))
        .unwrap_or(name)
}

/// Sets the variable from this response too, so that the request need not be sent again.
fn keep(name: String, value: Value, is_secret: bool, shell: &mut Shell) {
    if holds_mask(&value) {
        return shell
            .toast(Toast::info(format!("{{{{{name}}}}} gets its value when you send the request again")));
    }
    let message = format!("{{{{{name}}}}} has this value now, and follows each new response");
    let input = KeepValueInput { environment: shell.environment_id(), name, value, is_secret };
    shell.perform::<KeepValue>(input, |_, shell| {
        shell.emit(crate::Event::EnvironmentChanged);
        shell.toast(Toast::success(message));
    });
}

pub fn save_body(response: Arc<Subject>, result: &TestResult, shell: &mut Shell) {
    let url = result.exchange.as_ref().map_or("", |exchange| &exchange.request.url);
    let last = url
        .split('?')
        .next()
        .and_then(|path| path.splitn(4, '/').nth(3)?.rsplit('/').next())
        .filter(|name| name.contains('.'));
    let kind =
        response.header("content-type").and_then(|kind| kind.split(';').next()?.rsplit(['/', '+']).next());
    let extension = kind
        .filter(|kind| kind.len() <= 4 && kind.chars().all(|letter| letter.is_ascii_alphanumeric()))
        .unwrap_or("txt");
    let (name, paths) =
        (last.map_or_else(|| format!("response.{extension}"), str::to_owned), shell.paths.clone());
    shell.after(
        move |context| {
            crate::collections::transfer::save_as(context, &paths, &name, response.body.bytes().to_vec())
        },
        |path, shell| shell.toast(Toast::success(format!("Saved {}", path.display()))),
    );
}
