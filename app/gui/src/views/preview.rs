//! Bodies that are not read as plain text: images, web pages and bytes. Nothing here runs or fetches anything.

use std::io::Cursor;

use bytes::Bytes;
use egui::{ColorImage, Label, RichText, TextureHandle, Ui};
use testpion_format::{Error, Result};
use testpion_kit::{self as kit, List, font, size, text};

/// Every graphics card takes a texture of this size.
const LONGEST_SIDE: u32 = 2048;
const MOST_PAGE_BYTES: usize = 2_000_000;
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

/// A page as a text browser shows it: headings, lists, tables and links, with no script or style.
pub fn page_text(html: &[u8]) -> Result<String> {
    html2text::config::plain()
        .allow_width_overflow()
        .string_from_read(&html[..html.len().min(MOST_PAGE_BYTES)], 100)
        .map_err(|error| Error::parse(format!("The page cannot be laid out: {error}")))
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
        let page =
            page_text(b"<style>b{}</style><h1>Gone</h1><script>steal()</script><ul><li>a &amp; b").unwrap();
        assert!(
            page.contains("Gone")
                && page.contains("a & b")
                && !page.contains("steal")
                && !page.contains("b{}"),
            "{page}"
        );
    }
}
