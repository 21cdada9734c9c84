//! Opening and closing a workspace, and its environments.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use testpion_format::workspace::{Environment, Manifest};
use testpion_format::{Map, Result};
use testpion_ops::example::OpenExample;
use testpion_ops::facade::store::Workspace;
use testpion_ops::{Context, NoInput};

use super::memory::Memory;
use super::{OpenFiles, Shell, files, watch};
use crate::Event;

const MOST_RECENT: usize = 8;
const ENVIRONMENT: &str = "environment";

/// The open workspace as it was last read. Secret values are not in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorkspaceInfo {
    pub root: PathBuf,
    pub manifest: Manifest,
    pub environments: Vec<Environment>,
}

impl WorkspaceInfo {
    fn read(workspace: &Workspace) -> Result<Self> {
        let environments =
            workspace.environments()?.list.into_iter().map(|document| document.value).collect();
        Ok(Self { root: workspace.root().to_owned(), manifest: workspace.manifest()?.value, environments })
    }
}

/// All that the first frame of a workspace needs.
pub(super) struct Opened {
    workspace: Workspace,
    info: WorkspaceInfo,
    memory: Map,
    files: OpenFiles,
}

impl Opened {
    fn read(workspace: Workspace) -> Result<Self> {
        let memory = Memory::read(&workspace);
        Ok(Self {
            info: WorkspaceInfo::read(&workspace)?,
            files: files::restore(&workspace, &memory),
            memory,
            workspace,
        })
    }
}

impl Shell {
    /// Areas are drawn and asked for their actions only while this holds.
    pub fn has_workspace(&self) -> bool {
        self.context.workspace_if_any().is_some()
    }

    /// The one that is chosen in the top bar.
    pub fn environment(&self) -> Option<&Environment> {
        let id = self.memory.values.get(ENVIRONMENT)?.as_str()?;
        self.workspace.environments.iter().find(|environment| environment.id == id)
    }

    /// What an operation takes as its `environment`.
    pub fn environment_id(&self) -> Option<String> {
        self.environment().map(|environment| environment.id.clone())
    }

    pub(super) fn choose_environment(&mut self, id: Option<String>) {
        self.remember(ENVIRONMENT, &id);
        self.emit(Event::EnvironmentChanged);
    }

    /// Read before the first frame, so that the window never opens empty.
    pub(super) fn open_first_workspace(&mut self, given: Option<Workspace>) {
        let workspace = match (given, self.layout.recent.first()) {
            (Some(workspace), _) => Ok(workspace),
            (None, Some(last)) => Workspace::open(last),
            (None, None) => self.context.call::<OpenExample>(NoInput {}),
        };
        self.enter(workspace.and_then(Opened::read));
    }

    pub(super) fn open_workspace(
        &mut self,
        find: impl FnOnce(&Context) -> Result<Workspace> + Send + 'static,
    ) {
        self.start(|context| find(context).and_then(Opened::read), |opened, shell| shell.enter(opened));
    }

    fn enter(&mut self, opened: Result<Opened>) {
        let Some(Opened { workspace, info, memory, files }) = self.ok(opened) else { return };
        if info.root == self.workspace.root {
            return;
        }
        if self.has_workspace() {
            self.leave(Duration::from_millis(200));
        }
        self.layout.recent.retain(|root| *root != info.root);
        self.layout.recent.insert(0, info.root.clone());
        self.layout.recent.truncate(MOST_RECENT);
        self.egui
            .send_viewport_cmd(egui::ViewportCommand::Title(format!("{} – testpion", info.manifest.name)));
        self.watcher = Some(watch::Watcher::start(info.root.clone(), self.egui.clone()));
        self.context = self.context.clone().with_workspace(workspace);
        (self.workspace, self.memory.values, self.files) = (info, memory, files);
        if !self.memory.values.contains_key(ENVIRONMENT) {
            let safe = self.workspace.environments.iter().find(|environment| !environment.is_production);
            self.remember(ENVIRONMENT, &safe.map(|environment| environment.id.clone()));
        }
        self.serve_demo_if_example();
        self.emit(Event::WorkspaceOpened);
    }

    /// Saves what is to come back, as the window closes.
    pub fn close_workspace(&mut self) {
        self.leave(Duration::from_secs(3));
    }

    fn leave(&mut self, patience: Duration) {
        self.tell_areas(&Event::WorkspaceClosing);
        self.paths.dismiss();
        self.jobs.abandon(patience);
        self.toasts = Default::default();
        let saved = self.memory_writer()(&self.context);
        self.ok(saved);
        self.memory = Memory::new(&self.layout);
        self.areas = Rc::new((self.new_areas)());
        self.runs = super::Runs::default();
        self.commands.clear();
        self.events.clear();
        self.undo_history = Default::default();
        self.problems.reset();
    }

    pub(super) fn reload_workspace(&mut self) {
        self.start(
            |context| WorkspaceInfo::read(context.workspace()?),
            |info, shell| {
                if let Some(info) = shell.ok(info).filter(|info| *info != shell.workspace) {
                    shell.workspace = info;
                    shell.emit(Event::EnvironmentChanged);
                }
            },
        );
    }
}
