//! `import` and `export`.

use std::path::PathBuf;

use clap::Args;
use testpion_format::{Error, Result, words};
use testpion_ops::collections::{self, ExportInput, ImportInput, Imported};
use testpion_ops::files::{ExportedFile, WriteExport};

use crate::{Line, Reply, Session};

#[derive(Args)]
pub struct Import {
    /// Files, folders, URLs, a curl command in quotes, or - to read standard input
    #[arg(required = true)]
    sources: Vec<String>,
    /// For a curl command: the collection that gets the request
    #[arg(long)]
    collection: Option<String>,
    /// For a curl command: a folder of that collection
    #[arg(long, requires = "collection")]
    folder: Option<String>,
    /// A name in place of the source's own
    #[arg(long)]
    name: Option<String>,
    /// Make another copy, even if this source was imported before
    #[arg(long)]
    new_copy: bool,
}

impl Import {
    pub fn run(self, session: &Session) -> Result<Reply> {
        let Self { sources, collection, folder, name, new_copy } = self;
        let common = ImportInput {
            collection,
            folder,
            name,
            new_copy,
            dry_run: session.dry_run(),
            ..ImportInput::default()
        };
        let mut all = Vec::new();
        let mut keep = |imported: Imported| {
            show(session, &imported);
            all.push(imported);
        };
        let at = |path: String| ImportInput { path: Some(path), ..common.clone() };
        let of_text = |text: String| ImportInput { text: Some(text), ..common.clone() };
        for source in sources {
            if source == "-" {
                let text = std::io::read_to_string(std::io::stdin());
                let text = text.map_err(|error| Error::io("read", "standard input".as_ref(), error))?;
                keep(session.call::<collections::Import>(of_text(text))?);
            } else if testpion_convert::curl::is_command(&source) {
                keep(session.call::<collections::Import>(of_text(source))?);
            } else if collections::is_url(&source) {
                keep(session.call::<collections::ImportUrl>(at(source))?);
            } else {
                for path in session.call::<collections::ListImports>(at(source))? {
                    keep(session.call::<collections::Import>(at(path))?);
                }
            }
        }
        Reply::new(&serde_json::json!({ "imports": all }))
    }
}

fn show(session: &Session, imported: &Imported) {
    let (verb, place) = match (imported.commit.is_some(), imported.update.is_some()) {
        (true, false) => ("Imported", "to"),
        (true, true) => ("Updated", "in"),
        (false, false) => ("Would import", "to"),
        (false, true) => ("Would update", "in"),
    };
    let requests = imported
        .collection
        .as_ref()
        .map(|_| format!(" ({})", words::count(imported.requests as u64, "request")));
    let what = format!("{verb} {}{} {place} {}", imported.name, requests.unwrap_or_default(), imported.path);
    session.say(Line::new().good("✓ ").plain(what));
    for line in imported.details() {
        session.say(Line::new().dim(format!("  {line}")));
    }
    if !imported.secrets.is_empty() {
        session.say(Line::new().dim(format!(
            "  Kept out of the file, as secrets: {}",
            words::prefix(&imported.secrets.join(", "), 1_000)
        )));
    }
    for note in &imported.notes {
        session.say(Line::new().caution("  ! ").plain(note));
    }
}

#[derive(Args)]
pub struct Export {
    /// The collection's name or id
    collection: Option<String>,
    /// The file to write, or - for standard output [default: a new file in this folder]
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Export {
    pub fn run(self, session: &Session) -> Result<Reply> {
        let input = ExportInput { collection: self.collection, environment: session.environment.clone() };
        let exported = session.call::<collections::Export>(input)?;
        for note in &exported.notes {
            session.context.warn(note);
        }
        if session.dry_run() || self.out.as_ref().is_some_and(|out| out.as_os_str() == "-") {
            session.say(exported.text.trim_end());
            return Reply::new(&exported);
        }
        let path = match self.out {
            Some(path) => path,
            None if std::path::Path::new(&exported.file_name).exists() => {
                return Err(Error::config(format!("{} exists already", exported.file_name))
                    .hint("name the file to write with --out"));
            }
            None => exported.file_name.into(),
        };
        session
            .call::<WriteExport>(ExportedFile { path: path.clone(), content: exported.text.into_bytes() })?;
        session.say(Line::new().good("✓ ").plain(format!("Wrote {}", path.display())));
        Reply::new(&serde_json::json!({ "path": path, "notes": exported.notes }))
    }
}
