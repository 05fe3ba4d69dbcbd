//! Decoding text as people save it, and errors that point at a source line.

mod decode;
mod error;
mod json;
mod lines;
mod read;
pub mod settings;
mod source;
pub mod table;
mod tree;
mod value;

pub use error::{Error, Result, suggest};
pub use lines::Lines;
pub use read::{Fraction, FromItem, Located, Named, Names};
pub use source::{Line, Origin, Source};
pub use tree::{join_key, split_key};
pub use value::{Item, Value};
