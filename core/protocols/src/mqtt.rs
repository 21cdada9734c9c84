//! MQTT 3.1.1: connect, subscribe, publish, listen.

use std::sync::Arc;
use std::time::Duration;

use futures::stream;
use rumqttc::{
    AsyncClient, ConnectionError, Event, EventLoop, MqttOptions, Outgoing, Packet, Publish, QoS,
    SubscribeFilter, SubscribeReasonCode, TlsConfiguration, Transport,
};
use serde_json::json;
use testpion_checks::Subject;
use testpion_format::result::RecordedRequest;
use testpion_format::step::protocol::Mqtt;
use testpion_format::{Error, ErrorKind, Result, Value, lenient};
use testpion_http::{Url, fault};
use tokio::time::Instant;

use crate::log::{Log, MAX_MESSAGE_BYTES, payload};
use crate::websocket::refusal;
use crate::{Call, Record};

const CLOSING_TIME: Duration = Duration::from_millis(100);

pub(crate) async fn perform(step: &Mqtt, call: &Call<'_>, record: &mut Record) -> Result<Subject> {
    let (options, url) = options(step, call, record)?;
    let filters = step.subscribe.iter().map(|wanted| {
        Ok(SubscribeFilter::new(topic(&wanted.topic, rumqttc::valid_filter, call)?, qos(wanted.qos)?))
    });
    let filters = filters.collect::<Result<Vec<_>>>()?;
    let publications = step.send.iter().map(|written| {
        let text = lenient::into_text(call.value(&written.payload)?);
        let topic = topic(&written.topic, rumqttc::valid_topic, call)?;
        Ok(Publish { retain: written.retain, ..Publish::new(topic, qos(written.qos)?, text) })
    });
    let publications = publications.collect::<Result<Vec<_>>>()?;
    if let Some(first) = publications.first() {
        (call.guard)(&format!("publishing to {}", first.topic))?;
    }
    let headers = filters.iter().map(|filter| ("subscribe".to_owned(), filter.path.clone())).collect();
    record.exchange.request =
        RecordedRequest { method: "MQTT".to_owned(), url: url.to_string(), headers, body: None };

    call.http.check_reach(&url).await?;
    let start = Instant::now();
    let (client, mut events) = AsyncClient::new(options, publications.len() + 2);
    events.network_options.set_tcp_nodelay(true);
    events.network_options.set_connection_timeout(call.timeout.as_secs().saturating_add(1));
    match events.poll().await {
        Ok(_) => {}
        Err(ConnectionError::ConnectionRefused(code)) => {
            return Ok(*refusal(403, format!("the broker refused to connect: {code:?}"), start, record));
        }
        Err(error) => return Err(fault(&error, &url)),
    }
    let mut broker = Broker { client, events, url };
    let mut log = Log::new(start, 200).watched(call);
    let outcome = async {
        let listens = !filters.is_empty();
        if listens {
            broker.subscribe(filters, &mut log).await?;
        }
        broker.publish(publications, &mut log).await?;
        if !listens {
            return log.require(step.events);
        }
        let arrivals = stream::try_unfold(&mut broker, async |broker| {
            loop {
                if let Event::Incoming(Packet::Publish(message)) = broker.poll().await? {
                    return Ok(Some((logged(&message), broker)));
                }
            }
        });
        log.listen(arrivals, step.events, step.wait_ms, call).await
    };
    let outcome = outcome.await;
    // Polling after a fault would connect anew.
    if outcome.is_ok() {
        let _ = tokio::time::timeout(CLOSING_TIME, broker.disconnect()).await;
    }
    log.finish(outcome, record)
}

fn options(step: &Mqtt, call: &Call, record: &mut Record) -> Result<(MqttOptions, Url)> {
    let written = call.text(&step.url)?;
    let unusable = || {
        Error::config(format!("`{written}` is not a broker's address"))
            .hint("write mqtt://host:1883 or mqtts://host:8883")
    };
    let full = if written.contains("://") { written.clone() } else { format!("mqtt://{written}") };
    let mut url = Url::parse(full.trim()).map_err(|_| unusable())?;
    let secure = match url.scheme() {
        "mqtt" | "tcp" => false,
        "mqtts" | "ssl" => true,
        _ => return Err(unusable()),
    };
    let port = url.port().unwrap_or(if secure { 8883 } else { 1883 });
    let own_or = |own: &str, in_url: &str| match own {
        "" => Ok(percent_encoding::percent_decode_str(in_url).decode_utf8_lossy().into_owned()),
        own => call.text(own),
    };
    let username = own_or(&step.username, url.username())?;
    let password = own_or(&step.password, url.password().unwrap_or_default())?;
    let _ = (url.set_username(""), url.set_password(None), url.set_port(Some(port)));
    let client_id = own_or(&step.client_id, &format!("testpion{:015x}", fastrand::u64(..1 << 60)))?;
    let mut options = MqttOptions::new(client_id, url.host_str().ok_or_else(unusable)?, port);
    options.set_max_packet_size(MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
    if !username.is_empty() {
        record.secrets.push(password.clone());
        options.set_credentials(username, password);
    }
    if secure {
        let tls = call.http.tls_config(&step.settings, call.variables, call.folder)?;
        options.set_transport(Transport::Tls(TlsConfiguration::Rustls(Arc::new(tls))));
    }
    Ok((options, url))
}

fn topic(written: &str, is_valid: fn(&str) -> bool, call: &Call) -> Result<String> {
    let topic = call.text(written)?;
    if topic.is_empty() || !is_valid(&topic) {
        return Err(Error::config(format!("`{topic}` is not a topic that can be used here"))
            .hint("+ and # stand for whole levels, and only in `subscribe`"));
    }
    Ok(topic)
}

fn qos(level: u8) -> Result<QoS> {
    rumqttc::qos(level).map_err(|_| Error::config(format!("`qos` is 0, 1 or 2, not {level}")))
}

fn logged(message: &Publish) -> (Value, usize) {
    let entry = json!({ "topic": message.topic, "data": payload(&message.payload), "qos": message.qos as u8, "retain": message.retain });
    (entry, message.topic.len() + message.payload.len())
}

struct Broker {
    client: AsyncClient,
    events: EventLoop,
    url: Url,
}

impl Broker {
    async fn poll(&mut self) -> Result<Event> {
        self.events.poll().await.map_err(|error| fault(&error, &self.url))
    }

    /// The next event that is not a message. Messages go to the log.
    async fn reply(&mut self, log: &mut Log) -> Result<Event> {
        loop {
            match self.poll().await? {
                Event::Incoming(Packet::Publish(message)) => log.receive(logged(&message))?,
                other => return Ok(other),
            }
        }
    }

    async fn subscribe(&mut self, filters: Vec<SubscribeFilter>, log: &mut Log) -> Result<()> {
        self.client.try_subscribe_many(filters.clone()).map_err(|error| fault(&error, &self.url))?;
        loop {
            let Event::Incoming(Packet::SubAck(answer)) = self.reply(log).await? else { continue };
            return match filters
                .iter()
                .zip(answer.return_codes)
                .find(|(_, code)| *code == SubscribeReasonCode::Failure)
            {
                Some((filter, _)) => Err(Error::new(
                    ErrorKind::Auth,
                    format!("the broker refused the subscription to {}", filter.path),
                )),
                None => Ok(()),
            };
        }
    }

    /// Returns once each message is delivered as far as its QoS promises.
    async fn publish(&mut self, messages: Vec<Publish>, log: &mut Log) -> Result<()> {
        let mut undelivered = messages.len();
        for message in messages {
            log.sent(logged(&message).0);
            let queued = self.client.try_publish(message.topic, message.qos, message.retain, message.payload);
            queued.map_err(|error| fault(&error, &self.url))?;
        }
        while undelivered > 0 {
            let event = self.reply(log).await?;
            // Only a message of QoS 0 has the packet id 0.
            if matches!(
                event,
                Event::Outgoing(Outgoing::Publish(0))
                    | Event::Incoming(Packet::PubAck(_) | Packet::PubComp(_))
            ) {
                undelivered -= 1;
            }
        }
        Ok(())
    }

    async fn disconnect(&mut self) {
        let _ = self.client.try_disconnect();
        while self.poll().await.is_ok_and(|event| event != Event::Outgoing(Outgoing::Disconnect)) {}
    }
}
