//! The variables that a request takes from its response.

use egui::Ui;
use indexmap::IndexMap;
use testpion_format::workspace::KeyValue;
use testpion_kit::PairsTable;

/// A name for the value at a JSONPath: its last key, in camel case.
pub fn variable_for(path: &str) -> String {
    let key = path
        .rsplit(['.', '[', ']', '"', '\''])
        .find(|key| key.contains(char::is_alphabetic))
        .unwrap_or("value");
    let mut parts = key.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty());
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |name, part| name + crate::record::capitalized(part).as_str())
}

pub fn extract_form(ui: &mut Ui, extract: &mut IndexMap<String, String>) {
    let whole = |rows: &[KeyValue]| -> IndexMap<_, _> {
        rows.iter()
            .filter(|row| row.enabled && !row.key.is_empty() && !row.value.is_empty())
            .map(|row| (row.key.clone(), row.value.clone()))
            .collect()
    };
    // Rows that are half typed, or switched off, are kept here for as long as the whole ones are current.
    let id = ui.id().with("extract rows");
    let kept = ui.data(|data| data.get_temp::<Vec<KeyValue>>(id)).filter(|rows| whole(rows) == *extract);
    let mut rows =
        kept.unwrap_or_else(|| extract.iter().map(|(name, path)| KeyValue::new(name, path)).collect());
    if PairsTable::new("Kept variable", &mut rows).show(ui) {
        *extract = whole(&rows);
        ui.data_mut(|data| data.insert_temp(id, rows));
    }
}
