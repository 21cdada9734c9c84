//! The messages of a WebSocket, read from its bytes as they pass by.

use jiff::Timestamp;

use crate::Body;

/// Of one connection. The rest passes unrecorded.
const KEPT_BYTES: usize = 1 << 20;
const KEPT_MESSAGES: usize = 10_000;

/// Which way a message went, as the client sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Sent,
    Received,
}

/// One text or binary message, put together from its frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub direction: Direction,
    pub time: Timestamp,
    pub body: Body,
}

/// Follows both directions of one connection. Memory is bounded, whatever the frames claim.
#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<Message>,
    /// Whether messages were left out.
    pub is_cut: bool,
    kept_bytes: usize,
    sides: [Side; 2],
}

/// The message that one side is in the middle of.
#[derive(Default)]
struct Side {
    /// The start of a frame's header, until it is whole.
    header: Vec<u8>,
    frame: Option<Frame>,
    start: Vec<u8>,
    size: u64,
}

/// A frame as RFC 6455 lays it out in section 5.2.
struct Frame {
    is_last: bool,
    /// A ping, a pong or a close, which may come between the frames of a message.
    is_control: bool,
    mask: [u8; 4],
    length: u64,
    passed: u64,
}

impl Frame {
    /// Nothing until the header is whole.
    fn read(header: &[u8]) -> Option<Self> {
        let ([first, second], rest) = header.split_first_chunk()?;
        let (length, rest) = match second & 0x7f {
            126 => rest.split_first_chunk().map(|(bytes, rest)| (u16::from_be_bytes(*bytes).into(), rest))?,
            127 => rest.split_first_chunk().map(|(bytes, rest)| (u64::from_be_bytes(*bytes), rest))?,
            short => (short.into(), rest),
        };
        let mask = if second & 0x80 == 0 { [0; 4] } else { *rest.first_chunk()? };
        Some(Self { is_last: first & 0x80 != 0, is_control: first & 0x08 != 0, mask, length, passed: 0 })
    }
}

impl Transcript {
    /// Takes the next bytes of one direction, which may end anywhere.
    pub fn take(&mut self, direction: Direction, mut bytes: &[u8]) {
        let side = &mut self.sides[direction as usize];
        loop {
            let Some(frame) = &mut side.frame else {
                let Some((byte, rest)) = bytes.split_first() else { return };
                side.header.push(*byte);
                (side.frame, bytes) = (Frame::read(&side.header), rest);
                continue;
            };
            let (payload, rest) =
                bytes.split_at((frame.length - frame.passed).min(bytes.len() as u64) as usize);
            bytes = rest;
            if !frame.is_control {
                let kept = &payload[..payload.len().min(KEPT_BYTES - self.kept_bytes)];
                let mask = frame.mask.iter().cycle().skip((frame.passed % 4) as usize);
                side.start.extend(kept.iter().zip(mask).map(|(byte, mask)| byte ^ mask));
                side.size += payload.len() as u64;
                self.kept_bytes += kept.len();
            }
            frame.passed += payload.len() as u64;
            if frame.passed < frame.length {
                return;
            }
            if frame.is_last && !frame.is_control {
                let (start, size) = (std::mem::take(&mut side.start), std::mem::take(&mut side.size));
                let is_cut = size > start.len() as u64;
                if self.messages.len() == KEPT_MESSAGES || (is_cut && start.is_empty()) {
                    self.is_cut = true;
                } else {
                    let body = Body { bytes: start.into(), size, is_cut };
                    self.messages.push(Message { direction, time: Timestamp::now(), body });
                }
            }
            side.frame = None;
            side.header.clear();
        }
    }
}

/// A line for each message, with an arrow for its direction.
pub fn as_text(messages: &[Message]) -> String {
    let line = |message: &Message| {
        let arrow = if message.direction == Direction::Sent { '→' } else { '←' };
        match message.body.text() {
            Some(text) => format!("{arrow} {text}{}\n", if message.body.is_cut { "…" } else { "" }),
            None => format!("{arrow} ({} bytes)\n", message.body.size),
        }
    };
    messages.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_make_the_same_messages_wherever_the_bytes_are_split() {
        let masked = [0x81, 0x82, 1, 2, 3, 4, b'h' ^ 1, b'i' ^ 2];
        let around_a_ping = [0x01, 1, b'a', 0x89, 1, b'!', 0x80, 1, b'b'];
        let long = [&[0x82, 126, 1, 0][..], &[0xff; 256]].concat();
        let bytes = [&masked[..], &around_a_ping, &[0x81, 0], &long].concat();
        for size in 1..20 {
            let mut transcript = Transcript::default();
            for piece in bytes.chunks(size) {
                transcript.take(Direction::Sent, piece);
            }
            assert_eq!(as_text(&transcript.messages), "→ hi\n→ ab\n→ \n→ (256 bytes)\n");
        }
    }

    #[test]
    fn a_flood_is_bounded() {
        let mut many = Transcript::default();
        many.take(Direction::Received, &[0x81, 1, b'a'].repeat(2 * KEPT_MESSAGES));
        assert_eq!((many.messages.len(), many.is_cut), (KEPT_MESSAGES, true));
        let mut endless = Transcript::default();
        endless.take(Direction::Received, &[&[0x82, 127][..], &vec![0xff; 2 * KEPT_BYTES]].concat());
        assert_eq!(endless.sides[1].start.len(), KEPT_BYTES);
    }
}
