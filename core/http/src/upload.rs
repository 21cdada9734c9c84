//! Bodies that hold files. A large one is read as it is sent, so it is never in memory.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use testpion_files::Files;
use testpion_format::result::RecordedBody;
use testpion_format::{Error, Result};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

/// A body of up to this size is held whole, like one that was typed.
const HELD_BYTES: u64 = 1 << 20;
const CHUNK_BYTES: usize = 256 << 10;

/// A part of a body, in the order that they are sent.
#[derive(Clone)]
pub(crate) enum Piece {
    Bytes(Bytes),
    File(PathBuf),
}

/// A body whose files have been found and measured.
#[derive(Clone)]
pub(crate) struct Upload {
    /// Each with its length. A file that grows meanwhile is sent up to there.
    pieces: Arc<[(Piece, u64)]>,
    pub length: u64,
    /// The first bytes, for the record. Of a small body, all of them.
    pub start: Bytes,
}

impl Upload {
    pub fn open(pieces: Vec<Piece>, files: &Files) -> Result<Self> {
        let mut start = Vec::new();
        let mut measured = Vec::new();
        for piece in pieces {
            let room = HELD_BYTES - start.len() as u64;
            measured.push(match piece {
                Piece::Bytes(bytes) => {
                    let length = bytes.len() as u64;
                    start.extend_from_slice(&bytes[..length.min(room) as usize]);
                    (Piece::Bytes(bytes), length)
                }
                Piece::File(path) => {
                    let unreadable = |error| Error::io("read", &path, error);
                    let file = files.open(&path)?;
                    let length = file.metadata().map_err(unreadable)?.len();
                    Read::take(file, length.min(room)).read_to_end(&mut start).map_err(unreadable)?;
                    (Piece::File(files.resolve(&path)?), length)
                }
            });
        }
        let length = measured.iter().map(|(_, length)| length).sum();
        Ok(Self { pieces: measured.into(), length, start: start.into() })
    }

    pub fn is_held_whole(&self) -> bool {
        self.length <= HELD_BYTES
    }

    pub fn recorded(&self) -> Option<RecordedBody> {
        RecordedBody::of(&self.start).map(|body| RecordedBody { size: self.length, ..body })
    }

    /// What is in memory: the start, and each part that is no file.
    pub fn held(&self) -> impl Iterator<Item = &Bytes> {
        let typed = self.pieces.iter().filter_map(|(piece, _)| match piece {
            Piece::Bytes(bytes) => Some(bytes),
            Piece::File(_) => None,
        });
        typed.chain([&self.start])
    }

    pub fn chunks(&self) -> stream::BoxStream<'static, io::Result<Bytes>> {
        stream::iter(self.pieces.to_vec()).then(chunks_of).try_flatten().boxed()
    }

    pub async fn sha256(&self) -> io::Result<String> {
        let (mut chunks, mut hash) = (self.chunks(), Sha256::new());
        while let Some(chunk) = chunks.try_next().await? {
            hash.update(&chunk);
        }
        Ok(hex::encode(hash.finalize()))
    }
}

async fn chunks_of(
    (piece, length): (Piece, u64),
) -> io::Result<stream::BoxStream<'static, io::Result<Bytes>>> {
    Ok(match piece {
        Piece::Bytes(bytes) => stream::iter([Ok(bytes)]).boxed(),
        Piece::File(path) => {
            let file = tokio::fs::File::open(path).await?;
            ReaderStream::with_capacity(file.take(length), CHUNK_BYTES).boxed()
        }
    })
}
