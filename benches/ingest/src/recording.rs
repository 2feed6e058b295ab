//! A recording, made ready to be sent many times over with fresh ids.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;

pub struct Recording {
    pub requests: Vec<Request>,
    pub spans: u64,
}

pub struct Request {
    pub bytes: Vec<u8>,
    /// Where each trace id starts.
    trace_ids: Vec<usize>,
}

impl Recording {
    /// Moves the spans in time, so that the newest ends now.
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let stream = zstd::decode_all(file)?;
        let (mut rest, mut requests) = (&stream[..], Vec::new());
        while let Some((length, after)) = rest.split_first_chunk() {
            let (message, after) =
                after.split_at_checked(u32::from_be_bytes(*length) as usize).context("cut short")?;
            requests.push(ExportTraceServiceRequest::decode(message)?);
            rest = after;
        }
        let newest = requests.iter_mut().flat_map(spans_of).map(|span| span.end_time_unix_nano).max();
        let now = chrono::Utc::now().timestamp_nanos_opt().context("the clock is out of range")? as u64;
        let shift = now.saturating_sub(newest.context("the recording holds no spans")?);
        let mut spans = 0;
        for span in requests.iter_mut().flat_map(spans_of) {
            span.start_time_unix_nano += shift;
            span.end_time_unix_nano += shift;
            spans += 1;
        }
        Ok(Self { requests: requests.into_iter().map(Request::new).collect(), spans })
    }
}

fn spans_of(request: &mut ExportTraceServiceRequest) -> impl Iterator<Item = &mut Span> {
    request
        .resource_spans
        .iter_mut()
        .flat_map(|resource| &mut resource.scope_spans)
        .flat_map(|scope| &mut scope.spans)
}

impl Request {
    fn new(mut request: ExportTraceServiceRequest) -> Self {
        let bytes = request.encode_to_vec();
        let ids: BTreeSet<_> = spans_of(&mut request)
            .flat_map(|span| span.links.iter().map(|link| &link.trace_id).chain([&span.trace_id]))
            .collect();
        let trace_ids = ids.into_iter().flat_map(|id| memchr::memmem::find_iter(&bytes, id)).collect();
        Self { bytes, trace_ids }
    }

    /// The same bytes, but for trace ids that no other round has.
    pub fn for_round(&self, round: u64) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        let mask = (round + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes();
        for &at in &self.trace_ids {
            bytes[at..].iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
        }
        bytes
    }
}
