//! A GraphQL request's query and variables, and its server's schema.

use std::sync::Arc;

use egui::Ui;
use serde_json::json;
use testpion_format::Error;
use testpion_format::step::protocol::GraphQl;
use testpion_kit::{
    self as kit, Button, Code, Completion, Completions, Help, Hover, KnownVariables, Language, TextEditor,
    icon,
};
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::collections::SendInput;
use testpion_ops::protocols::{self, IntrospectGraphQl, Schema};

use super::{ask_server, edit_as_text};
use crate::commands::ai;
use crate::views::ai_button;
use crate::{Pending, Shell};

#[derive(Clone, Copy, Default, PartialEq)]
enum Page {
    #[default]
    Query,
    Variables,
    Options,
    Schema,
}

#[derive(Default)]
pub struct Editor {
    page: Page,
    query: Option<Code>,
    variables: TextEditor,
    help: Arc<QueryHelp>,
    loading: Option<Pending<Schema>>,
    error: Option<Error>,
    sdl: Option<Code>,
}

impl Editor {
    /// Returns whether Options is chosen, which the caller draws.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        operation: &mut GraphQl,
        known: &KnownVariables,
        saved: SendInput,
        shell: &mut Shell,
    ) -> bool {
        self.receive(known);
        kit::bar(ui, |ui| {
            let pages = [
                (Page::Query, "Operation"),
                (Page::Variables, "Variables"),
                (Page::Options, "Options"),
                (Page::Schema, "Schema"),
            ];
            kit::segmented(ui, &mut self.page, &pages[..if self.sdl.is_some() { 4 } else { 3 }]);
            kit::right(ui, |ui| {
                let button = Button::ghost(if self.sdl.is_some() { "Reload schema" } else { "Load schema" })
                    .icon(icon::DOWNLOAD_SIMPLE);
                if button
                    .tooltip("Asks the server for its types, so that fields complete as you type")
                    .clicked(ui)
                {
                    (self.loading, self.error) = (Some(ask_server::<IntrospectGraphQl>(saved, shell)), None);
                }
                self.write_with_ai(ui, operation, shell);
                if self.loading.is_some() {
                    kit::spinner(ui);
                }
            });
        });
        if let Some(error) = &self.error {
            kit::padded(ui, |ui| shell.error_banner(ui, error));
        }
        match (self.page, &mut self.sdl) {
            (Page::Schema, Some(sdl)) => sdl.view(ui, "Schema"),
            (Page::Variables, _) => {
                edit_as_text(&mut operation.graphql_variables, |text| {
                    self.variables.show(ui, "GraphQL variables", text, Language::Json, Some(known))
                });
            }
            (Page::Options, _) => return true,
            _ => self.edit_query(ui, &mut operation.query),
        }
        false
    }

    /// Offered once there is a schema to hold the model to.
    fn write_with_ai(&self, ui: &mut Ui, operation: &mut GraphQl, shell: &mut Shell) {
        let Some(sdl) = &self.sdl else { return };
        let ask = || {
            let input = TaskInput::new(Task::GenerateQuery).with_context(json!({"schema": sdl.text()}));
            ai::Ask::from(input).described("The names and prices of all treatments").for_caller()
        };
        let mut written = ai_button(ui, shell, "Write a query", ask).unwrap_or_default().into_iter();
        if let Some(query) = written.next() {
            operation.query = query;
        }
        if let Some(variables) = written.next() {
            operation.graphql_variables = variables.into();
        }
    }

    fn receive(&mut self, known: &KnownVariables) {
        let mut schema = self.help.schema.clone();
        if let Some(loaded) = Pending::finish_or_note(&mut self.loading, &mut self.error) {
            self.sdl = Some(Code::new(loaded.sdl(), Language::Plain));
            schema = Some(Arc::new(loaded));
        } else if self.help.variables == *known {
            return;
        }
        self.help = Arc::new(QueryHelp { schema, variables: known.clone() });
    }

    fn edit_query(&mut self, ui: &mut Ui, text: &mut String) {
        let code = self.query.get_or_insert_with(|| Code::new(text.as_str(), Language::JavaScript));
        if code.text() != text {
            code.set_text(text);
        }
        code.help = Some(self.help.clone());
        if code.edit(ui, "GraphQL query").changed {
            code.text().clone_into(text);
        }
    }
}

#[derive(Default)]
struct QueryHelp {
    schema: Option<Arc<Schema>>,
    variables: KnownVariables,
}

impl QueryHelp {
    /// The word around `offset`, and the fields or arguments that may stand there.
    fn at(&self, text: &str, offset: usize) -> Option<(std::ops::Range<usize>, &[protocols::Field])> {
        let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let start = text.get(..offset)?.trim_end_matches(is_name).len();
        let end = text.len() - text[offset..].trim_start_matches(is_name).len();
        let is_value = text[..start].trim_end().ends_with([':', '$', '"']);
        if is_value {
            return None;
        }
        Some((start..end, self.schema.as_ref()?.suggestions(&text[..start])))
    }
}

impl Help for QueryHelp {
    fn complete(&self, text: &str, offset: usize) -> Option<Completions> {
        self.variables.complete(text, offset).or_else(|| {
            let (word, fields) = self.at(text, offset)?;
            let typed = text[word.start..offset].to_lowercase();
            let fitting = fields.iter().filter(|field| {
                field.name.to_lowercase().starts_with(&typed) && field.name != text[word.clone()]
            });
            let item = |field: &protocols::Field| Completion {
                label: field.name.clone(),
                insert: field.name.clone(),
                help: field.signature(),
            };
            let items: Vec<_> = fitting.map(item).collect();
            (!items.is_empty()).then_some(Completions { replace: word, items })
        })
    }

    fn hover(&self, text: &str, offset: usize) -> Option<Hover> {
        self.variables.hover(text, offset).or_else(|| {
            let (span, fields) = self.at(text, offset)?;
            let field = fields.iter().find(|field| field.name == text[span.clone()])?;
            Some(Hover { span, title: field.signature(), help: field.description.clone() })
        })
    }

    fn variables(&self) -> Option<&KnownVariables> {
        Some(&self.variables)
    }
}
