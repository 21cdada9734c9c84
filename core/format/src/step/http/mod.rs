//! An HTTP request as test files and collections write it, before its variables are filled in.

mod auth;
mod body;
mod tls_versions;

pub use auth::{
    ApiKeyPlace, Asap, Auth, AwsV4, ClientAuth, EdgeGrid, GrantType, Hawk, Jwt, JwtAlgorithm, Ntlm, OAuth1,
    OAuth2,
};
pub use body::{Body, Part, PartKind, TextKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use tls_versions::TlsVersions;

use super::{Action, StepType, read_keys};
use crate::duration::Millis;
use crate::lenient::{self, is_default};
use crate::workspace::Pairs;
use crate::{Error, Map, Result, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpRequest {
    /// GET, POST, PUT, PATCH, DELETE or any other method. Default: GET.
    #[schemars(example = &"GET", example = &"POST", example = &"PUT", example = &"PATCH", example = &"DELETE")]
    pub method: String,
    /// The address, usually starting with {{baseUrl}}.
    #[serde(deserialize_with = "lenient::text")]
    pub url: String,
    /// Query parameters, added to the URL.
    #[serde(skip_serializing_if = "is_default")]
    pub params: Pairs,
    /// Values for the `:name` segments of the URL's path.
    #[serde(skip_serializing_if = "is_default")]
    pub path_variables: Pairs,
    /// Request headers.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// Cookies to send, besides those in the run's jar.
    #[serde(skip_serializing_if = "is_default")]
    pub cookies: Pairs,
    /// How the request proves who sends it.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub auth: Auth,
    /// Text, a map or list to send as JSON, or a typed body such as a form or a file.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Body,
    /// A value to send as JSON, whatever its shape. The loader moves it to `body`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Value>,
    /// Redirects, TLS, proxy and other transport options.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub settings: Settings,
    /// From a test file. In a collection, as in Postman, variables go into the URL unescaped.
    #[serde(skip)]
    pub is_native: bool,
    /// Equal for the requests of a collection that share one auth, and so its Digest challenge.
    #[serde(skip)]
    pub auth_owner: Option<usize>,
}

impl Default for HttpRequest {
    fn default() -> Self {
        Self {
            method: "GET".to_owned(),
            url: String::new(),
            params: Pairs::default(),
            path_variables: Pairs::default(),
            headers: Pairs::default(),
            cookies: Pairs::default(),
            auth: Auth::default(),
            body: Body::default(),
            json: None,
            settings: Settings::default(),
            is_native: false,
            auth_owner: None,
        }
    }
}

/// Whether `pruneBody` leaves out the body of a request with this method.
pub fn is_pruned(method: &str) -> bool {
    ["GET", "HEAD", "COPY", "PURGE", "UNLOCK"].iter().any(|bare| bare.eq_ignore_ascii_case(method))
}

/// Whether requests of this method only read, so that the production guard lets them through.
pub fn is_read_only(method: &str) -> bool {
    ["GET", "HEAD", "OPTIONS", "TRACE", "QUERY"].iter().any(|safe| safe.eq_ignore_ascii_case(method))
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// How long the request may take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<Millis>,
    /// Whether to follow redirects. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_redirects: Option<bool>,
    /// The most redirects to follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_redirects: Option<u32>,
    /// Whether the method and body stay after a 301, 302 or 303. Default: as in a browser, or in a collection false.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(alias = "followOriginalMethod")]
    #[schemars(extend("x-aliases" = ["followOriginalMethod"]))]
    pub redirect_keeps_method: Option<bool>,
    /// Sends the Authorization header on to another origin too.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(alias = "followAuthorizationHeader")]
    #[schemars(extend("x-aliases" = ["followAuthorizationHeader"]))]
    pub redirect_keeps_authorization: bool,
    /// Whether a redirect adds a Referer header. Default: only in a collection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redirect_adds_referer: Option<bool>,
    /// Accepts any TLS certificate.
    #[serde(skip_serializing_if = "is_default")]
    pub insecure: bool,
    /// The URL of a proxy for this request.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub proxy: Option<String>,
    /// A client certificate, or a certificate authority of your own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_cert: Option<ClientCert>,
    /// How often to send the request again after a network fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
    /// The pause before such a retry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_delay_ms: Option<Millis>,
    /// Sends no body with GET, HEAD, COPY, PURGE or UNLOCK, as older Postman requests do. Scripts still see it.
    #[serde(skip_serializing_if = "is_default")]
    pub prune_body: bool,
    /// Whether never to use HTTP/2. Default: only in a Postman file that is run as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http1_only: Option<bool>,
    /// The oldest TLS to accept, such as TLSv1.3.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub tls_min_version: Option<String>,
    /// The newest TLS to offer, such as TLSv1.2.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub tls_max_version: Option<String>,
    /// The ciphers to offer, by OpenSSL's names with a colon between them.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub ciphers: Option<String>,
    /// Whether to percent-encode more of the URL and its parameters than HTTP needs. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encode_url: Option<bool>,
    /// Neither sends nor keeps the cookies of the run's jar.
    #[serde(skip_serializing_if = "is_default")]
    pub disable_cookie_jar: bool,
    /// Headers to leave out of those that are added for you: User-Agent, Accept, Accept-Encoding, Content-Type,
    /// Content-Length, Host.
    #[serde(skip_serializing_if = "is_default")]
    pub without_headers: Vec<String>,
    /// Keys that we do not know, kept for writing back.
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map,
}

/// Whether a client certificate's file is in that format, and not in PEM.
pub fn is_pfx(certificate: &std::path::Path) -> bool {
    certificate
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("pfx") || ending.eq_ignore_ascii_case("p12"))
}

/// The names in a value of [`Settings::ciphers`].
pub fn cipher_names(list: &str) -> impl Iterator<Item = &str> {
    list.split([':', ',', ' '])
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientCert {
    /// A PEM file with the client's certificate, or a .pfx or .p12 file that has its key too.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub cert_path: Option<String>,
    /// A PEM file with its private key.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub key_path: Option<String>,
    /// What opens that key.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub passphrase: String,
    /// A PEM file with certificate authorities to trust, besides the system's.
    #[serde(deserialize_with = "lenient::optional_text", skip_serializing_if = "Option::is_none")]
    pub ca_path: Option<String>,
}

fn read(keys: &Value) -> Result<Action> {
    let mut request = HttpRequest { is_native: true, ..read_keys(keys)? };
    if request.url.trim().is_empty() {
        return Err(Error::parse("a request needs a `url`"));
    }
    if let Some(json) = request.json.take() {
        request.body = Body::json(json);
    }
    Ok(Action::Http(Box::new(request)))
}

pub(super) const TYPES: &[StepType] = &[
    StepType {
        name: "http",
        aliases: &["rest"],
        title: "HTTP request",
        help: "Sends an HTTP request and checks the response.",
        example: "method: GET\nurl: \"{{baseUrl}}/\"\nassertions:\n  - { type: status, expected: 200 }",
        key_aliases: &[("query", "params")],
        schema: HttpRequest::json_schema,
        read,
    },
    StepType {
        name: "wait",
        aliases: &[],
        title: "Wait until",
        help: "Sends an HTTP request again and again until an expression is true.",
        example: "url: \"{{baseUrl}}/\"\nuntil: { if: status == 200, every: 1s, timeout: 30s }",
        key_aliases: &[("query", "params")],
        schema: HttpRequest::json_schema,
        read,
    },
];

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_testpion_saved_is_followed() {
        let read = |request: Value| serde_json::from_str::<HttpRequest>(&request.to_string()).unwrap();
        let hawk = read(json!({"auth": {"type": "hawk", "id": "i", "key": "k", "ext": "e"}})).auth;
        assert_eq!(json!(hawk), json!({"type": "hawk", "authId": "i", "authKey": "k", "extraData": "e"}));
        let oauth1 = read(json!({"auth": {"type": "oauth1", "addTo": "query"}})).auth;
        assert_eq!(json!(oauth1)["addParamsToHeader"], false);

        let settings = |settings: Value| read(json!({"settings": settings})).settings;
        let usual =
            settings(json!({"followOriginalMethod": true, "tlsMinVersion": "TLSv1.2", "maxRedirects": 2}));
        assert_eq!((usual.redirect_keeps_method, usual.max_redirects), (Some(true), Some(2)));
        assert!(json!(usual)["tlsMinVersion"] == "TLSv1.2");
    }
}
