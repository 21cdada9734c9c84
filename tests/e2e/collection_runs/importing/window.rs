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
        .command("Import from")
        .sees("OpenAPI")
        .fill("Text to import", &folder)
        .click("Import")
        .sees("Imported Shop");
    window.command("Import from").fill("Text to import", &folder).click("Import").sees("Updated Shop");
    window.click_first("Pets").command("Copy as Python").sees("Copied as Python");
}
