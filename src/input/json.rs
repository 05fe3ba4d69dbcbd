//! JSON, comments allowed, with the place of every value.

use std::ops::Range;
use std::sync::Arc;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;

use super::error::Result;
use super::source::{Origin, Source};
use super::value::{Item, Value};

impl Item {
    /// Parses the JSON at `span` of `source`. A null is left out of its object.
    pub fn parse_json(source: &Arc<Source>, span: Range<usize>) -> Result<Self> {
        super::value::check_size(source, span.clone())?;
        let place =
            |range: jsonc_parser::common::Range| Origin::new(source, span.start + range.start..span.start + range.end);
        let parsed = jsonc_parser::parse_to_ast(&source.text[span.clone()], &Default::default(), &Default::default());
        let parsed = parsed.map_err(|cause| {
            let error = place(cause.range()).error(format!("this is not valid JSON: {}", cause.kind()));
            error.help("check that the file is whole, that brackets pair up and that quotes are straight")
        })?;
        let root = parsed.value.ok_or_else(|| Origin::new(source, 0..0).error("the file holds no JSON"))?;
        Ok(convert(root, &place))
    }
}

fn convert(json: ast::Value<'_>, place: &impl Fn(jsonc_parser::common::Range) -> Origin) -> Item {
    let origin = place(json.range());
    let value = match json {
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned()),
        ast::Value::BooleanLit(flag) => Value::Flag(flag.value),
        ast::Value::NullKeyword(_) => Value::default(),
        ast::Value::NumberLit(number) => match (number.value.parse(), number.value.parse::<f64>()) {
            (Ok(whole), _) => Value::Integer(whole),
            (_, Ok(float)) if float.is_finite() => Value::Float(float),
            _ => Value::Text(number.value.to_owned()),
        },
        ast::Value::Array(list) => Value::List(list.elements.into_iter().map(|item| convert(item, place)).collect()),
        ast::Value::Object(object) => {
            let given = object.properties.into_iter().filter(|entry| entry.value.as_null_keyword().is_none());
            let entries = given.map(|entry| {
                let key_origin = place(entry.name.range());
                (entry.name.into_string(), Item { key_origin, ..convert(entry.value, place) })
            });
            Value::Table(entries.collect())
        }
    };
    Item { value, key_origin: origin.clone(), origin }
}
