//! The load tests in `library/load-tests.json`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testpion_format::step::read_keys;
use testpion_format::{Error, ErrorKind, Map, Result, Value, words};
use testpion_operation::{Context, to_json};
use testpion_store::{Commit, Document, new_id};

use crate::{LoadTest, Profile, check_thresholds};

const FILE: &str = "library/load-tests.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Library {
    items: Vec<Item>,
    #[serde(flatten)]
    other: Map,
}

/// As it stands in the file, so that one which cannot be read hides no other and loses nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Item {
    id: String,
    name: String,
    data: Value,
    #[serde(flatten)]
    other: Map,
}

/// A load test with a name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SavedLoadTest {
    /// Empty for one that is not saved yet. It then replaces one of the same name.
    pub id: String,
    pub name: String,
    pub data: LoadTest,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct SavedName {
    /// The load test's name or id.
    pub name: String,
}

impl Item {
    fn id(&self) -> String {
        if self.id.is_empty() { words::slug(&self.name) } else { self.id.clone() }
    }

    fn read(&self) -> Result<SavedLoadTest> {
        let data = read_keys(&self.data)
            .map_err(|error| error.context(format!("the load test \"{}\"", self.name)).in_file(FILE))?;
        Ok(SavedLoadTest { id: self.id(), name: self.name.clone(), data })
    }
}

impl Library {
    fn position(&self, wanted: &str) -> Option<usize> {
        let by_id = self.items.iter().position(|item| item.id() == wanted);
        by_id.or_else(|| self.items.iter().position(|item| item.name.to_lowercase() == wanted.to_lowercase()))
    }

    fn require(&self, wanted: &str) -> Result<usize> {
        self.position(wanted).ok_or_else(|| {
            let error = Error::not_found(format!("there is no saved load test \"{wanted}\""));
            match words::nearest(wanted, self.items.iter().map(|item| item.name.as_str())) {
                Some(near) => error.hint(format!("Did you mean \"{near}\"?")),
                None => error,
            }
        })
    }
}

fn library(context: &Context) -> Result<Document<Library>> {
    context.workspace()?.read_json_or_default(FILE)
}

pub fn list_load_tests(context: &Context) -> Result<Vec<SavedLoadTest>> {
    let read = |item: &Item| item.read().inspect_err(|error| context.warn(error.to_string())).ok();
    Ok(library(context)?.value.items.iter().filter_map(read).collect())
}

pub fn get_load_test(context: &Context, SavedName { name }: SavedName) -> Result<SavedLoadTest> {
    let library = library(context)?.value;
    library.items[library.require(&name)?].read()
}

/// Returns its id.
pub fn save_load_test(
    context: &Context,
    SavedLoadTest { id, name, mut data }: SavedLoadTest,
) -> Result<(String, Commit)> {
    if name.trim().is_empty() {
        return Err(Error::config("a load test needs a name to be saved"));
    }
    data.kind = data.target()?.name().to_owned();
    Profile::of(&data)?;
    check_thresholds(&data.thresholds)?;
    refuse_credentials(context, &data)?;
    let mut document = library(context)?;
    let library = &mut document.value;
    let position = library.position(if id.is_empty() { &name } else { &id }).unwrap_or_else(|| {
        library.items.push(Item { id: new_id("load"), ..Item::default() });
        library.items.len() - 1
    });
    let item = &mut library.items[position];
    // Keys that another version wrote stay.
    let schema = schemars::schema_for!(LoadTest);
    let mut keys = item.data.as_object().cloned().unwrap_or_default();
    keys.retain(|key, _| schema.as_value()["properties"].get(key).is_none());
    keys.extend(to_json(&data)?.as_object().cloned().unwrap_or_default());
    (item.id, item.name, item.data) = (item.id(), name.trim().to_owned(), keys.into());
    let (id, label) = (item.id.clone(), format!("Save the load test {}", item.name));
    Ok((id, context.workspace()?.commit(&label, [document.change()?])?))
}

/// The library is shared through git.
fn refuse_credentials(context: &Context, test: &LoadTest) -> Result<()> {
    let masker = context.masker()?;
    let in_header = test.headers.iter().find(|header| {
        let mut masked = header.value.clone();
        masker.header(&header.key, &mut masked);
        masked != header.value && !header.value.contains("{{")
    });
    let place = match in_header {
        Some(header) => format!("the header {}", header.key),
        None if masker.text(&test.url) != test.url => "the URL".to_owned(),
        None if masker.text(&test.body) != test.body => "the body".to_owned(),
        None => return Ok(()),
    };
    let error = Error::new(
        ErrorKind::Refused,
        format!("{place} holds a credential, which would be saved as plain text"),
    );
    Err(error.hint("Make it a secret of the environment, and write {{name}} in its place."))
}

pub fn delete_load_test(context: &Context, SavedName { name }: SavedName) -> Result<Commit> {
    let mut document = library(context)?;
    let position = document.value.require(&name)?;
    let removed = document.value.items.remove(position);
    context.workspace()?.commit(&format!("Delete the load test {}", removed.name), [document.change()?])
}

#[cfg(test)]
mod tests {
    use testpion_format::workspace::KeyValue;

    use super::*;

    #[test]
    fn saving_keeps_foreign_keys_and_refuses_a_typed_credential() {
        let (_folder, context) = testpion_operation::scratch();
        let path = context.root().join(FILE);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let written = r#"{"folders":[],"items":[{"id":"a","name":"Peak","data":{"url":"{{baseUrl}}","vus":5,"rps":0,"colour":"red"}}]}"#;
        std::fs::write(&path, written).unwrap();
        let mut saved = get_load_test(&context, SavedName { name: "peak".into() }).unwrap();
        (saved.data.vus, saved.data.rate) = (None, Some(2.5));
        saved.data.url += "?token={{token}}";
        saved.data.headers.push(KeyValue::new("Authorization", "Bearer {{token}}"));
        assert_eq!(save_load_test(&context, saved.clone()).unwrap().0, "a");
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.contains("colour") && text.contains("folders") && !text.contains("vus"), "{text}");

        saved.data.headers.push(KeyValue::new("X-Api-Key", "k-93hf02nfkq81"));
        assert_eq!(save_load_test(&context, saved).unwrap_err().kind, ErrorKind::Refused);
    }
}
