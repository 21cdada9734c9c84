//! The top bar and the status bar.

use egui::{Key, KeyboardShortcut, Modifiers, Rect, Sense, StrokeKind, Ui, WidgetInfo, WidgetType, vec2};
use testpion_format::words;
use testpion_kit::{self as kit, Button, MenuItem, Tone, colors, font, icon, size, space, text};
use testpion_ops::problems::Severity;

use crate::{BackgroundJob, Place, Shell, ShellCommand};

pub fn top(ui: &mut Ui, shell: &mut Shell) {
    let whole = ui.max_rect();
    ui.horizontal_centered(|ui| {
        ui.add_space(14.0);
        super::logo::show(ui);
        workspace_menu(ui, shell);
        if shell.has_workspace() {
            kit::right(ui, |ui| {
                ui.add_space(space::S);
                let open = shell.layout.assistant_open;
                if Button::icon_only(icon::SPARKLE, "Assistant").selected(open).clicked(ui) {
                    shell.queue(ShellCommand::ShowAssistant(!open));
                }
                environment_menu(ui, shell);
                shell.draw(ui, Place::TopBar);
            });
        }
    });
    let width = (whole.width() - 620.0).clamp(150.0, 420.0);
    if search_box(ui, Rect::from_center_size(whole.center(), vec2(width, size::CONTROL))) {
        shell.queue(ShellCommand::Palette);
    }
}

fn search_box(ui: &Ui, rect: Rect) -> bool {
    let colors = colors(ui);
    let response = ui.interact(rect, ui.id().with("search"), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, "Search and commands"));
    let border =
        if response.hovered() || response.has_focus() { colors.border_strong } else { colors.border };
    ui.painter().rect(rect, 6.0, colors.panel, (1.0, border), StrokeKind::Inside);
    text::paint_icon(ui, rect.left_center() + vec2(16.0, 0.0), icon::MAGNIFYING_GLASS, colors.faint);
    let label = text::line(ui, "Search and commands", font::body(), colors.faint, rect.width() - 84.0);
    text::paint_line(ui, rect.left_center() + vec2(30.0, 0.0), label);
    let keys = ui.format_shortcut(&KeyboardShortcut::new(Modifiers::COMMAND, Key::K));
    ui.painter().text(
        rect.right_center() - vec2(10.0, 0.0),
        egui::Align2::RIGHT_CENTER,
        keys,
        font::small(),
        colors.faint,
    );
    response.clicked()
}

fn workspace_menu(ui: &mut Ui, shell: &mut Shell) {
    let name = if shell.has_workspace() { &shell.workspace.manifest.name } else { "testpion" };
    let name = words::shortened(name, 28).into_owned();
    let button = Button::ghost(&name).caret().tooltip("Workspace").show(ui);
    kit::menu(&button, |ui| {
        for root in shell.layout.recent.clone() {
            let name = root.file_name().unwrap_or_default().to_string_lossy();
            let parent = root.parent().unwrap_or(&root).to_string_lossy();
            if MenuItem::choice(&name, root == shell.workspace.root).hint(&parent).clicked(ui) {
                shell.queue(ShellCommand::OpenWorkspace(root));
            }
        }
        kit::divider(ui);
        shell.offer(ui, icon::FOLDER_OPEN, "Open workspace…", ShellCommand::PickWorkspace);
        shell.offer(ui, icon::PATH, "Open workspace by its path…", ShellCommand::TypeWorkspacePath);
        shell.offer(ui, icon::FOLDER_PLUS, "New workspace…", ShellCommand::NewWorkspace);
        shell.offer(ui, icon::BOOK_OPEN, "Open the example", ShellCommand::OpenExample);
        if shell.has_workspace() {
            let show = ShellCommand::OpenOutside(shell.workspace.root.clone());
            shell.offer(ui, icon::ARROW_SQUARE_OUT, "Show the folder", show);
        }
    });
}

fn environment_menu(ui: &mut Ui, shell: &mut Shell) {
    let button = match shell.environment() {
        Some(chosen) if chosen.is_production => Button::danger(&chosen.name).icon(icon::WARNING),
        Some(chosen) => Button::new(&chosen.name).icon(icon::GLOBE_SIMPLE),
        None => Button::ghost("No environment").icon(icon::GLOBE_SIMPLE),
    };
    let button = button.caret().show(ui);
    let (current, name) = (shell.environment_id(), shell.environment().map_or("none", |chosen| &chosen.name));
    ui.accesskit_node_builder(button.id, |node| node.set_label(format!("Environment: {name}")));
    kit::menu(&button, |ui| {
        let mut chosen = MenuItem::choice("No environment", current.is_none()).clicked(ui).then_some(None);
        for environment in &shell.workspace.environments {
            let item = MenuItem::choice(&environment.name, current.as_ref() == Some(&environment.id));
            if (if environment.is_production { item.tone(Tone::Danger).hint("production") } else { item })
                .clicked(ui)
            {
                chosen = Some(Some(environment.id.clone()));
            }
        }
        if let Some(id) = chosen {
            shell.queue(ShellCommand::ChooseEnvironment(id));
        }
        kit::divider(ui);
        if current.is_some() && kit::menu_item(ui, icon::BRACKETS_CURLY, "Edit its variables…") {
            shell.queue(crate::commands::settings::Command::EditInUse);
        }
        shell.offer(
            ui,
            icon::PENCIL_SIMPLE,
            "Edit environments…",
            ShellCommand::Settings(crate::shell::SettingsPage::Environments),
        );
    });
}

pub fn status(ui: &mut Ui, with_news: bool, shell: &mut Shell) {
    ui.horizontal_centered(|ui| {
        ui.add_space(space::XS);
        problems_button(ui, shell);
        for job in shell.jobs.running() {
            job_status(ui, job);
        }
        kit::right(ui, |ui| {
            ui.add_space(space::M);
            match &shell.demo.server {
                Some(Ok(demo)) => drop(text::small(ui, format!("Demo API on {}", demo.url()))),
                Some(Err(error)) => drop(text::small(ui, format!("Demo API: {error}"))),
                None => {}
            }
            shell.draw(ui, Place::StatusBar);
            kit::left(ui, |ui| {
                if !shell.toasts.has_news() {
                    offer_undo(ui, shell);
                } else if with_news && let Some(command) = shell.toasts.news(ui) {
                    shell.queue(command);
                }
            });
        });
    });
}

/// Stays after the message of a change has gone.
fn offer_undo(ui: &mut Ui, shell: &mut Shell) {
    let Some((label, undo)) = shell.latest_change() else { return };
    if Button::ghost(&format!("Undo: {label}")).icon(icon::ARROW_COUNTER_CLOCKWISE).clicked(ui) {
        shell.queue(undo);
    }
}

fn problems_button(ui: &mut Ui, shell: &mut Shell) {
    let [errors, warnings] =
        [Severity::Error, Severity::Warning].map(|severity| shell.problems.count(severity) as u64);
    let (icon, tone, label) = match (errors, warnings) {
        (0, 0) => (icon::CHECK, Tone::Neutral, "No problems".to_owned()),
        (0, _) => (icon::WARNING, Tone::Warning, words::count(warnings, "warning")),
        (_, 0) => (icon::X_CIRCLE, Tone::Danger, words::count(errors, "error")),
        _ => (
            icon::X_CIRCLE,
            Tone::Danger,
            format!("{}, {}", words::count(errors, "error"), words::count(warnings, "warning")),
        ),
    };
    let button = Button::ghost(&label).icon(icon).tone(tone).tooltip("Problems").show(ui);
    ui.accesskit_node_builder(button.id, |node| node.set_label(format!("Problems: {label}")));
    if button.clicked() {
        shell.queue(ShellCommand::ShowProblems(!shell.layout.problems_open));
    }
}

fn job_status(ui: &mut Ui, job: &BackgroundJob) {
    let Some(title) = job.title() else { return };
    kit::spinner(ui);
    let progress = job.progress();
    text::small(
        ui,
        if progress.stage.is_empty() { title.clone() } else { format!("{title}: {}", progress.stage) },
    );
    if let Some(total) = progress.total.filter(|total| *total > 0) {
        kit::progress(ui, 90.0, &[(progress.done as f32 / total as f32, Tone::Accent)]);
    }
    if kit::icon_button(ui, icon::X, &format!("Cancel {title}")).clicked() {
        job.cancel();
    }
}
