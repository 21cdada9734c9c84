use egui::{Key, Modifiers};
use testpion_tests::Project;

use super::Window;

#[test]
fn a_new_file_lints_clean_and_can_be_moved_deleted_and_brought_back() {
    let project = Project::with_base_url("http://127.0.0.1");
    let mut window = Window::open(&project);
    window.ctrl(Key::N).fill("Name", "orders").press(Key::Enter).sees("orders.yaml tab");
    window.command("New suite").fill("Name", "all").click("Create").sees("all.suite.yaml tab").settle();
    window.sees("Problems: No problems");

    window
        .right_click("orders.yaml")
        .click("Rename or move…")
        .fill("Name", "all.suite.yaml")
        .sees("already exists");
    window.fill("Name", "tests/shop/cart.yaml").click("Rename").sees("cart.yaml tab");
    assert!(!project.path("tests/orders.yaml").exists());

    window.right_click("shop").click("Delete").no_longer_sees("cart.yaml tab").sees("Deleted tests/shop");
    window.ctrl(Key::Z).sees("Undone");
    assert!(project.read("tests/shop/cart.yaml").starts_with("name: orders\n"));
}

#[test]
fn files_are_found_by_the_filter_and_by_the_palette() {
    let project = Project::new();
    project.write("tests/users/crud.yaml", "name: Users\n").write("tests/orders/list.yaml", "name: Orders\n");
    let mut window = Window::open(&project);
    window.fill("Filter files", "ORD").no_longer_sees("crud.yaml").sees("list.yaml");
    window.ctrl(Key::P).fill("Search", "crud").press(Key::Enter).sees("name: Users");
}

#[test]
fn the_tree_and_its_menus_work_by_keyboard() {
    let project = Project::new();
    project.write("tests/users/crud.yaml", "name: Users\n").write("tests/orders/list.yaml", "name: Orders\n");
    let mut window = Window::open(&project);
    window.press_with(Modifiers::COMMAND | Modifiers::SHIFT, Key::E).type_text("crud").press(Key::ArrowDown);
    window.press_with(Modifiers::SHIFT, Key::F10).sees("Run file").press(Key::ArrowUp).press(Key::Enter);
    window.sees("Deleted tests/users/crud.yaml");
}

#[test]
fn chosen_files_are_dragged_into_a_folder_together() {
    let project = Project::new();
    for name in ["a", "b", "old/c"] {
        project.write(format!("tests/{name}.yaml"), "url: http://127.0.0.1/\n");
    }
    let mut window = Window::open(&project);
    window
        .click("a.yaml")
        .click_with(egui::Modifiers::COMMAND, "b.yaml")
        .drag("b.yaml", "old")
        .sees("Moved 2 items");
    assert!(project.path("tests/old/a.yaml").exists() && project.path("tests/old/b.yaml").exists());
    window.click("Undo").sees("Undone");
    assert!(project.path("tests/a.yaml").exists() && project.path("tests/b.yaml").exists());
}
