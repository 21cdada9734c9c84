//! Bodies that are not read as plain text: images, web pages and bytes. Nothing here runs or fetches anything.

use std::io::Cursor;

use bytes::Bytes;
use egui::text::LayoutJob;
use egui::{ColorImage, Label, RichText, TextFormat, TextureHandle, Ui};
use html2text::render::{RichAnnotation, TaggedLine};
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, List, font, size, text};

/// Every graphics card takes a texture of this size.
const LONGEST_SIDE: u32 = 2048;
const MOST_PAGE_BYTES: usize = 2_000_000;
/// Of the monospace font, which is the widest that a page uses.
const LETTER_WIDTH: f32 = 7.6;
const BYTES_IN_A_ROW: usize = 16;

/// A decoded image. It goes to the graphics card when it is first shown.
pub struct Picture {
    pixels: ColorImage,
    texture: Option<TextureHandle>,
    caption: String,
}

impl Picture {
    pub fn is_one(bytes: &[u8]) -> bool {
        image::guess_format(bytes).is_ok_and(|format| format.reading_enabled())
    }

    /// The decoder's own limit on memory refuses a small file that claims a huge size.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let unreadable =
            |error: &dyn std::fmt::Display| Error::parse(format!("The image cannot be read: {error}"));
        let reader = image::ImageReader::new(Cursor::new(bytes))
            .with_guessed_format()
            .map_err(|error| unreadable(&error))?;
        let mut decoded = reader.decode().map_err(|error| unreadable(&error))?;
        let caption = format!("{} × {} pixels", decoded.width(), decoded.height());
        if decoded.width().max(decoded.height()) > LONGEST_SIDE {
            decoded = decoded.thumbnail(LONGEST_SIDE, LONGEST_SIDE);
        }
        let size = [decoded.width() as usize, decoded.height() as usize];
        Ok(Self {
            pixels: ColorImage::from_rgba_unmultiplied(size, &decoded.into_rgba8()),
            texture: None,
            caption,
        })
    }

    pub fn show(&mut self, ui: &mut Ui) {
        let texture = self.texture.get_or_insert_with(|| {
            ui.load_texture("body", std::mem::take(&mut self.pixels), Default::default())
        });
        kit::padded(ui, |ui| {
            text::small(ui, &self.caption);
            ui.add(egui::Image::new(&*texture).max_size(ui.available_size()).alt_text("The image"));
        });
    }
}

/// A page as a reader shows it: headings, lists, tables and links, with no script or style sheet.
pub struct Page(Vec<TaggedLine<Vec<RichAnnotation>>>);

impl Page {
    /// `width` is in points.
    pub fn lay_out(html: &[u8], width: f32) -> Result<Self> {
        let columns = ((width - 2.0 * kit::space::M) / LETTER_WIDTH).clamp(30.0, 130.0) as usize;
        let lines = html2text::config::rich()
            .allow_width_overflow()
            .lines_from_read(&html[..html.len().min(MOST_PAGE_BYTES)], columns);
        lines.map(Self).map_err(|error| Error::parse(format!("The page cannot be laid out: {error}")))
    }

    pub fn show(&self, ui: &mut Ui) {
        kit::padded(ui, |ui| {
            List::new("page", self.0.len()).row_height(size::CODE_LINE + 4.0).show(ui, |ui, row| {
                ui.add(Label::new(styled(&self.0[row], kit::colors(ui))).extend());
            });
        });
    }
}

/// A heading comes after `#` marks, an item after `*`, and a table in box drawing, which needs even widths.
fn styled(line: &TaggedLine<Vec<RichAnnotation>>, colors: &kit::Colors) -> LayoutJob {
    let whole: String = line.tagged_strings().map(|part| part.s.as_str()).collect();
    let level = whole.find(' ').filter(|&end| end > 0 && whole[..end].bytes().all(|byte| byte == b'#'));
    let is_table = whole.contains(['│', '─']);
    let mut job = LayoutJob::default();
    for (index, part) in line.tagged_strings().enumerate() {
        let plain = match level {
            _ if is_table => font::mono(),
            Some(level) => font::semibold((21.0 - 2.0 * level as f32).max(13.0)),
            None => font::body(),
        };
        let mut format = TextFormat::simple(plain, colors.text);
        for tag in &part.tag {
            match tag {
                RichAnnotation::Link(_) => {
                    (format.color, format.underline) = (colors.accent, (1.0, colors.accent).into())
                }
                RichAnnotation::Image(_) => format.color = colors.faint,
                RichAnnotation::Emphasis => format.italics = true,
                RichAnnotation::Strong if level.is_none() && !is_table => format.font_id = font::strong(),
                RichAnnotation::Code | RichAnnotation::Preformat(_) => format.font_id = font::mono(),
                _ => {}
            }
        }
        let words = match level {
            Some(level) if index == 0 => part.s.get(level + 1..).unwrap_or_default().to_owned(),
            None if index == 0 && part.s.trim_start().starts_with("* ") => part.s.replacen('*', "•", 1),
            _ => part.s.clone(),
        };
        job.append(&words, 0.0, format);
    }
    job
}

pub fn show_hex(ui: &mut Ui, bytes: &Bytes) {
    ui.add_space(kit::space::XS);
    List::new("hex", bytes.len().div_ceil(BYTES_IN_A_ROW)).row_height(size::CODE_LINE).show(ui, |ui, row| {
        ui.add(Label::new(RichText::new(hex_row(bytes, row)).font(font::mono())).extend());
    });
}

fn hex_row(bytes: &[u8], row: usize) -> String {
    let bytes = bytes.chunks(BYTES_IN_A_ROW).nth(row).unwrap_or_default();
    let digits: String = bytes.iter().map(|byte| format!("{byte:02x} ")).collect();
    let letters: String =
        bytes.iter().map(|&byte| if byte.is_ascii_graphic() { char::from(byte) } else { '.' }).collect();
    format!("  {:08x}  {digits:<48} {letters}", row * BYTES_IN_A_ROW)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_shown_without_its_scripts() {
        let html = b"<style>b{}</style><h1>Gone</h1><script>steal()</script><ul><li>a &amp; <b>b</b>";
        let colors = kit::colors(&egui::Context::default());
        let lines: Vec<_> =
            Page::lay_out(html, 600.0).unwrap().0.iter().map(|line| styled(line, colors).text).collect();
        assert_eq!(lines.join("|").replace("||", "|"), "Gone|• a & b");
    }
}
