//! The AI Lab: the Playground and Evaluations, and the frame around Providers and Usage.

mod evaluations;
mod playground;

use egui::Ui;

use testpion_kit::{self as kit, Icon, Row, Tone, icon, text};

use crate::commands::lab::{Command, Page};
use crate::{Action, Area, Event, Place, Shell, View};

const PAGE: &str = "labPage";

const PAGES: [(Page, Icon, &str); 4] = [
    (Page::Playground, icon::CHAT_TEXT, "Playground"),
    (Page::Evaluations, icon::CHART_BAR, "Evaluations"),
    (Page::Providers, icon::CPU, "Providers"),
    (Page::Usage, icon::GAUGE, "Usage"),
];

#[derive(Default)]
pub struct State {
    page: Page,
    playground: playground::Playground,
    evaluations: evaluations::Evaluations,
}

impl State {
    fn sidebar(&self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| text::strong(ui, "AI Lab"));
        ui.add_space(kit::space::XS);
        ui.spacing_mut().item_spacing.y = 0.0;
        for (page, icon, title) in PAGES {
            if Row::new(title).icon(icon, Tone::Neutral).selected(page == self.page).show(ui).clicked() {
                shell.queue(Command::Show(page));
            }
        }
    }
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::Show(page) => {
                self.page = page;
                self.playground.forget_providers();
                shell.remember(PAGE, &page);
                shell.show_view(View::Lab);
            }
            Command::SendPrompt => self.playground.send(shell),
            Command::SavePrompt => self.playground.save(shell),
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match (place, self.page) {
            (Place::Sidebar(View::Lab), _) => self.sidebar(ui, shell),
            (Place::Main(View::Lab), Page::Playground) => self.playground.show(ui, shell),
            (Place::Main(View::Lab), Page::Evaluations) => self.evaluations.show(ui, shell),
            (Place::Main(View::Lab), Page::Providers) => shell.draw(ui, Place::Providers),
            (Place::Main(View::Lab), Page::Usage) => shell.draw(ui, Place::Usage),
            _ => {}
        }
    }

    fn actions(&self, shell: &Shell) -> Vec<Action> {
        let show = |(page, icon, title)| Action::new(icon, format!("AI Lab: {title}"), Command::Show(page));
        let mut actions = Vec::from(PAGES.map(show));
        if (shell.view(), self.page) == (View::Lab, Page::Playground) {
            actions.push(
                Action::new(icon::PAPER_PLANE_RIGHT, "Send the prompt", Command::SendPrompt)
                    .key(egui::Key::Enter),
            );
            actions.push(
                Action::new(icon::FLOPPY_DISK, "Save the prompt as a test", Command::SavePrompt)
                    .key(egui::Key::S),
            );
        }
        actions
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        if *event == Event::WorkspaceOpened {
            self.page = shell.recall(PAGE).unwrap_or_default();
            self.playground.restore(shell);
        } else if event.touches(testpion_ops::facade::llm::PROVIDERS_FILE) {
            self.playground.forget_providers();
        }
    }
}
