//! The Deploy dialog: a schedule, a webhook, an agent's tool or a CI pipeline for one file.

use egui::{ScrollArea, Ui};
use serde_json::json;
use testpion_format::file::{self, Webhook};
use testpion_kit::{self as kit, Button, Dialog, Field, Tone, space, text};
use testpion_ops::deploy::{
    DEFAULT_PORT, Monitor, Offer, OfferFlow, OfferInput, Offered, SECRET_HEADER, Schedule, tool_name,
    webhook_path,
};

use super::ci::CiForm;
use super::monitors::{self, Monitors};
use super::{Command, copyable, footer};
use crate::Shell;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Schedule,
    Webhook,
    Tool,
    Ci,
}

pub struct Deploy {
    /// As it is on disk.
    flow: Offered,
    target: Target,
    environment: Option<String>,
    every_minutes: u32,
    hook_path: String,
    secret: String,
    tool: String,
    description: String,
    ci: CiForm,
}

impl Deploy {
    pub fn new(flow: Offered, environment: Option<String>) -> Self {
        let webhook = flow.webhook.clone().unwrap_or_default();
        Self {
            target: Target::Schedule,
            environment,
            every_minutes: Schedule::default().every_minutes,
            hook_path: webhook_path(&flow.path, &webhook),
            secret: webhook.secret.unwrap_or_default(),
            tool: tool_name(&flow.path, flow.expose.as_ref().map_or("", |expose| &expose.tool)),
            description: flow.description.clone(),
            ci: CiForm::default(),
            flow,
        }
    }

    /// Takes what changed in the file, and keeps what was typed elsewhere.
    pub fn refresh(&mut self, flow: Offered) {
        let saved = Self::new(flow, None);
        if saved.flow.webhook != self.flow.webhook {
            (self.hook_path, self.secret) = (saved.hook_path, saved.secret);
        }
        if saved.flow.expose != self.flow.expose {
            (self.tool, self.description) = (saved.tool, saved.description);
        }
        self.flow = saved.flow;
    }

    pub fn path(&self) -> &str {
        &self.flow.path
    }

    /// Returns whether it was closed.
    pub fn show(&mut self, ui: &Ui, monitors: &Monitors, shell: &mut Shell) -> bool {
        let title = format!("Deploy {}", self.flow.path.trim_start_matches("tests/"));
        let mut targets = vec![
            (Target::Schedule, "Schedule"),
            (Target::Webhook, "Webhook"),
            (Target::Tool, "MCP tool"),
            (Target::Ci, "CI"),
        ];
        targets.retain(|(target, _)| *target != Target::Webhook || !file::is_suite_file(&self.flow.path));
        Dialog::new(&title).width(700.0).height(560.0).show(ui.ctx(), |ui| {
            kit::tabs(ui, &mut self.target, &targets);
            ui.add_space(space::S);
            if shell.files.get(&self.flow.path).is_some_and(|open| open.is_unsaved()) {
                return kit::banner(
                    ui,
                    Tone::Warning,
                    "What is deployed is the saved file, and this one has unsaved edits.",
                    |ui| {
                        if Button::primary("Save the file").clicked(ui) {
                            shell.save_file(&self.flow.path);
                        }
                    },
                );
            }
            self.choose_environment(ui, shell);
            match self.target {
                Target::Schedule => self.schedule(ui, monitors, shell),
                Target::Webhook => self.webhook(ui, shell),
                Target::Tool => self.tool(ui, shell),
                Target::Ci => self.ci.show(ui, &self.flow.path, self.environment.clone(), shell),
            }
        })
    }

    fn choose_environment(&mut self, ui: &mut Ui, shell: &Shell) {
        let all = &shell.workspace.environments;
        let choices: Vec<_> = [(None, "None")]
            .into_iter()
            .chain(all.iter().map(|known| (Some(known.id.clone()), known.name.as_str())))
            .collect();
        kit::form_row(ui, "Environment", |ui| {
            kit::select(ui, "Environment to deploy in", &mut self.environment, &choices)
        });
        if all.iter().any(|known| known.is_production && self.environment.as_ref() == Some(&known.id)) {
            kit::banner(
                ui,
                Tone::Warning,
                "In production, steps that change data run only under a command with --allow-production.",
                |_| {},
            );
        }
    }

    /// The arguments that make a command work on this workspace and environment.
    fn arguments(&self, command: &[&str], shell: &Shell) -> Vec<String> {
        let mut arguments: Vec<_> = command.iter().map(|word| word.to_string()).collect();
        arguments.extend(["--workspace".into(), shell.workspace.root.display().to_string()]);
        arguments.extend(self.environment.iter().flat_map(|id| ["--environment".into(), id.clone()]));
        arguments
    }

    fn schedule(&mut self, ui: &mut Ui, monitors: &Monitors, shell: &mut Shell) {
        kit::form_row(ui, "How often", |ui| monitors::period(ui, &mut self.every_minutes));
        text::muted(
            ui,
            "It runs while this window is open, or under testpion serve. Its runs appear in Runs, and a failure on Home.",
        );
        ScrollArea::vertical().max_height(300.0).show(ui, |ui| {
            let own = monitors
                .list
                .iter()
                .filter(|state| state.monitor.data.test_file.as_ref() == Some(&self.flow.path));
            for state in own {
                monitors::card(ui, state, None, shell);
            }
        });
        if footer(ui, |ui| Button::primary("Add a monitor").clicked(ui)) {
            let (test_file, environment) = (Some(self.flow.path.clone()), self.environment.clone());
            let data =
                Schedule { test_file, environment, every_minutes: self.every_minutes, ..Schedule::default() };
            shell.queue(Command::SaveMonitor(Monitor { data, ..Monitor::default() }.into()));
        }
    }

    fn webhook(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::form_row(ui, "Path", |ui| Field::new("Webhook path", &mut self.hook_path).mono().show(ui));
        let hint = "{{webhookSecret}}, or empty for one that the server prints";
        kit::form_row(ui, "Secret", |ui| {
            Field::new("Webhook secret", &mut self.secret).mono().hint(hint).show(ui)
        });
        text::muted(ui, "The posted JSON gives the flow's inputs, and the reply has its output.");
        if let Some(saved) = &self.flow.webhook {
            let serve = self.arguments(&["testpion", "serve", "flows"], shell);
            copyable(
                ui,
                "the command",
                &shlex::try_join(serve.iter().map(String::as_str)).unwrap_or_default(),
            );
            let url = format!("http://127.0.0.1:{DEFAULT_PORT}{}", webhook_path(&self.flow.path, saved));
            let url = shlex::try_quote(&url).unwrap_or_default();
            copyable(ui, "the request", &format!("curl {url} -H \"{SECRET_HEADER}: $SECRET\" -d '{{}}'"));
        }
        let webhook = Webhook { path: Some(self.hook_path.clone()), secret: Some(self.secret.clone()) };
        self.offer(
            ui,
            "Save the webhook",
            Offer::Webhook(webhook),
            self.flow.webhook.is_some().then_some(Offer::NoWebhook),
            shell,
        );
    }

    fn tool(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::form_row(ui, "Tool name", |ui| Field::new("Name of the tool", &mut self.tool).mono().show(ui));
        kit::form_row(ui, "Description", |ui| {
            Field::new("Description of the tool", &mut self.description).show(ui)
        });
        text::muted(ui, "An agent calls it with the flow's inputs, and gets its output.");
        if self.flow.expose.is_some() {
            let settings = json!({ "mcpServers": { "testpion": { "command": "testpion", "args": self.arguments(&["mcp-server"], shell) } } });
            copyable(ui, "the client's settings", &settings.to_string());
        }
        let tool = Offer::Tool { name: self.tool.clone(), description: self.description.clone() };
        self.offer(ui, "Save the tool", tool, self.flow.expose.is_some().then_some(Offer::NoTool), shell);
    }

    fn offer(&self, ui: &mut Ui, label: &str, save: Offer, remove: Option<Offer>, shell: &mut Shell) {
        let chosen = footer(ui, |ui| {
            let save =
                (Button::primary(label).clicked(ui) || Dialog::accept_pressed(ui.ctx())).then_some(save);
            let is_removed = remove.is_some() && Button::new("Remove").clicked(ui);
            if is_removed { save.or(remove) } else { save }
        });
        if let Some(offer) = chosen {
            let input = OfferInput { file: self.flow.path.clone(), offers: vec![offer] };
            shell.commit::<OfferFlow>(input, "Saved in the flow's file");
        }
    }
}
