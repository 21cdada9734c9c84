//! The form of each kind of auth.

use std::mem::discriminant;

use egui::Ui;
use testpion_format::step::http::{
    ApiKeyPlace, Asap, Auth, AwsV4, ClientAuth, GrantType, Jwt, JwtAlgorithm, OAuth1, OAuth2,
};
use testpion_kit::{self as kit, Field, KnownVariables, PairsTable};

fn kinds() -> [(Auth, &'static str); 15] {
    let text = String::new;
    [
        (Auth::Inherit, "Inherit"),
        (Auth::None, "No auth"),
        (Auth::Bearer { token: text(), prefix: None }, "Bearer token"),
        (Auth::Basic { username: text(), password: text() }, "Basic"),
        (Auth::digest(text(), text()), "Digest"),
        (Auth::ApiKey { key: text(), value: text(), place: ApiKeyPlace::Header }, "API key"),
        (Auth::OAuth2(Box::default()), "OAuth 2"),
        (Auth::Jwt(Jwt::default()), "Signed JWT"),
        (Auth::AwsV4(AwsV4::default()), "AWS Signature 4"),
        (Auth::OAuth1(Box::default()), "OAuth 1"),
        (Auth::Hawk(Box::default()), "Hawk"),
        (Auth::Ntlm(Default::default()), "NTLM"),
        (Auth::Asap(Box::default()), "Atlassian ASAP"),
        (Auth::EdgeGrid(Box::default()), "Akamai EdgeGrid"),
        (Auth::Headers { headers: Default::default() }, "Headers of your own"),
    ]
}

const PLACES: [(ApiKeyPlace, &str); 2] =
    [(ApiKeyPlace::Header, "A header"), (ApiKeyPlace::Query, "The query")];

struct Form<'a> {
    ui: &'a mut Ui,
    known: &'a KnownVariables,
}

impl Form<'_> {
    fn text(&mut self, label: &str, value: &mut String) {
        kit::form_row(self.ui, label, |ui| Field::new(label, value).mono().variables(self.known).show(ui));
    }

    fn optional(&mut self, label: &str, hint: &str, value: &mut Option<String>) {
        kit::form_row(self.ui, label, |ui| kit::optional_field(ui, label, hint, value, self.known));
    }

    fn secret(&mut self, label: &str, value: &mut String) {
        kit::form_row(self.ui, label, |ui| kit::secret_field(ui, label, value, self.known));
    }

    fn switch(&mut self, label: &str, value: &mut bool) {
        kit::form_row(self.ui, "", |ui| kit::checkbox(ui, value, label));
    }

    fn choice<T: Clone + PartialEq>(&mut self, label: &str, value: &mut T, choices: &[(T, &str)]) {
        kit::form_row(self.ui, label, |ui| {
            if ui.available_width() < 130.0 * choices.len() as f32 {
                kit::select(ui, label, value, choices)
            } else {
                kit::segmented(ui, value, choices)
            }
        });
    }
}

fn position(auth: &Auth) -> Option<usize> {
    kinds().iter().position(|(kind, _)| discriminant(kind) == discriminant(auth))
}

/// The name of an auth that is inherited.
pub fn auth_kind(auth: &Auth) -> &'static str {
    position(auth).map_or("", |index| kinds()[index.max(1)].1)
}

/// `can_inherit` is false for what has nothing above it, such as a collection.
pub fn auth_form(ui: &mut Ui, auth: &mut Auth, can_inherit: bool, known: &KnownVariables) {
    ui.set_max_width(ui.available_width().min(720.0));
    let kinds = kinds();
    let first = usize::from(!can_inherit);
    let choices: Vec<_> = (first..kinds.len()).map(|index| (Some(index), kinds[index].1)).collect();
    let mut chosen = position(auth).map(|index| index.max(first));
    if kit::form_row(ui, "Type", |ui| kit::select(ui, "Auth type", &mut chosen, &choices))
        && let Some(index) = chosen
    {
        *auth = kinds[index].0.clone();
    }
    let mut form = Form { ui, known };
    match auth {
        Auth::Inherit | Auth::None => {}
        Auth::Bearer { token, prefix } => {
            form.secret("Token", token);
            form.optional("Prefix", "Bearer", prefix);
        }
        Auth::Basic { username, password } | Auth::Digest { username, password, .. } => {
            form.text("User name", username);
            form.secret("Password", password);
        }
        Auth::ApiKey { key, value, place } => {
            form.text("Key name", key);
            form.secret("Key", value);
            form.choice("Send it in", place, &PLACES);
        }
        Auth::OAuth2(oauth) => oauth2(&mut form, oauth),
        Auth::Jwt(jwt) => {
            let algorithms: Vec<(_, &str)> =
                JwtAlgorithm::ALL.iter().map(|&known| (known, known.into())).collect();
            kit::form_row(form.ui, "Algorithm", |ui| {
                kit::select(ui, "Algorithm", &mut jwt.algorithm, &algorithms)
            });
            form.secret("Signing key", &mut jwt.secret);
            if jwt.algorithm.has_shared_secret() {
                form.switch("The key is in base64", &mut jwt.secret_is_base64);
            }
            form.text("Header, as JSON", &mut jwt.header);
            form.text("Claims, as JSON", &mut jwt.payload);
            form.optional("Prefix", "Bearer", &mut jwt.prefix);
            form.optional("Query parameter", "None: a header", &mut jwt.query_param);
            let label = "Seconds until it expires";
            kit::form_row(ui, label, |ui| kit::number_field(ui, label, "Never", &mut jwt.expires_in_sec));
        }
        Auth::AwsV4(aws) => {
            form.text("Access key", &mut aws.access_key);
            form.secret("Secret key", &mut aws.secret_key);
            form.secret("Session token", &mut aws.session_token);
            form.text("Region", &mut aws.region);
            form.text("Service", &mut aws.service);
            form.switch("Send the signature in the query", &mut aws.add_auth_data_to_query);
        }
        Auth::Headers { headers } => {
            PairsTable::new("Auth header", headers).variables(known).show(ui);
        }
        Auth::OAuth1(keys) => oauth1(&mut form, keys),
        Auth::Hawk(keys) => {
            form.text("Id", &mut keys.auth_id);
            form.secret("Key", &mut keys.auth_key);
            form.text("Extra data", &mut keys.extra_data);
            form.text("App", &mut keys.app);
            form.text("Delegation", &mut keys.delegation);
            form.switch("Sign the body too", &mut keys.include_payload_hash);
        }
        Auth::Asap(token) => asap(&mut form, token),
        Auth::EdgeGrid(keys) => {
            form.secret("Access token", &mut keys.access_token);
            form.secret("Client token", &mut keys.client_token);
            form.secret("Client secret", &mut keys.client_secret);
            form.text("Headers to sign", &mut keys.headers_to_sign);
        }
        Auth::Ntlm(account) => {
            form.text("User name", &mut account.username);
            form.secret("Password", &mut account.password);
            form.text("Domain", &mut account.domain);
            form.text("Workstation", &mut account.workstation);
        }
    }
}

fn asap(form: &mut Form<'_>, token: &mut Asap) {
    let with_keys = JwtAlgorithm::ALL.iter().filter(|known| !known.has_shared_secret());
    let algorithms: Vec<(_, &str)> = with_keys.map(|&known| (known, known.into())).collect();
    let mut algorithm = token.alg.unwrap_or(Asap::USUAL_ALGORITHM);
    if kit::form_row(form.ui, "Algorithm", |ui| kit::select(ui, "Algorithm", &mut algorithm, &algorithms)) {
        token.alg = Some(algorithm);
    }
    form.secret("Private key", &mut token.private_key);
    form.text("Key id", &mut token.kid);
    form.text("Issuer", &mut token.iss);
    form.text("Audience", &mut token.aud);
    form.text("Subject", &mut token.sub);
    form.text("Seconds until it expires", &mut token.exp);
    form.text("More claims, as JSON", &mut token.claims);
}

fn oauth1(form: &mut Form<'_>, keys: &mut OAuth1) {
    let methods = OAuth1::METHODS.map(|name| (name.to_owned(), name));
    let mut method =
        Some(keys.signature_method.clone()).filter(|name| !name.is_empty()).unwrap_or(methods[0].0.clone());
    if kit::form_row(form.ui, "Signature", |ui| kit::select(ui, "Signature", &mut method, &methods)) {
        keys.signature_method = method;
    }
    form.text("Consumer key", &mut keys.consumer_key);
    if keys.signature_method.starts_with("RSA") {
        form.secret("Private key", &mut keys.private_key);
    } else {
        form.secret("Consumer secret", &mut keys.consumer_secret);
        form.secret("Token secret", &mut keys.token_secret);
    }
    form.secret("Token", &mut keys.token);
    form.text("Callback", &mut keys.callback);
    form.text("Verifier", &mut keys.verifier);
    form.text("Realm", &mut keys.realm);
    kit::form_row(form.ui, "", |ui| on_by_default(ui, &mut keys.add_params_to_header, "Send it in a header"));
    form.switch("Sign the body too", &mut keys.include_body_hash);
}

fn oauth2(form: &mut Form<'_>, oauth: &mut OAuth2) {
    let grants = [
        (GrantType::ClientCredentials, "Client credentials"),
        (GrantType::AuthorizationCode, "Authorization code"),
        (GrantType::Password, "Password"),
    ];
    form.choice("Grant", &mut oauth.grant_type, &grants);
    form.text("Token URL", &mut oauth.token_url);
    form.text("Client id", &mut oauth.client_id);
    form.secret("Client secret", &mut oauth.client_secret);
    match oauth.grant_type {
        GrantType::ClientCredentials => {}
        GrantType::Password => {
            form.text("User name", &mut oauth.username);
            form.secret("Password", &mut oauth.password);
        }
        GrantType::AuthorizationCode => {
            form.text("Sign-in URL", &mut oauth.auth_url);
            form.text("Redirect URI", &mut oauth.redirect_uri);
            kit::form_row(form.ui, "", |ui| on_by_default(ui, &mut oauth.use_pkce, "Use PKCE"));
        }
    }
    form.text("Scope", &mut oauth.scope);
    form.text("Audience", &mut oauth.audience);
    let places = [(ClientAuth::Body, "The body"), (ClientAuth::Header, "A Basic header")];
    form.choice("Client credentials in", &mut oauth.client_auth, &places);
}

/// For a setting that is left out of the file while it is on.
pub fn on_by_default(ui: &mut Ui, setting: &mut Option<bool>, label: &str) {
    let mut is_on = setting.unwrap_or(true);
    if kit::checkbox(ui, &mut is_on, label).changed() {
        *setting = (!is_on).then_some(false);
    }
}
