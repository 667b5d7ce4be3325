//! A stream's head and tail, kept in bounded memory.

use std::collections::VecDeque;
use std::fmt;

use tokio::io::{AsyncRead, AsyncReadExt};

/// Bytes read at a time: what a pipe holds by default.
pub(crate) const CHUNK: usize = 64 * 1024;

/// The head and tail of a stream. `Display` gives the text, with a line that counts what was left out.
#[derive(Debug, Clone, Default)]
pub struct Output {
    limit: usize,
    /// Everything, until the limit is passed.
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Output {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Reads a stream to its end, keeping at most `limit` bytes.
    pub async fn collect(stream: impl AsyncRead + Unpin, limit: usize) -> Self {
        let mut output = Self::new(limit);
        read_chunks(stream, |chunk| output.push(chunk)).await;
        output
    }

    /// Every byte, unless the stream was longer than its limit.
    pub fn complete(&self) -> Option<&[u8]> {
        (self.omitted == 0).then_some(&self.head)
    }

    /// How many bytes were left out.
    pub fn omitted(&self) -> u64 {
        self.omitted
    }

    /// Whether nothing was written.
    pub fn is_empty(&self) -> bool {
        self.head.is_empty() && self.omitted == 0
    }

    pub(crate) fn push(&mut self, mut bytes: &[u8]) {
        if self.omitted == 0 {
            let fitting;
            (fitting, bytes) = bytes.split_at(bytes.len().min(self.limit - self.head.len()));
            self.head.extend_from_slice(fitting);
            if bytes.is_empty() {
                return;
            }
            self.tail = self.head.split_off(self.limit / 2).into();
        }
        // The tail is full from here on, so each new byte pushes an old one out.
        let kept = bytes.len().min(self.tail.len());
        self.tail.drain(..kept);
        self.tail.extend(&bytes[bytes.len() - kept..]);
        self.omitted += bytes.len() as u64;
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.head))?;
        if self.omitted > 0 {
            let tail = Vec::from(self.tail.clone());
            write!(f, "\n[{} bytes left out]\n{}", self.omitted, String::from_utf8_lossy(&tail))?;
        }
        Ok(())
    }
}

/// Passes on what `stream` yields until it ends or breaks.
pub(crate) async fn read_chunks(mut stream: impl AsyncRead + Unpin, mut keep: impl FnMut(&[u8])) {
    let mut chunk = Vec::with_capacity(CHUNK);
    while let Ok(1..) = stream.read_buf(&mut chunk).await {
        keep(&chunk);
        chunk.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_does_not_depend_on_how_the_stream_is_cut() {
        let text = "0123456789abcdefghij";
        for limit in 0..=text.len() + 1 {
            let expected = match text.len().saturating_sub(limit) {
                0 => text.to_owned(),
                omitted => format!(
                    "{}\n[{omitted} bytes left out]\n{}",
                    &text[..limit / 2],
                    &text[limit / 2 + omitted..]
                ),
            };
            for size in 1..=text.len() {
                let mut output = Output::new(limit);
                text.as_bytes().chunks(size).for_each(|chunk| output.push(chunk));
                assert_eq!(output.to_string(), expected, "limit {limit}, chunks of {size}");
                assert_eq!(output.complete().is_some(), limit >= text.len());
            }
        }
    }
}
