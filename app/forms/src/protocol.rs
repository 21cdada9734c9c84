//! A saved request that is not plain HTTP, in the form that a step of its type has.

use egui::Ui;
use testpion_authoring::shape::{self, Field};
use testpion_format::Map;
use testpion_format::collection::ProtocolRequest;
use testpion_kit::KnownVariables;

use crate::{Record, Site};

/// Keep one beside each request: it holds what is half typed.
#[derive(Default)]
pub struct ProtocolForm {
    /// The form, and the keys that it stands for. When those change elsewhere, as by an undo, it is made anew.
    shown: Option<(Record, Map)>,
}

impl ProtocolForm {
    /// Leaves out the keys that the caller shows `elsewhere`.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        request: &mut ProtocolRequest,
        elsewhere: &[&str],
        known: &KnownVariables,
    ) {
        let kind = shape::steps().variant(request.protocol.type_name());
        let (own, shared) = kind.map_or((&[][..], &[][..]), |kind| (kind.own_fields(), kind.shared_fields()));
        let is_here = |field: &Field| !elsewhere.contains(&field.name.as_str());
        let mut keys = request.keys();
        keys.retain(|key, _| Field::find(own, key).is_none_or(is_here));

        self.shown.take_if(|(_, shown)| *shown != keys);
        let (record, shown) = self.shown.get_or_insert_with(|| {
            let written = shared.iter().filter(|field| field.spellings().any(|key| keys.contains_key(key)));
            let fields = own.iter().filter(|field| is_here(field)).chain(written).collect();
            let mut record = Record::new(fields, &keys, |_| true, true);
            record.explains = true;
            (record, keys)
        });
        ui.set_max_width(ui.available_width().min(720.0));
        if record.show(ui, &Site::new(ui.id().with("keys"), known)) {
            let values = record.values();
            request.edit_keys(|keys| {
                keys.retain(|key, _| values.contains_key(key) || !shown.contains_key(key));
                keys.extend(values.clone());
            });
            *shown = values;
        }
    }
}
