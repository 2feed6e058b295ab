//! Where the OTLP and Kafka receivers hand in their requests.
//!
//! Invariant: a request ends acknowledged and durable, refused as bad, or told to try again. A failure
//! on our side always means "try again".

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use blastline_model::observed::{Counter, Receiver, RefusalCause};
use blastline_otlp::{Compression, DecodeError, Decoded, Encoding, Rules, decode_request, decompress};
use blastline_pairing::SpanBatch;
use bytes::Bytes;
use chrono::TimeDelta;
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::{Refusals, Traces, boxed};

/// The requests in flight may together be this many times the size of the largest.
const BUFFER_FACTOR: u64 = 2;
const MIN_BUFFER_BYTES: u64 = 64 << 20;
/// What a request costs beyond its body, which also bounds how many are in flight.
const REQUEST_OVERHEAD: usize = 16 << 10;
/// Exporters give up after ten seconds, and should hear from us first.
const STORE_WAIT: Duration = Duration::from_secs(8);
/// A plain protobuf body up to this size is decoded faster than it is handed to another thread.
const INLINE_BYTES: usize = 256 << 10;
/// Bodies being decompressed or decoded on other threads, each of which may grow to the size limit.
const DECODERS: usize = 2;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("the request is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("{0}; try again")]
    Retry(&'static str),
}

/// The answer to a request whose good spans are durable.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Receipt {
    pub rejected: u64,
    /// Why, or a warning.
    pub message: Option<String>,
}

/// A request's share of the buffer, given back when dropped.
pub struct Reservation {
    intake: Intake,
    bytes: u64,
}

impl Reservation {
    pub fn grow(&mut self, bytes: usize) -> Result<(), Refusal> {
        let cap = self.intake.0.traces.gauges.buffer_limit.load(Relaxed);
        self.bytes += bytes as u64;
        let used = self.intake.0.traces.gauges.buffered_bytes.fetch_add(bytes as u64, Relaxed);
        if used + bytes as u64 > cap {
            Err(Refusal::Retry("too many requests are in flight"))
        } else {
            Ok(())
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.intake.0.traces.gauges.buffered_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// A batch on its way to the log.
pub(crate) struct Submission {
    pub batch: SpanBatch,
    /// Dropped unsent if the batch was not stored.
    pub stored: oneshot::Sender<()>,
    _reservation: Reservation,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Intake(Arc<Shared>);

struct Shared {
    traces: Traces,
    rules: Rules,
    max_request_bytes: usize,
    decoders: Arc<Semaphore>,
    /// Bounded by the reservations that its items hold.
    queue: mpsc::UnboundedSender<Submission>,
}

impl Intake {
    pub(crate) fn new(
        traces: Traces,
        max_request_bytes: usize,
        queue: mpsc::UnboundedSender<Submission>,
    ) -> Self {
        traces
            .gauges
            .buffer_limit
            .store(MIN_BUFFER_BYTES.max(BUFFER_FACTOR * max_request_bytes as u64), Relaxed);
        let (rules, decoders) = (traces.config.rules(None), Arc::new(Semaphore::new(DECODERS)));
        Self(Arc::new(Shared { traces, rules, max_request_bytes, decoders, queue }))
    }

    pub fn max_request_bytes(&self) -> usize {
        self.0.max_request_bytes
    }

    /// Asks for room before a body is read. Grow the reservation as the body comes.
    pub fn reserve(&self) -> Result<Reservation, Refusal> {
        let (config, gauges) = (&self.0.traces.config, &self.0.traces.gauges);
        if gauges.waiting_spans.load(Relaxed) >= config.max_waiting_spans.get() {
            return Err(Refusal::Retry("pairing is behind (traces.max_waiting_spans)"));
        }
        if gauges.kept_spans.load(Relaxed) >= config.max_kept_spans.get() {
            return Err(Refusal::Retry("the pairing window is full (traces.max_kept_spans)"));
        }
        let mut reservation = Reservation { intake: self.clone(), bytes: 0 };
        reservation.grow(REQUEST_OVERHEAD).map(|()| reservation)
    }

    pub fn refusals(&self) -> &Refusals {
        self.0.traces.refusals()
    }

    /// Counts a refusal that is being sent, among this process's own figures.
    pub fn count(&self, refusal: &Refusal) {
        let state = &self.0.traces.gauges;
        match refusal {
            Refusal::Retry(_) => state.deferred_requests.fetch_add(1, Relaxed),
            Refusal::Invalid(_) | Refusal::TooLarge(_) => state.invalid_requests.fetch_add(1, Relaxed),
        };
    }

    /// Returns once the good spans of an `ExportTraceServiceRequest` are durable.
    #[boxed]
    pub async fn accept(
        &self,
        reservation: Reservation,
        body: Bytes,
        encoding: Encoding,
        compression: Option<Compression>,
    ) -> Result<Receipt, Refusal> {
        self.store(reservation, self.decode(body, encoding, compression).await?).await
    }

    /// Returns once the good spans of a queue's messages, each a protobuf request, are durable. One
    /// that cannot be read is counted and skipped, since it would otherwise stop the queue for good;
    /// the receipt tells of the first. It decodes on the caller's thread.
    #[boxed]
    pub async fn accept_messages(&self, messages: &[Vec<u8>]) -> Result<Receipt, Refusal> {
        let reservation = self.reserve()?;
        let (mut batch, mut message, mut unreadable) = (SpanBatch::default(), None, Vec::new());
        for bytes in messages {
            match decode_request(bytes, Encoding::Protobuf, &self.0.rules) {
                Ok(decoded) => {
                    batch.absorb(&decoded.batch);
                    message = message.or(decoded.message);
                }
                Err(cause) => {
                    let reason = format!("skipped a message that is not otlp_proto: {cause}");
                    message.get_or_insert_with(|| reason.clone());
                    unreadable.push(reason);
                }
            }
        }
        let receipt = self.store(reservation, Decoded { batch, message }).await?;
        let state = &self.0.traces.gauges;
        state.invalid_requests.fetch_add(unreadable.len() as u64, Relaxed);
        for reason in unreadable {
            self.refusals().note(Receiver::Kafka, RefusalCause::Unreadable, &reason, None);
        }
        state.queue_messages.fetch_add(messages.len() as u64, Relaxed);
        Ok(receipt)
    }

    async fn store(&self, mut reservation: Reservation, decoded: Decoded) -> Result<Receipt, Refusal> {
        let Decoded { mut batch, mut message } = decoded;
        batch.stamp(TimeDelta::zero(), self.0.traces.clock.now());
        let (accepted, too_old) = (batch.counted(Counter::Accepted), batch.counted(Counter::TooOld));
        if too_old > 0 {
            message.get_or_insert_with(|| format!("{too_old} spans are over 90 days old, and do not count"));
        }
        let receipt = Receipt { rejected: batch.counted(Counter::Rejected), message };
        if batch.counters.is_empty() {
            return Ok(receipt);
        }

        // The records of a small compressed body may be far larger than it.
        reservation.grow(size_of_val(&batch.records[..]).saturating_sub(reservation.bytes as usize))?;
        let (stored, confirmation) = oneshot::channel();
        let submission = Submission { batch, stored, _reservation: reservation };
        self.0.queue.send(submission).map_err(|_| Refusal::Retry("the server is stopping"))?;
        match tokio::time::timeout(STORE_WAIT, confirmation).await {
            Ok(Ok(())) => self.0.traces.gauges.acknowledged_spans.fetch_add(accepted, Relaxed),
            Ok(Err(_)) => return Err(Refusal::Retry("the store cannot be written")),
            Err(_) => return Err(Refusal::Retry("the store is slow to answer")),
        };
        Ok(receipt)
    }

    async fn decode(
        &self,
        body: Bytes,
        encoding: Encoding,
        compression: Option<Compression>,
    ) -> Result<Decoded, Refusal> {
        let is_quick = encoding == Encoding::Protobuf && compression.is_none() && body.len() <= INLINE_BYTES;
        let shared = self.0.clone();
        let decode = move || {
            let plain = compression.map(|it| decompress(&body, it, shared.max_request_bytes)).transpose()?;
            decode_request(plain.as_deref().unwrap_or(&body), encoding, &shared.rules)
        };
        let decoded = if is_quick {
            decode()
        } else {
            let permit = self.0.decoders.clone().acquire_owned().await;
            let work = tokio::task::spawn_blocking(move || (decode(), permit).0);
            work.await.map_err(|_| Refusal::Retry("the request could not be decoded just now"))?
        };
        decoded.map_err(|cause| match cause {
            DecodeError::TooLarge { limit } => Refusal::TooLarge(limit),
            _ => Refusal::Invalid(format!("cannot read the request: {cause}")),
        })
    }
}
