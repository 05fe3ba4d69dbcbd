//! Text in the built-in font: its size, and its pixels.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};
use plotters::style::text_anchor::HPos;

use super::palette::{Colour, INK, MUTED};

#[derive(Clone, Copy)]
pub struct TextStyle {
    /// The em, in CSS pixels.
    pub size: f64,
    pub colour: Colour,
    pub bold: bool,
    pub anchor: HPos,
}

impl TextStyle {
    pub const LABEL: Self = Self { size: 13.0, colour: INK, bold: false, anchor: HPos::Left };
    pub const SMALL: Self = Self { size: 12.0, colour: MUTED, ..Self::LABEL };
    pub const HEADING: Self = Self { size: 14.0, bold: true, ..Self::LABEL };

    pub fn centred(self) -> Self {
        Self { anchor: HPos::Center, ..self }
    }

    pub fn right(self) -> Self {
        Self { anchor: HPos::Right, ..self }
    }

    fn font(self) -> &'static FontRef<'static> {
        static FONTS: LazyLock<[FontRef; 2]> = LazyLock::new(|| {
            let files = [dejavu::sans::regular(), dejavu::sans::bold()];
            files.map(|file| FontRef::try_from_slice(file).expect("the built-in font is valid"))
        });
        &FONTS[usize::from(self.bold)]
    }

    /// Each glyph in its place on a line that starts at zero, and where the line has got to after it.
    fn set(self, text: &str) -> impl Iterator<Item = (Glyph, f64)> {
        let font = self.font();
        let font = font.as_scaled(self.size as f32 * font.height_unscaled() / font.units_per_em().unwrap_or(2048.0));
        text.chars().scan((0.0, None), move |(x, before), letter| {
            let id = font.glyph_id(letter);
            let start = *x + before.replace(id).map_or(0.0, |before| font.kern(before, id));
            *x = start + font.h_advance(id);
            Some((id.with_scale_and_position(font.scale, point(start, 0.0)), f64::from(*x)))
        })
    }

    pub fn width(self, text: &str) -> f64 {
        self.set(text).last().map_or(0.0, |(_, end)| end)
    }

    /// `text`, cut short if it is wider than `room`.
    pub fn fit(self, text: &str, room: f64) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let kept = self.set(text).take_while(|(_, end)| end + self.size <= room).count();
        text.chars().take(kept).chain(['…']).collect()
    }

    /// Gives `ink` each pixel of `text` and its coverage. Plotters would drop the glyphs' bearings, and space them unevenly.
    pub(super) fn rasterise(self, text: &str, (x, middle): (i32, i32), mut ink: impl FnMut((i32, i32), f64)) {
        let shift = match self.anchor {
            HPos::Left => 0.0,
            HPos::Center => self.width(text) / 2.0,
            HPos::Right => self.width(text),
        };
        let (left, baseline) = (x - shift as i32, middle + (self.size * 0.35) as i32);
        for outline in self.set(text).filter_map(|(glyph, _)| self.font().outline_glyph(glyph)) {
            let corner = outline.px_bounds().min;
            let (left, top) = (left + corner.x as i32, baseline + corner.y as i32);
            outline.draw(|dx, dy, coverage| ink((left + dx as i32, top + dy as i32), f64::from(coverage.min(1.0))));
        }
    }
}
