//! The places of a request that can be given a value.

use testpion_openapi::{Api, Direction, Operation, Place, Schema, SchemaId, Slot, Type, names};

use crate::step::{BODY, Edit, Given};

const MAX_DEPTH: usize = 3;
const MAX_FIELDS: usize = 120;
const MAX_OPTIONS: usize = 6;

/// A parameter, or a field of the body at any depth.
#[derive(Clone, Debug)]
pub struct Field {
    pub slot: Slot,
    pub name: String,
    pub schema: SchemaId,
    /// In the object that holds it.
    pub required: bool,
    /// Nothing for the body.
    pub place: Option<Place>,
    /// The edits that choose the option of a `oneOf` that has this field, unless that is the first.
    pub within: Vec<Edit>,
}

impl Field {
    pub fn all(api: &Api, operation: &Operation) -> Vec<Self> {
        let parameters = operation.parameters.iter().enumerate().filter(|(_, own)| !own.is_reserved());
        let mut fields: Vec<Self> = parameters
            .map(|(position, own)| Self {
                slot: Slot::Parameter(position),
                name: own.name.clone(),
                schema: own.schema,
                required: own.required,
                place: Some(own.place),
                within: Vec::new(),
            })
            .collect();
        if let Some(schema) = operation.request_media().and_then(|media| media.schema) {
            let required = operation.body.as_ref().is_some_and(|body| body.required);
            let name = String::new();
            fields.push(Self { slot: BODY, name, schema, required, place: None, within: Vec::new() });
        }
        // Breadth first, so that the limit cuts the deepest.
        let mut next = 0;
        while next < fields.len() && fields.len() < MAX_FIELDS {
            for inner in fields[next].inner(api) {
                if fields.iter().all(|known| known.slot != inner.slot) {
                    fields.push(inner);
                }
            }
            next += 1;
        }
        fields
    }

    fn inner(&self, api: &Api) -> Vec<Self> {
        let Slot::Field(path) = &self.slot else { return Vec::new() };
        let mut found = Vec::new();
        if path.len() == MAX_DEPTH {
            return found;
        }
        for (number, option) in self.options(api).into_iter().enumerate() {
            let holder = &api[api.schemas.first_option(api[option].items.unwrap_or(option))];
            let mut within = self.within.clone();
            if number > 0 {
                within.push(Edit::ordinary(&self.slot, Given::Option(option)));
            }
            for (name, schema) in holder.properties.iter().filter(|(_, own)| !api[**own].read_only) {
                found.push(Self {
                    slot: Slot::Field([path, std::slice::from_ref(name)].concat()),
                    name: name.clone(),
                    schema: *schema,
                    required: api.schemas.requires(holder, name, Direction::Request),
                    place: None,
                    within: within.clone(),
                });
            }
        }
        found
    }

    /// Its own schema, or each of those that it offers a choice between.
    pub fn options(&self, api: &Api) -> Vec<SchemaId> {
        let offered = api[self.schema].choices.first().into_iter().flat_map(|choice| &choice.options);
        let options: Vec<SchemaId> = offered
            .map(|option| api.schemas.first_option(*option))
            .filter(|option| api[*option].kind() != Some(Type::Null))
            .take(MAX_OPTIONS)
            .collect();
        if options.is_empty() { vec![self.schema] } else { options }
    }

    pub fn shape<'a>(&self, api: &'a Api) -> &'a Schema {
        &api[api.schemas.first_option(self.schema)]
    }

    pub fn is_in_body(&self) -> bool {
        self.place.is_none()
    }

    /// By its name alone, whatever the graph made of it.
    pub fn says_id(&self) -> bool {
        names::words(&self.name).last().is_some_and(|last| names::is_among(last, "id ids uuid uuids guid pk"))
    }
}

/// What a message calls a slot.
pub fn label(operation: &Operation, slot: &Slot) -> String {
    match slot {
        Slot::Parameter(position) => operation.parameters[*position].name.clone(),
        Slot::Field(path) if path.is_empty() => "the body".to_owned(),
        Slot::Field(path) => path.join("."),
    }
}
