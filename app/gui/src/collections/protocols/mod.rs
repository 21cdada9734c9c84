//! The editors of GraphQL, gRPC and WebSocket requests.

mod graphql;
mod grpc;
mod keys;

mod websocket;

use egui::Ui;
use serde_json::json;
use testpion_format::collection::{Content, Item};
use testpion_format::workspace::Pairs;
use testpion_kit::{self as kit, Field, KnownVariables, PairsTable, Tone, icon};
use testpion_ops::Operation;
use testpion_ops::collections::{SendInput, server_input};
use testpion_ops::protocols::ServerInput;

pub use self::keys::Keys;

use crate::{Pending, Shell};

/// A kind of saved request that has an editor here.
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

pub const KINDS: [Kind; 3] = [
    Kind {
        name: "graphql",
        title: "GraphQL",
        icon: icon::GRAPH,
        address_key: "endpoint",
        address_hint: "{{baseUrl}}/graphql",
        part: "Query",
        headers: ("Headers", "Header"),
    },
    Kind {
        name: "grpc",
        title: "gRPC",
        icon: icon::CUBE,
        address_key: "target",
        address_hint: "host:port, or grpcs://host:port for TLS",
        part: "Message",
        headers: ("Metadata", "Metadata"),
    },
    Kind {
        name: "websocket",
        title: "WebSocket",
        icon: icon::ARROWS_LEFT_RIGHT,
        address_key: "url",
        address_hint: "ws://host/path",
        part: "Conversation",
        headers: ("Headers", "Header"),
    },
];

impl Kind {
    pub fn of(item: &Item) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == item.kind())
    }

    pub fn new_item(&self) -> Box<Item> {
        let request = [(self.address_key.to_owned(), json!(""))].into_iter().collect();
        Box::new(Item::new(
            format!("New {} request", self.title),
            Content::Protocol { kind: self.name.to_owned(), request },
        ))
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
    pub fn address(&mut self, ui: &mut Ui, keys: &mut Keys, known: &KnownVariables) -> bool {
        let kind = keys.kind;
        kit::badge(ui, kind.title, Tone::Accent);
        keys.edit_text(kind.address_key, |address| {
            let field = Field::new("URL", address).hint(kind.address_hint).mono().variables(known).show(ui);
            if !std::mem::replace(&mut self.has_shown_address, true) && address.is_empty() {
                field.request_focus();
            }
            Field::submitted(&field)
        })
    }

    /// The main tab. `saved` names the request, for asking its server what it offers.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        keys: &mut Keys,
        known: &KnownVariables,
        saved: SendInput,
        shell: &mut Shell,
    ) {
        match keys.kind.name {
            "graphql" => self.graphql.show(ui, keys, known, saved, shell),
            "grpc" => self.grpc.show(ui, keys, known, saved, shell),
            _ => websocket::show(ui, keys, known),
        }
    }
}

pub fn headers(ui: &mut Ui, keys: &mut Keys, known: &KnownVariables) {
    let (title, one) = keys.kind.headers;
    keys.edit(&title.to_lowercase(), |pairs: &mut Pairs| {
        PairsTable::new(one, pairs).names(testpion_forms::HEADER_NAMES).variables(known).show(ui)
    });
}

/// Asks a request's server, with the auth and variables that the request would be sent with.
fn ask_server<O: Operation<Input = ServerInput, Output: Send + 'static>>(
    saved: SendInput,
    shell: &mut Shell,
) -> Pending<O::Output> {
    shell.load(move |context| context.call::<O>(server_input(context, &saved)?))
}

/// When a stream or a conversation ends.
fn listening(ui: &mut Ui, keys: &mut Keys, usual_wait: &str) {
    keys.number_row(ui, "events", "Stop after messages", "Any");
    keys.millis_row(ui, "waitMs", "Listen for ms", usual_wait);
}
