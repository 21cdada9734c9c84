//! An API of private notes, as `notes.yaml` describes it, with one fault of each kind that can be switched off.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::{Json, Router};
use serde_json::{Value, json};
use testpion_tests::{Project, Server};

pub const SPEC: &str = "specs/notes.yaml";
pub const TOKENS: [&str; 2] = ["ann-t0ken-4711", "bob-t0ken-0815"];

#[derive(Default)]
pub struct Notes {
    pub is_faulty: bool,
    /// This many of the next requests get a 429.
    pub throttled: u32,
    /// What a caller with no valid token gets in place of a 401.
    pub refusal: Option<u16>,
    /// By id, each with its owner's token.
    pub all: BTreeMap<u64, (String, Value)>,
    last_id: u64,
}

pub struct NotesApi {
    pub server: Server,
    pub notes: Arc<Mutex<Notes>>,
    pub project: Project,
}

impl NotesApi {
    /// With one note that was there before.
    pub fn start(is_faulty: bool) -> Self {
        let notes =
            Arc::new(Mutex::new(Notes { is_faulty, all: Self::before(), last_id: 1, ..Notes::default() }));
        let server = Server::start(Router::new().fallback(answer).with_state(Arc::clone(&notes)));
        let project = Project::new();
        let variables =
            [("baseUrl", server.url.as_str()), ("accessToken", TOKENS[0]), ("otherAccessToken", TOKENS[1])];
        project.environment("local", false, &variables).write(SPEC, include_str!("notes.yaml"));
        Self { server, notes, project }
    }

    fn before() -> BTreeMap<u64, (String, Value)> {
        let note = json!({ "id": 1, "title": "Keep me", "colour": "red", "stars": 3, "locked": false, "verified": false });
        [(1, (TOKENS[0].to_owned(), note))].into()
    }

    pub fn assert_untouched(&self) {
        assert_eq!(self.notes.lock().unwrap().all, Self::before());
    }
}

async fn answer(
    State(notes): State<Arc<Mutex<Notes>>>,
    Query(query): Query<Vec<(String, String)>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let token = headers.get("authorization").and_then(|own| own.to_str().ok()?.strip_prefix("Bearer "));
    let path: Vec<&str> = uri.path().split('/').skip(2).collect();
    let (status, json) = match notes.lock().unwrap().handle(method.as_str(), &path, &query, token, &body) {
        Ok(done) => done,
        Err(status) => (status, json!({ "error": "refused" })),
    };
    (StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], Json(json))
}

impl Notes {
    fn handle(
        &mut self,
        method: &str,
        path: &[&str],
        query: &[(String, String)],
        token: Option<&str>,
        body: &[u8],
    ) -> Result<(u16, Value), u16> {
        if self.throttled > 0 {
            self.throttled -= 1;
            return Err(429);
        }
        let is_faulty = self.is_faulty;
        let is_open = is_faulty && method == "GET" && path.is_empty() && token.is_none();
        let user = token
            .filter(|token| TOKENS.contains(token))
            .or(is_open.then_some(""))
            .ok_or(self.refusal.unwrap_or(401))?;
        let Some(id) = path.first() else {
            return match method {
                "GET" => self.list(user, query),
                "POST" => self.create(user, body),
                _ => Ok((204, std::mem::take(&mut self.all).len().into())),
            };
        };
        let id: u64 = id.parse().map_err(|_| 400_u16)?;
        let change = if method == "PATCH" { self.valid(body)? } else { Default::default() };
        let (owner, note) = self.all.get_mut(&id).ok_or(404_u16)?;
        if owner != user && !(is_faulty && method == "GET") {
            return Err(404);
        }
        match (method, path.get(1).copied(), note["locked"] == true) {
            ("GET", ..) => {}
            ("POST", Some("lock"), false) => note["locked"] = true.into(),
            ("POST", Some("unlock"), true) => note["locked"] = false.into(),
            ("POST", Some("lock"), true) if is_faulty => return Err(500),
            ("POST", ..) | (_, _, true) => return Err(409),
            ("PATCH", ..) => {
                for (name, value) in change {
                    if name != "verified" && !(is_faulty && value == 0) {
                        note[name] = value;
                    }
                }
            }
            _ => return Ok((204, self.all.remove(&id).is_some().into())),
        }
        Ok((200, note.clone()))
    }

    fn list(&self, user: &str, query: &[(String, String)]) -> Result<(u16, Value), u16> {
        let mut own: Vec<&Value> =
            self.all.values().filter(|(owner, _)| owner == user).map(|(_, note)| note).collect();
        let mut limit = 50;
        for (name, value) in query {
            match (name.as_str(), value.as_str()) {
                ("colour", "red" | "blue") => own.retain(|note| self.is_faulty || note["colour"] == *value),
                ("limit", _) => {
                    limit = value.parse().ok().filter(|own| (1..=50).contains(own)).ok_or(400_u16)?
                }
                _ => return Err(400),
            }
        }
        Ok((200, own.into_iter().take(limit).cloned().collect()))
    }

    fn create(&mut self, user: &str, body: &[u8]) -> Result<(u16, Value), u16> {
        let given = self.valid(body)?;
        let title = given.get("title").and_then(Value::as_str).ok_or(400_u16)?;
        if self.is_faulty && title.contains('\0') {
            return Err(500);
        }
        self.last_id += 1;
        let mut note =
            json!({ "id": self.last_id, "colour": "red", "stars": 1, "locked": false, "verified": false });
        for (name, value) in given.into_iter().filter(|(name, _)| self.is_faulty || name != "verified") {
            note[name] = value;
        }
        self.all.insert(self.last_id, (user.to_owned(), note.clone()));
        Ok((201, note))
    }

    /// The known fields of a valid body.
    fn valid(&self, body: &[u8]) -> Result<serde_json::Map<String, Value>, u16> {
        let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(body).map_err(|_| 400_u16)?;
        fields.retain(|name, _| ["title", "colour", "stars", "verified"].contains(&name.as_str()));
        let is_new = fields.contains_key("title") && fields.len() == 2;
        let fits = |(name, value): (&String, &Value)| match name.as_str() {
            "title" => value.as_str().is_some_and(|text| (1..=20).contains(&text.chars().count())),
            "colour" => value == "red" || value == "blue",
            "stars" => value.as_u64().is_some_and(|stars| stars <= 5 + u64::from(self.is_faulty && is_new)),
            _ => true,
        };
        if fields.iter().all(fits) { Ok(fields) } else { Err(400) }
    }
}
