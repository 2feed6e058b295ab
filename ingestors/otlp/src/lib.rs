//! Turns traces and access logs into compact span records. No sockets, no store.
//!
//! Invariant: every format is read into one [`span::Span`] and classified by one set of rules, so the
//! same span gives the same record however it was written. A bad span costs only itself.

mod access_log;
mod attributes;
mod classify;
mod exception;
mod files;
mod json;
mod protobuf;
mod redact;
mod rules;
mod span;

use std::io::Read;

pub use access_log::read_access_log;
pub use files::{ReadError, Reading, Skipped, read_traces};
pub use rules::{Rules, Synthetic};
pub use span::Decoded;

/// Why a message could not be read at all.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("not an OTLP trace request in protobuf: {0}")]
    Protobuf(&'static str),
    #[error("not valid trace JSON: {0}")]
    Json(String),
    #[error("cannot decompress it: {0}")]
    Compression(String),
    #[error("larger than the limit of {} MiB", .limit >> 20)]
    TooLarge { limit: usize },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Protobuf,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Zstd,
    /// With zlib's header, as HTTP and gRPC define it, or bare, as some senders write it.
    Deflate,
}

/// Reads one `ExportTraceServiceRequest`.
pub fn decode_request(bytes: &[u8], encoding: Encoding, rules: &Rules) -> Result<Decoded, DecodeError> {
    let mut builder = span::Builder::new(rules);
    match encoding {
        Encoding::Protobuf => protobuf::read_request(bytes, &mut builder)?,
        Encoding::Json => json::read_request(bytes, &mut builder)?,
    }
    Ok(builder.take())
}

/// Stops as soon as the output passes `limit`.
pub fn decompress(bytes: &[u8], compression: Compression, limit: usize) -> Result<Vec<u8>, DecodeError> {
    let mut plain = Vec::with_capacity(limit.min(bytes.len().saturating_mul(8)));
    (decompressor(bytes, compression))
        .and_then(|reader| reader.take(limit as u64 + 1).read_to_end(&mut plain))
        .map_err(|cause| DecodeError::Compression(cause.to_string()))?;
    if plain.len() > limit { Err(DecodeError::TooLarge { limit }) } else { Ok(plain) }
}

fn decompressor<'a>(
    mut source: impl std::io::BufRead + 'a,
    compression: Compression,
) -> std::io::Result<Box<dyn Read + 'a>> {
    Ok(match compression {
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(source)),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(source)?),
        Compression::Deflate if has_zlib_header(source.fill_buf()?) => {
            Box::new(flate2::bufread::ZlibDecoder::new(source))
        }
        Compression::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(source)),
    })
}

/// It names the method 8, and its two bytes are a multiple of 31.
fn has_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [first, second, ..] if first & 0x0f == 8 && u16::from_be_bytes([first, second]) % 31 == 0)
}
