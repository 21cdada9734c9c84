//! Pictures of the main views, dark and light, so that a broken layout fails a test.
//!
//! They are drawn on the CPU, which needs no display and gives the same pixels everywhere.
//! After a change that is meant, `UPDATE_SNAPSHOTS=1` writes them anew.

use std::path::Path;

use egui::epaint::{Primitive, Vertex};
use egui::{Color32, ColorImage, Key, Pos2, Rect};
use image::{Rgb, RgbImage};
use serde_json::json;
use testpion_gui::shell::Theme;
use testpion_gui::{ShellCommand, View};
use testpion_tests::{Project, Server};

use super::Window;

/// Times and ports differ from run to run. They, or a new button, stay well below this share of the picture.
const MOST_CHANGED: f64 = 0.006;
const LEAST_DIFFERENCE: u8 = 24;

fn fill_triangle(picture: &mut RgbImage, corners: [Vertex; 3], clip: Rect, atlas: &ColorImage) {
    let side = |from: Pos2, to: Pos2, point: Pos2| {
        (to - from).x * (point - from).y - (to - from).y * (point - from).x
    };
    let [a, b, c] = corners.map(|corner| corner.pos);
    let (area, bounds) = (side(a, b, c), Rect::from_points(&[a, b, c]).intersect(clip));
    for y in bounds.top() as u32..(bounds.bottom().ceil() as u32).min(picture.height()) {
        for x in bounds.left() as u32..(bounds.right().ceil() as u32).min(picture.width()) {
            // Off the centre, so that no pixel lies on the edge that two triangles share.
            let point = Pos2::new(x as f32 + 0.503, y as f32 + 0.491);
            let shares = [side(b, c, point) / area, side(c, a, point) / area, side(a, b, point) / area];
            if !shares.iter().all(|share| (0.0..=1.0).contains(share)) {
                continue;
            }
            let mix = |of: &dyn Fn(&Vertex) -> f32| {
                of(&corners[0]) * shares[0] + of(&corners[1]) * shares[1] + of(&corners[2]) * shares[2]
            };
            let at = |share: f32, size: usize| ((share * size as f32) as usize).min(size - 1);
            let texel: Color32 = atlas[(
                at(mix(&|corner| corner.uv.x), atlas.width()),
                at(mix(&|corner| corner.uv.y), atlas.height()),
            )];
            let ink = |channel: usize| {
                mix(&|corner| f32::from(corner.color[channel])) * f32::from(texel[channel]) / 255.0
            };
            let (pixel, left) = (picture.get_pixel_mut(x, y), 1.0 - ink(3) / 255.0);
            *pixel =
                Rgb([0, 1, 2].map(|channel| (ink(channel) + f32::from(pixel[channel]) * left).round() as u8));
        }
    }
}

/// At half size.
fn picture(window: &mut Window) -> RgbImage {
    window.harness.remove_cursor();
    window.settle().harness.run_steps(40);
    let context = &window.harness.ctx;
    let (atlas, size) = (context.fonts(|fonts| fonts.image()), context.content_rect().size());
    let mut picture = RgbImage::new(size.x as u32, size.y as u32);
    for clipped in context.tessellate(window.harness.output().shapes.clone(), 1.0) {
        let Primitive::Mesh(mesh) = clipped.primitive else { continue };
        for triangle in mesh.triangles() {
            fill_triangle(
                &mut picture,
                triangle.map(|index| mesh.vertices[index as usize]),
                clipped.clip_rect,
                &atlas,
            );
        }
    }
    image::imageops::thumbnail(&picture, picture.width() / 2, picture.height() / 2)
}

fn changed_share(one: &RgbImage, other: &RgbImage) -> f64 {
    let differs = |(one, other): &(&Rgb<u8>, &Rgb<u8>)| {
        (0..3).any(|channel| one[channel].abs_diff(other[channel]) > LEAST_DIFFERENCE)
    };
    one.pixels().zip(other.pixels()).filter(differs).count() as f64 / one.pixels().len() as f64
}

/// Gives a line for each theme in which the view looks other than it did.
fn compare(window: &mut Window, view: &str) -> Vec<String> {
    let mut faults = Vec::new();
    for (theme, name) in [(Theme::Dark, "dark"), (Theme::Light, "light")] {
        let now = picture(window.queue(ShellCommand::Theme(theme)));
        let name = format!("{view}-{name}.png");
        let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/e2e/window/snapshots").join(&name);
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            now.save(&kept).unwrap();
        }
        let changed = changed_share(&now, &image::open(&kept).unwrap().into_rgb8());
        if changed > MOST_CHANGED {
            let seen = std::env::temp_dir().join(&name);
            now.save(&seen).unwrap();
            faults.push(format!("{:.1}% of {name} changed; see {}", changed * 100.0, seen.display()));
        }
    }
    faults
}

#[test]
fn the_main_views_look_as_they_did() {
    let pet =
        json!({"id": 7, "name": "Rex", "tags": ["calm", "old"], "owner": {"name": "Ada", "phone": null}});
    let server = Server::start(axum::Router::new().fallback(async move || axum::Json(pet.clone())));
    let project = Project::with_base_url(&server.url);
    let request = json!({"name": "Get a pet", "request": {"url": "{{baseUrl}}/pets/7?fields=name&page=2"}});
    project.write(
        "collections/pets.json",
        json!({"id": "pets", "name": "Pets", "items": [request]}).to_string(),
    );
    let steps = "tests:
  - { id: read, name: Read a pet, url: '{{baseUrl}}/pets/7', extract: { id: $.id } }
  - name: Its name is right
    dependsOn: [read]
    url: '{{baseUrl}}/pets/{{id}}'
    assertions:
      - { type: equals, path: $.name, expected: Rex }
";
    project.write("tests/pets.yaml", steps);
    let mut window = Window::open(&project);
    let mut faults = compare(window.queue(ShellCommand::open_file("tests/pets.yaml")).settle(), "editor");
    faults.extend(compare(
        window.queue(ShellCommand::OpenFlow("tests/pets.yaml".into())).click("Read a pet card"),
        "flow",
    ));
    faults.extend(compare(
        window
            .queue(ShellCommand::Show(View::Runs))
            .command("Run all tests")
            .sees("2 passed")
            .click("Read a pet"),
        "run",
    ));
    faults.extend(compare(window.queue(ShellCommand::Show(View::Home)), "home"));
    faults.extend(compare(
        window.click("Collections view").click("Get a pet").ctrl(Key::Enter).sees("\"Rex\""),
        "request",
    ));
    for (view, name) in [(View::Load, "load"), (View::Debugger, "debugger"), (View::Settings, "settings")] {
        faults.extend(compare(window.queue(ShellCommand::Show(view)), name));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_pane_that_moves_is_noticed() {
    let project = Project::with_base_url("http://127.0.0.1:1");
    let mut window = Window::open(&project);
    let before = picture(window.queue(ShellCommand::Show(View::Settings)));
    assert!(changed_share(&before, &picture(window.queue(ShellCommand::ShowSidebar(false)))) > MOST_CHANGED);
}
