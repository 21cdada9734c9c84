//! What the CSV parser does not tell: which cells stood in quotes, also with spaces around them.

use std::io::{self, BufRead, Read};

/// Put first into each quoted cell. No UTF-8 text holds this byte.
pub const QUOTED: u8 = 0xff;
/// Put where a quote closes a cell that then goes on, as in `"{"a":1}"`.
pub const STRAY_QUOTE: u8 = 0xfe;

/// Where in a cell the next byte stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Before anything but spaces.
    Start,
    Unquoted,
    Quoted,
    /// After a quote inside quotes, which either ends the cell or is the first of two.
    AfterQuote,
}

/// Passes a CSV text on with those marks, and without the spaces around quoted cells.
pub struct Marking<R> {
    text: R,
    cells: Cells,
    /// How much of `cells.marked` has been passed on.
    passed: usize,
}

struct Cells {
    separator: u8,
    place: Place,
    /// Held back until it is clear whether they stand beside quotes.
    spaces: usize,
    marked: Vec<u8>,
}

impl<R: BufRead> Marking<R> {
    pub fn new(text: R, separator: u8) -> Self {
        Self {
            text,
            cells: Cells { separator, place: Place::Start, spaces: 0, marked: Vec::new() },
            passed: 0,
        }
    }
}

impl Cells {
    fn push(&mut self, byte: u8) {
        let ends_cell = byte == self.separator || byte == b'\n' || byte == b'\r';
        let spaces = std::mem::take(&mut self.spaces);
        self.place = match (self.place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) => Place::Quoted,
            (Place::Start | Place::AfterQuote, b' ') if spaces < MOST_SPACES => {
                self.spaces = spaces + 1;
                return;
            }
            (Place::Start, b'"') => {
                self.place = Place::Quoted;
                return self.marked.extend([byte, QUOTED]);
            }
            (Place::AfterQuote, b'"') if spaces == 0 => Place::Quoted,
            (Place::AfterQuote, _) if ends_cell => Place::Start,
            (place, _) => {
                self.marked.extend((place == Place::AfterQuote).then_some(STRAY_QUOTE));
                self.marked.extend(std::iter::repeat_n(b' ', spaces));
                if ends_cell { Place::Start } else { Place::Unquoted }
            }
        };
        self.marked.push(byte);
    }
}

/// More than these are content, so that endless spaces meet the limit on a row's size.
const MOST_SPACES: usize = 1000;

impl<R: BufRead> Read for Marking<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.passed == self.cells.marked.len() {
            let chunk = self.text.fill_buf()?;
            let length = chunk.len();
            if length == 0 {
                return Ok(0);
            }
            self.cells.marked.clear();
            self.passed = 0;
            for &byte in chunk {
                self.cells.push(byte);
            }
            self.text.consume(length);
        }
        let count = (&self.cells.marked[self.passed..]).read(out)?;
        self.passed += count;
        Ok(count)
    }
}
