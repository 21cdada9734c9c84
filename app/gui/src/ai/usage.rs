//! AI Lab ▸ Usage.

use egui::Ui;
use testpion_format::Result;
use testpion_kit::{self as kit, Button, Row, Tone, icon, space, text};
use testpion_ops::ai::{AiUsage, Share, Task, Usage, UsageInput};
use testpion_ops::facade::llm::usage::{Call, Outcome, Total};
use testpion_report::display::{cost, counted, number};

use crate::{Pending, Shell, ShellCommand};

#[derive(Default)]
pub struct Page {
    usage: Option<Result<Usage>>,
    reading: Option<Pending<Usage>>,
    /// The last pass in which the page was drawn.
    drawn: Option<u64>,
}

impl Page {
    pub fn show(&mut self, ui: &mut Ui, shell: &mut Shell) {
        let pass = ui.ctx().cumulative_pass_nr();
        let mut reads = self.drawn.replace(pass).is_none_or(|last| last + 1 < pass);
        self.usage = Pending::finish(&mut self.reading).or(self.usage.take());
        kit::page(ui, "usage", |ui| {
            ui.horizontal(|ui| {
                text::title(ui, "AI features");
                kit::right(ui, |ui| {
                    reads |= kit::icon_button(ui, icon::ARROW_CLOCKWISE, "Refresh").clicked();
                    if Button::ghost("Change the limits").clicked(ui) {
                        shell.queue(ShellCommand::Settings(crate::shell::SettingsPage::Assistant));
                    }
                });
            });
            match &self.usage {
                None => {}
                Some(Err(error)) => shell.error_banner(ui, error),
                Some(Ok(usage)) => figures(ui, usage),
            }
        });
        if reads {
            self.reading = Some(shell.request::<AiUsage>(UsageInput::default()));
        }
    }
}

fn amounts(total: &Total) -> String {
    let price = total.cost_usd.map(|usd| format!(" · {}", cost(usd))).unwrap_or_default();
    format!("{} · {}{price}", counted(total.calls, "call"), counted(total.tokens.total_tokens, "token"))
}

fn figures(ui: &mut Ui, usage: &Usage) {
    text::muted(ui, "What this workspace has used from the window, the terminal, agents and CI.");
    ui.add_space(space::S);
    let left = [usage.tokens_left_today.map(|left| counted(left, "token")), usage.cost_left_today.map(cost)];
    let left =
        Some(left.into_iter().flatten().collect::<Vec<_>>().join(" · ")).filter(|left| !left.is_empty());
    let tiles = [
        ("Today".to_owned(), amounts(&usage.today)),
        (counted(usage.days.into(), "day"), amounts(&usage.period)),
        ("Left today".to_owned(), left.unwrap_or_else(|| "No daily cap".into())),
    ];
    ui.columns(tiles.len(), |columns| {
        for (ui, (label, value)) in columns.iter_mut().zip(tiles) {
            kit::card(ui, |ui| ui.vertical(|ui| (text::label(ui, label), text::strong(ui, value))));
        }
    });
    shares(ui, "Tokens per task", &usage.by_task, task_title);
    shares(ui, "Per model", &usage.by_model, |name| name);
    shares(ui, "Per surface", &usage.by_surface, surface);
    if !usage.latest.is_empty() {
        kit::section(ui, "Latest calls");
        kit::card(ui, |ui| {
            kit::List::new("calls", usage.latest.len())
                .max_rows(12)
                .show(ui, |ui, row| call(ui, &usage.latest[row]))
        });
    }
    shares(ui, "The AI Lab's own prompts", &usage.lab_by_model, |name| name);
}

fn task_title(id: &str) -> &str {
    id.parse::<Task>().map_or(id, |task| task.title())
}

fn surface(name: &str) -> &str {
    match name {
        "app" => "App",
        "cli" => "CLI",
        "mcp" => "MCP agents",
        "ci" => "CI",
        other => other,
    }
}

fn shares(ui: &mut Ui, title: &str, shares: &[Share], label: fn(&str) -> &str) {
    let Some(largest) = shares.first().map(|share| share.total.tokens.total_tokens.max(1)) else { return };
    kit::section(ui, title);
    for share in shares {
        kit::form_row(ui, label(&share.name), |ui| {
            kit::progress(ui, 220.0, &[(share.total.tokens.total_tokens as f32 / largest as f32, Tone::Ai)]);
            text::muted(ui, amounts(&share.total));
        });
    }
}

fn call(ui: &mut Ui, call: &Call) {
    let tone = match call.outcome {
        Outcome::Accepted => Tone::Success,
        Outcome::Error => Tone::Danger,
        _ => Tone::Neutral,
    };
    let detail = format!("{} · {}", call.model, surface(&call.surface));
    let trailing = format!(
        "{} in / {} out · {}",
        number(call.tokens.input_tokens),
        number(call.tokens.output_tokens),
        text::ago(call.at)
    );
    Row::new(task_title(&call.task))
        .detail(&detail)
        .badge(&call.outcome.to_string(), tone)
        .trailing(&trailing)
        .show(ui);
}
