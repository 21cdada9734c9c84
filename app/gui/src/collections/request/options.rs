//! A request's notes, own variables and transport settings.

use egui::Ui;
use testpion_format::collection::{Item, Protocol};
use testpion_format::duration::Millis;
use testpion_format::step::http::{ClientCert, Settings};
use testpion_forms::on_by_default;
use testpion_kit::{self as kit, Field, KnownVariables, PairsTable};

pub fn show(ui: &mut Ui, item: &mut Item, known: &KnownVariables) {
    ui.set_max_width(ui.available_width().min(720.0));
    Field::new("Description", &mut item.description).hint("What this request is for").rows(2).show(ui);
    kit::checkbox(ui, &mut item.safe, "It changes nothing, so production need not ask first");
    if let Some(request) = item.http_mut() {
        transport(ui, &mut request.settings, known);
    } else if let Some((_, settings)) = item.protocol_mut().and_then(Protocol::auth_and_settings) {
        transport(ui, settings, known);
    }
    kit::section(ui, "Variables of this request");
    PairsTable::new("Variable", &mut item.variables).variables(known).show(ui);
}

fn transport(ui: &mut Ui, settings: &mut Settings, known: &KnownVariables) {
    kit::section(ui, "Sending");
    on_by_default(ui, &mut settings.follow_redirects, "Follow redirects");
    on_by_default(ui, &mut settings.encode_url, "Percent-encode parameter values");
    kit::checkbox(ui, &mut settings.disable_cookie_jar, "Neither send nor keep earlier cookies");
    kit::checkbox(ui, &mut settings.prune_body, "Send no body with a GET");
    let mut http1_only = settings.http1_only == Some(true);
    if kit::checkbox(ui, &mut http1_only, "Never use HTTP/2").changed() {
        settings.http1_only = http1_only.then_some(true);
    }
    for (label, time) in
        [("Timeout in ms", &mut settings.timeout_ms), ("Retry after ms", &mut settings.retry_delay_ms)]
    {
        let mut number = time.map(|time| time.0);
        kit::form_row(ui, label, |ui| kit::number_field(ui, label, "Default", &mut number));
        *time = number.map(Millis);
    }
    for (label, setting) in
        [("Retries", &mut settings.retries), ("Most redirects", &mut settings.max_redirects)]
    {
        kit::form_row(ui, label, |ui| kit::number_field(ui, label, "Default", setting));
    }
    kit::form_row(ui, "Proxy", |ui| {
        kit::optional_field(ui, "Proxy", "The system's", &mut settings.proxy, known)
    });

    kit::section(ui, "TLS");
    kit::checkbox(ui, &mut settings.insecure, "Accept any certificate");
    for (label, hint, setting) in [
        ("Oldest version", "TLSv1.2", &mut settings.tls_min_version),
        ("Newest version", "TLSv1.3", &mut settings.tls_max_version),
        ("Ciphers", "All that are supported", &mut settings.ciphers),
    ] {
        kit::form_row(ui, label, |ui| kit::optional_field(ui, label, hint, setting, known));
    }
    let mut files = settings.client_cert.clone().unwrap_or_default();
    let ClientCert { cert_path, key_path, passphrase, ca_path } = &mut files;
    let file = |ui: &mut Ui, label, hint, path| {
        kit::form_row(ui, label, |ui| kit::optional_field(ui, label, hint, path, known))
    };
    let mut changed = file(ui, "Client certificate", "A PEM or PFX file", cert_path);
    changed |= file(ui, "Its private key", "A PEM file", key_path);
    changed |= kit::form_row(ui, "Passphrase", |ui| kit::secret_field(ui, "Passphrase", passphrase, known));
    changed |= file(ui, "Own authority", "A PEM file", ca_path);
    if changed {
        settings.client_cert = Some(files).filter(|files| *files != ClientCert::default());
    }
}
