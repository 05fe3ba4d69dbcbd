//! Horizontal bars that are made of parts.

use super::bars::{draw_row_labels, row_sizes};
use super::style::{Mark, Style};
use super::{Chart, Slot};
use crate::report::plot::figure::Figure;
use crate::report::plot::palette::{Colour, RULE, WHITE};
use crate::report::plot::text_style::TextStyle;

pub struct Stacks {
    pub heading: String,
    pub labels: Vec<String>,
    /// For each label, the size and colour of each part.
    pub parts: Vec<Vec<(f64, Colour)>>,
    /// What the colours mean.
    pub legend: Vec<(String, Colour)>,
    /// Prints a size with its unit.
    pub format: fn(f64) -> String,
}

impl Chart for Stacks {
    fn draw(&self, figure: &mut Figure, slot: Slot) -> f64 {
        let slot = draw_row_labels(figure, slot, &self.labels);
        let ((pitch, thickness), top) = (row_sizes(self.labels.len()), slot.top + 26.0);
        let total = |parts: &Vec<(f64, Colour)>| parts.iter().map(|part| part.0).sum::<f64>();
        let scale = (slot.right - slot.left - 76.0) / self.parts.iter().map(total).fold(1e-12, f64::max);
        let bottom = top + pitch * self.labels.len() as f64;
        slot.heading(figure, &self.heading, "");
        for (row, parts) in self.parts.iter().enumerate() {
            let (mut x, y) = (slot.left, top + pitch * (row as f64 + 0.5));
            for &(size, colour) in parts {
                let (width, text) = (size.max(0.0) * scale, (self.format)(size));
                figure.rect((x, y - thickness / 2.0), (x + width, y + thickness / 2.0), colour);
                if width > 4.0 {
                    figure.line(&[(x, y - thickness / 2.0), (x, y + thickness / 2.0)], 0.75, WHITE);
                }
                if TextStyle::SMALL.width(&text) + 10.0 < width {
                    figure.text(
                        (x + width / 2.0, y),
                        &text,
                        TextStyle { colour: colour.contrast(), ..TextStyle::SMALL.centred() },
                    );
                }
                x += width;
            }
            figure.text((x + 9.0, y), &(self.format)(total(parts)), TextStyle { bold: true, ..TextStyle::LABEL });
        }
        figure.line(&[(slot.left, top), (slot.left, bottom)], 1.0, RULE);
        bottom
    }

    fn keys(&self) -> Vec<(String, Style)> {
        self.legend.iter().map(|(name, colour)| (name.clone(), Style::marks(*colour, Mark::Swatch))).collect()
    }
}
