//! Received messages against the channels that they came on.

use testpion_format::definition::{Definition, entries, list, segment_fits, text};
use testpion_format::{Error, ErrorKind, Result, Value};
use testpion_openapi::{Direction, SchemaId, Schemas};

use super::Loaded;
use crate::question::{Question, Verdict};

const WEBSOCKET_STATUS: u16 = 101;

/// An AsyncAPI document's channels, with the schemas of their messages.
struct Contract {
    channels: Vec<Channel>,
    schemas: Schemas,
}

struct Channel {
    name: String,
    address: String,
    payloads: Vec<Payload>,
}

enum Payload {
    Schema(SchemaId),
    /// In the schema format of this name.
    Unsupported(String),
}

pub fn asyncapi(question: &Question) -> Result<Verdict> {
    static CONTRACTS: Loaded<Contract> = Loaded::new();
    let (contract, subject) = (CONTRACTS.get(question, Contract::read)?, question.subject);
    let named = question.text("channel")?;
    let body = subject.body.to_value().unwrap_or_default();
    if list(&body["received"]).is_empty() {
        return Ok(Verdict::fail("no message was received"));
    }
    let mut faults = Vec::new();
    for (number, received) in (1..).zip(list(&body["received"])) {
        // A WebSocket has one channel, its path. Other protocols name one beside each payload.
        let (address, payload) = match subject.status {
            WEBSOCKET_STATUS => (
                subject.url.split('?').next().and_then(|url| url.splitn(4, '/').nth(3)).unwrap_or_default(),
                received,
            ),
            _ => (text(received.get("topic").unwrap_or(&received["event"])), &received["data"]),
        };
        let address = named.as_deref().unwrap_or(address);
        match contract.channel(address) {
            Some(channel) => {
                let broken = contract.violations(channel, payload)?;
                faults.extend(
                    broken.into_iter().map(|fault| format!("message {number} on {address}: {fault}")),
                );
            }
            None if named.is_none() && question.flag("allowUnknownChannels", false)? => {}
            None => faults.push(format!("the document has no channel {address}")),
        }
    }
    Ok(Verdict::faults(faults))
}

impl Contract {
    fn read(definition: Definition) -> Result<Self> {
        let written: Vec<_> = entries(&definition.root["channels"])
            .map(|(name, channel)| (name, definition.resolve(channel)))
            .map(|(name, channel)| (name, channel, payloads(&definition, channel)))
            .collect();
        let all: Vec<&Value> = written.iter().flat_map(|(.., own)| own).map(|(_, schema)| *schema).collect();
        let (schemas, ids) = Schemas::read(&definition, &all)?;
        let mut ids = ids.into_iter();
        let mut channels = Vec::new();
        for (name, channel, own) in written {
            let payload = |((format, _), id): ((&str, &Value), SchemaId)| {
                if ["avro", "protobuf", "raml"].iter().any(|name| format.contains(name)) {
                    Payload::Unsupported(format.to_owned())
                } else {
                    Payload::Schema(id)
                }
            };
            channels.push(Channel {
                name: name.to_owned(),
                address: channel["address"].as_str().unwrap_or(name).to_owned(),
                payloads: own.into_iter().zip(&mut ids).map(payload).collect(),
            });
        }
        Ok(Self { channels, schemas })
    }

    fn channel(&self, wanted: &str) -> Option<&Channel> {
        let fits = |channel: &&Channel| {
            let [written, sent] =
                [&channel.address, wanted].map(|address| address.trim_matches('/').split(['/', '.']));
            written.clone().count() == sent.clone().count()
                && written.zip(sent).all(|(written, sent)| segment_fits(written, sent))
        };
        self.channels
            .iter()
            .find(|channel| channel.name == wanted)
            .or_else(|| self.channels.iter().find(fits))
    }

    /// Nothing when the payload is one of the channel's messages; else how it breaks the closest.
    fn violations(&self, channel: &Channel, payload: &Value) -> Result<Vec<String>> {
        let broken = channel.payloads.iter().map(|own| match own {
            Payload::Schema(id) => Ok(self.schemas.validate(*id, payload, Direction::Response)),
            Payload::Unsupported(format) => Err(Error::new(
                ErrorKind::Unsupported,
                format!("the schema format {format} is not supported"),
            )),
        });
        let closest = broken.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(Vec::len);
        Ok(closest.iter().flatten().map(ToString::to_string).collect())
    }
}

/// The schema of each of a channel's messages, after the name of its format.
fn payloads<'a>(definition: &'a Definition, channel: &'a Value) -> Vec<(&'a str, &'a Value)> {
    let old = ["publish", "subscribe"]
        .into_iter()
        .filter_map(|way| definition.resolve(&channel[way]).get("message"));
    let messages = entries(&channel["messages"])
        .map(|(_, message)| message)
        .chain(old)
        .map(|message| definition.resolve(message));
    let messages =
        messages.flat_map(|message| message.get("oneOf").map_or(std::slice::from_ref(message), list));
    let payload = |message| {
        let message = definition.resolve(message);
        let written = &message["payload"];
        let format = text(written.get("schemaFormat").unwrap_or(&message["schemaFormat"]));
        (format, written.get("schemaFormat").and(written.get("schema")).unwrap_or(written))
    };
    messages.map(payload).collect()
}
