//! The servers, each with its tools once they are known.

use egui::Ui;
use testpion_format::step::protocol::{McpServer, McpTransport};
use testpion_kit::{self as kit, List, MenuItem, Row, Tone, icon, text};
use testpion_ops::protocols::McpTool;

use super::{Command, Listing, State, design_toolset, is_only_a_file};
use crate::Shell;
use crate::views::ai_menu_item;

pub fn show(ui: &mut Ui, state: &mut State, shell: &mut Shell) {
    kit::bar(ui, |ui| {
        text::strong(ui, "MCP servers");
        kit::menu(&kit::right(ui, |ui| kit::icon_button(ui, icon::PLUS, "New")), |ui| {
            shell.offer(ui, icon::PLUGS, "Add a server…", Command::Edit(Box::default()));
            ai_menu_item(ui, shell, "Design a toolset…", design_toolset);
        });
    });
    kit::padded(ui, |ui| {
        kit::filter_field(ui, "Filter tools", &mut state.filter);
        if let Some(error) = &state.error {
            shell.error_banner(ui, error);
        }
    });
    let State { servers, listings, chosen, filter, .. } = state;
    let wanted = filter.trim().to_lowercase();
    let mut rows: Vec<(&McpServer, Option<&McpTool>)> = Vec::new();
    for server in servers.iter() {
        rows.push((server, None));
        if let Some(Listing::Tools(tools)) = listings.get(&server.id) {
            rows.extend(
                tools
                    .iter()
                    .filter(|tool| tool.name.to_lowercase().contains(&wanted))
                    .map(|tool| (server, Some(tool))),
            );
        }
    }
    let mut closed = None;
    List::new("mcp servers", rows.len()).show(ui, |ui, index| {
        let (server, tool) = rows[index];
        let this = Some((server.id.clone(), tool.map(|tool| tool.name.clone())));
        if let Some(tool) = tool {
            let row =
                Row::tree(&tool.name, 1, None).icon(icon::WRENCH, Tone::Neutral).selected(*chosen == this);
            if row.trailing(if tool.only_reads() { "reads" } else { "" }).show(ui).clicked() {
                *chosen = this;
            }
            return;
        }
        let listing = listings.get(&server.id);
        let is_open = matches!(listing, Some(Listing::Tools(_)));
        let mark = match listing {
            Some(Listing::Waiting(_)) => Some((icon::HOURGLASS, Tone::Neutral)),
            Some(Listing::Failed(_)) => Some((icon::WARNING_CIRCLE, Tone::Danger)),
            _ => None,
        };
        let row = Row::tree(&server.name, 0, Some(is_open))
            .icon(icon::PLUGS, if is_open { Tone::Success } else { Tone::Neutral });
        let row =
            row.detail(transport_word(server.transport())).mark(mark).selected(*chosen == this).show(ui);
        if !row.clicked() {
            kit::context_menu(&row, |ui| entries(ui, server, shell));
        } else if is_open {
            (closed, *chosen) = (Some(server.id.clone()), this);
        } else {
            shell.queue(Command::Connect(server.id.clone()));
        }
    });
    if let Some(id) = closed {
        listings.remove(&id);
    }
}

fn transport_word(transport: McpTransport) -> &'static str {
    match transport {
        McpTransport::Stdio => "command",
        McpTransport::StreamableHttp => "HTTP",
        McpTransport::Sse => "SSE",
        McpTransport::Mock => "mock",
    }
}

fn entries(ui: &mut Ui, server: &McpServer, shell: &mut Shell) {
    shell.offer(ui, icon::ARROW_CLOCKWISE, "List its tools again", Command::Connect(server.id.clone()));
    if is_only_a_file(server) {
        return;
    }
    shell.offer(ui, icon::PENCIL_SIMPLE, "Edit…", Command::Edit(Box::new(server.clone())));
    if MenuItem::new(icon::TRASH, "Remove").tone(Tone::Danger).clicked(ui) {
        shell.queue(Command::Remove(Box::new(server.clone())));
    }
}
