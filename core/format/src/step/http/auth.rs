//! The ways that a request proves who sends it.

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::lenient::{self, is_default};
use crate::workspace::Pairs;
use crate::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Auth {
    /// The auth of the nearest folder or the collection; none in a test file.
    #[default]
    Inherit,
    /// No credentials.
    None,
    /// Credentials in headers of your own.
    Headers {
        #[serde(default)]
        headers: Pairs,
    },
    /// A token in the Authorization header.
    #[serde(alias = "Bearer")]
    Bearer {
        #[serde(default, deserialize_with = "lenient::text")]
        token: String,
        /// The word before the token. Default: Bearer.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prefix: Option<String>,
    },
    /// A user name and password, sent with the request.
    #[serde(alias = "Basic")]
    Basic {
        #[serde(default, deserialize_with = "lenient::text")]
        username: String,
        #[serde(default, deserialize_with = "lenient::text")]
        password: String,
    },
    /// A user name and password, proven in answer to the server's challenge.
    #[serde(alias = "Digest")]
    Digest {
        #[serde(default, deserialize_with = "lenient::text")]
        username: String,
        #[serde(default, deserialize_with = "lenient::text")]
        password: String,
        /// The server's challenge, such as `realm="r", nonce="n"`, to answer without waiting for it.
        /// Its `algorithm` also serves where the server names none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        challenge: Option<String>,
        /// Takes a 401 as the response, and does not answer it.
        #[serde(default, rename = "disableRetryRequest", skip_serializing_if = "is_default")]
        disable_retry_request: bool,
    },
    /// A key in a header or a query parameter.
    #[serde(alias = "apikey", alias = "api-key")]
    ApiKey {
        /// The name of the header or parameter.
        #[serde(default, deserialize_with = "lenient::text")]
        key: String,
        #[serde(default, deserialize_with = "lenient::text")]
        value: String,
        #[serde(default, rename = "in")]
        place: ApiKeyPlace,
    },
    /// A JSON Web Token, signed for each request.
    Jwt(Jwt),
    /// A token from an OAuth 2 server.
    #[serde(rename = "oauth2")]
    OAuth2(Box<OAuth2>),
    /// AWS Signature Version 4.
    #[serde(rename = "awsv4")]
    AwsV4(AwsV4),
    /// An OAuth 1.0a signature.
    #[serde(rename = "oauth1")]
    OAuth1(Box<OAuth1>),
    /// A Hawk signature.
    Hawk(Box<Hawk>),
    /// A Windows account, proven with NTLM version 2.
    Ntlm(Ntlm),
    /// A token for Atlassian's service-to-service protocol.
    Asap(Box<Asap>),
    /// An Akamai EdgeGrid signature.
    #[serde(rename = "edgegrid")]
    EdgeGrid(Box<EdgeGrid>),
}

impl Auth {
    pub fn digest(username: String, password: String) -> Self {
        Self::Digest { username, password, challenge: None, disable_retry_request: false }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ApiKeyPlace {
    #[default]
    Header,
    Query,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Jwt {
    /// The shared secret for the HS algorithms, else a private key as PEM text.
    #[serde(deserialize_with = "lenient::text")]
    pub secret: String,
    /// The shared secret is written in base64.
    #[serde(skip_serializing_if = "is_default")]
    pub secret_is_base64: bool,
    /// The token's header besides `alg`, as JSON text or a map. Default: `{"typ": "JWT"}`.
    #[serde(deserialize_with = "lenient::any_text", skip_serializing_if = "is_default")]
    #[schemars(extend("type" = ["string", "object"]))]
    pub header: String,
    /// Sends the token in this query parameter, not in a header.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query_param: Option<String>,
    pub algorithm: JwtAlgorithm,
    /// The claims, as JSON text or a map.
    #[serde(deserialize_with = "lenient::any_text")]
    #[schemars(extend("type" = ["string", "object"]))]
    pub payload: String,
    /// Adds an `exp` claim this many seconds ahead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_in_sec: Option<i64>,
    /// The word before the token. Default: Bearer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
pub enum JwtAlgorithm {
    #[default]
    HS256,
    HS384,
    HS512,
    RS256,
    RS384,
    RS512,
    PS256,
    PS384,
    PS512,
    ES256,
    ES384,
    ES512,
}

impl JwtAlgorithm {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

    pub fn has_shared_secret(self) -> bool {
        matches!(self, Self::HS256 | Self::HS384 | Self::HS512)
    }
}

/// How to get a token from an OAuth 2 server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth2 {
    pub grant_type: GrantType,
    /// Where tokens are issued.
    pub token_url: String,
    /// Where the user signs in, for authorization_code.
    #[serde(skip_serializing_if = "is_default")]
    pub auth_url: String,
    #[serde(deserialize_with = "lenient::text")]
    pub client_id: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub client_secret: String,
    #[serde(skip_serializing_if = "is_default")]
    pub scope: String,
    #[serde(skip_serializing_if = "is_default")]
    pub audience: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub username: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub password: String,
    /// The loopback address that the browser returns to, for authorization_code.
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_uri: String,
    /// Whether authorization_code uses PKCE. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub use_pkce: Option<bool>,
    /// Where the client's id and secret go. Default: body.
    #[serde(skip_serializing_if = "is_default")]
    pub client_auth: ClientAuth,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum GrantType {
    #[default]
    ClientCredentials,
    Password,
    AuthorizationCode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClientAuth {
    #[default]
    Body,
    Header,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AwsV4 {
    pub access_key: String,
    pub secret_key: String,
    #[serde(skip_serializing_if = "is_default")]
    pub session_token: String,
    pub region: String,
    pub service: String,
    /// Sends the signature in the query, not in headers.
    #[serde(skip_serializing_if = "is_default")]
    pub add_auth_data_to_query: bool,
}

/// The keys of an OAuth 1.0a client and of its user, under the names that Postman has for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OAuth1 {
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub consumer_key: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub consumer_secret: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub token: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub token_secret: String,
    /// HMAC or RSA with -SHA1, -SHA256 or -SHA512, or PLAINTEXT. Default: HMAC-SHA1.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub signature_method: String,
    /// PEM text, for the RSA methods.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub private_key: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub callback: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub verifier: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub realm: String,
    /// Default: a new one for each request.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub nonce: String,
    /// In seconds. Default: now.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub timestamp: String,
    /// 1.0, to send `oauth_version`.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub version: String,
    /// With false, the signature goes into a form body, else the query. Default: true.
    #[serde(deserialize_with = "is_in_header", skip_serializing_if = "is_default")]
    #[serde(alias = "addTo")]
    #[schemars(extend("x-aliases" = ["addTo"]))]
    pub add_params_to_header: Option<bool>,
    /// Also signs a body that is not a form.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub include_body_hash: bool,
    /// Sends and signs `oauth_token` also when it is empty.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub add_empty_params_to_sign: bool,
    /// Leaves the values in the header without percent-encoding, for servers that do not decode them.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub disable_header_encoding: bool,
    /// What an import brought along besides.
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map,
}

/// TestPion writes `addTo: header` or `addTo: query`.
fn is_in_header<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(place) if place == "header" || place == "query" => Ok(Some(place == "header")),
        flag => Option::deserialize(flag).map_err(D::Error::custom),
    }
}

impl OAuth1 {
    /// The signature methods, the usual one first.
    pub const METHODS: [&str; 7] =
        ["HMAC-SHA1", "HMAC-SHA256", "HMAC-SHA512", "RSA-SHA1", "RSA-SHA256", "RSA-SHA512", "PLAINTEXT"];
}

/// The credentials of a Hawk client, under the names that Postman has for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Hawk {
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    #[serde(alias = "id")]
    #[schemars(extend("x-aliases" = ["id"]))]
    pub auth_id: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    #[serde(alias = "key")]
    #[schemars(extend("x-aliases" = ["key"]))]
    pub auth_key: String,
    /// sha1, sha256, sha384 or sha512. Default: sha256.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub algorithm: String,
    /// Sent as `ext`.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    #[serde(alias = "ext")]
    #[schemars(extend("x-aliases" = ["ext"]))]
    pub extra_data: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub app: String,
    /// Sent as `dlg`.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    #[serde(alias = "dlg")]
    #[schemars(extend("x-aliases" = ["dlg"]))]
    pub delegation: String,
    /// Default: a new one for each request.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub nonce: String,
    /// In seconds. Default: now.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub timestamp: String,
    /// Also signs the body.
    #[serde(deserialize_with = "lenient::or_default", skip_serializing_if = "is_default")]
    pub include_payload_hash: bool,
}

/// What an ASAP token is made of, under the names that Postman has for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Asap {
    /// Default: RS256.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alg: Option<JwtAlgorithm>,
    /// PEM text, or a `data:application/pkcs8` URI.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub private_key: String,
    /// The id of that key.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub kid: String,
    /// The service that sends the request.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub iss: String,
    /// The service that receives it.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub aud: String,
    /// On whose behalf. Default: `iss`.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub sub: String,
    /// For how many seconds the token holds. Default: 3600.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub exp: String,
    /// More claims, as JSON text or a map.
    #[serde(deserialize_with = "lenient::any_text", skip_serializing_if = "is_default")]
    #[schemars(extend("type" = ["string", "object"]))]
    pub claims: String,
}

impl Asap {
    pub const USUAL_ALGORITHM: JwtAlgorithm = JwtAlgorithm::RS256;
}

/// The credentials of an Akamai API client, under the names that Postman has for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EdgeGrid {
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub access_token: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub client_token: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub client_secret: String,
    /// The address whose host is signed. Default: the request's.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    #[serde(rename = "baseURL")]
    pub base_url: String,
    /// Their names, with commas between.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub headers_to_sign: String,
    /// How many bytes of a POST's body are signed. Default: 131072.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub max_body_size: String,
    /// Default: a new one for each request.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub nonce: String,
    /// As 20240131T12:00:00+0000. Default: now.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub timestamp: String,
}

/// A Windows account.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Ntlm {
    /// May name its domain, as `DOMAIN\user` or `user@domain`.
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub username: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub password: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub domain: String,
    #[serde(deserialize_with = "lenient::text", skip_serializing_if = "is_default")]
    pub workstation: String,
    /// Takes a 401 as the response, and does not answer it.
    #[serde(skip_serializing_if = "is_default")]
    pub disable_retry_request: bool,
}
