//! The table of an environment's, a workspace's or a collection's variables.

use egui::Ui;
use testpion_format::workspace::Pairs;
use testpion_kit::PairsTable;

/// A new name that looks like a credential's is locked at once, so that its value never reaches a file.
pub fn variable_table(ui: &mut Ui, variables: &mut Pairs) -> bool {
    let looks_secret = |variables: &Pairs| -> Vec<_> {
        variables
            .iter()
            .map(|variable| testpion_ops::facade::privacy::is_sensitive_name(&variable.key))
            .collect()
    };
    let before = looks_secret(variables);
    let changed = PairsTable::new("Variable", variables).secrets().show(ui);
    if changed && variables.len() >= before.len() {
        for (index, is_sensitive) in looks_secret(variables).into_iter().enumerate() {
            if is_sensitive != before.get(index).copied().unwrap_or_default() {
                let variable = &mut variables[index];
                variable.secret = is_sensitive || (variable.secret && !variable.value.is_empty());
            }
        }
    }
    changed
}

/// For a draft that is remembered on disk. A value that the saved file has too was no secret so far.
pub fn drop_secret_values(edited: &mut Pairs, saved: &Pairs) {
    let is_new = |value: &str| saved.iter().all(|saved| saved.value != value);
    for variable in edited.iter_mut().filter(|variable| variable.secret && is_new(&variable.value)) {
        variable.value.clear();
    }
}
