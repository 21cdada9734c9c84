//! The window, driven as a user would through its accessible names.

mod editor;
mod files;
mod harness;
mod keys;
mod layers;
mod running;
mod settings;
mod snapshots;
mod words;
mod workspace;

use egui::Key;
pub use harness::Window;
use testpion_tests::Project;

#[test]
fn the_first_launch_opens_the_example_with_its_api_running() {
    let project = Project::without_workspace();
    let mut window = Window::launch(&project, None);
    window.sees("Demo API on http://127.0.0.1:").sees("Environment: Development").sees("Register a patient");
    assert!(project.home().folder().join("example/tests/smoke.suite.yaml").exists());
}

#[test]
fn tabs_and_unsaved_text_come_back_after_a_restart() {
    let project = Project::new();
    project.write("tests/a.yaml", "url: http://127.0.0.1/a\n");
    let mut window = Window::open(&project);
    window.click("a.yaml").fill("Editor", "url: http://127.0.0.1/mine\n");
    window.close();

    let mut window = Window::launch(&project, None);
    window.sees("/mine").sees("Close a.yaml (unsaved)");
    assert!(project.read("tests/a.yaml").ends_with("/a\n"));
}

#[test]
fn an_idle_window_asks_for_no_frames() {
    let project = Project::new();
    project.write("tests/a.yaml", "url: http://127.0.0.1/a\n");
    let mut window = Window::open(&project);
    window.click("a.yaml").focus("Editor");
    for view in [Key::Num3, Key::Num1, Key::Num2, Key::Num4, Key::Num5, Key::Comma] {
        window.ctrl(view).until("the window to rest", |window| window.is_resting());
    }
}

#[test]
fn a_workspace_that_is_gone_leaves_a_way_forward() {
    let project = Project::new();
    Window::open(&project).close();
    std::fs::remove_file(project.path("workspace.json")).unwrap();
    Window::launch(&project, None)
        .sees("No workspace is open")
        .click("Open the example")
        .sees("lifecycle.yaml tab");
}

#[test]
fn each_workspace_keeps_its_own_tabs() {
    let (first, second) = (Project::new(), Project::new());
    first.write("tests/first.yaml", "name: First\n");
    second.write("tests/second.yaml", "name: Second\n");
    let open = |window: &mut Window, project: &Project| {
        window.command("Open workspace by").fill("Path", project.root().to_str().unwrap()).click("Open");
    };
    let mut window = Window::open(&first);
    window.click("first.yaml").fill("Editor", "name: Edited\n");
    open(&mut window, &second);
    window.sees("second.yaml").no_longer_sees("first.yaml");
    open(&mut window, &first);
    window.sees("name: Edited");
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_the_message_says_so() {
    let project = Project::new();
    let mut command = project.command(&[]);
    let output = command
        .env_remove("DISPLAY")
        .env_remove("WAYLAND_DISPLAY")
        .env_remove("WAYLAND_SOCKET")
        .output()
        .unwrap();
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot open the window: there is no display"));
}

#[test]
fn edits_that_cannot_be_kept_hold_the_window_open() {
    let project = Project::new();
    project.write("tests/a.yaml", "name: A\n").write(".local/window.json/in-the-way", "");
    let mut window = Window::open(&project);
    window.click("a.yaml").fill("Editor", "name: Mine\n").sees("will not come back");
    let viewport = window.harness.input_mut().viewports.entry(egui::ViewportId::ROOT).or_default();
    viewport.events.push(egui::ViewportEvent::Close);
    window.sees("Lose your unsaved edits?");
}

#[test]
fn a_damaged_record_of_the_layout_does_not_keep_the_window_shut() {
    let project = Project::new();
    project.write("tests/a.yaml", "name: A\n").write(".local/window.json", "{\"files\": [tru");
    std::fs::create_dir_all(project.home().folder()).unwrap();
    std::fs::write(project.home().folder().join("window.json"), "{\"zoom\": \"large\"").unwrap();
    Window::open(&project).click("a.yaml").sees("name: A");
}
