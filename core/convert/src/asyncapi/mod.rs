//! AsyncAPI 2 and 3 documents as realtime tests: each channel's example message is sent through its
//! server, read back, and checked against the document.

use serde_json::json;
use testpion_format::collection::Ids;
use testpion_format::definition::{Definition, entries, list, server_address, text};
use testpion_format::workspace::{Environment, KeyValue, Pairs};
use testpion_format::{Error, ErrorKind, Map, Result, Value, template, words};
use testpion_openapi::names::camel_case;
use testpion_openapi::{Purpose, Sampler, Schemas};

use crate::openapi::{Generated, file_stem, literal, literal_text};

const WAIT_MS: u32 = 1500;

pub struct Server<'a> {
    name: &'a str,
    protocol: String,
    url: String,
}

impl Server<'_> {
    fn is_production(&self) -> bool {
        words::slug(self.name).split('-').any(|word| matches!(word, "prod" | "production" | "live"))
    }

    fn variable(&self) -> String {
        camel_case(&format!("{} url", self.name))
    }
}

pub struct Channel<'a> {
    pub name: &'a str,
    /// With each parameter at a sample value.
    pub address: String,
    pub description: &'a str,
    written: &'a Value,
}

pub struct Events<'a> {
    document: &'a Definition,
    servers: Vec<Server<'a>>,
    pub channels: Vec<Channel<'a>>,
}

impl<'a> Events<'a> {
    pub fn read(document: &'a Definition) -> Result<Self> {
        let root = &document.root;
        if !template::display(&root["asyncapi"]).starts_with(['2', '3']) {
            return Err(Error::new(ErrorKind::Unsupported, "this is not an AsyncAPI 2 or 3 document"));
        }
        let servers = entries(&root["servers"]).map(|(name, server)| {
            let server = document.resolve(server);
            let protocol = text(&server["protocol"])
                .to_lowercase()
                .replace("secure-mqtt", "mqtts")
                .replace("mqtt5", "mqtt");
            let written = [&server["url"], &server["host"], &server["pathname"]].map(text).concat();
            let address = literal_text(server_address(&written, server).trim_end_matches('/'));
            let url = if address.contains("://") { address } else { format!("{protocol}://{address}") };
            Server { name, protocol, url }
        });
        let channels = entries(&root["channels"]).map(|(name, channel)| {
            let written = document.resolve(channel);
            let address = entries(&written["parameters"]).fold(
                written["address"].as_str().unwrap_or(name).to_owned(),
                |address, (key, parameter)| {
                    let parameter = document.resolve(parameter);
                    let sample = example(document, parameter.get("schema").unwrap_or(parameter), key)
                        .unwrap_or_default();
                    address.replace(&format!("{{{key}}}"), &template::display(&sample))
                },
            );
            Channel {
                name,
                address: literal_text(&address),
                description: text(&written["description"]),
                written,
            }
        });
        // The tests publish messages, so they go to production only when there is nowhere else.
        let (live, others): (Vec<_>, Vec<_>) = servers.partition(Server::is_production);
        Ok(Self {
            document,
            servers: if others.is_empty() { live } else { others },
            channels: channels.collect(),
        })
    }

    /// An environment with a variable for each server's address.
    pub fn environment(&self) -> Environment {
        let name = format!("{} servers", self.document.title());
        let variables =
            self.servers.iter().map(|server| KeyValue::new(server.variable(), &server.url)).collect();
        let is_production = self.servers.iter().any(Server::is_production);
        Environment {
            id: file_stem(&name),
            name,
            variables: Pairs(variables),
            is_production,
            ..Environment::default()
        }
    }

    /// `spec` is the document's path in the workspace, and `name` names the folder and the suite.
    pub fn test_suite(&self, spec: &str, name: &str) -> Result<Generated> {
        let (name, title) = (file_stem(name), self.document.title());
        let (mut generated, mut ids, mut steps) = (Generated::default(), Ids::default(), Vec::new());
        for channel in &self.channels {
            match self.step(channel, spec) {
                Ok(step) => steps.push(
                    [("id".to_owned(), ids.claim(channel.name).into())].into_iter().chain(step).collect(),
                ),
                Err(reason) => {
                    generated.notes.push(format!("The channel {} has no test: {reason}", channel.name))
                }
            }
        }
        if steps.is_empty() {
            let error = Error::new(ErrorKind::Unsupported, format!("no channel of {title} can be tested"));
            return Err(error.hint(generated.notes.into_iter().next().unwrap_or("it has no channels".into())));
        }
        generated.add_file(format!("tests/{name}/channels.yaml"), json!({ "name": title }), steps);
        Ok(generated.finish(name, title, Some(&self.environment().name)))
    }

    fn step(&self, channel: &Channel, spec: &str) -> Result<Map, String> {
        let named: Vec<&str> = list(&channel.written["servers"])
            .iter()
            .filter_map(|server| server.get("$ref").unwrap_or(server).as_str()?.rsplit('/').next())
            .collect();
        let own: Vec<&Server> =
            self.servers.iter().filter(|server| named.is_empty() || named.contains(&server.name)).collect();
        let server = own.iter().find(|server| matches!(&*server.protocol, "ws" | "wss" | "mqtt" | "mqtts"));
        let server = server.ok_or_else(|| match own.first() {
            Some(server) => format!("the protocol {} is not supported", server.protocol),
            None => "it names no server, or only one for production".to_owned(),
        })?;
        let payload = literal(self.payload(channel.written).ok_or("it describes no message")?);
        let (url, address) = (format!("{{{{{}}}}}", server.variable()), &channel.address);
        let mut step =
            Map::from_iter([("name".into(), format!("A message on {address} keeps to the document").into())]);
        let mut set = |key: &str, value: Value| step.insert(key.to_owned(), value);
        if server.protocol.starts_with("mqtt") {
            set("type", "mqtt".into());
            set("url", url.into());
            set("subscribe", address.as_str().into());
            set("send", json!([{ "topic": address, "payload": payload }]));
        } else {
            set("type", "websocket".into());
            set("url", format!("{url}/{}", address.trim_start_matches('/')).into());
            set("send", json!([payload]));
        }
        set("waitMs", WAIT_MS.into());
        let contract = json!({ "type": "asyncapi", "spec": spec, "channel": literal_text(channel.name) });
        set("assertions", json!([{ "type": "length", "path": "$.received", "min": 1 }, contract]));
        Ok(step)
    }

    /// The example of the channel's first message; in version 2, of the one that clients publish.
    fn payload(&self, channel: &Value) -> Option<Value> {
        let document = self.document;
        let old = || {
            ["publish", "subscribe"].iter().find_map(|way| document.resolve(&channel[*way]).get("message"))
        };
        let message =
            document.resolve(entries(&channel["messages"]).next().map(|(_, message)| message).or_else(old)?);
        let message = message["oneOf"].get(0).map_or(message, |first| document.resolve(first));
        if let Some(given) = message["examples"][0].get("payload") {
            return Some(given.clone());
        }
        let payload = message.get("payload")?;
        let schema = payload.get("schemaFormat").and(payload.get("schema")).unwrap_or(payload);
        example(document, schema, "")
    }
}

fn example(document: &Definition, schema: &Value, name: &str) -> Option<Value> {
    let (schemas, ids) = Schemas::read(document, &[schema]).ok()?;
    Some(Sampler::new(&schemas, Purpose::LeanRequest).value(ids[0], name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate(text: &str) -> Result<(Generated, Environment)> {
        let document = Definition::load("a.yaml", &|_| Ok(text.to_owned()))?;
        let events = Events::read(&document)?;
        Ok((events.test_suite("specs/asyncapi/a.yaml", "a")?, events.environment()))
    }

    #[test]
    fn version_2_channels_go_through_their_broker() {
        let (generated, environment) = generate(
            "asyncapi: 2.6.0\ninfo: { title: Clinic events }\nservers:\n  local: { url: 'localhost:{port}', protocol: mqtt, variables: { port: { default: '1883' } } }\n\
             channels:\n  'wards/{ward}':\n    parameters: { ward: { schema: { type: integer } } }\n    subscribe: { message: { examples: [{ payload: { pet: Mochi } }] } }\n",
        )
        .unwrap();
        assert_eq!(
            (&*environment.name, &*environment.variables[0].value),
            ("Clinic events servers", "mqtt://localhost:1883")
        );
        let file = testpion_format::yaml::to_value(&generated.files[0].1).unwrap();
        assert_eq!(file["tests"][0]["send"], json!([{ "topic": "wards/1", "payload": { "pet": "Mochi" } }]));
    }

    #[test]
    fn an_unsupported_protocol_is_named() {
        let text = "asyncapi: 3.0.0\nservers: { a: { host: x, protocol: kafka } }\nchannels: { pets: { address: pets } }";
        assert!(generate(text).unwrap_err().hint.unwrap().contains("kafka is not supported"));
    }
}
