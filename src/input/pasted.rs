//! Dropping what pasting adds to a text: a terminal's colours, Markdown's fences and a web page's no-break spaces.
//! Strings stay as they are, and lines keep their numbers.

use toml_parser::lexer::TokenKind;

const FENCE: &str = "```";

/// `text` without colours, unless it shows no sign of pasting.
fn if_pasted(text: &str) -> Option<String> {
    match text.contains('\u{1b}') {
        true => Some(anstream::adapter::strip_str(text).to_string()),
        false => (!text.is_ascii() || text.contains(FENCE)).then(|| text.to_owned()),
    }
}

/// Another tool's output, a table or JSON. Their strings are in double quotes.
pub fn tidy_output(text: String) -> String {
    let Some(pasted) = if_pasted(&text) else { return text };
    let mut tidy = String::with_capacity(pasted.len());
    for line in pasted.split_inclusive('\n') {
        let mut quoted = false;
        for piece in if line.trim_start().starts_with(FENCE) { "\n" } else { line }.split_inclusive('"') {
            // A byte-order mark in mid-text is what joining two files leaves.
            tidy += &if quoted { piece.to_owned() } else { piece.replace('\u{feff}', "").replace('\u{a0}', " ") };
            quoted ^= !piece.ends_with("\\\"");
        }
    }
    tidy
}

pub fn tidy_toml(text: &str) -> Option<String> {
    let pasted = if_pasted(text)?;
    // Blanks of the same length, so that a token is at the same place in both texts.
    let blanked = pasted.replace('\u{a0}', "  ").replace('\u{feff}', "   ");
    let (mut tidy, mut in_fence) = (String::new(), false);
    for token in toml_parser::Source::new(&blanked).lex() {
        let span = token.span().start()..token.span().end();
        in_fence = (in_fence || blanked[span.clone()].starts_with(FENCE)) && token.kind() != TokenKind::Newline;
        let is_string = token.kind().encoding().is_some();
        tidy += if in_fence { "" } else { &(if is_string { &pasted } else { &blanked })[span] };
    }
    Some(tidy)
}
