//! The look of the window: tokens, fonts and the widgets that every view is made of.
//!
//! A widget reports what the user did and changes nothing but the value that it was lent.

mod advice;
mod badge;
mod bound;
mod button;
mod code;
mod dialog;
mod diff;
mod field;
mod fonts;
pub mod indent;
mod json_tree;
mod later;
mod layout;
mod list;
mod menu;
mod pairs;
mod prompt;
mod row;
mod split;
mod tabs;
pub mod text;
mod theme;
mod toast;
mod tokens;
mod tree;
mod variable_card;
mod variables;

pub use badge::{badge, http_status_tone, method_tone, progress, spinner, status_look, status_mark};
pub use bound::{TextEditor, decimal_field, derived_field, number_field, optional_field, secret_field};
pub use button::{AiButton, AiClick, Button, copy_button, icon_button, link, split_button};
pub use code::{
    Code, CodeOutput, Completion, Completions, Help, Hover, Language, Marker, Note, Query, is_typing,
    set_wraps_lines, wraps_lines,
};
pub use dialog::{Answer, Dialog, agreed, confirm};
pub use diff::Diff;
pub use egui_phosphor::regular as icon;
pub use field::{Field, checkbox, filter_field, select, switch};
pub use fonts::load_system_fonts;
pub use json_tree::{JsonPick, JsonTree};
pub use later::Later;
pub use layout::{
    banner, bar, card, divider, empty_state, error_banner, form_row, left, note, padded, page, panel_frame,
    right, section,
};
pub use list::List;
pub use menu::{MenuItem, context_menu, menu, menu_item, more_menu, submenu};
pub use pairs::{PairsTable, description_of, facts};
pub use prompt::{Closing, Prompt, ask_to_save, select_all};
pub use row::{Row, drop_target};
pub use split::Split;
pub use tabs::{Tab, TabResponse, segmented, tab_bar, tabs};
pub use theme::install;
pub use toast::{Toast, Toasts};
pub use tokens::{Colors, Tone, colors, font, size, space};
pub use tree::{Tree, TreeNode, is_plain_click};
pub use variable_card::VariableEdit;
pub use variables::{KnownVariable, KnownVariables};

/// One of the glyphs in [`icon`]. Draw it with a widget or [`text::icon`]; it does not belong in a label.
pub type Icon = &'static str;

/// What is shown in place of a secret.
pub const HIDDEN: &str = "••••••••";
