//! Bytes to text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::ReadOptions;
use crate::Result;
use crate::error::bail;

const DETECTION_BYTES: usize = 1 << 20;

pub fn decode(bytes: Vec<u8>, options: &ReadOptions, notes: &mut Vec<String>) -> Result<String> {
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PAR1") || bytes.starts_with(b"\xD0\xCF\x11\xE0") {
        bail!("it is a workbook, archive or Parquet file, not text; give its `format`, or correct its extension");
    }
    let text = match &options.encoding {
        Some(label) => {
            let unknown = || format!("unknown encoding `{label}`; use a name such as utf-8, utf-16le or windows-1252");
            transcode(&bytes, Encoding::for_label(label.as_bytes()).ok_or_else(unknown)?, notes)?
        }
        None => crate::grid::from_utf8(bytes).or_else(|not_utf8| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let bytes = not_utf8.as_bytes();
            // Where the text before the fault is UTF-8 beyond ASCII, the fault is one stray byte.
            if not_utf8.utf8_error().valid_up_to() > Encoding::ascii_valid_up_to(bytes) + 3 {
                return transcode(bytes, encoding_rs::UTF_8, notes);
            }
            let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTION_BYTES);
            detector.feed(&bytes[..end], false);
            // Signs alone, such as £, give the detector no language to go by; the hint makes them Western.
            let has_letters = bytes[..end]
                .windows(2)
                .any(|pair| pair[0] >= 0xC0 || (pair[0] >= 0x80 && pair[1].is_ascii_alphabetic()));
            transcode(bytes, detector.guess((!has_letters).then_some(b"uk"), Utf8Detection::Allow), notes)
        })?,
    };
    if text.bytes().take(1024).any(|byte| byte == 0) {
        bail!("it holds zero bytes, as UTF-16 does; give `encoding: utf-16le`, or save it as UTF-8");
    }
    Ok(text)
}

/// A byte-order mark overrules `encoding`.
fn transcode(bytes: &[u8], encoding: &'static Encoding, notes: &mut Vec<String>) -> Result<String> {
    let (text, encoding, is_malformed) = encoding.decode(bytes);
    if is_malformed {
        let line = crate::grid::line_of(&text, text.find('\u{fffd}').unwrap_or(0));
        bail!("line {line}: this is not {} text; give the file's `encoding`, or save it as UTF-8", encoding.name());
    }
    notes.push(format!("read as {}", encoding.name()));
    Ok(text.into_owned())
}
