//! Where an import comes from: a file, a folder or a URL.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use testpion_convert::{Folder, Source};
use testpion_format::step::http::HttpRequest;
use testpion_format::{Error, ErrorKind, Map, Result};
use testpion_http::{Client, Jar, Options};
use testpion_operation::{Context, Surface};
use testpion_store::Files;

use super::ImportInput;

const MOST_FILE_BYTES: u64 = 512 << 20;
/// Of a file that a request uploads or a script loads.
const MOST_COPIED_BYTES: u64 = 32 << 20;
const FETCH_TIME: Duration = Duration::from_secs(60);

/// A file or folder that the user named, with what may be read around it.
pub(super) struct Location {
    path: PathBuf,
    /// The folder itself, or the file's.
    folder: PathBuf,
    files: Files,
}

impl Location {
    pub fn of(context: &Context, written: &str) -> Result<Self> {
        // The window's file dialog may give any file; an agent stays inside the workspace.
        let path = match context.surface {
            Surface::App if Path::new(written).is_absolute() => PathBuf::from(written),
            _ => context.locate(written)?,
        };
        if !path.exists() {
            return Err(Error::not_found(format!("{written} does not exist")));
        }
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) }.to_owned();
        Ok(Self { files: context.files()?.allowing([&path]).around(&path), path, folder })
    }

    fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn convert(&self) -> Result<testpion_convert::Imported> {
        let name = self.name();
        let in_folder = |mut error: Error| {
            let place = error.location.get_or_insert_default();
            let file = if place.file.is_empty() { self.path.clone() } else { self.folder.join(&place.file) };
            place.file = file.display().to_string();
            error
        };
        if self.path.is_dir() {
            return Source::folder(&name, self).read().map_err(in_folder);
        }
        Source::file(&name, &read_text(&self.path)?, self).read().map_err(in_folder)
    }

    pub fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(path);
        if self.files.open(&path)?.metadata().is_ok_and(|metadata| metadata.len() > MOST_COPIED_BYTES) {
            return Err(Error::limit(format!("it is larger than {} MB", MOST_COPIED_BYTES >> 20)));
        }
        self.files.read(path)
    }
}

impl Folder for Location {
    fn read(&self, path: &str) -> Result<String> {
        let path = self.folder.join(path);
        self.files.open(&path)?;
        read_text(&path)
    }

    /// A link to a folder is not followed, since it may lead in a circle.
    fn list(&self, path: &str) -> Vec<String> {
        let entries = self
            .files
            .resolve(self.folder.join(path))
            .into_iter()
            .flat_map(std::fs::read_dir)
            .flatten()
            .flatten();
        let name = |entry: std::fs::DirEntry| {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            format!("{}{}", entry.file_name().to_string_lossy(), if is_folder { "/" } else { "" })
        };
        let mut names: Vec<String> = entries.map(name).collect();
        names.sort();
        names
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let unreadable = |error| Error::io("read", path, error);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    if file.metadata().map_err(unreadable)?.len() > MOST_FILE_BYTES {
        return Err(Error::limit(format!("{} is larger than {} MB", path.display(), MOST_FILE_BYTES >> 20)));
    }
    let mut bytes = Vec::new();
    testpion_data::decoded(file).read_to_end(&mut bytes).map_err(unreadable)?;
    String::from_utf8(bytes).or_else(|error| match error.as_bytes() {
        // Enough for the refusal to name a zip archive.
        [b'P', b'K', 3, 4, ..] => Ok("PK\u{3}\u{4}".to_owned()),
        _ => Err(Error::parse(format!("{} is not UTF-8 text", path.display())).hint("Save it as UTF-8.")),
    })
}

/// The path itself or, for a folder of separate exports, each of its files.
pub fn list_imports(context: &Context, input: ImportInput) -> Result<Vec<String>> {
    let written = input.path.unwrap_or_default();
    let location = Location::of(context, &written)?;
    if !location.path.is_dir() || Source::folder(&location.name(), &location).is_known() {
        return Ok(vec![written]);
    }
    let is_export = |name: &String| {
        let is_data =
            [".json", ".yaml", ".yml", ".har"].iter().any(|ending| name.to_lowercase().ends_with(ending));
        let is_known = |text: String| {
            Source::file(name, &text, &location).is_known() || testpion_convert::is_definition(&text)
        };
        is_data && location.read(name).is_ok_and(is_known)
    };
    let paths: Vec<String> = location
        .list("")
        .into_iter()
        .filter(is_export)
        .map(|name| format!("{}/{name}", written.trim_end_matches('/')))
        .collect();
    Ok(if paths.is_empty() { vec![written] } else { paths })
}

pub fn is_url(written: &str) -> bool {
    let is_one_word = !written.trim().contains(char::is_whitespace);
    is_one_word && ["http://", "https://"].iter().any(|scheme| written.trim().starts_with(scheme))
}

/// The text at a URL. No variable is filled in, and no cookie or credential of the workspace is sent.
pub fn fetch(context: &Context, url: &str) -> Result<String> {
    if !is_url(url) {
        return Err(Error::config("give an http or https URL"));
    }
    let request = HttpRequest { url: url.trim().to_owned(), ..HttpRequest::default() };
    download(context, &request, Options::default())
}

pub(crate) fn download(context: &Context, request: &HttpRequest, options: Options) -> Result<String> {
    let prepared = testpion_http::prepare(request, &Map::new(), Path::new(""))?;
    let answer = context.block_on(async {
        let sent = Client::new(options).send(prepared, &Jar::default(), FETCH_TIME).await;
        sent.subject.map_err(|error| match error.kind {
            ErrorKind::Timeout => error.hint("Download the file, and name that."),
            _ => error,
        })
    })?;
    if answer.status / 100 != 2 {
        let error = Error::new(ErrorKind::NotFound, format!("the server answered {}", answer.status));
        return Err(error.hint("If it needs a sign-in, download the file and name that."));
    }
    if answer.header("content-type").is_some_and(|media| media.contains("text/html"))
        && answer.body.text().trim_start().starts_with('<')
    {
        return Err(Error::parse("this URL is a web page")
            .hint("Give the address of the file itself, such as its Raw link."));
    }
    Ok(answer.body.text().into_owned())
}
