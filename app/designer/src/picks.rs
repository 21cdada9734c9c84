//! Turns a value that was clicked in a response into an extract or a check.

use egui::Ui;
use serde_json::json;
use testpion_authoring::flow::{Flow, FlowEdit};
use testpion_format::{Map, words, yaml};
use testpion_kit::{JsonPick, icon, menu_item};

/// The entries of the menu for a value in the response of step `id`. Returns the edit that was chosen.
/// A value that `is_secret` is never offered to be written into the file.
pub fn pick_menu(ui: &mut Ui, flow: &Flow, id: &str, pick: &JsonPick, is_secret: bool) -> Option<FlowEdit> {
    let JsonPick { path, value } = pick;
    let step = flow.step(id)?;
    let update = |key: &str, value| FlowEdit::UpdateStep {
        id: id.to_owned(),
        set: Map::from_iter([(key.to_owned(), value)]),
    };
    // What the step gets from `defaults` is written out, since its own key replaces the default whole.
    let written =
        |key: &str| step.value_of(key).or_else(|| flow.file.defaults.get(key)).cloned().unwrap_or_default();

    let name = variable_name(flow, path);
    let mut chosen = menu_item(ui, icon::BRACKETS_CURLY, &format!("Extract as {name}")).then(|| {
        let mut extract = written("extract").as_object().cloned().unwrap_or_default();
        extract.insert(name, path.as_str().into());
        update("extract", extract.into())
    });
    let shown = yaml::inline(value);
    let shown = if shown.len() > 32 { format!("{}…", words::prefix(&shown, 30)) } else { shown };
    let checks = [
        (!is_secret).then(|| {
            (
                format!("Check that it equals {shown}"),
                json!({"type": "equals", "path": path, "expected": value}),
            )
        }),
        Some(("Check that it exists".to_owned(), json!({"type": "exists", "path": path}))),
        Some((
            format!("Check its type ({})", words::type_name(value)),
            json!({"type": "type", "path": path, "expected": words::type_name(value)}),
        )),
    ];
    for (label, check) in checks.into_iter().flatten() {
        if menu_item(ui, icon::CHECK_SQUARE, &label) {
            let mut all = written("assertions").as_array().cloned().unwrap_or_default();
            all.extend((!all.contains(&check)).then_some(check));
            chosen = Some(update("assertions", all.into()));
        }
    }
    chosen
}

/// The path's last key in camel case, with a number if the flow has that variable already.
fn variable_name(flow: &Flow, path: &str) -> String {
    let name = testpion_forms::variable_for(path);
    let is_free = |name: &String| {
        !flow.file.variables.contains_key(name) && flow.steps.iter().all(|step| !step.provides.contains(name))
    };
    std::iter::once(name.clone())
        .chain((2..).map(|number| format!("{name}{number}")))
        .find(is_free)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_named_after_its_key() {
        let flow = Flow::read("{ url: u, extract: { id: $.id } }", "a.yaml").unwrap();
        let names = ["$.access_token", "$.items[0].id", "$[\"content-type\"]", "$.tags[1]", "$"]
            .map(|path| variable_name(&flow, path));
        assert_eq!(names, ["accessToken", "id2", "contentType", "tags", "value"]);
    }
}
