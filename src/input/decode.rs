//! From stored bytes to UTF-8.

use std::io::{Cursor, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub type Stream = Box<dyn Read + Send>;

pub fn decompressed(mut stream: Stream) -> std::io::Result<Stream> {
    let mut head = Vec::new();
    stream.by_ref().take(6).read_to_end(&mut head)?;
    let stream = Cursor::new(head.clone()).chain(stream);
    let refuse = |advice: &str| Err(std::io::Error::new(ErrorKind::InvalidData, advice));
    match head[..] {
        [0x1f, 0x8b, ..] => Ok(Box::new(flate2::read::MultiGzDecoder::new(stream))),
        // A parallel zstd file starts with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            #[cfg(feature = "zstd")]
            return Ok(Box::new(zstd::Decoder::new(stream)?));
            #[cfg(not(feature = "zstd"))]
            refuse("this build does not read zstd; decompress it, or use gzip")
        }
        [b'P', b'K', 3, 4, ..] => refuse("it is a zip archive or a workbook; unpack it, or save the sheet as CSV"),
        [b'B', b'Z', b'h', _, 0x31, 0x41] | [0xfd, b'7', b'z', b'X', b'Z', 0] => {
            refuse("bzip2 and xz are not read; decompress it, or use gzip or zstd")
        }
        _ => Ok(Box::new(stream)),
    }
}

/// Reads UTF-8, or what a byte-order mark says. A byte that is neither becomes U+FFFD.
pub fn decoded(stream: Stream) -> Stream {
    let mut decoder = DecodeReaderBytesBuilder::new();
    Box::new(decoder.encoding(Some(encoding_rs::UTF_8)).bom_override(true).strip_bom(true).build(stream))
}
