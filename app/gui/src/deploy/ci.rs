//! The CI tab of the Deploy dialog, with the pipeline as it would be written.

use egui::Ui;
use testpion_format::{ErrorKind, Result};
use testpion_kit::{self as kit, Button, Code, Field, Language, text};
use testpion_ops::deploy::{CiInput, CiSystem, Pipeline, WritePipeline};

use crate::shell::Toast;
use crate::{Pending, Shell, ShellCommand};

const SYSTEMS: [(CiSystem, &str); 4] = [
    (CiSystem::Github, "GitHub"),
    (CiSystem::Gitlab, "GitLab"),
    (CiSystem::Azure, "Azure"),
    (CiSystem::Jenkins, "Jenkins"),
];
const SHARDS: [(Option<u32>, &str); 4] =
    [(None, "One job"), (Some(2), "2 shards"), (Some(4), "4 shards"), (Some(8), "8 shards")];

#[derive(Default)]
pub struct CiForm {
    system: CiSystem,
    shards: Option<u32>,
    start: String,
    wait_for: String,
    /// What the preview is of.
    previewed: Option<CiInput>,
    loading: Option<Pending<Pipeline>>,
    preview: Option<Result<(Pipeline, Code)>>,
    writing: Option<Pending<Pipeline>>,
    /// Writing was refused once, because the file exists.
    would_replace: bool,
}

impl CiForm {
    pub fn show(&mut self, ui: &mut Ui, path: &str, environment: Option<String>, shell: &mut Shell) {
        kit::form_row(ui, "System", |ui| {
            kit::segmented(ui, &mut self.system, &SYSTEMS);
            kit::select(ui, "Shards", &mut self.shards, &SHARDS);
        });
        kit::form_row(ui, "Start the API", |ui| {
            Field::new("Command that starts the API", &mut self.start).mono().hint("npm start").show(ui)
        });
        let hint = "http://localhost:3000/health";
        kit::form_row(ui, "Wait for", |ui| {
            Field::new("URL to wait for", &mut self.wait_for).mono().hint(hint).show(ui)
        });
        let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let (system, shards, start, wait_for) =
            (self.system, self.shards, filled(&self.start), filled(&self.wait_for));
        let input = CiInput {
            system,
            tests: vec![path.into()],
            environment,
            shards,
            start,
            wait_for,
            ..CiInput::default()
        };
        self.catch_up(&input, shell);
        let (pipeline, code) = match &mut self.preview {
            Some(Ok(preview)) => preview,
            Some(Err(error)) => return shell.error_banner(ui, error),
            None => return,
        };
        text::small(ui, pipeline.path.display().to_string());
        code.boxed(ui, "Pipeline", 12..=12, false);
        let needed: Vec<_> = pipeline.secrets.iter().chain(&pipeline.variables).collect();
        let names: Vec<_> = needed.iter().map(|needed| needed.name.as_str()).collect();
        let purposes: Vec<_> =
            needed.iter().map(|needed| format!("{}: {}", needed.name, needed.purpose)).collect();
        text::small(ui, format!("Set in the CI system: {}", names.join(", ")))
            .on_hover_text(purposes.join("\n"));
        super::footer(ui, |ui| {
            let write = if self.would_replace {
                Button::danger("Replace the existing file")
            } else {
                Button::primary("Write the file")
            };
            if write.enabled(self.writing.is_none()).clicked(ui) {
                let input = CiInput { force: self.would_replace, ..input };
                self.writing = Some(shell.request::<WritePipeline>(input));
            }
            if Button::new("Copy").clicked(ui) {
                ui.ctx().copy_text(pipeline.content.clone());
            }
        });
    }

    fn catch_up(&mut self, input: &CiInput, shell: &mut Shell) {
        if self.previewed.as_ref() != Some(input) {
            (self.previewed, self.would_replace) = (Some(input.clone()), false);
            let input = CiInput { dry_run: true, ..input.clone() };
            self.loading = Some(shell.request::<WritePipeline>(input));
        }
        if let Some(loaded) = Pending::finish(&mut self.loading) {
            let with_code = |pipeline: Pipeline| {
                let code = Code::new(&pipeline.content, Language::guess(&pipeline.path.to_string_lossy()));
                (pipeline, code)
            };
            self.preview = Some(loaded.map(with_code));
        }
        match Pending::finish(&mut self.writing) {
            Some(Ok(Pipeline { path, .. })) => {
                self.would_replace = false;
                shell.toast(
                    Toast::success("Wrote the pipeline")
                        .detail(path.display().to_string())
                        .action("Open", ShellCommand::OpenOutside(path)),
                );
            }
            Some(Err(error)) if error.kind == ErrorKind::Conflict => self.would_replace = true,
            Some(Err(error)) => shell.fail(error),
            None => {}
        }
    }
}
