//! The editors of GraphQL, gRPC and WebSocket requests.

mod graphql;
mod grpc;
pub mod rows;
mod websocket;

use egui::Ui;
use serde_json::json;
use testpion_format::collection::{Item, Protocol};
use testpion_kit::{self as kit, Field, KnownVariables, PairsTable, Tone, icon};
use testpion_ops::Operation;
use testpion_ops::collections::{SendInput, server_input};
use testpion_ops::protocols::ServerInput;

use crate::views::scrolled;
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
}

pub const KINDS: [&Kind; 3] = [&GRAPHQL, &GRPC, &WEBSOCKET];

const GRAPHQL: Kind = Kind {
    name: "graphql",
    title: "GraphQL",
    icon: icon::GRAPH,
    address_key: "endpoint",
    address_hint: "{{baseUrl}}/graphql",
    part: "Query",
    headers: ("Headers", "Header"),
};

const GRPC: Kind = Kind {
    name: "grpc",
    title: "gRPC",
    icon: icon::CUBE,
    address_key: "target",
    address_hint: "host:port, or grpcs://host:port for TLS",
    part: "Message",
    headers: ("Metadata", "Metadata"),
};

const WEBSOCKET: Kind = Kind {
    name: "websocket",
    title: "WebSocket",
    icon: icon::ARROWS_LEFT_RIGHT,
    address_key: "url",
    address_hint: "ws://host/path",
    part: "Conversation",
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
        match item.protocol_mut() {
            Some(Protocol::GraphQl(operation)) => self.graphql.show(ui, operation, known, saved, shell),
            Some(Protocol::Grpc(call)) => self.grpc.show(ui, call, known, saved, shell),
            Some(Protocol::WebSocket(conversation)) => websocket::show(ui, conversation, known),
            Some(Protocol::Other(_)) | None => {
                let keys = item.step_keys(&Default::default());
                scrolled(ui, |ui| kit::text::mono(ui, testpion_format::yaml::to_text(&keys.into())));
            }
        }
    }
}

pub fn headers(ui: &mut Ui, protocol: &mut Protocol, known: &KnownVariables) {
    let Some(kind) = Kind::of_protocol(protocol) else { return };
    let (_, headers) = protocol.address_and_headers();
    PairsTable::new(kind.headers.1, headers).names(testpion_forms::HEADER_NAMES).variables(known).show(ui);
}

/// Asks a request's server, with the auth and variables that the request would be sent with.
fn ask_server<O: Operation<Input = ServerInput, Output: Send + 'static>>(
    saved: SendInput,
    shell: &mut Shell,
) -> Pending<O::Output> {
    shell.load(move |context| context.call::<O>(server_input(context, &saved)?))
}
