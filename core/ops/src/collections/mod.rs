//! Collections: editing, sending, history, runs, import and export.

mod as_code;
mod in_scope;
mod running;
mod send;
pub mod variables;

pub use as_code::{CopyAsCode, CopyInput, RequestCode};
pub use in_scope::{ScopedVariable, VariablesInScope, server_input};
pub(crate) use running::plan;
pub use running::{CollectionRequest, RunCollection, RunCollectionInput, open};
pub use send::{SendInput, SendRequest, Sent, WatchInput, WatchRequest};
pub use testpion_collections::cookies::{Cookie, CookiesInput};
pub use testpion_collections::editing::{CollectionName, EditInput, Edited, MoveInput, NewCollection};
pub use testpion_collections::history::{ExampleInput, History, HistoryEntry, HistoryInput, history_entry};
pub use testpion_collections::importing::{ImportInput, Imported, is_url};
pub use testpion_collections::remote::url_of_uid;
pub(crate) use testpion_collections::save_test::free_test_path;
pub use testpion_collections::save_test::{SaveTestInput, SavedTest};
pub use testpion_collections::saved::{
    CollectionList, Collections, Found, ItemInput, Requests, item_ref, load, load_all, resolve,
};
pub use testpion_collections::scope_export::{ScopeExport, StartingScope};
pub use testpion_collections::snippets::Language;
pub use testpion_collections::transfer::{ExportInput, Exported, read_variables_file};
use testpion_collections::{cookies, editing, history, importing, save_test, saved, scope_export, transfer};
pub use testpion_convert::FORMATS;
use testpion_format::Result;
pub use testpion_http::{LiveMessage, Tap};
pub use testpion_runner::collection::MockServer;

use crate::problems::{Problem, Source};
use crate::{Context, Registered, generate, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<ListCollections>(),
        Registered::of::<GetItem>(),
        Registered::of::<CreateCollection>(),
        Registered::of::<EditCollection>(),
        Registered::of::<SendRequest>(),
        Registered::of::<RunCollection>(),
        Registered::of::<RequestHistory>(),
        Registered::of::<Import>(),
        Registered::of::<ImportUrl>(),
        Registered::of::<SaveAsTest>(),
    ]
}

operations! {
    /// The cookies that the next sent request may carry.
    ListCookies: Read, cookies::list_cookies(CookiesInput) -> Vec<Cookie>;

    /// Forget the cookies of sent requests.
    ClearCookies: Write, cookies::clear_cookies(CookiesInput) -> ();

    /// Make an empty collection.
    CreateCollection: Write, editing::create_collection(NewCollection) -> Edited;

    /// Copy a collection, with its secrets.
    DuplicateCollection: Write, editing::duplicate_collection(CollectionName) -> Edited;

    /// Delete a collection's file.
    DeleteCollection: Write, editing::delete_collection(CollectionName) -> Edited;

    /// Add, save, rename, move, duplicate or delete a request or folder, or change a collection's own
    /// settings.
    EditCollection: Replace, editing::edit_collection(EditInput) -> Edited, asks editing::edit_collection_question;

    /// Move a request or folder, also into another collection.
    MoveItem: Write, editing::move_item(MoveInput) -> Edited;

    /// The latest masked exchanges of a saved request, or of all requests.
    RequestHistory: Read, history::request_history(HistoryInput) -> History;

    /// Forget what was sent, for one request or for all.
    ClearHistory: Write, history::clear_history(HistoryInput) -> usize;

    /// Save a response from the history as an example of its request, with secrets masked.
    SaveExample: Write, history::save_example(ExampleInput) -> Edited;

    /// Write a saved request, a history entry, a folder or a collection as a new test file under tests/.
    SaveAsTest: Write, save_test::save_test(SaveTestInput) -> SavedTest;

    /// List the workspace's collections of saved requests.
    ListCollections: Read, saved::list_collections() -> CollectionList;

    /// List the requests of a collection or folder, or read one saved request with its checks, scripts and
    /// examples.
    GetItem: Read, saved::get_requests(ItemInput) -> Requests;

    /// Import a file, folder or text of Postman, Bruno, Insomnia, OpenAPI, AsyncAPI, HAR, curl or .http.
    /// Credentials go to the secret store. A second import updates the first, and keeps the user's edits.
    Import: Write, self::import(ImportInput) -> Imported;

    /// Fetch the URL in `path`, and import what is there.
    ImportUrl: Network, self::import_url(ImportInput) -> Imported;

    /// What importing a path means: the path itself or, for a folder of separate exports, each of them.
    ListImports: Read, importing::list_imports(ImportInput) -> Vec<String>;

    /// A collection or an environment in Postman's format 2.1, without the values of secrets.
    Export: Read, transfer::export(ExportInput) -> Exported;

    /// Write the environment or the globals as a run left them.
    ExportScope: Write, scope_export::export_scope(ScopeExport) -> ();
}

fn import_url(context: &Context, input: ImportInput) -> Result<Imported> {
    let text = importing::fetch(context, input.path.as_deref().unwrap_or_default())?;
    import(context, ImportInput { text: Some(text), ..input })
}

fn import(context: &Context, input: ImportInput) -> Result<Imported> {
    if generate::is_definition(context, &input) {
        generate::import_definition(context, &input)
    } else {
        importing::import(context, input)
    }
}

/// What this area adds to the Problems list.
pub fn problems(context: &Context) -> Result<Vec<Problem>> {
    let broken = load_all(context.workspace()?)?.broken;
    Ok(broken.into_iter().map(|error| Problem::of_error(Source::Collection, error)).collect())
}
