//! The flow canvas and its inspector. No I/O: a [`Designer`] shows a [`Document`] and asks for edits,
//! which its host makes and answers with the next document.

mod blocks;
mod canvas;
mod commands;
mod designer;
mod document;

mod gestures;
mod inspector;
mod keys;
mod menus;
mod picks;
mod preview;

pub use blocks::SavedRequest;
pub use commands::Command;
pub use designer::Designer;
pub use document::{Document, Item, Marks, Progress};
pub use picks::pick_menu;
pub use preview::Preview;
