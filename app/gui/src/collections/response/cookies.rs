//! The cookies that a response sets, and those that are kept for the next requests.

use egui::Ui;
use testpion_kit::{self as kit, Button, icon, text};
use testpion_ops::collections::{ClearCookies, Cookie, CookiesInput, ListCookies};

use crate::{Pending, Shell};

#[derive(Default)]
pub struct Jar {
    kept: Option<Vec<Cookie>>,
    loading: Option<Pending<Vec<Cookie>>>,
}

/// Each cookie's name, and its value with its attributes.
pub fn set_by(headers: &[(String, String)]) -> impl Iterator<Item = (&str, &str)> {
    let set = headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("set-cookie"));
    set.map(|(_, cookie)| cookie.split_once('=').unwrap_or(("", cookie)))
}

impl Jar {
    pub fn show(&mut self, ui: &mut Ui, headers: &[(String, String)], shell: &mut Shell) {
        match set_by(headers).next() {
            Some(_) => kit::facts(ui, set_by(headers)),
            None => drop(text::muted(ui, "This response sets no cookies.")),
        }
        let input = CookiesInput { environment: shell.environment_id() };
        if let Some(kept) = Pending::finish(&mut self.loading) {
            self.kept = Some(shell.ok(kept).unwrap_or_default());
        }
        let Some(kept) = &self.kept else {
            self.loading.get_or_insert_with(|| shell.request::<ListCookies>(input));
            return;
        };
        if kept.is_empty() {
            return;
        }
        kit::section(ui, "Kept for the next requests, until testpion closes");
        let pairs: Vec<_> = kept.iter().map(|cookie| format!("{}={}", cookie.name, cookie.value)).collect();
        kit::facts(ui, kept.iter().zip(&pairs).map(|(cookie, pair)| (cookie.domain.as_str(), pair.as_str())));
        if Button::new("Clear cookies").icon(icon::TRASH).clicked(ui) {
            self.loading =
                Some(shell.load(|context| context.call::<ClearCookies>(input).map(|()| Vec::new())));
        }
    }
}
