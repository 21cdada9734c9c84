//! Auth as Postman writes it, in collections and in `sendRequest`: `{ type: x, x: [{ key, value }] }`.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::lenient::into_text;
use crate::step::http::{ApiKeyPlace, Auth, AwsV4, ClientAuth, GrantType, Jwt, JwtAlgorithm, OAuth1, OAuth2};
use crate::{Error, ErrorKind, Map, Result, Value};

const DIGEST_CHALLENGE: [&str; 7] =
    ["realm", "nonce", "algorithm", "qop", "opaque", "clientNonce", "nonceCount"];

/// For the kinds whose keys here are Postman's.
fn same_keys<T: DeserializeOwned>(kind: &str, values: &Map) -> Result<T> {
    let given =
        values.iter().filter(|(_, value)| **value != "").map(|(key, value)| (key.clone(), value.clone()));
    serde_json::from_value(given.collect()).map_err(|error| Error::parse(format!("{kind} auth: {error}")))
}

pub fn read(auth: &Value) -> Result<Auth> {
    let Some(kind) = auth["type"].as_str() else { return Ok(Auth::Inherit) };
    // Version 2.0 of the format has a map where 2.1 has a list.
    let values: Map = match &auth[kind] {
        Value::Array(list) => {
            list.iter().map(|pair| (into_text(pair["key"].clone()), pair["value"].clone())).collect()
        }
        other => other.as_object().cloned().unwrap_or_default(),
    };
    let text = |key: &str| values.get(key).cloned().map(into_text).unwrap_or_default();
    let is_on = |key: &str| text(key) == "true";
    let prefix = || {
        let written = values.get("headerPrefix").and_then(Value::as_str).map(str::trim);
        written.filter(|prefix| *prefix != "Bearer").map(str::to_owned)
    };
    let text_or =
        |key: &str, default: &str| Some(text(key)).filter(|text| !text.is_empty()).unwrap_or(default.into());
    let unsupported = |what: String| Error::new(ErrorKind::Unsupported, format!("{what} is not supported"));
    Ok(match kind {
        "inherit" => Auth::Inherit,
        "noauth" => Auth::None,
        "bearer" => Auth::Bearer { token: text("token"), prefix: None },
        "basic" => Auth::Basic { username: text("username"), password: text("password") },
        "digest" => {
            let given = DIGEST_CHALLENGE.iter().filter(|key| !text(key).is_empty());
            let challenge =
                given.map(|key| format!("{key}=\"{}\"", text(key))).collect::<Vec<_>>().join(", ");
            let is_known = !text("realm").is_empty() && !text("nonce").is_empty();
            let has_own_algorithm = text_or("algorithm", "MD5") != "MD5";
            Auth::Digest {
                username: text("username"),
                password: text("password"),
                challenge: (is_known || has_own_algorithm).then_some(challenge),
                disable_retry_request: is_on("disableRetryRequest"),
            }
        }
        "apikey" => {
            let place = if text("in") == "query" { ApiKeyPlace::Query } else { ApiKeyPlace::Header };
            Auth::ApiKey { key: text("key"), value: text("value"), place }
        }
        "awsv4" => Auth::AwsV4(AwsV4 {
            access_key: text("accessKey"),
            secret_key: text("secretKey"),
            session_token: text("sessionToken"),
            region: text_or("region", "us-east-1"),
            service: text_or("service", "execute-api"),
            add_auth_data_to_query: is_on("addAuthDataToQuery"),
        }),
        "jwt" if values.get("algorithm").is_some_and(|name| name == "") => {
            return Err(Error::config("JWT auth needs an algorithm"));
        }
        "jwt" => {
            let algorithm = JwtAlgorithm::deserialize(json!(text_or("algorithm", "HS256")))
                .map_err(|_| unsupported(format!("JWT auth with {}", text("algorithm"))))?;
            Auth::Jwt(Jwt {
                secret: text(if algorithm.has_shared_secret() { "secret" } else { "privateKey" }),
                secret_is_base64: is_on("isSecretBase64Encoded"),
                algorithm,
                header: text_or("header", "{}"),
                payload: text("payload"),
                expires_in_sec: None,
                prefix: prefix(),
                query_param: (text("addTokenTo") == "queryParam").then(|| text_or("queryParamKey", "token")),
            })
        }
        // Newman never fetches a token: it sends the one that was saved.
        "oauth2" if !text("accessToken").is_empty() && text("addTokenTo") == "queryParams" => {
            Auth::ApiKey { key: "access_token".into(), value: text("accessToken"), place: ApiKeyPlace::Query }
        }
        "oauth2" if !text("accessToken").is_empty() => {
            Auth::Bearer { token: text("accessToken"), prefix: prefix() }
        }
        "oauth2" if text("accessTokenUrl").is_empty() => Auth::None,
        "oauth2" => Auth::OAuth2(Box::new(OAuth2 {
            grant_type: match text("grant_type").as_str() {
                "client_credentials" => GrantType::ClientCredentials,
                "password_credentials" => GrantType::Password,
                "implicit" => return Err(unsupported("the implicit OAuth 2 grant".into())),
                _ => GrantType::AuthorizationCode,
            },
            token_url: text("accessTokenUrl"),
            auth_url: text("authUrl"),
            client_id: text("clientId"),
            client_secret: text("clientSecret"),
            scope: text("scope"),
            username: text("username"),
            password: text("password"),
            client_auth: if text("client_authentication") == "body" {
                ClientAuth::Body
            } else {
                ClientAuth::Header
            },
            ..OAuth2::default()
        })),
        "oauth1" => {
            let add_params_to_header = Some(is_on("addParamsToHeader"));
            Auth::OAuth1(Box::new(OAuth1 { add_params_to_header, ..same_keys(kind, &values)? }))
        }
        "hawk" => Auth::Hawk(same_keys(kind, &values)?),
        "ntlm" => Auth::Ntlm(same_keys(kind, &values)?),
        "asap" => Auth::Asap(same_keys(kind, &values)?),
        "edgegrid" => {
            let mut values = values.clone();
            if let Some(Value::Array(names)) = values.get("headersToSign") {
                values["headersToSign"] =
                    names.iter().cloned().map(into_text).collect::<Vec<_>>().join(",").into();
            }
            Auth::EdgeGrid(same_keys(kind, &values)?)
        }
        other => return Err(unsupported(format!("{other} auth"))),
    })
}

/// Nothing for `inherit`, and for `headers`, which Postman has as plain headers.
pub fn write(auth: &Auth) -> Option<Value> {
    let (kind, values) = match auth {
        Auth::Inherit | Auth::Headers { .. } => return None,
        Auth::None => return Some(json!({"type": "noauth"})),
        Auth::Bearer { token, prefix: None } => ("bearer", json!({"token": token})),
        Auth::Bearer { token, prefix: Some(prefix) } => {
            ("apikey", json!({"key": "Authorization", "value": format!("{prefix} {token}").trim_start()}))
        }
        Auth::Basic { username, password } => ("basic", json!({"username": username, "password": password})),
        Auth::Digest { username, password, challenge, disable_retry_request } => {
            let mut values = json!({"username": username, "password": password});
            if *disable_retry_request {
                values["disableRetryRequest"] = true.into();
            }
            for key in DIGEST_CHALLENGE {
                let after =
                    challenge.as_ref().and_then(|challenge| challenge.split_once(&format!("{key}=\"")));
                if let Some((value, _)) = after.and_then(|(_, after)| after.split_once('"')) {
                    values[key] = value.into();
                }
            }
            ("digest", values)
        }
        Auth::ApiKey { key, value, place } => ("apikey", json!({"key": key, "value": value, "in": place})),
        Auth::AwsV4(keys) => ("awsv4", json!(keys)),
        Auth::Jwt(jwt) => {
            let prefix = jwt.prefix.as_deref().unwrap_or("Bearer");
            let key = if jwt.algorithm.has_shared_secret() { "secret" } else { "privateKey" };
            let header = if jwt.header.is_empty() { r#"{"typ":"JWT"}"# } else { &jwt.header };
            let place = if jwt.query_param.is_some() { "queryParam" } else { "header" };
            let values = json!({key: jwt.secret, "isSecretBase64Encoded": jwt.secret_is_base64,
                "algorithm": jwt.algorithm, "header": header, "payload": jwt.payload, "headerPrefix": prefix,
                "addTokenTo": place, "queryParamKey": jwt.query_param.as_deref().unwrap_or("token")});
            ("jwt", values)
        }
        Auth::OAuth2(oauth) => {
            let grant = match oauth.grant_type {
                GrantType::ClientCredentials => "client_credentials",
                GrantType::Password => "password_credentials",
                GrantType::AuthorizationCode => "authorization_code_with_pkce",
            };
            let values = json!({"grant_type": grant, "accessTokenUrl": oauth.token_url, "authUrl": oauth.auth_url,
                "clientId": oauth.client_id, "clientSecret": oauth.client_secret, "scope": oauth.scope,
                "username": oauth.username, "password": oauth.password, "client_authentication": oauth.client_auth});
            ("oauth2", values)
        }
        Auth::OAuth1(keys) => {
            let mut values = json!(keys);
            values["addParamsToHeader"] = keys.add_params_to_header.unwrap_or(true).into();
            ("oauth1", values)
        }
        Auth::Hawk(keys) => ("hawk", json!(keys)),
        Auth::Ntlm(account) => ("ntlm", json!(account)),
        Auth::Asap(token) => ("asap", json!(token)),
        Auth::EdgeGrid(keys) => ("edgegrid", json!(keys)),
    };
    let pair = |(key, value): (&String, &Value)| json!({"key": key, "value": value, "type": if value.is_boolean() { "boolean" } else { "string" }});
    Some(json!({"type": kind, kind: values.as_object()?.iter().map(pair).collect::<Value>()}))
}
