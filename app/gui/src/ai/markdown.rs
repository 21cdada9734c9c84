//! A model's Markdown as text. Links cannot be clicked and no image is fetched, since an answer
//! may repeat what a server told it to.

use egui::text::{LayoutJob, TextFormat};
use egui::{Frame, Label, Ui};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use testpion_kit::{self as kit, colors, font, space};

#[derive(Default)]
pub struct Markdown {
    source: String,
    blocks: Vec<Block>,
}

#[derive(Debug, PartialEq)]
enum Block {
    Text { depth: usize, marker: String, spans: Vec<(Style, String)> },
    Code(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Style {
    strong: bool,
    slanted: bool,
    code: bool,
}

impl Markdown {
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn set(&mut self, source: &str) {
        if source != self.source {
            *self = Self { source: source.to_owned(), blocks: parse(source) };
        }
    }

    pub fn show(&self, ui: &mut Ui) {
        for (number, block) in self.blocks.iter().enumerate() {
            match block {
                Block::Code(code) => drop(ui.push_id(number, |ui| code_block(ui, code))),
                Block::Text { depth, marker, spans } => drop(ui.horizontal_top(|ui| {
                    ui.add_space(space::M * depth.saturating_sub(1) as f32);
                    if !marker.is_empty() {
                        kit::text::muted(ui, marker);
                    }
                    ui.add(Label::new(styled(ui, spans)).wrap().selectable(true));
                })),
            }
        }
    }
}

pub fn code_block(ui: &mut Ui, code: &str) {
    let shown = Frame::new()
        .fill(colors(ui).field)
        .stroke((1.0, colors(ui).border))
        .corner_radius(6.0)
        .inner_margin(8.0)
        .show(ui, |ui| {
            ui.take_available_width();
            ui.add(
                Label::new(egui::RichText::new(code.trim_end()).font(font::mono())).wrap().selectable(true),
            );
        });
    if ui.rect_contains_pointer(shown.response.rect) {
        let mut corner = ui.new_child(
            egui::UiBuilder::new()
                .max_rect(shown.response.rect.shrink(3.0))
                .layout(egui::Layout::right_to_left(egui::Align::Min)),
        );
        kit::copy_button(&mut corner, "Copy the code", || code.to_owned());
    }
}

fn styled(ui: &Ui, spans: &[(Style, String)]) -> LayoutJob {
    let mut job = LayoutJob::default();
    for (style, text) in spans {
        let font = if style.code {
            font::mono()
        } else if style.strong {
            font::strong()
        } else {
            font::body()
        };
        let background = if style.code { colors(ui).hover } else { egui::Color32::TRANSPARENT };
        job.append(
            text,
            0.0,
            TextFormat { italics: style.slanted, background, ..TextFormat::simple(font, colors(ui).text) },
        );
    }
    job
}

fn parse(source: &str) -> Vec<Block> {
    let (mut blocks, mut spans, mut marker) = (Vec::new(), Vec::new(), String::new());
    let (mut style, mut lists, mut links) = (Style::default(), Vec::<Option<u64>>::new(), Vec::new());
    for event in Parser::new_ext(source, Options::ENABLE_TABLES) {
        let ends_block = matches!(
            event,
            Event::Start(Tag::List(_) | Tag::CodeBlock(_))
                | Event::End(
                    TagEnd::Paragraph
                        | TagEnd::Heading(_)
                        | TagEnd::Item
                        | TagEnd::TableHead
                        | TagEnd::TableRow
                        | TagEnd::HtmlBlock
                )
        );
        if ends_block && !spans.is_empty() {
            blocks.push(Block::Text {
                depth: lists.len(),
                marker: std::mem::take(&mut marker),
                spans: std::mem::take(&mut spans),
            });
        }
        match event {
            Event::Start(Tag::Strong | Tag::Heading { .. } | Tag::TableHead) => style.strong = true,
            Event::End(TagEnd::Strong | TagEnd::Heading(_) | TagEnd::TableHead) => style.strong = false,
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => style.slanted = !style.slanted,
            Event::Start(Tag::List(first)) => lists.push(first),
            Event::End(TagEnd::List(_)) => drop(lists.pop()),
            Event::Start(Tag::Item) => match lists.last_mut() {
                Some(Some(number)) => (marker, *number) = (format!("{number}."), *number + 1),
                _ => marker = "•".into(),
            },
            Event::Start(Tag::TableCell) if !spans.is_empty() => {
                spans.push((Style::default(), "  |  ".to_owned()))
            }
            Event::Start(Tag::Link { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link) => spans.extend(links.pop().map(|url| (style, format!(" ({url})")))),
            Event::End(TagEnd::CodeBlock) => {
                blocks.push(Block::Code(spans.drain(..).map(|(_, text)| text).collect()))
            }
            Event::Code(code) => spans.push((Style { code: true, ..style }, code.into_string())),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                spans.push((style, text.into_string()))
            }
            Event::SoftBreak | Event::HardBreak => spans.push((style, "\n".into())),
            _ => {}
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_code_and_links_become_plain_blocks() {
        let outline = |block: Block| match block {
            Block::Code(code) => format!("code {code}"),
            Block::Text { depth, marker, spans } => {
                format!("{depth}{marker} {}", spans.into_iter().map(|(_, text)| text).collect::<String>())
            }
        };
        let blocks = parse(
            "# Cause\n\n1. **Renew** it\n   - see [this](http://a.test)\n2. Run `x`\n\n```sh\nls\n```\n",
        );
        assert_eq!(
            blocks.into_iter().map(outline).collect::<Vec<_>>(),
            ["0 Cause", "11. Renew it", "2• see this (http://a.test)", "12. Run x", "code ls\n"]
        );
    }
}
