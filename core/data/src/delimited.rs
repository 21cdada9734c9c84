//! CSV and TSV, also as spreadsheets export them.

use std::io::{BufReader, Cursor, Read, Take};

use csv::{ByteRecord, ReaderBuilder, Terminator};
use testpion_format::{Error, Result};

use crate::quotes::{Marking, QUOTED, STRAY_QUOTE};
use crate::row::{Columns, Record};
use crate::source::{self, BUFFER_BYTES, MOST_ROW_BYTES, Records, Source};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const SAMPLE_LINES: usize = 50;
const MOST_TITLE_LINES: usize = 12;
/// Follows the file as a line of its own. It turns up inside a cell when a quote is never closed.
const END_MARK: &str = "\u{4}end\u{4}";

pub fn records(source: &Source, usual_separator: u8) -> Result<Records> {
    let mut text = source.text()?;
    let mut head = Vec::new();
    text.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut head).map_err(source::unreadable)?;
    if head.contains(&0) {
        return Err(source::not_utf8());
    }
    let newline = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
    let lines: Vec<_> = head.split_inclusive(|&byte| byte == newline).take(SAMPLE_LINES).collect();
    let layout = Layout::of(&lines, usual_separator);
    head.drain(..lines[..layout.header].iter().map(|line| line.len()).sum::<usize>());

    let end = [&[newline], END_MARK.as_bytes(), &[newline]].concat();
    let text = BufReader::new(Cursor::new(head).chain(text).chain(Cursor::new(end)));
    let bytes: Box<dyn Read + Send> = Box::new(Marking::new(text, layout.separator));
    let reader = builder(layout.separator).terminator(Terminator::Any(newline)).from_reader(bytes.take(0));
    let mut table = Table { reader, record: ByteRecord::new(), lines_above: layout.header, spaced: false };
    let Some(header) = table.next_row()? else { return Ok(Box::new(std::iter::empty())) };
    let named = header.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
    // `a, b, c`: the spaces belong to the separator.
    let spaced = named > 1 && header[1..named].iter().all(|name| name.starts_with(' '));
    let columns = Columns::new(&header[..named]).map_err(|error| table.located(error))?;
    table.spaced = spaced;
    Ok(Box::new(std::iter::from_fn(move || table.next_record(&columns).transpose())))
}

fn unreadable_cell(cell: &[u8]) -> Error {
    if cell.split(|byte| *byte == STRAY_QUOTE).all(|part| str::from_utf8(part).is_ok()) {
        return Error::parse("a quoted cell in this row goes on after its closing quote")
            .hint("write a quote inside a quoted cell twice");
    }
    source::not_utf8()
}

fn builder(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

struct Table {
    reader: csv::Reader<Take<Box<dyn Read + Send>>>,
    record: ByteRecord,
    lines_above: usize,
    spaced: bool,
}

impl Table {
    fn next_record(&mut self, columns: &Columns) -> Result<Option<Record>> {
        while let Some(cells) = self.next_row()? {
            // Exports that were joined repeat their header.
            if cells.len() > 1 && cells == columns.names() {
                continue;
            }
            let hint =
                "put a cell that holds the separator in double quotes, and an empty line below a title";
            return columns
                .cells(cells.into_iter())
                .map(|record| {
                    Some(record.with_quoted(self.record.iter().map(|cell| cell.starts_with(&[QUOTED]))))
                })
                .map_err(|error| self.located(error.hint(hint)));
        }
        Ok(None)
    }

    /// The next row that is not blank.
    fn next_row(&mut self) -> Result<Option<Vec<String>>> {
        loop {
            self.reader.get_mut().set_limit(MOST_ROW_BYTES);
            let read = self
                .reader
                .read_byte_record(&mut self.record)
                .map_err(|error| source::unreadable(error.into()))?;
            let bytes = self.record.as_slice();
            if !read || bytes == END_MARK.as_bytes() {
                return Ok(None);
            } else if self.reader.get_ref().limit() == 0 {
                return Err(self.located(source::too_long().hint("is a quote left open?")));
            } else if bytes.trim_ascii_end().ends_with(END_MARK.as_bytes()) {
                let error = Error::parse("a quote is opened in this row and never closed");
                return Err(self.located_above(error.hint("write a quote inside a quoted cell twice"), 0));
            } else if bytes.iter().all(|byte| byte.is_ascii_whitespace() || *byte == QUOTED) {
                continue;
            }
            let last = self.record.len() - 1;
            let cell = |(index, cell): (usize, &[u8])| {
                let cell = if index == last { cell.strip_suffix(b"\r").unwrap_or(cell) } else { cell };
                let cell = match cell.strip_prefix(&[QUOTED]) {
                    Some(inside) => inside,
                    None if self.spaced => cell.trim_ascii_start(),
                    None => cell,
                };
                String::from_utf8(cell.to_vec()).map_err(|_| self.located(unreadable_cell(cell)))
            };
            return self.record.iter().enumerate().map(cell).collect::<Result<_>>().map(Some);
        }
    }

    fn located(&self, error: Error) -> Error {
        self.located_above(error, 1)
    }

    /// The reader stands below the row: by the lines inside its cells, and by the one that ends it.
    fn located_above(&self, error: Error, row_ends: usize) -> Error {
        let inside = self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count();
        let line =
            (self.reader.position().line() as usize + self.lines_above).saturating_sub(inside + row_ends);
        error.at(line as u32, 0)
    }
}

/// How the first lines of a file read with one separator.
struct Layout {
    separator: u8,
    /// The index of the header's line.
    header: usize,
    /// The rows with as many cells as the header, and then that number; zero for one column.
    fit: (usize, usize),
}

impl Layout {
    fn of(lines: &[&[u8]], usual: u8) -> Self {
        // Excel's way to name the separator.
        if let Some([b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, rest @ ..]) = lines.first()
            && rest.trim_ascii().is_empty()
        {
            let below = Self::with(&lines[1..], *separator);
            return Self { header: below.header + 1, ..below };
        }
        let others =
            SEPARATORS.into_iter().filter(|&other| other != usual).map(|other| Self::with(lines, other));
        let usual = Self::with(lines, usual);
        match others.max_by_key(|layout| layout.fit) {
            Some(other) if other.fit > usual.fit => other,
            _ => usual,
        }
    }

    fn with(lines: &[&[u8]], separator: u8) -> Self {
        let rows: Vec<_> = lines.iter().map(|line| Shape::of(line, separator)).collect();
        let header = title_lines(&rows);
        let mut table = rows[header..].iter().filter(|row| row.filled > 0).peekable();
        let width = table.peek().map_or(0, |header| header.cells);
        let fit = if width > 1 { (table.filter(|row| row.cells == width).count(), width) } else { (0, 0) };
        Self { separator, header, fit }
    }
}

struct Shape {
    cells: usize,
    filled: usize,
    starts_filled: bool,
    is_comment: bool,
}

impl Shape {
    fn of(line: &[u8], separator: u8) -> Self {
        let cells =
            builder(separator).from_reader(line).into_byte_records().flatten().next().unwrap_or_default();
        let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
        Self {
            cells: cells.len(),
            filled: cells.iter().filter(|cell| is_filled(cell)).count(),
            starts_filled: cells.get(0).is_some_and(is_filled),
            is_comment: line.starts_with(b"# "),
        }
    }
}

/// How many lines stand above the header. A title is narrower than the table, and is either set
/// apart by an empty line, or is a comment, or is one cell that a spreadsheet padded out.
fn title_lines(rows: &[Shape]) -> usize {
    let table = || rows.iter().filter(|row| !row.is_comment);
    let widest = table().map(|row| row.filled).max().unwrap_or(0);
    let header =
        rows.iter().take(MOST_TITLE_LINES + 1).position(|row| !row.is_comment && row.filled == widest);
    let above = &rows[..header.unwrap_or(0)];
    let set_apart = above.last().is_some_and(|row| row.filled == 0);
    let is_title = |row: &Shape| {
        let padded = row.filled == 1 && row.cells >= widest;
        row.filled == 0 || row.is_comment || (row.starts_filled && row.filled <= 2 && (padded || set_apart))
    };
    if widest > 1 && above.iter().all(is_title) { above.len() } else { 0 }
}
