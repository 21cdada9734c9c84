//! The strip of open files, and closing them.

use egui::Ui;
use testpion_kit::{self as kit, Tab, icon};

use super::{Command, file_look, sidebar};
use crate::shell::TestsTab;
use crate::{Shell, ShellCommand};

pub fn strip(ui: &mut Ui, shell: &mut Shell) {
    let open: Vec<_> = shell.files.list.iter().map(|file| file.path.clone()).collect();
    let runs_icon = if shell.runs.is_running { icon::CIRCLE_NOTCH } else { icon::PLAY_CIRCLE };
    let (current, mut chosen) = (shell.files.tab, None);
    let mut listed = None;
    let fixed = |ui: &mut Ui| {
        listed = crate::views::tab_list(ui, open.iter().map(String::as_str));
        for (tab, icon, name) in
            [(TestsTab::Flow, icon::FLOW_ARROW, "Flow"), (TestsTab::Runs, runs_icon, "Runs")]
        {
            if Tab::new(icon, name, current == tab).show(ui).response.clicked() {
                chosen = Some(tab);
            }
        }
    };
    let files = |ui: &mut Ui| {
        for position in 0..open.len() {
            file_tab(ui, position, &open, shell);
        }
    };
    Tab::strip_ending_in(ui, "test tabs", files, fixed);
    if let Some(position) = listed {
        shell.queue(ShellCommand::open_file(&open[position]));
    }
    if let Some(tab) = chosen {
        shell.queue(ShellCommand::ShowTab(tab));
    }
}

fn file_tab(ui: &mut Ui, position: usize, open: &[String], shell: &mut Shell) {
    let path = open[position].as_str();
    let Some(file) = shell.files.get(path) else { return };
    let is_active = shell.files.active().is_some_and(|active| active.path == path);
    let has_twin = shell.files.list.iter().any(|other| other.path != path && other.name() == file.name());
    let label = if has_twin { path.split_once('/').map_or(path, |(_, rest)| rest) } else { file.name() };
    let (icon, tone) = file_look(path);
    let tone = if is_active && shell.files.tab == TestsTab::Flow { kit::Tone::Accent } else { tone };
    let tab = Tab::new(icon, label, is_active && shell.files.tab == TestsTab::File).tone(tone);
    let shown =
        tab.closable(file.is_unsaved()).preview(shell.files.is_preview(file)).position(position).show(ui);
    if let Some(from) = shown.dropped {
        crate::views::move_tab(&mut shell.files.list, from, position);
    }
    if shown.response.double_clicked() {
        shell.files.keep(path);
    }
    let mut close = shown.closed.then(|| vec![path.to_owned()]);
    if shown.response.clicked() {
        shell.queue(ShellCommand::open_file(path));
    }
    kit::context_menu(&shown.response, |ui| {
        if kit::menu_item(ui, icon::X, "Close others") {
            close = Some(open.iter().filter(|other| *other != path).cloned().collect());
        }
        if kit::menu_item(ui, icon::X, "Close all") {
            close = Some(open.to_vec());
        }
        kit::divider(ui);
        sidebar::file_entries(ui, path, shell);
    });
    if let Some(paths) = close {
        shell.queue(Command::Close(paths));
    }
}

/// Tabs that are to close once their edits are dealt with.
#[derive(Default)]
pub struct Closing {
    undecided: Vec<String>,
    saving: Vec<String>,
}

impl Closing {
    pub fn ask(&mut self, mut paths: Vec<String>, shell: &mut Shell) {
        let is_clean = |path: &mut String| shell.files.get(path).is_none_or(|file| !file.is_unsaved());
        let clean: Vec<_> = paths.extract_if(.., is_clean).collect();
        for path in &clean {
            shell.files.close(path);
        }
        self.undecided = paths;
    }

    pub fn show(&mut self, context: &egui::Context, shell: &mut Shell) {
        let has_ended = |path: &mut String| shell.files.get(path).is_none_or(|file| !file.is_saving());
        for path in self.saving.extract_if(.., has_ended).collect::<Vec<_>>() {
            // A save that failed leaves the tab open.
            if shell.files.get(&path).is_some_and(|file| !file.is_unsaved()) {
                shell.files.close(&path);
                context.request_repaint();
            }
        }
        let Some(path) = self.undecided.last().cloned() else { return };
        match kit::ask_to_save(context, &path) {
            None => return,
            Some(kit::Closing::Cancel) => self.undecided.clear(),
            Some(kit::Closing::Discard) => shell.files.close(&path),
            Some(kit::Closing::Save) => {
                shell.save_file(&path);
                self.saving.push(path);
            }
        }
        self.undecided.pop();
    }
}
