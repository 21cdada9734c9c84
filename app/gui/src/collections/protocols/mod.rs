//! The editors of GraphQL, gRPC and WebSocket requests.

mod graphql;
mod grpc;

use egui::Ui;
use serde_json::json;
use testpion_format::Value;
use testpion_format::collection::{Content, Item, Protocol};
use testpion_forms::{ProtocolForm, headers_form};
use testpion_kit::{self as kit, Field, KnownVariables, Tone, icon};
use testpion_ops::Operation;
use testpion_ops::collections::{SendInput, server_input};
use testpion_ops::protocols::ServerInput;

use crate::views::{as_text, scrolled};
use crate::{Pending, Shell};

/// How a protocol that has an editor here is presented.
pub struct Kind {
    name: &'static str,
    pub title: &'static str,
    pub icon: kit::Icon,
    address_key: &'static str,
    address_hint: &'static str,
    /// The title of its main tab.
    pub part: &'static str,
    /// The title of its headers' tab, and the name of one of them.
    pub headers: (&'static str, &'static str),
    /// The keys that have a place of their own. The others are in the step's form.
    placed_keys: &'static [&'static str],
}

pub const KINDS: [&Kind; 3] = [&GRAPHQL, &GRPC, &WEBSOCKET];

const GRAPHQL: Kind = Kind {
    name: "graphql",
    title: "GraphQL",
    icon: icon::GRAPH,
    address_key: "endpoint",
    address_hint: "{{baseUrl}}/graphql",
    part: "Query",
    placed_keys: &["url", "headers", "auth", "settings", "query", "graphqlVariables"],
    headers: ("Headers", "Header"),
};

const GRPC: Kind = Kind {
    name: "grpc",
    title: "gRPC",
    icon: icon::CUBE,
    address_key: "target",
    address_hint: "host:port, or grpcs://host:port for TLS",
    part: "Message",
    placed_keys: &["target", "metadata", "auth", "settings", "method", "message"],
    headers: ("Metadata", "Metadata"),
};

const WEBSOCKET: Kind = Kind {
    name: "websocket",
    title: "WebSocket",
    icon: icon::ARROWS_LEFT_RIGHT,
    address_key: "url",
    address_hint: "ws://host/path",
    part: "Conversation",
    placed_keys: &["url", "headers", "auth", "settings", "mode"],
    headers: ("Headers", "Header"),
};

impl Kind {
    pub fn of(item: &Item) -> Option<&'static Self> {
        Self::of_protocol(item.protocol()?)
    }

    fn of_protocol(protocol: &Protocol) -> Option<&'static Self> {
        match protocol {
            Protocol::GraphQl(_) => Some(&GRAPHQL),
            Protocol::Grpc(_) => Some(&GRPC),
            Protocol::WebSocket(_) => Some(&WEBSOCKET),
            Protocol::Other(_) => None,
        }
    }

    pub fn new_item(&self) -> Box<Item> {
        let request = [(self.address_key.to_owned(), json!(""))].into_iter().collect();
        Box::new(Item::of_step(format!("New {} request", self.title), self.name, request))
    }
}

/// What the editors keep beside the draft.
#[derive(Default)]
pub struct Editor {
    has_shown_address: bool,
    graphql: graphql::Editor,
    grpc: grpc::Editor,
    form: ProtocolForm,
}

impl Editor {
    /// Returns whether Enter was pressed in it.
    pub fn address(&mut self, ui: &mut Ui, protocol: &mut Protocol, known: &KnownVariables) -> bool {
        let Some(kind) = Kind::of_protocol(protocol) else { return false };
        kit::badge(ui, kind.title, Tone::Accent);
        let (address, _) = protocol.address_and_headers();
        let field = Field::new("URL", address).hint(kind.address_hint).mono().variables(known).show(ui);
        if !std::mem::replace(&mut self.has_shown_address, true) && address.is_empty() {
            field.request_focus();
        }
        Field::submitted(&field)
    }

    /// The main tab. `saved` names the request, for asking its server what it offers.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        item: &mut Item,
        known: &KnownVariables,
        saved: SendInput,
        shell: &mut Shell,
    ) {
        let Content::Protocol(request) = &mut item.content else { return };
        let shows_form = match &mut request.protocol {
            Protocol::GraphQl(operation) => self.graphql.show(ui, operation, known, saved, shell),
            Protocol::Grpc(call) => self.grpc.show(ui, call, known, saved, shell),
            Protocol::WebSocket(_) | Protocol::Other(_) => true,
        };
        if shows_form {
            let placed = Kind::of_protocol(&request.protocol).map_or(&[][..], |kind| kind.placed_keys);
            scrolled(ui, |ui| self.form.show(ui, request, placed, known));
        }
    }
}

pub fn headers(ui: &mut Ui, protocol: &mut Protocol, known: &KnownVariables) {
    let Some(kind) = Kind::of_protocol(protocol) else { return };
    let (_, headers) = protocol.address_and_headers();
    headers_form(ui, kind.headers.1, headers, known);
}

/// A map or a list is shown as JSON, and becomes text only once it is edited.
fn edit_as_text(value: &mut Value, edit: impl FnOnce(&mut String) -> bool) {
    let mut text = as_text(value);
    if edit(&mut text) {
        *value = if text.is_empty() { Value::Null } else { text.into() };
    }
}

/// Asks a request's server, with the auth and variables that the request would be sent with.
fn ask_server<O: Operation<Input = ServerInput, Output: Send + 'static>>(
    saved: SendInput,
    shell: &mut Shell,
) -> Pending<O::Output> {
    shell.load(move |context| context.call::<O>(server_input(context, &saved)?))
}
