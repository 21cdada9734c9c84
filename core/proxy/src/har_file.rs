//! A HAR file that is whole after every entry, so that a kill loses nothing.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom, Write as _};

use testpion_traffic::har::{CLOSING, OPENING};

/// How far back a value is hidden once it turns out to be a credential.
const RECENT_BYTES: u64 = 4 << 20;

pub struct HarFile {
    file: File,
    /// Where the closing brackets start.
    end: u64,
    buffer: Vec<u8>,
}

impl HarFile {
    /// `file` has no entries yet, and is open for reading too.
    pub fn new(mut file: File) -> io::Result<Self> {
        file.write_all([OPENING, CLOSING].concat().as_bytes())?;
        Ok(Self { file, end: OPENING.len() as u64, buffer: Vec::new() })
    }

    pub fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        self.buffer.clear();
        self.buffer.extend_from_slice(if self.end == OPENING.len() as u64 { b"\n" } else { b",\n" });
        self.buffer.extend_from_slice(entry);
        let length = self.buffer.len() as u64;
        self.buffer.extend_from_slice(CLOSING.as_bytes());
        if let Err(error) = write_at(&mut self.file, self.end, &self.buffer) {
            // On a full disk, the entries so far must still be a valid file.
            let _ = write_at(&mut self.file, self.end, CLOSING.as_bytes());
            let _ = self.file.set_len(self.end + CLOSING.len() as u64);
            return Err(error);
        }
        self.end += length;
        Ok(())
    }

    /// Replaces `secret` in the latest entries. Spaces after the brackets keep the file from shrinking,
    /// so one write does it.
    pub fn hide(&mut self, secret: &str, mask: &str) -> io::Result<()> {
        let start = self.end.saturating_sub(RECENT_BYTES);
        let mut recent = vec![0; (self.end - start) as usize];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut recent)?;
        let places: Vec<usize> = memchr::memmem::find_iter(&recent, secret).collect();
        let Some(&first) = places.first() else { return Ok(()) };
        self.buffer.clear();
        let mut copied = first;
        for at in places {
            self.buffer.extend_from_slice(&recent[copied..at]);
            self.buffer.extend_from_slice(mask.as_bytes());
            copied = at + secret.len();
        }
        self.buffer.extend_from_slice(&recent[copied..]);
        let length = self.buffer.len();
        self.buffer.extend_from_slice(CLOSING.as_bytes());
        self.buffer.resize(self.buffer.len().max(recent.len() - first + CLOSING.len()), b' ');
        write_at(&mut self.file, start + first as u64, &self.buffer)?;
        self.end = start + (first + length) as u64;
        Ok(())
    }
}

#[cfg(unix)]
pub fn write_at(file: &mut File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, offset)
}

#[cfg(not(unix))]
pub fn write_at(file: &mut File, offset: u64, bytes: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}
