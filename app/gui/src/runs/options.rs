//! The dialogs of Run with data and Run in several environments.

use egui::Ui;
use serde::{Deserialize, Serialize};
use testpion_format::{Error, Map, Result, template};
use testpion_kit::{self as kit, Button, Dialog, Field, Tone, icon, text};
use testpion_ops::files::{FileKind, ListFiles, PreviewData};
use testpion_ops::run::{DataRequest, RunRequest};

use super::{Command, Start, request_for};
use crate::shell::FilePicker;
use crate::views::table;
use crate::{Pending, Shell};

const MOST_CHOICES: usize = 20;
const DATABASE_FILES: [&str; 3] = [".sqlite", ".sqlite3", ".db"];

pub(super) struct Options {
    path: String,
    form: Form,
}

enum Form {
    Data(Box<DataForm>),
    /// Whether each of the workspace's environments is ticked, by id.
    Environments(Vec<(String, bool)>),
}

struct DataForm {
    fields: DataFields,
    datasets: Vec<String>,
    listing: Option<Pending<Vec<String>>>,
    picker: FilePicker,
    preview: Preview,
}

/// The first rows of the file that is named.
#[derive(Default)]
struct Preview {
    source: String,
    loading: Option<Pending<Vec<Map>>>,
    rows: Option<Result<Vec<Map>>>,
}

impl Preview {
    fn show(&mut self, ui: &mut Ui, source: &str, shell: &mut Shell) {
        if self.source != source {
            let path = source.into();
            *self = Self {
                source: source.to_owned(),
                loading: (!source.is_empty()).then(|| shell.request::<PreviewData>(path)),
                rows: None,
            };
        }
        self.rows = Pending::finish(&mut self.loading).or(self.rows.take());
        kit::section(ui, "First rows");
        // As tall whatever it holds, so that the dialog stays still while a path is typed.
        ui.allocate_ui(egui::vec2(ui.available_width(), 6.5 * kit::size::ROW), |ui| {
            crate::fill(ui, "rows", |ui| match &self.rows {
                Some(Ok(rows)) if !rows.is_empty() => show_rows(ui, rows),
                Some(Ok(_)) => drop(text::muted(ui, "The file has no rows.")),
                Some(Err(error)) => drop(text::toned(ui, &error.message, Tone::Warning)),
                None => drop(text::muted(ui, "Choose a file to see its first rows.")),
            })
        });
    }
}

fn show_rows(ui: &mut Ui, rows: &[Map]) {
    let columns = table::Columns(vec![130.0; rows[0].len()]);
    columns.scrolled(ui, "first rows", |ui| {
        for (cell, name) in columns.header(ui).into_iter().zip(rows[0].keys()) {
            table::title(ui, cell, name);
        }
        for row in rows {
            let (rect, response) = ui
                .allocate_exact_size(egui::vec2(ui.available_width(), kit::size::ROW), egui::Sense::hover());
            let cells: Vec<_> =
                rows[0].keys().map(|name| row.get(name).map(template::display).unwrap_or_default()).collect();
            response
                .widget_info(|| egui::WidgetInfo::labeled(egui::WidgetType::Label, true, cells.join(", ")));
            for (cell, value) in columns.cells(rect).zip(&cells) {
                table::cell(ui, cell, None, value, kit::colors(ui).text);
            }
        }
    });
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct DataFields {
    source: String,
    query: String,
    limit: String,
    concurrency: String,
}

impl Options {
    pub fn data(path: String, shell: &mut Shell) -> Self {
        let listing = shell.load(|context| {
            let entries = context.call::<ListFiles>("datasets".into())?.into_iter();
            Ok(entries.filter(|entry| entry.kind != FileKind::Folder).map(|entry| entry.path).collect())
        });
        let fields = shell.recall(&memory_key(&path)).unwrap_or_default();
        Self {
            path,
            form: Form::Data(Box::new(DataForm {
                fields,
                datasets: Vec::new(),
                listing: Some(listing),
                picker: FilePicker::default(),
                preview: Preview::default(),
            })),
        }
    }

    pub fn environments(path: String, shell: &Shell) -> Self {
        let ticks = shell.workspace.environments.iter().map(|it| (it.id.clone(), !it.is_production));
        Self { path, form: Form::Environments(ticks.collect()) }
    }

    /// Returns whether the dialog stays open.
    pub fn show(&mut self, ui: &Ui, shell: &mut Shell) -> bool {
        let title = match self.form {
            Form::Data(_) => "Run with data",
            Form::Environments(_) => "Run in several environments",
        };
        let mut done = false;
        let dismissed = Dialog::new(title).width(520.0).show(ui, |ui| {
            let request = self.fill_in(ui, shell);
            Dialog::buttons(ui, |ui| {
                let run =
                    Button::primary("Start the run").icon(icon::PLAY).enabled(request.is_ok()).clicked(ui);
                done = Button::new("Cancel").clicked(ui);
                match request {
                    Ok(request) if run || Dialog::accept_pressed(ui) => {
                        self.remember(shell);
                        shell.queue(Command::Start(Start::new(request)));
                        done = true;
                    }
                    Ok(_) => {}
                    Err(error) => drop(text::toned(ui, error.message, Tone::Warning)),
                }
            });
        });
        !(done || dismissed)
    }

    fn fill_in(&mut self, ui: &mut Ui, shell: &mut Shell) -> Result<RunRequest> {
        let request = request_for(self.path.clone());
        match &mut self.form {
            Form::Data(form) => {
                text::muted(
                    ui,
                    format!("{} runs once for each row, with its fields as variables.", self.path),
                );
                form.show(ui, shell);
                Ok(RunRequest { data: Some(form.fields.read()?), ..request })
            }
            Form::Environments(ticks) => {
                text::muted(ui, format!("{} runs in each, and what differs is marked.", self.path));
                for ((_, ticked), environment) in ticks.iter_mut().zip(&shell.workspace.environments) {
                    ui.horizontal(|ui| {
                        kit::checkbox(ui, ticked, &environment.name);
                        if environment.is_production {
                            kit::badge(ui, "production", Tone::Danger);
                        }
                    });
                }
                let environments: Vec<_> =
                    ticks.iter().filter(|tick| tick.1).map(|tick| tick.0.clone()).collect();
                match environments.len() {
                    2.. => Ok(RunRequest { environments, ..request }),
                    _ => Err(Error::config("Choose two environments or more")),
                }
            }
        }
    }

    fn remember(&self, shell: &mut Shell) {
        // A database's address may hold its password.
        if let Form::Data(form) = &self.form
            && !form.fields.source.contains("://")
        {
            shell.remember(&memory_key(&self.path), &form.fields);
        }
    }
}

fn memory_key(path: &str) -> String {
    format!("runData:{path}")
}

impl DataForm {
    fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        if let Some(Ok(listed)) = Pending::finish(&mut self.listing) {
            self.datasets = listed;
        }
        self.picker.fill(&mut self.fields.source, shell);
        ui.add_space(kit::space::S);
        kit::form_row(ui, "Data", |ui| {
            kit::right(ui, |ui| {
                kit::menu(&Button::new("Choose").caret().show(ui), |ui| self.choices(ui, shell));
                Field::new("Data", &mut self.fields.source).hint("The file's own data").show(ui);
            });
        });
        kit::form_row(ui, "", |ui| text::small(ui, "CSV, JSON, JSONL, SQLite, postgres://… or mysql://…"));
        let fields = &mut self.fields;
        if fields.is_database() {
            let query = Field::new("Query", &mut fields.query).hint("SELECT * FROM users").mono().rows(3);
            kit::form_row(ui, "Query", |ui| query.show(ui));
        }
        for (label, value, hint) in
            [("Most rows", &mut fields.limit, "All"), ("Rows at once", &mut fields.concurrency, "1")]
        {
            kit::form_row(ui, label, |ui| Field::new(label, value).hint(hint).width(110.0).show(ui));
        }
        if !fields.is_database() {
            self.preview.show(ui, fields.source.trim(), shell);
        }
    }

    fn choices(&mut self, ui: &mut Ui, shell: &mut Shell) {
        for path in self.datasets.iter().take(MOST_CHOICES) {
            if kit::menu_item(ui, icon::TABLE, path) {
                self.fields.source.clone_from(path);
            }
        }
        if kit::menu_item(ui, icon::FOLDER_OPEN, "Another file…") {
            self.picker.open("Choose the data", shell);
        }
    }
}

impl DataFields {
    fn is_database(&self) -> bool {
        let source = self.source.trim().to_lowercase();
        source.contains("://") || DATABASE_FILES.iter().any(|end| source.ends_with(end))
    }

    fn read(&self) -> Result<DataRequest> {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let count = |label: &str, text: &str| {
            let wrong = || Error::config(format!("{label} must be a whole number above 0"));
            given(text)
                .map(|text| text.parse::<usize>().ok().filter(|count| *count > 0).ok_or_else(wrong))
                .transpose()
        };
        Ok(DataRequest {
            source: given(&self.source),
            query: if self.is_database() { given(&self.query) } else { None },
            limit: count("Most rows", &self.limit)?.map(|limit| limit as u64),
            concurrency: count("Rows at once", &self.concurrency)?,
        })
    }
}
