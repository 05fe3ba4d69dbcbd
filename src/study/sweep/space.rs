//! Every combination of a scenario's variants and some axes.

use crate::input::Item;
use indexmap::IndexMap;

use super::axes::Axes;
use super::keys;
use super::range::MAX_POINTS;
use crate::input::Result;
use crate::scenario::Document;

/// One combination.
pub struct Point {
    pub variant: Option<String>,
    pub settings: IndexMap<String, serde_json::Value>,
    pub document: Document,
}

/// Points count through the variants, and within each through the axes, the last fastest.
pub struct Space {
    plain: Document,
    /// Each with its overrides.
    variants: Vec<(Option<String>, Item)>,
    pub axes: Axes,
    per_variant: usize,
}

impl Space {
    pub fn new(document: &Document, axes: Axes) -> Result<Self> {
        let (plain, tables) = document.split_variants();
        let mut variants: Vec<_> =
            tables.entries()?.iter().map(|(name, it)| (Some(name.clone()), it.clone())).collect();
        variants.extend(variants.is_empty().then(Default::default));
        let mut per_variant = 1;
        for axis in axes.0.values() {
            per_variant *= axis.values.len();
            if per_variant * variants.len() > MAX_POINTS {
                let all = axes.0.values().map(|axis| axis.values.len() as f64).product::<f64>() * variants.len() as f64;
                let message = format!("there are {all:.0} points, and the limit is {MAX_POINTS}");
                return Err(axis.origin.error(message).help("give fewer values, or split the study"));
            }
        }
        for (_, variant) in variants.iter().filter(|_| !axes.0.is_empty()) {
            let whole = plain.overridden(variant)?.resolved()?.tree;
            axes.0.iter().try_for_each(|(key, axis)| keys::check(&whole, key, &axis.origin))?;
        }
        Ok(Self { plain, variants, axes, per_variant })
    }

    pub fn count(&self) -> usize {
        self.per_variant * self.variants.len()
    }

    /// The point's variant, and then its value on each axis, all by number.
    pub fn coordinates(&self, index: usize) -> Vec<usize> {
        let mut stride = self.per_variant;
        let on_axes = self.axes.0.values().map(|axis| {
            stride /= axis.values.len();
            index / stride % axis.values.len()
        });
        std::iter::once(index / self.per_variant).chain(on_axes).collect()
    }

    pub fn point(&self, index: usize) -> Result<Point> {
        let coordinates = self.coordinates(index);
        let (variant, overrides) = &self.variants[coordinates[0]];
        let (variant, mut document) = (variant.clone(), self.plain.overridden(overrides)?);
        let mut settings = IndexMap::new();
        for ((key, axis), &chosen) in self.axes.0.iter().zip(&coordinates[1..]) {
            settings.insert(key.clone(), axis.values[chosen].to_json());
            document.set_node(key, axis.values[chosen].clone())?;
        }
        Ok(Point { variant, settings, document })
    }
}
