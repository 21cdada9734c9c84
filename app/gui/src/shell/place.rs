//! The named places where areas draw, and what a menu or a toolbar is about.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use testpion_format::Error;
use testpion_format::result::TestResult;
use testpion_kit::{Icon, icon};
use testpion_ops::problems::Problem;

use crate::commands::definitions::DefinitionTab;

/// The entries of the rail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum View {
    Home,
    Collections,
    #[default]
    Tests,
    Runs,
    Load,
    Debugger,
    Mcp,
    Lab,
    Settings,
}

impl View {
    /// From the top, in groups: the start, what you write, what came of running it, and tools. Settings
    /// stands alone at the bottom. Ctrl/⌘ and a digit follow this order.
    pub const RAIL: &[&[Self]] = &[
        &[Self::Home],
        &[Self::Collections, Self::Tests],
        &[Self::Runs, Self::Load],
        &[Self::Debugger, Self::Lab, Self::Mcp],
    ];

    pub fn look(self) -> (Icon, &'static str) {
        match self {
            Self::Home => (icon::HOUSE, "Home"),
            Self::Collections => (icon::STACK, "Collections"),
            Self::Tests => (icon::LIST_CHECKS, "Tests"),
            Self::Runs => (icon::PLAY_CIRCLE, "Runs"),
            Self::Load => (icon::GAUGE, "Load"),
            Self::Debugger => (icon::WAVEFORM, "Debugger"),
            Self::Mcp => (icon::PLUGS, "MCP"),
            Self::Lab => (icon::FLASK, "AI Lab"),
            Self::Settings => (icon::GEAR_SIX, "Settings"),
        }
    }
}

/// The pages of Settings, in their order. The layout remembers one by its title.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::VariantArray)]
pub enum SettingsPage {
    #[default]
    Environments,
    Workspace,
    Masking,
    History,
    Appearance,
    Assistant,
    Pricing,
    Monitors,
}

impl SettingsPage {
    pub fn look(self) -> (Icon, &'static str) {
        match self {
            Self::Environments => (icon::GLOBE_SIMPLE, "Environments"),
            Self::Workspace => (icon::FOLDER_SIMPLE, "Workspace"),
            Self::Masking => (icon::EYE_SLASH, "Masking"),
            Self::History => (icon::CLOCK_COUNTER_CLOCKWISE, "Run history"),
            Self::Appearance => (icon::CIRCLE_HALF, "Appearance"),
            Self::Assistant => (icon::SPARKLE, "AI assistant"),
            Self::Pricing => (icon::COINS, "Model pricing"),
            Self::Monitors => (icon::HEARTBEAT, "Monitors"),
        }
    }
}

/// Where a `Ui` is. Whoever owns a place calls [`crate::Shell::draw`], and every other area may add to it.
#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    /// The whole sidebar, with no margin. Home has none.
    Sidebar(View),
    /// The whole middle of the window, with no margin.
    Main(View),
    /// The Tests view's Flow tab, for the active file of [`crate::Shell::files`].
    FlowTab,
    /// The Tests view's Runs tab.
    RunsTab,
    /// The list under the Tests view's file tree, below its heading.
    RunsList,
    /// The page of a file under `specs/`, below its toolbar.
    Definition(&'a str),
    /// What is left of that page after its own area has drawn.
    DefinitionTab { path: &'a str, tab: DefinitionTab },
    /// The whole panel on the right.
    Assistant,
    /// A page of Settings, below its title.
    Settings(SettingsPage),
    /// The AI Lab's page of providers, with no margin.
    Providers,
    /// The AI Lab's page of usage, with no margin.
    Usage,
    /// Once a frame, after all else; for dialogs.
    Dialogs,
    /// The right end of the top bar, laid out from right to left.
    TopBar,
    /// The right end of the status bar, laid out from right to left.
    StatusBar,
    /// The entries of a right-click or ⋯ menu.
    Menu(&'a Subject),
    /// A line of buttons.
    Toolbar(&'a Subject),
    /// A block below the details of something.
    Details(&'a Subject),
}

/// Paths are from the workspace's root; collections and their items are named by id.
#[derive(Clone, Debug)]
pub enum Subject {
    /// The + menu of the Tests view, with the folder that a new file goes to.
    NewTest {
        folder: String,
    },
    /// The + menu of the Collections view.
    NewCollection,
    TestFile {
        path: String,
    },
    TestFolder {
        path: String,
    },
    /// A test file on the canvas: its toolbar, and the menu of Run flow.
    Flow {
        path: String,
    },
    Step {
        path: String,
        id: String,
    },
    /// An API definition.
    Spec {
        path: String,
    },
    Run {
        id: String,
        failed: bool,
    },
    /// A finding of a run's triage, by one of its groups.
    Cause {
        run_id: String,
        group: String,
        kind: Option<testpion_ops::triage::Kind>,
    },
    Result {
        run_id: String,
        result: Arc<TestResult>,
    },
    /// A test's history, by the test's key.
    TestHistory {
        key: String,
        name: String,
        flaky: bool,
    },
    Collection {
        id: String,
    },
    Folder {
        collection: String,
        id: String,
    },
    /// As a toolbar, next to Send.
    Request {
        collection: String,
        id: String,
    },
    /// What a saved request last got, or an entry of its history.
    Response {
        collection: String,
        request: String,
        history_id: Option<String>,
        result: Arc<TestResult>,
    },
    Problem(Arc<Problem>),
    /// In its review, with the user's ticks: the line of buttons, and a block under the findings.
    Proposal(Arc<testpion_ops::facade::assist::proposal::Proposal>),
    /// Home's Needs attention.
    Attention,
    Error(Error),
}
