//! The bundled fonts, and the system's for scripts that they lack.

use std::sync::Arc;

use egui::epaint::text::{FontInsert, FontPriority, InsertFontFamily};
use egui::{Context, FontData, FontDefinitions, FontFamily};
use skrifa::MetadataProvider;

pub(crate) const SEMIBOLD: &str = "semibold";
/// A family of its own, because Inter has glyphs at the icons' code points.
pub(crate) const ICONS: &str = "icons";

/// A letter or two of each script that the bundled fonts lack. Kana come before Han, so that Japanese
/// gets both from one face.
const SCRIPTS: [&str; 14] = ["あ語", "汉", "한", "ع", "א", "क", "ก", "ব", "த", "త", "ა", "Ա", "አ", "ក"];

pub(crate) fn bundled() -> FontDefinitions {
    let mut fonts = FontDefinitions::default();
    let symbols = fonts.families.get(&FontFamily::Proportional).cloned().unwrap_or_default();
    let faces: [(&str, FontFamily, &[u8]); 4] = [
        ("inter", FontFamily::Proportional, include_bytes!("../../../assets/fonts/Inter-Regular.otf")),
        (
            SEMIBOLD,
            FontFamily::Name(SEMIBOLD.into()),
            include_bytes!("../../../assets/fonts/Inter-SemiBold.otf"),
        ),
        ("mono", FontFamily::Monospace, include_bytes!("../../../assets/fonts/JetBrainsMono-Regular.ttf")),
        (ICONS, FontFamily::Name(ICONS.into()), egui_phosphor::Variant::Regular.font_bytes()),
    ];
    for (name, family, bytes) in faces {
        fonts.font_data.insert(name.to_owned(), Arc::new(FontData::from_static(bytes)));
        fonts.families.insert(family, [name.to_owned()].into_iter().chain(symbols.clone()).collect());
    }
    fonts
}

/// Adds the system's fonts for other scripts from a thread, since finding them reads many files.
pub fn load_system_fonts(context: &Context) {
    let context = context.clone();
    std::thread::spawn(move || {
        let mut system = fontdb::Database::new();
        system.load_system_fonts();
        let mut faces: Vec<_> = system.faces().filter(|face| face.style == fontdb::Style::Normal).collect();
        faces.sort_by_key(|face| {
            (face.weight.0.abs_diff(400), !face.post_script_name.contains("Sans"), &face.post_script_name)
        });
        let coverage: Vec<_> =
            faces.iter().map(|face| system.with_face_data(face.id, scripts_of).unwrap_or_default()).collect();
        let mut covered = 0;
        for script in (0..SCRIPTS.len()).map(|script| 1 << script) {
            if covered & script != 0 {
                continue;
            }
            let Some(best) = coverage.iter().position(|scripts| scripts & script != 0) else { continue };
            let read = |bytes: &[u8], index| FontData { index, ..FontData::from_owned(bytes.to_vec()) };
            let Some(data) = system.with_face_data(faces[best].id, read) else { continue };
            covered |= coverage[best];
            let families =
                [FontFamily::Proportional, FontFamily::Monospace, FontFamily::Name(SEMIBOLD.into())]
                    .map(|family| InsertFontFamily { family, priority: FontPriority::Lowest });
            context.add_font(FontInsert::new(&faces[best].post_script_name, data, families.into()));
        }
        context.request_repaint();
    });
}

/// A bit for each of [`SCRIPTS`] that the face can draw.
fn scripts_of(bytes: &[u8], index: u32) -> u32 {
    let Ok(face) = skrifa::FontRef::from_index(bytes, index) else { return 0 };
    let (letters, outlines) = (face.charmap(), face.outline_glyphs());
    let draws = |letter| letters.map(letter).is_some_and(|glyph| outlines.get(glyph).is_some());
    SCRIPTS.iter().enumerate().map(|(bit, sample)| u32::from(sample.chars().all(draws)) << bit).sum()
}
