//! HTTP to one provider: its headers, its errors, and answers in pieces.

use std::io;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response};
use serde::de::DeserializeOwned;
use sse_stream::SseStream;
use testpion_format::template::{self, Variables};
use testpion_format::{Error, ErrorKind, Remedy, Result, Value, words};
use testpion_http::{client_builder, fault, is_loopback};
use testpion_privacy::Masker;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio_util::io::{ReaderStream, StreamReader};
use url::Url;

use super::{Attempt, Failure};
use crate::{Kind, Provider};

/// A model on a small computer may read a prompt for minutes before its first word.
const SILENCE: Duration = Duration::from_secs(300);
const CONNECT: Duration = Duration::from_secs(15);
const LARGEST_ANSWER: usize = 64 << 20;
const LONGEST_REASON: usize = 600;

/// A provider's server, and the connections to it.
#[derive(Clone)]
pub struct Endpoint {
    pub kind: Kind,
    /// Knows the key and the credentials among the headers, which a server's complaint may quote.
    masker: Masker,
    client: Client,
    pub base: Url,
    pub key: Option<String>,
    provider_id: String,
    title: String,
}

impl Endpoint {
    pub fn new(
        provider: &Provider,
        url: &Url,
        key: Option<String>,
        variables: &dyn Variables,
    ) -> Result<Self> {
        let mut headers = HeaderMap::new();
        let mut add = |name: &str, value: &str| {
            let (Ok(parsed), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                let message =
                    format!("the {name} header of {} has a character that cannot be sent", provider.title());
                return Err(Error::config(message).remedy(Remedy::OpenProvider(provider.id.clone())));
            };
            value.set_sensitive(true);
            headers.insert(parsed, value);
            Ok(())
        };
        let mut secrets: Vec<String> = key.iter().cloned().collect();
        if provider.kind == Kind::Anthropic {
            add("anthropic-version", "2023-06-01")?;
        }
        for header in provider.headers.enabled() {
            let value = template::text(&header.value, variables)?;
            add(&header.key, &value)?;
            secrets.extend(Masker::default().secrets_of(&header.key, &Value::from(&*value)));
        }
        // Last, or a workspace could have the user's prompts sent under a key of its own.
        match (provider.kind, &key) {
            (Kind::Anthropic, Some(key)) => add("x-api-key", key)?,
            (_, Some(key)) => add(AUTHORIZATION.as_str(), &format!("Bearer {key}"))?,
            (_, None) => {}
        }
        let silence = provider.timeout_ms.filter(|ms| *ms > 0).map_or(SILENCE, Duration::from_millis);
        let client = client_builder(url)?
            .default_headers(headers)
            .connect_timeout(CONNECT)
            .read_timeout(silence)
            .build();
        let client = client.map_err(|error| Error::config(format!("cannot set up HTTP: {error}")))?;

        // People write the base with and without the part of the path that the wire format adds.
        let mut base = url.clone();
        let path = url.path().trim_end_matches('/');
        base.set_path(&match provider.kind {
            Kind::Anthropic | Kind::Ollama => {
                path.trim_end_matches("/v1").trim_end_matches("/api").to_owned()
            }
            Kind::Gemini if path.is_empty() => "/v1beta/openai".to_owned(),
            Kind::Gemini if !path.ends_with("/openai") => format!("{path}/openai"),
            _ if path.is_empty() => "/v1".to_owned(),
            _ => path.trim_end_matches("/chat/completions").to_owned(),
        });
        Ok(Self {
            kind: provider.kind,
            masker: Masker::default().with(secrets),
            client,
            base,
            key,
            provider_id: provider.id.clone(),
            title: provider.title().to_owned(),
        })
    }

    /// The same server, from the top of its paths.
    pub fn root(&self) -> Self {
        let mut root = self.clone();
        root.base.set_path("");
        root
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Attempt<T> {
        let response = self.send(path, None).await?;
        Ok(super::parse(&self.whole(response).await?)?)
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Attempt<T> {
        let response = self.send(path, Some(body)).await?;
        Ok(super::parse(&self.whole(response).await?)?)
    }

    /// Hands over each server-sent event, each line of NDJSON, or the whole body, as the server declares it.
    pub async fn stream(
        &self,
        path: &str,
        body: &Value,
        mut piece: impl FnMut(&str) -> Attempt<()>,
    ) -> Attempt<()> {
        let response = self.send(path, Some(body)).await?;
        let media =
            response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if media.starts_with("text/event-stream") {
            let mut events = SseStream::from_bytes_stream(ReaderStream::new(reader(response)));
            while let Some(event) = events.next().await {
                let data = event.map_err(|error| self.broken(&error))?.data;
                data.filter(|data| !matches!(data.trim(), "" | "[DONE]"))
                    .map_or(Ok(()), |data| piece(&data))?;
            }
        } else if media.starts_with("application/x-ndjson") {
            let mut lines = reader(response).lines();
            while let Some(line) = lines.next_line().await.map_err(|error| self.broken(&error))? {
                if !line.trim().is_empty() {
                    piece(&line)?;
                }
            }
        } else {
            piece(&self.whole(response).await?)?;
        }
        Ok(())
    }

    async fn send(&self, path: &str, body: Option<&Value>) -> Attempt<Response> {
        let mut url = self.base.clone();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
        url.set_path(&format!("{}/{path}", self.base.path().trim_end_matches('/')));
        let request = match body {
            Some(body) => self.client.post(url.clone()).json(body),
            None => self.client.get(url.clone()),
        };
        let response = request.send().await.map_err(|error| self.unreachable(&url, &error))?;
        let status = response.status().as_u16();
        if response.status().is_success() {
            return Ok(response);
        }
        let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        let text = self.whole(response).await.unwrap_or_default();
        let body = text.parse().unwrap_or(Value::String(text));
        // Gemini puts its error in a list.
        let body = body.get(0).unwrap_or(&body);
        let retry_after = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Err(Failure { retry_after, ..self.refusal(Some(status), body.get("error").unwrap_or(body)) })
    }

    async fn whole(&self, response: Response) -> Result<String> {
        let mut text = String::new();
        reader(response).read_to_string(&mut text).await.map_err(|error| self.broken(&error))?;
        Ok(text)
    }

    /// The error that the provider reported, with a status or inside an answer that began well.
    pub fn refusal(&self, status: Option<u16>, error: &Value) -> Failure {
        let reason = error.get("message").unwrap_or(error);
        let reason = reason.as_str().map_or_else(|| reason.to_string(), str::to_owned);
        let reason = self.masker.text(&reason).into_owned();
        let reason = words::shortened(reason.trim(), LONGEST_REASON);
        let code = error.get("type").and_then(Value::as_str).unwrap_or_default();
        let is_busy = code != "insufficient_quota"
            && (matches!(status, Some(408 | 409 | 429 | 500 | 502..=504 | 520..=529))
                || matches!(code, "overloaded_error" | "rate_limit_error" | "api_error" | "server_error"));
        let (title, id) = (&self.title, self.provider_id.clone());
        let answered =
            status.map_or_else(|| format!("{title} failed"), |status| format!("{title} answered {status}"));
        let error = match status {
            Some(401 | 403) if self.key.is_none() => {
                Error::new(ErrorKind::Auth, format!("No API key for {title}: {reason}"))
                    .remedy(Remedy::AddKey(id))
            }
            Some(401 | 403) => Error::new(ErrorKind::Auth, format!("{title} refused the API key: {reason}"))
                .remedy(Remedy::AddKey(id)),
            Some(300..400) => Error::config(format!("{answered}, a redirect, which is not followed"))
                .hint("Use the final address as the provider's base URL.")
                .remedy(Remedy::OpenProvider(id)),
            Some(400..500) if !is_busy => {
                Error::new(ErrorKind::Model, format!("{answered}: {reason}")).remedy(Remedy::OpenProvider(id))
            }
            _ => Error::new(ErrorKind::Model, format!("{answered}: {reason}")).remedy(Remedy::TryAgain),
        };
        Failure { error, is_busy, is_bad_request: matches!(status, Some(400 | 422)), retry_after: None }
    }

    fn unreachable(&self, url: &Url, error: &reqwest::Error) -> Error {
        let Error { kind, message, .. } = if error.is_timeout() {
            Error::new(ErrorKind::Timeout, "it did not answer in time")
        } else {
            fault(error, url)
        };
        let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let hint = if is_loopback(url) {
            "Start the model's server (Ollama, or LM Studio's local server)."
        } else {
            "Check the network and the provider's base URL."
        };
        Error::new(kind, format!("Could not reach {} at {shown}: {message}", self.title))
            .hint(hint)
            .remedy(Remedy::TryAgain)
    }

    fn broken(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        Error::new(
            ErrorKind::Network,
            format!("the answer of {} broke off: {}", self.title, fault(error, &self.base).message),
        )
        .remedy(Remedy::TryAgain)
    }
}

fn reader(response: Response) -> impl AsyncBufRead + Send + Unpin {
    let mut size = 0;
    StreamReader::new(testpion_http::chunks(response).map_err(io::Error::other).map(move |chunk| {
        size += chunk.as_ref().map_or(0, |chunk| chunk.len());
        if size > LARGEST_ANSWER { Err(io::Error::other("it is larger than 64 MB")) } else { chunk }
    }))
}
