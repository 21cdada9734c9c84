use testpion_tests::Project;

use crate::window::Window;

#[test]
fn the_dialog_takes_a_folder_and_a_request_is_copied_as_code() {
    let project = Project::new();
    project
        .write("in/bruno.json", r#"{"name": "Shop"}"#)
        .write("in/a.bru", "meta {\n  name: Pets\n}\n\nget {\n  url: http://a.test/pets\n}\n");
    let folder = project.path("in").display().to_string();
    let mut window = Window::open(&project);
    window
        .command("Import")
        .sees("OpenAPI")
        .fill("Text to import", &folder)
        .click("Import")
        .sees("Imported Shop");
    window.command("Import").fill("Text to import", &folder).click("Import").sees("Updated Shop");
    window.click_first("Pets").command("Copy as Python").sees("Copied as Python");
}

#[test]
fn a_definition_from_a_url_reaches_its_server_and_asks_for_its_token() {
    let definition = serde_json::json!({
        "swagger": "2.0", "info": {"title": "Forge", "version": "1"}, "basePath": "/api",
        "securityDefinitions": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}, "security": [{"key": []}],
        "paths": {"/me": {"get": {"summary": "Who am I", "responses": {"200": {"description": "ok"}}}}},
    });
    let me = async |headers: axum::http::HeaderMap| format!("key of {} letters", headers["x-key"].len());
    let routes = axum::Router::new()
        .route("/spec", axum::routing::get(async move || axum::Json(definition)))
        .route("/api/me", axum::routing::get(me));
    let server = testpion_tests::Server::start(routes);
    let project = testpion_tests::Project::new();
    let mut window = Window::open(&project);
    window
        .command("Import")
        .fill("Text to import", &format!("{}/spec", server.url))
        .press(egui::Key::Enter)
        .click("Use Forge")
        .sees("In use");
    assert!(!window.shows("tests-from-spec"));
    window.click("Done").command("Who am I").click("Send").sees("has no value");
    let field = window.texts().into_iter().find(|text| text.starts_with("Give ")).unwrap();
    window
        .fill(&field, "abc")
        .press(egui::Key::Enter)
        .no_longer_sees("has no value")
        .click("Send")
        .sees("key of 3 letters");
}
