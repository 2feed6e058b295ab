//! Standard input and output, with the batches that the protocol's revision 2025-03-26 allows.

use rmcp::RoleServer;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout};

use crate::MAX_MESSAGE_BYTES;

const PIPE_BYTES: usize = 64 << 10;

pub(crate) fn transport() -> AsyncRwTransport<RoleServer, DuplexStream, Stdout> {
    let (lines, input) = tokio::io::duplex(PIPE_BYTES);
    tokio::spawn(split_batches(lines));
    AsyncRwTransport::new_server(input, tokio::io::stdout()).with_max_line_length(MAX_MESSAGE_BYTES)
}

/// Copies standard input, with each message of a batch on a line of its own. Each is then answered as
/// soon as it is done, and can be cancelled alone.
async fn split_batches(mut lines: DuplexStream) -> std::io::Result<()> {
    let mut input = BufReader::new(tokio::io::stdin());
    loop {
        let mut line = Vec::new();
        if (&mut input).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        if let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(&line)
            && !batch.is_empty()
        {
            line = batch.iter().flat_map(|message| message.get().bytes().chain([b'\n'])).collect();
        }
        lines.write_all(&line).await?;
    }
}
