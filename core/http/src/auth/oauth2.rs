//! Gets OAuth 2 tokens, and keeps each until it expires or is refused.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use testpion_format::step::DEFAULT_TIMEOUT;
use testpion_format::step::http::{ClientAuth, GrantType, OAuth2, Settings};
use testpion_format::{Error, ErrorKind, Result, Value, template};

use super::code_flow::{self, Browser};
use super::{Proof, authorize, basic};
use crate::body::{FORM, form};
use crate::prepare::{Message, OUR_AGENT, Prepared, encoded, parse_url};
use crate::transport::Route;
use crate::{Client, Jar};

/// Reached only when data rows each sign in as someone else.
const MAX_TOKENS: usize = 10_000;

struct Token {
    access: String,
    refresh: Option<String>,
    renew_at: Option<Instant>,
}

/// Locked while a token is fetched, so that steps that start together fetch one.
type Slot = Arc<tokio::sync::Mutex<Option<Token>>>;
type Slots = Mutex<HashMap<OAuth2, Slot>>;

/// A person signs in once, not once for each run.
static SIGNED_IN: LazyLock<Slots> = LazyLock::new(Slots::default);

pub(crate) struct Tokens {
    slots: Slots,
    browser: Option<Browser>,
}

impl Tokens {
    pub fn new(browser: Option<Browser>) -> Self {
        Self { slots: Slots::default(), browser }
    }

    /// Does beforehand the part of a grant that needs a person.
    pub async fn sign_in(&self, client: &Client, grant: &OAuth2, route: &Route) -> Result<()> {
        if grant.grant_type == GrantType::AuthorizationCode {
            self.get(client, grant, route, None).await?;
        }
        Ok(())
    }

    /// A token other than `refused`, and whether it was kept from earlier.
    pub async fn get(
        &self,
        client: &Client,
        grant: &OAuth2,
        route: &Route,
        refused: Option<&str>,
    ) -> Result<(String, bool)> {
        let slot = {
            let mut slots =
                if grant.grant_type == GrantType::AuthorizationCode { &*SIGNED_IN } else { &self.slots }
                    .lock();
            if slots.len() == MAX_TOKENS {
                slots.clear();
            }
            slots.entry(grant.clone()).or_default().clone()
        };
        let mut slot = slot.lock().await;
        let is_good = |token: &&Token| {
            refused != Some(&token.access) && token.renew_at.is_none_or(|at| Instant::now() < at)
        };
        if let Some(token) = slot.as_ref().filter(is_good) {
            return Ok((token.access.clone(), true));
        }
        let mut renewed = None;
        if let Some(refresh) = slot.take().and_then(|token| token.refresh) {
            let fields = vec![("grant_type", "refresh_token".to_owned()), ("refresh_token", refresh.clone())];
            let token = request_token(client, grant, route, fields).await.ok();
            renewed = token.map(|token| Token { refresh: token.refresh.or(Some(refresh)), ..token });
        }
        let token = match renewed {
            Some(token) => token,
            None => request_token(client, grant, route, self.grant_fields(grant).await?).await?,
        };
        Ok((slot.insert(token).access.clone(), false))
    }

    async fn grant_fields(&self, grant: &OAuth2) -> Result<Vec<(&'static str, String)>> {
        let mut fields = vec![("grant_type", <&str>::from(grant.grant_type).to_owned())];
        match grant.grant_type {
            GrantType::AuthorizationCode => {
                fields.extend(code_flow::authorize(grant, self.browser.as_ref()).await?);
                return Ok(fields);
            }
            GrantType::Password => {
                fields.extend([("username", grant.username.clone()), ("password", grant.password.clone())])
            }
            GrantType::ClientCredentials => {}
        }
        fields.extend([("scope", grant.scope.clone()), ("audience", grant.audience.clone())]);
        Ok(fields)
    }
}

async fn request_token(
    client: &Client,
    grant: &OAuth2,
    route: &Route,
    mut fields: Vec<(&str, String)>,
) -> Result<Token> {
    let url = parse_url(&grant.token_url).map_err(|error| error.context("tokenUrl"))?;
    let mut message = Message::new(Method::POST, url);
    for (name, value) in [(CONTENT_TYPE, FORM), (ACCEPT, "application/json"), (USER_AGENT, OUR_AGENT)] {
        message.headers.insert(name, HeaderValue::from_static(value));
    }
    match grant.client_auth {
        ClientAuth::Body => fields
            .extend([("client_id", grant.client_id.clone()), ("client_secret", grant.client_secret.clone())]),
        ClientAuth::Header => {
            let credentials =
                basic(&encoded(&grant.client_id).to_string(), &encoded(&grant.client_secret).to_string());
            authorize(&mut message, &format!("Basic {credentials}"))?;
        }
    }
    message.body = form(fields.into_iter().filter(|(_, value)| !value.is_empty())).into();
    let request = Prepared {
        message,
        proof: Proof::None,
        route: Route { version: None, ..route.clone() },
        // A redirect would carry the client's secret along in the body.
        settings: Settings { follow_redirects: Some(false), ..Settings::default() },
        secrets: Vec::new(),
        variable_secrets: Vec::new(),
    };
    let answer = send(client, request).await.map_err(|error| error.context("cannot get an OAuth 2 token"))?;
    let body = answer.body.to_value().unwrap_or_default();
    let text = |key: &str| {
        body.get(key)
            .filter(|value| !value.is_null())
            .map(|value: &Value| template::display(value).into_owned())
    };
    let (Some(access), ..300) = (text("access_token"), answer.status) else {
        let why: Vec<_> = ["error", "error_description"].into_iter().filter_map(text).collect();
        let why = if why.is_empty() { "no access_token".to_owned() } else { why.join(": ") };
        let other = if grant.client_auth == ClientAuth::Body { "header" } else { "body" };
        return Err(Error::new(
            ErrorKind::Auth,
            format!("the OAuth 2 server answered {} with {why}", answer.status),
        )
        .hint(format!("check tokenUrl and the credentials; some servers need `clientAuth: {other}`")));
    };
    // Renewed early, so that it does not expire on the way.
    let lifetime = text("expires_in")
        .and_then(|seconds| Duration::try_from_secs_f64(seconds.parse::<f64>().ok()? * 0.9).ok());
    Ok(Token {
        access,
        refresh: text("refresh_token"),
        renew_at: lifetime.and_then(|time| Instant::now().checked_add(time)),
    })
}

/// Boxed, because sending a request is what asks for a token.
fn send(
    client: &Client,
    request: Prepared,
) -> std::pin::Pin<Box<dyn Future<Output = Result<testpion_checks::Subject>> + Send + '_>> {
    Box::pin(async move { client.send(request, &Jar::default(), DEFAULT_TIMEOUT.into()).await.subject })
}
