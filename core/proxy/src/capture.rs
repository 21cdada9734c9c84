//! The exchanges of one session. Memory holds a short row for each, and the rest is on disk.
//!
//! The exchanges as they were sent are in a spool: a temporary file with no name, which ends with the
//! process. Only masked ones reach the HAR file, the rows, or anyone who asks to see one.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom, Write};
use std::path::Path;
use std::sync::OnceLock;

use indexmap::IndexSet;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use testpion_format::{Error, ErrorKind, Result, words};
use testpion_privacy::Masker;
use testpion_traffic::{Exchange, har, masking};

use crate::har_file::{HarFile, write_at};

/// While recording, an exchange is searched for this many of the latest credentials. Saving searches for all.
const RECENT_SECRETS: usize = 32;
const SPOOL_BUFFER: usize = 256 << 10;
const SHOWN_URL_BYTES: usize = 300;

/// What a list shows of an exchange. Masked.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// Counted from 1, in the order that exchanges ended.
    pub id: usize,
    pub started: Timestamp,
    pub method: Box<str>,
    pub url: Box<str>,
    pub status: Option<u16>,
    pub bytes: u64,
    pub ms: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<str>>,
    #[serde(skip)]
    pub is_highlighted: bool,
    /// Whether a rule acted on it.
    #[serde(skip)]
    pub is_changed: bool,
}

/// Words that must all hold for a row: a method, a status such as `404` or `5xx`, or a part of the
/// URL. With `-` in front, a word must not hold.
#[derive(Clone, Debug, Default)]
pub struct RowFilter(Vec<String>);

impl RowFilter {
    pub fn new(text: &str) -> Self {
        Self(text.split_whitespace().map(str::to_ascii_lowercase).collect())
    }

    pub fn matches(&self, row: &Row) -> bool {
        self.0.iter().all(|word| match word.strip_prefix('-') {
            Some(word) if !word.is_empty() => !row.has(word),
            _ => row.has(word),
        })
    }
}

impl Row {
    fn has(&self, word: &str) -> bool {
        let status = self.status.unwrap_or(0);
        match word.as_bytes() {
            [class @ b'1'..=b'5', b'x', b'x'] => status / 100 == u16::from(class - b'0'),
            [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9'] => word.parse() == Ok(status),
            b"get" | b"post" | b"put" | b"patch" | b"delete" => self.method.eq_ignore_ascii_case(word),
            part => self.url.as_bytes().windows(part.len()).any(|window| window.eq_ignore_ascii_case(part)),
        }
    }
}

pub struct Capture {
    rows: RwLock<Vec<Row>>,
    disk: Mutex<Disk>,
    masker: Masker,
    listener: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

struct Disk {
    spool: File,
    /// Where each entry of the spool ends.
    ends: Vec<u64>,
    /// How much of the spool is in its file. The rest is in `unwritten`.
    written: u64,
    unwritten: Vec<u8>,
    file: Option<HarFile>,
    /// The first write that failed. Nothing is recorded after it.
    failure: Option<Error>,
    secrets: IndexSet<String>,
    recent: Masker,
    /// Knows the first so many of `secrets`.
    all: (usize, Masker),
}

impl Capture {
    /// `masker` knows the workspace's secrets. `file` has no entries yet, is open for reading and writing, and
    /// receives each masked exchange.
    pub fn new(masker: Masker, file: Option<File>) -> Result<Self> {
        let disk = Disk {
            spool: tempfile::tempfile()
                .map_err(|error| Error::io("write to", &std::env::temp_dir(), error))?,
            ends: Vec::new(),
            written: 0,
            unwritten: Vec::new(),
            file: file.map(HarFile::new).transpose().map_err(unwritable)?,
            failure: None,
            secrets: IndexSet::new(),
            recent: masker.clone(),
            all: (0, masker.clone()),
        };
        Ok(Self { rows: RwLock::default(), disk: Mutex::new(disk), masker, listener: OnceLock::new() })
    }

    /// `listener` is called on the proxy's thread when an exchange has ended or is held. Only the first counts.
    pub fn listen(&self, listener: impl Fn() + Send + Sync + 'static) {
        let _ = self.listener.set(Box::new(listener));
    }

    /// Adds the exchanges of a HAR file.
    pub fn add_har(&self, text: &str) -> Result<()> {
        for exchange in har::read(text)? {
            self.add(exchange?, false);
        }
        self.failure().map_or(Ok(()), Err)
    }

    /// Gives the row's id, unless the disk failed.
    pub fn add(&self, mut exchange: Exchange, is_highlighted: bool) -> Option<usize> {
        let mut disk = self.disk.lock();
        if disk.failure.is_none() {
            disk.failure = disk.add(&mut exchange, &self.masker).err().map(unwritable);
        }
        let id = disk.failure.is_none().then_some(disk.ends.len());
        if let Some(id) = id {
            self.rows.write().push(Row {
                id,
                started: exchange.started,
                url: words::prefix(&exchange.request.url, SHOWN_URL_BYTES).into(),
                status: exchange.status(),
                bytes: exchange.response.as_ref().map_or(0, |response| response.body.size),
                ms: exchange.total_ms() as f32,
                is_highlighted,
                is_changed: !exchange.rules.is_empty(),
                method: exchange.request.method.into(),
                error: exchange.error.map(String::into_boxed_str),
            });
        }
        drop(disk);
        self.announce();
        id
    }

    pub(crate) fn announce(&self) {
        if let Some(listener) = self.listener.get() {
            listener();
        }
    }

    /// The proxy waits while `read` runs, so it should be short.
    pub fn rows<T>(&self, read: impl FnOnce(&[Row]) -> T) -> T {
        read(&self.rows.read())
    }

    /// Why recording stopped, though requests still pass.
    pub fn failure(&self) -> Option<Error> {
        self.disk.try_lock()?.failure.clone()
    }

    /// Knows every credential of the session.
    pub fn masker(&self) -> Masker {
        let mut disk = self.disk.lock();
        if disk.all.0 < disk.secrets.len() {
            disk.all = (disk.secrets.len(), self.masker.with(&disk.secrets));
        }
        disk.all.1.clone()
    }

    pub fn masked(&self, id: usize) -> Result<Exchange> {
        let mut exchange = self.unmasked(id)?;
        masking::mask(&mut exchange, &self.masker());
        Ok(exchange)
    }

    /// With its credentials: for sending again or making a flow, and never for showing or storing.
    pub fn unmasked(&self, id: usize) -> Result<Exchange> {
        let mut disk = self.disk.lock();
        let Some(&end) = id.checked_sub(1).and_then(|index| disk.ends.get(index)) else {
            return Err(Error::not_found(format!("the capture has no exchange {id}")));
        };
        let start = if id == 1 { 0 } else { disk.ends[id - 2] };
        let entry =
            disk.read(start, end).map_err(|error| Error::io("read", Path::new("the capture"), error))?;
        drop(disk);
        har::read_entry(&entry)
    }

    /// Whether the file that was written while recording may hold a credential that was recognised only later.
    pub fn needs_rewrite(&self) -> bool {
        !self.disk.lock().secrets.is_empty()
    }

    /// Writes the whole session, masked with all that is known now.
    pub fn write_har(&self, out: &mut dyn Write) -> Result<()> {
        let masker = self.masker();
        let mut text = har::OPENING.as_bytes().to_vec();
        for id in 1..=self.rows(<[Row]>::len) {
            let mut exchange = self.unmasked(id)?;
            masking::mask(&mut exchange, &masker);
            text.extend_from_slice(if id == 1 { b"\n" } else { b",\n" });
            har::write_entry(&exchange, &mut text);
            out.write_all(&text).map_err(unwritable)?;
            text.clear();
        }
        text.extend_from_slice(har::CLOSING.as_bytes());
        out.write_all(&text).map_err(unwritable)
    }

    /// Stops writing to the file, so that it can be replaced.
    pub fn close_file(&self) {
        self.disk.lock().file = None;
    }
}

impl Disk {
    /// Leaves `exchange` masked.
    fn add(&mut self, exchange: &mut Exchange, base: &Masker) -> io::Result<()> {
        if self.unwritten.len() >= SPOOL_BUFFER {
            write_at(&mut self.spool, self.written, &self.unwritten)?;
            self.written += self.unwritten.len() as u64;
            self.unwritten.clear();
        }
        let start = self.unwritten.len();
        har::write_entry(exchange, &mut self.unwritten);
        let credentials = masking::credentials(exchange, base);
        let is_plain = !credentials.has_fields
            && credentials.values.is_empty()
            && str::from_utf8(&self.unwritten[start..]).is_ok_and(|entry| !self.recent.holds_secret(entry))
            && exchange.messages.is_empty()
            && exchange.request.body.text().is_some()
            && exchange.response.as_ref().is_none_or(|response| response.body.text().is_some());
        if is_plain {
            if let Some(file) = &mut self.file {
                file.append(&self.unwritten[start..])?;
            }
        } else {
            let masker = self.learn(credentials.values, exchange, base)?;
            masking::mask(exchange, &masker);
            if let Some(file) = &mut self.file {
                let mut entry = Vec::with_capacity(self.unwritten.len() - start);
                har::write_entry(exchange, &mut entry);
                file.append(&entry)?;
            }
        }
        self.ends.push(self.written + self.unwritten.len() as u64);
        Ok(())
    }

    /// Gives a masker that knows these secrets and the recent ones.
    fn learn(&mut self, mut secrets: Vec<String>, exchange: &Exchange, base: &Masker) -> io::Result<Masker> {
        let known = self.secrets.len();
        self.secrets.extend(secrets.iter().cloned());
        let oldest_recent = self.secrets.len().saturating_sub(RECENT_SECRETS);
        if self.secrets.len() > known {
            self.recent = base.with(self.secrets.iter().skip(oldest_recent));
        }
        secrets.retain(|secret| self.secrets.get_index_of(secret).is_some_and(|index| index < oldest_recent));
        let masker = self.recent.with(&secrets);
        // An earlier response may have given, under a harmless name, what this request sends as a credential.
        for secret in self.secrets.iter().skip(known).filter(|secret| is_token(secret)) {
            if let Some(file) = &mut self.file
                && exchange.request.headers.iter().any(|(_, value)| value.contains(secret))
            {
                file.hide(secret, &masker.text(secret))?;
            }
        }
        Ok(masker)
    }

    fn read(&mut self, start: u64, end: u64) -> io::Result<Vec<u8>> {
        if start >= self.written {
            return Ok(
                self.unwritten[(start - self.written) as usize..(end - self.written) as usize].to_vec()
            );
        }
        let mut entry = vec![0; (end - start) as usize];
        self.spool.seek(SeekFrom::Start(start))?;
        self.spool.read_exact(&mut entry)?;
        Ok(entry)
    }
}

/// Whether the text can be replaced anywhere in JSON without touching a key, a number or an escape.
fn is_token(secret: &str) -> bool {
    secret.len() >= 12
        && secret.contains(|letter: char| letter.is_ascii_digit())
        && secret.contains(|letter: char| letter.is_ascii_alphabetic())
        && secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~+/=".contains(&byte))
}

fn unwritable(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write the capture: {error}"))
        .hint("what was recorded before is kept; make room on the disk and start again")
}
