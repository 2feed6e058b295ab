//! A request's body, as both ports read it.

use std::time::Duration;

use axum::body::BodyDataStream;
use axum::http::HeaderMap;
use axum::http::header::{AsHeaderName, CONTENT_LENGTH};
use blastline_engine::traces::{Compression, Intake, Refusal, Reservation};
use bytes::Bytes;
use futures_util::StreamExt;

/// A sender that stalls in mid-body gives up its share of the buffer after this long.
pub(super) const BODY_WAIT: Duration = Duration::from_secs(30);
/// The most that is set aside for a body on the word of its `Content-Length` alone.
const TRUSTED_LENGTH: usize = 1 << 20;

pub(super) struct UnknownCompression;

/// What the header of this name says that the body is compressed with.
pub(super) fn compression(
    headers: &HeaderMap,
    name: impl AsHeaderName,
) -> Result<Option<Compression>, UnknownCompression> {
    match &*header(headers, name) {
        "" | "identity" | "none" => Ok(None),
        "gzip" | "x-gzip" => Ok(Some(Compression::Gzip)),
        "zstd" => Ok(Some(Compression::Zstd)),
        "deflate" | "zlib" => Ok(Some(Compression::Deflate)),
        _ => Err(UnknownCompression),
    }
}

/// In lower case, without parameters.
pub(super) fn header(headers: &HeaderMap, name: impl AsHeaderName) -> String {
    let value = headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes())).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

/// The whole body, with its share of the buffer. `framing` bytes of it do not count toward the size limit.
pub(super) async fn read(
    intake: &Intake,
    headers: &HeaderMap,
    body: &mut BodyDataStream,
    framing: usize,
) -> Result<(Reservation, Bytes), Refusal> {
    let (limit, length) = (intake.max_request_bytes(), header(headers, CONTENT_LENGTH).parse().unwrap_or(0));
    let check = |size: usize| {
        if size.saturating_sub(framing) > limit { Err(Refusal::TooLarge(limit)) } else { Ok(()) }
    };
    check(length)?;
    let mut reservation = intake.reserve()?;
    let reading = async {
        let mut whole = Vec::new();
        while let Some(chunk) = body.next().await {
            let chunk = chunk.map_err(|_| Refusal::Retry("the body was cut short"))?;
            check(whole.len() + chunk.len())?;
            reservation.grow(chunk.len())?;
            if chunk.len() == length && whole.is_empty() && length > 0 {
                return Ok::<Bytes, Refusal>(chunk);
            }
            whole.reserve(length.min(TRUSTED_LENGTH).saturating_sub(whole.len()));
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    };
    let whole = tokio::time::timeout(BODY_WAIT, reading)
        .await
        .map_err(|_| Refusal::Retry("the body came too slowly"))??;
    Ok((reservation, whole))
}
