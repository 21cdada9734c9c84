//! The Load view.

use egui::Key;

use super::{count, start};
use crate::window::Window;

#[test]
fn a_test_is_filled_in_saved_run_and_compared() {
    let (server, project) = start();
    let mut window = Window::open(&project);
    window.click("Load view").fill("URL to load", "{{baseUrl}}/ok/a").click("Arrival rate");
    window.fill("Rate", "20").fill("Duration", "0.5").sees("20 iterations a second for 0.5 s");
    window.fill("Thresholds", "p95").sees("has no <").fill("Thresholds", "requests>10");
    window.fill("Name of the load test", "Peak").click("Save").sees("Saved the load test");
    assert!(project.read("library/load-tests.json").contains("requests>10"));
    window.click("Start").sees("Failed").sees("/ok/a: 10 requests, 0 errors");
    window.click("Edit and run again").fill("Rate", "40").ctrl(Key::Enter).sees("/ok/a: 20 requests");
    window
        .sees("Passed")
        .settle()
        .click("Compare")
        .click("Peak: 20 iterations a second for 0.5 s")
        .sees("earlier 10");
    assert_eq!(server.requests().len(), 30);
}

#[test]
fn a_file_is_loaded_from_its_menu_and_production_is_asked_about() {
    let (server, project) = start();
    project
        .environment("Live", true, &[])
        .write("tests/order.yaml", "{ name: Order, method: POST, url: '{{baseUrl}}/new' }");
    let mut window = Window::open(&project);
    window.command("Use environment: Live").click("Tests view").right_click("order.yaml").click("Load test…");
    window.fill("Duration", "60").fill("Think time", "50").click("Start").sees("\"Order\" may change data");
    assert_eq!(count(&server, "POST"), 0);
    window.click("Load it anyway").sees("Order: ").click("Stop").sees("Stopped");
    assert!(count(&server, "POST") > 0);
}
