//! XML, with any prompt or fence round it.

use std::sync::Arc;

use crate::input::{Error, Origin, Result, Source};

/// The deepest nesting of elements. Real topologies reach about 20.
const MAX_DEPTH: usize = 100;
const MAX_NODES: u32 = 2_000_000;

pub type Element<'a> = roxmltree::Node<'a, 'a>;

/// Where the element called `root` opens.
pub fn start_of(text: &str, root: &str) -> Option<usize> {
    let tag = format!("<{root}");
    let opens = |at: &usize| text[at + tag.len()..].starts_with(|c: char| c == '>' || c.is_whitespace());
    text.match_indices(&tag).map(|(at, _)| at).find(opens)
}

/// Parses the element called `root`. Nothing before it is read, so no entity can be declared.
pub fn parse<'a>(source: &'a Arc<Source>, root: &str) -> Result<roxmltree::Document<'a>> {
    let start = start_of(&source.text, root).unwrap_or(0);
    let closing = format!("</{root}>");
    let Some(length) = source.text[start..].find(&closing).map(|end| end + closing.len()) else {
        let error =
            Error::new(format!("the XML ends before its {closing}")).help("the file is truncated; copy it again");
        return Err(source.at_line(source.text.trim_end().lines().count(), error));
    };
    let text = &source.text[start..start + length];
    if let Some(at) = too_deep(text) {
        return Err(Origin::new(source, start + at..start + at)
            .error(format!("the XML is nested beyond the limit of {MAX_DEPTH}")));
    }
    let options = roxmltree::ParsingOptions { nodes_limit: MAX_NODES, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options).map_err(|cause| {
        let line = source.text[..start].matches('\n').count() + cause.pos().row as usize;
        let why = cause.to_string().replace(&format!(" at {}", cause.pos()), "");
        source.at_line(line, Error::new(format!("this is not valid XML: {why}")).help("copy the file again, unchanged"))
    })
}

/// Where the nesting passes the limit. It errs towards too deep, so that the parser's stack is safe.
fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(found) = text[at..].find('<') {
        at += found;
        let rest = &text[at..];
        let skipped =
            [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")].into_iter().find(|(open, _)| rest.starts_with(open));
        let length = match skipped {
            Some((open, close)) => open.len() + rest[open.len()..].find(close)?,
            None => tag_length(rest)?,
        };
        if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if skipped.is_none() && !rest[..length].ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            return Some(at);
        }
        at += length;
    }
    None
}

/// The place of the `>` that ends the tag at the start of `text`.
fn tag_length(text: &str) -> Option<usize> {
    let mut quote = None;
    text.bytes().position(|byte| {
        if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
            quote = quote.xor(Some(byte));
        }
        byte == b'>' && quote.is_none()
    })
}

pub fn children<'a>(element: Element<'a>, tag: &'static str) -> impl Iterator<Item = Element<'a>> {
    element.children().filter(move |child| child.has_tag_name(tag))
}

pub fn number<T: std::str::FromStr>(element: Element, attribute: &str) -> Option<T> {
    element.attribute(attribute)?.trim().parse().ok()
}

pub fn too_many(source: &Source) -> Error {
    Error::new(format!("the file lists more devices than the limit of {}", super::survey::MAX_FUNCTIONS))
        .in_file(&source.name)
}
