//! A grid of coloured cells.

use super::{Chart, Slot, label_room};
use crate::report::plot::figure::Figure;
use crate::report::plot::palette::{Colour, GRID};
use crate::report::plot::text_style::TextStyle;
use crate::report::words;

const MOST_HEIGHT: f64 = 420.0;

pub struct HeatMap {
    /// What the cells hold, with its unit.
    pub heading: String,
    pub x_title: String,
    pub y_title: String,
    pub columns: Vec<String>,
    /// From the bottom up.
    pub rows: Vec<String>,
    /// By row, then by column.
    pub cells: Vec<Vec<Option<f64>>>,
    /// The value of the darkest colour. Maps that share it can be compared.
    pub most: f64,
}

impl HeatMap {
    fn draw_key(&self, figure: &mut Figure, right: f64, y: f64) {
        const STEPS: u8 = 24;
        let most = words::figure(self.most);
        let left = right - TextStyle::SMALL.width(&most) - 6.0 - 4.0 * f64::from(STEPS);
        for step in (0..STEPS).map(f64::from) {
            let colour = Colour::ramp(step / f64::from(STEPS - 1));
            figure.rect((left + 4.0 * step, y - 4.0), (left + 4.0 * step + 4.25, y + 4.0), colour);
        }
        figure.text((left - 6.0, y), "0", TextStyle::SMALL.right());
        figure.text((right, y), &most, TextStyle::SMALL.right());
    }
}

impl Chart for HeatMap {
    fn draw(&self, figure: &mut Figure, slot: Slot) -> f64 {
        let left = slot.left + label_room(&self.rows, TextStyle::SMALL);
        let (width, height) =
            ((slot.right - left) / self.columns.len() as f64, (MOST_HEIGHT / self.rows.len() as f64).min(38.0));
        let bottom = slot.top + 44.0 + height * self.rows.len() as f64;
        slot.heading(figure, &self.heading, "");
        figure.text((slot.left, slot.top + 32.0), &self.y_title, TextStyle::LABEL);
        self.draw_key(figure, slot.right, slot.top + 32.0);
        for (row, (label, cells)) in self.rows.iter().zip(&self.cells).enumerate() {
            let y = bottom - height * (row as f64 + 0.5);
            if row % (14.0 / height).ceil() as usize == 0 {
                figure.text((left - 8.0, y), &TextStyle::SMALL.fit(label, left - slot.left), TextStyle::SMALL.right());
            }
            for (column, cell) in cells.iter().enumerate() {
                let x = left + width * (column as f64 + 0.5);
                let colour = cell.map_or(GRID, |value| Colour::ramp(value / self.most.max(1e-12)));
                let (dx, dy) = (width / 2.0 - width.min(20.0) / 20.0, height / 2.0 - height.min(20.0) / 20.0);
                figure.rect((x - dx, y - dy), (x + dx, y + dy), colour);
                let text_style = TextStyle { size: 11.0, colour: colour.contrast(), ..TextStyle::SMALL.centred() };
                if let Some(text) =
                    cell.map(words::figure).filter(|text| text_style.width(text) < width - 3.0 && height > 15.0)
                {
                    figure.text((x, y), &text, text_style);
                }
            }
        }
        let stride = ((label_room(&self.columns, TextStyle::SMALL) - 6.0) / width).ceil().max(1.0) as usize;
        for (column, label) in self.columns.iter().enumerate().step_by(stride) {
            figure.text((left + width * (column as f64 + 0.5), bottom + 13.0), label, TextStyle::SMALL.centred());
        }
        figure.text(((left + slot.right) / 2.0, bottom + 35.0), &self.x_title, TextStyle::LABEL.centred());
        bottom + 43.0
    }
}
