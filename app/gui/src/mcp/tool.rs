//! One tool: its form, and what it last answered.

use egui::{Panel, Ui};
use serde_json::json;
use testpion_format::collection::Item;
use testpion_format::step::protocol::McpServer;
use testpion_format::{Error, ErrorKind, Result};
use testpion_forms::Arguments;
use testpion_kit::{self as kit, Button, KnownVariables, Tone, colors, icon, text};
use testpion_ops::ai::{Task, TaskInput};
use testpion_ops::collections::SaveTestInput;
use testpion_ops::protocols::{CallMcpTool, McpTool, ToolCall, Tried};

use super::Command;

use crate::commands::ai;
use crate::commands::collections;
use crate::views::ai_button;
use crate::views::{BodyView, scrolled};
use crate::{Pending, Shell};

pub struct ToolPage {
    server: McpServer,
    tool: McpTool,
    arguments: Arguments,
    calling: Option<Pending<Tried>>,
    answer: Option<Result<Answer>>,
}

struct Answer {
    is_error: bool,
    millis: f64,
    body: BodyView,
}

impl From<Tried> for Answer {
    fn from(Tried { result, body }: Tried) -> Self {
        let content_type = if body.starts_with(['{', '[']) { "application/json" } else { "text/plain" };
        let millis = result.latency_ms.unwrap_or(result.duration_ms);
        Self { is_error: result.status.is_failure(), millis, body: BodyView::new(body, content_type) }
    }
}

impl ToolPage {
    pub fn new(tool: &McpTool) -> Self {
        Self {
            server: McpServer::default(),
            tool: tool.clone(),
            arguments: Arguments::new(&tool.input_schema),
            calling: None,
            answer: None,
        }
    }

    /// Keeps what was typed unless the tool now takes other arguments.
    pub fn update_from(&mut self, server: McpServer, tool: &McpTool) {
        if self.tool.input_schema != tool.input_schema {
            *self = Self::new(tool);
        }
        self.server = server;
    }

    fn input(&self, shell: &Shell) -> Result<ToolCall> {
        let (server, tool) = (super::reference(&self.server), self.tool.name.clone());
        Ok(ToolCall { server, tool, environment: shell.environment_id(), arguments: self.arguments.value()? })
    }

    pub fn call(&mut self, allow_production: bool, shell: &mut Shell) {
        let input = self.input(shell);
        self.calling.get_or_insert_with(|| {
            shell.load(move |context| {
                context.allowing_production(allow_production).call::<CallMcpTool>(input?)
            })
        });
    }

    fn save_as_test(&self, shell: &mut Shell) {
        let Some(call) = shell.ok(self.input(shell)) else { return };
        let mut request = call.step().as_object().cloned().unwrap_or_default();
        request.retain(|key, _| key != "name" && key != "type");
        let item = Item::of_step(call.tool, "mcp", request);
        let input = SaveTestInput { draft: Some(Box::new(item)), ..SaveTestInput::default() };
        shell.queue(collections::Command::SaveTest(Box::new(input)));
    }

    /// Returns a refusal that the user can lift.
    pub fn show(&mut self, ui: &mut Ui, known: &KnownVariables, shell: &mut Shell) -> Option<Error> {
        let mut refusal = None;
        match Pending::finish(&mut self.calling) {
            Some(Err(error)) if error.kind == ErrorKind::NeedsConfirmation => refusal = Some(error),
            Some(outcome) => self.answer = Some(outcome.map(Answer::from)),
            None => {}
        }
        kit::bar(ui, |ui| self.toolbar(ui, shell));
        let height = ui.available_height();
        let panel = Panel::bottom("tool answer")
            .default_size(height * 0.5)
            .size_range(80.0..=(height - 120.0).max(80.0));
        panel.resizable(true).frame(kit::panel_frame(colors(ui).canvas)).show(ui, |ui| {
            crate::fill(ui, (&self.server.id.clone(), &self.tool.name.clone()), |ui| {
                self.show_answer(ui, shell)
            });
        });
        crate::fill(ui, ("arguments", &self.server.id, &self.tool.name), |ui| {
            scrolled(ui, |ui| {
                ui.set_max_width(ui.available_width().min(760.0));
                if !self.tool.description.is_empty() {
                    text::muted(ui, testpion_format::words::prefix(&self.tool.description, 2_000));
                }
                kit::section(ui, "Arguments");
                self.arguments.show(ui, known);
            });
        });
        refusal
    }

    fn task(&self, task: Task) -> TaskInput {
        TaskInput::new(task).with_context(json!({"tool": self.tool}))
    }

    fn toolbar(&mut self, ui: &mut Ui, shell: &mut Shell) {
        text::muted(ui, &self.server.name);
        text::strong(ui, &self.tool.name);
        if self.tool.only_reads() {
            kit::badge(ui, "Only reads", Tone::Success);
        }
        kit::right(ui, |ui| {
            if self.calling.is_some() {
                if Button::new("Cancel").icon(icon::STOP).clicked(ui) {
                    self.calling = None;
                }
            } else if Button::primary("Call").icon(icon::PLAY).clicked(ui) {
                shell.queue(Command::Call { allow_production: false });
            }
            if Button::new("Save as test").icon(icon::LIST_CHECKS).clicked(ui) {
                self.save_as_test(shell);
            }
            let ask = || ai::Ask::from(self.task(Task::GenerateArgs)).for_caller();
            if let Some(values) =
                ai_button(ui, shell, "Write arguments", ask).and_then(|texts| texts.first()?.parse().ok())
            {
                self.arguments.fill(&values);
            }
        });
    }

    fn show_answer(&mut self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::strong(ui, "Result");
            if self.calling.is_some() {
                kit::spinner(ui);
            }
            if let Some(Ok(answer)) = &self.answer {
                let (word, tone) =
                    if answer.is_error { ("Tool error", Tone::Danger) } else { ("Success", Tone::Success) };
                kit::badge(ui, word, tone);
                text::muted(ui, text::millis(answer.millis));
            }
            kit::right(ui, |ui| {
                ai_button(ui, shell, "Generate mock data", || self.task(Task::GenerateMockData))
            });
        });
        match &mut self.answer {
            Some(Ok(answer)) => drop(answer.body.show(ui, "Tool result")),
            Some(Err(error)) => kit::padded(ui, |ui| shell.error_banner(ui, error)),
            None => kit::empty_state(
                ui,
                icon::WRENCH,
                "No result yet",
                "Fill in the arguments and call the tool.",
                |_| (),
            ),
        }
    }
}
