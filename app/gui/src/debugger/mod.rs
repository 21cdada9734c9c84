//! The HTTP Debugger: records traffic, shows it, and makes flows of it.

mod details;
mod grid;
mod held;
mod recording;
mod review;
mod rules;
mod start;

use std::sync::Arc;
use std::time::Duration;

use egui::Ui;
use testpion_format::collection::Item;
use testpion_format::{ErrorKind, Result};
use testpion_kit::{self as kit, Button, Row, Tone, icon, text};
use testpion_ops::debugger::{
    CaptureInput, CaptureName, ExchangeId, FlowSource, ListCaptures, ResendExchange, SaveExchangeAsExample,
    Session, StartCapture, StopCapture,
};
use testpion_ops::{Context, NoInput};

use self::recording::Recording;
use crate::commands::collections;
use crate::shell::Toast;
use crate::views::confirm_production;
use crate::{Action, Area, AreaCommand, Event, Place, Shell, View};

/// A busy proxy repaints the window no more often than this.
const REPAINT: Duration = Duration::from_millis(80);

pub enum Command {
    /// Shows the form that starts a recording.
    New,
    Start,
    Stop,
    /// By the path of a HAR file.
    Open(String),
    PickFile,
    EditRules,
    /// From these exchanges, or with none from all that the grid shows.
    MakeFlow(Vec<usize>),
    Resend {
        id: usize,
        allow_production: bool,
    },
    EditAsRequest(usize),
    SaveAsExample(usize),
}

impl AreaCommand for Command {}

#[derive(Default)]
pub struct State {
    form: start::Form,
    /// The workspace's saved captures.
    captures: Vec<String>,
    shown: Option<Recording>,
    /// It goes on while another capture is shown.
    live: Option<Arc<Session>>,
    rules: rules::Rules,
    held: held::Breakpoint,
    review: Option<review::Review>,
    /// The production guard's question about resending an exchange.
    question: Option<(usize, String)>,
}

impl State {
    fn sidebar(&self, ui: &mut Ui, shell: &mut Shell) {
        kit::bar(ui, |ui| {
            text::strong(ui, "Debugger");
            kit::right(ui, |ui| {
                if Button::icon_only(icon::PLUS, "New recording").enabled(self.live.is_none()).clicked(ui) {
                    shell.queue(Command::New);
                }
                if kit::icon_button(ui, icon::FOLDER_OPEN, "Open a HAR file").clicked() {
                    shell.queue(Command::PickFile);
                }
            });
        });
        if self.captures.is_empty() {
            kit::note(ui, "Your recordings are listed here.");
            return;
        }
        ui.add_space(kit::space::XS);
        kit::List::new("captures", self.captures.len()).show(ui, |ui, index| {
            let path = &self.captures[index];
            let is_live = self.live.as_ref().is_some_and(|live| live.name == *path);
            let is_shown = self.shown.as_ref().is_some_and(|shown| shown.session.name == *path);
            let (look, tone) =
                if is_live { (icon::RECORD, Tone::Danger) } else { (icon::WAVEFORM, Tone::Neutral) };
            if Row::new(&title(path)).icon(look, tone).selected(is_shown).show(ui).clicked() {
                shell.queue(Command::Open(path.clone()));
            }
        });
    }

    fn list_captures(shell: &mut Shell) {
        shell.call::<ListCaptures, Self>(NoInput {}, |state, listed, _| {
            state.captures = listed.unwrap_or_default()
        });
    }

    fn open(shell: &mut Shell, find: impl FnOnce(&Context) -> Result<String> + Send + 'static) {
        let open = |context: &Context| Session::find(context, &CaptureName { capture: Some(find(context)?) });
        shell.spawn(open, |state: &mut Self, session, shell| {
            if let Some(session) = shell.ok(session) {
                state.shown = Some(Recording::new(session));
                shell.show_view(View::Debugger);
            }
        });
    }

    fn start(&mut self, shell: &mut Shell) {
        let input =
            CaptureInput { start: self.form.input(self.rules.count() > 0, shell), ..CaptureInput::default() };
        let start = |context: &Context| {
            let status = context.call::<StartCapture>(input)?;
            Session::find(context, &CaptureName { capture: Some(status.capture) })
        };
        shell.spawn(start, |state: &mut Self, started, shell| {
            state.form.error = started.as_ref().err().cloned();
            let Ok(session) = started else { return };
            let egui = shell.egui.clone();
            session.capture.listen(move || egui.request_repaint_after(REPAINT));
            state.shown = Some(Recording::new(session.clone()));
            state.live = Some(session);
            Self::list_captures(shell);
        });
    }

    fn exchange(&self, id: usize) -> ExchangeId {
        ExchangeId { capture: self.shown.as_ref().map(|shown| shown.session.name.clone()), id }
    }

    fn resend(&self, id: usize, allow_production: bool, shell: &mut Shell) {
        let input = self.exchange(id);
        let send = move |context: &Context| {
            context.allowing_production(allow_production).call::<ResendExchange>(input)
        };
        let job = shell.spawn(send, move |state: &mut Self, sent, shell| match (sent, &mut state.shown) {
            (Ok(new), Some(shown)) => shown.grid.pick_only(new),
            (Ok(_), None) => {}
            (Err(error), _) if error.kind == ErrorKind::NeedsConfirmation => {
                state.question = Some((id, error.message))
            }
            (Err(error), _) => shell.fail(error),
        });
        job.titled("Resending");
    }

    fn dialogs(&mut self, ui: &mut Ui, shell: &mut Shell) {
        self.rules.dialog(ui, self.live.as_deref(), shell);
        self.held.dialog(ui, self.live.as_deref());
        self.review.take_if(|review| !review.show(ui, shell));
        let ask = |(_, question): &(usize, String)| confirm_production(ui, question);
        if let Some((id, _)) = kit::agreed(&mut self.question, ask) {
            shell.queue(Command::Resend { id, allow_production: true });
        }
    }
}

fn recording_mark(ui: &mut Ui, shell: &mut Shell) {
    if Button::ghost("Recording").icon(icon::RECORD).tone(Tone::Danger).clicked(ui) {
        shell.queue(Command::New);
    }
}

/// "Mar 1, 10:04:00" for a capture that is named by its time, and else the file's name.
fn title(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".har");
    let time =
        name.get(..17).and_then(|start| jiff::civil::DateTime::strptime("%Y-%m-%d-%H%M%S", start).ok());
    time.map_or_else(|| name.to_owned(), |time| time.strftime("%b %-d, %H:%M:%S").to_string())
}

impl Area for State {
    type Command = Command;

    fn run(&mut self, command: Command, shell: &mut Shell) {
        match command {
            Command::New => {
                self.shown = self.live.clone().map(Recording::new);
                shell.show_view(View::Debugger);
            }
            Command::Start => self.start(shell),
            Command::Stop => {
                let Some(live) = self.live.take() else { return };
                shell.perform::<StopCapture>(CaptureName { capture: Some(live.name.clone()) }, |_, _| ());
            }
            Command::Open(path) => Self::open(shell, |_| Ok(path)),
            Command::PickFile => {
                let paths = shell.paths.clone();
                Self::open(shell, move |context| {
                    Ok(paths.file("Open a HAR file", &context.root())?.display().to_string())
                });
            }
            Command::EditRules => self.rules.edit(),
            Command::MakeFlow(ids) => {
                let Some(shown) = &self.shown else { return };
                let ids = if ids.is_empty() { shown.grid.listed() } else { ids };
                let name = Some(if ids.len() == 1 { "Recorded request" } else { "Recorded flow" }.to_owned());
                let source = FlowSource {
                    capture: Some(shown.session.name.clone()),
                    ids,
                    name,
                    ..FlowSource::default()
                };
                self.review = Some(review::Review::new(source, shell));
            }
            Command::Resend { id, allow_production } => self.resend(id, allow_production, shell),
            Command::EditAsRequest(id) => {
                let Some(session) = self.shown.as_ref().map(|shown| shown.session.clone()) else { return };
                let read = move |_: &Context| {
                    let (sent, masked) =
                        (session.capture.unmasked(id)?.request, session.capture.masked(id)?.request);
                    Ok(Item::request(format!("{} {}", sent.method, masked.path()), sent.to_written()))
                };
                shell.after(read, |item, shell| shell.queue(collections::Command::Scratch(Box::new(item))));
            }
            Command::SaveAsExample(id) => {
                shell.perform::<SaveExchangeAsExample>(self.exchange(id), |saved, shell| {
                    let request = collections::Target::new(saved.collection, saved.item.as_deref());
                    let open = collections::Command::OpenAt(request, collections::Part::Examples);
                    shell.committed(
                        &saved.commit,
                        Toast::success("Saved in the collection Recorded").action("Open", open),
                    );
                });
            }
        }
    }

    fn draw(&mut self, ui: &mut Ui, place: Place<'_>, shell: &mut Shell) {
        match place {
            Place::Sidebar(View::Debugger) => self.sidebar(ui, shell),
            Place::Main(View::Debugger) => match &mut self.shown {
                Some(shown) => shown.show(ui, self.rules.count(), &mut self.held, shell),
                None => self.form.show(ui, self.rules.count(), shell),
            },
            Place::StatusBar if self.live.is_some() => recording_mark(ui, shell),
            Place::Dialogs => self.dialogs(ui, shell),
            _ => {}
        }
    }

    fn actions(&self, _: &Shell) -> Vec<Action> {
        vec![
            match self.live {
                Some(_) => Action::new(icon::STOP, "Stop recording", Command::Stop),
                None => Action::new(icon::RECORD, "Record HTTP traffic…", Command::New),
            },
            Action::new(icon::FOLDER_OPEN, "Open a HAR file…", Command::PickFile),
        ]
    }

    fn on(&mut self, event: &Event, shell: &mut Shell) {
        match event {
            Event::WorkspaceOpened => {
                self.form = start::Form::restore(shell);
                Self::list_captures(shell);
                rules::Rules::load(shell);
            }
            // A job would be abandoned now, and the file must get its last masking.
            Event::WorkspaceClosing => {
                if let Some(live) = self.live.take() {
                    let _ =
                        shell.context().call::<StopCapture>(CaptureName { capture: Some(live.name.clone()) });
                }
            }
            _ if event.touches(testpion_ops::debugger::RULES_FILE) => rules::Rules::load(shell),
            _ if event.touches("debugger") && self.live.is_none() => Self::list_captures(shell),
            _ => {}
        }
    }
}
