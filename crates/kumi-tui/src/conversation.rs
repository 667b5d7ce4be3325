//! One member's conversation as a user reads it.

use kumi_client::Tone;
use kumi_core::{Actor, Input};
use kumi_journal::{Entry, Live, ToolOutput};
use kumi_model::Reply;

use crate::block::{Block, Blocks, Call};

/// Streaming text is cut into blocks of about this size, so that a frame lays out only the last.
const STREAM_BYTES: usize = 2048;

/// Its blocks are those on record, then those that stream, then the user's unread messages.
#[derive(Debug, Default)]
pub(crate) struct Conversation {
    blocks: Blocks,
    recorded: usize,
    streaming: usize,
    opened: bool,
    context: Option<u64>,
}

impl Conversation {
    pub(crate) fn blocks(&self) -> &Blocks {
        &self.blocks
    }

    /// The tokens that its latest request and reply took.
    pub(crate) fn context(&self) -> Option<u64> {
        self.context
    }

    pub(crate) fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::Opened { .. } => {
                self.context = None;
                if std::mem::replace(&mut self.opened, true) {
                    self.notice(Tone::Plain, "The conversation starts anew here.".to_owned());
                }
            }
            Entry::Input(inputs) => inputs.iter().for_each(|input| self.record(heard(input))),
            Entry::Reply(reply) => self.add_reply(reply),
            Entry::Result { call, output } => self.add_result(call, output),
        }
    }

    fn add_reply(&mut self, reply: &Reply) {
        self.end_stream();
        self.context = Some(reply.usage.total_tokens()).filter(|&tokens| tokens > 0);
        let text = reply.text();
        if !text.trim().is_empty() {
            self.record(Block::Reply(text));
        }
        for call in reply.calls() {
            let (id, tool, input) = (call.id, call.name, call.input.unwrap_or_default());
            self.record(Block::Call(Call { id, tool, input, output: None, failed: false }));
        }
    }

    fn add_result(&mut self, id: &str, output: &ToolOutput) {
        let asked = |i: &usize| matches!(self.blocks.get(*i), Block::Call(call) if call.id == id);
        if let Some(index) = (0..self.recorded).rev().find(asked)
            && let Block::Call(call) = self.blocks.edit(index)
        {
            (call.output, call.failed) = (Some(output.text()), output.is_error);
        }
    }

    pub(crate) fn notice(&mut self, tone: Tone, text: String) {
        self.record(Block::Notice { tone, text });
    }

    fn record(&mut self, block: Block) {
        self.blocks.insert(self.recorded, block);
        self.recorded += 1;
    }

    /// Shows a message of the user's until the member is handed it.
    pub(crate) fn queue(&mut self, text: String) {
        self.blocks.push(Block::User { text, queued: true });
    }

    pub(crate) fn delivered(&mut self) {
        self.blocks.remove(self.recorded + self.streaming..self.blocks.len());
    }

    pub(crate) fn stream(&mut self, live: Live) {
        let end = self.recorded + self.streaming;
        let last = (self.streaming > 0).then(|| self.blocks.edit(end - 1));
        let next = match (live, last) {
            (Live::Discarded, _) => return self.end_stream(),
            (Live::Thinking(more), Some(Block::Thinking(text))) => {
                text.push_str(&more);
                text.drain(..text.floor_char_boundary(text.len().saturating_sub(STREAM_BYTES)));
                None
            }
            (Live::Text(more), Some(Block::Reply(text))) => {
                text.push_str(&more);
                let cut = more.contains('\n').then(|| paragraph_end(text)).flatten();
                cut.map(|cut| Block::Reply(text.split_off(cut)))
            }
            (Live::Thinking(text), _) => Some(Block::Thinking(text)),
            (Live::Text(text), _) => Some(Block::Reply(text)),
        };
        if let Some(block) = next {
            self.blocks.insert(end, block);
            self.streaming += 1;
        }
    }

    pub(crate) fn end_stream(&mut self) {
        let streaming = std::mem::take(&mut self.streaming);
        self.blocks.remove(self.recorded..self.recorded + streaming);
    }
}

/// Where long Markdown can be cut in two that read the same: at a blank line outside code.
fn paragraph_end(text: &str) -> Option<usize> {
    let cut = text.rfind("\n\n").filter(|cut| *cut > STREAM_BYTES)?;
    text[..cut].matches("```").count().is_multiple_of(2).then_some(cut + 2)
}

fn heard(Input { from, text }: &Input) -> Block {
    match from {
        Some(Actor::User) => Block::User { text: text.clone(), queued: false },
        Some(from) => Block::Message { from: from.clone(), text: untag(text).to_owned() },
        None => Block::Told(untag(text).lines().filter_map(present).collect::<Vec<_>>().join("\n")),
    }
}

/// What stands inside the tag that tells a model who is speaking.
fn untag(text: &str) -> &str {
    let inside = || Some(text.strip_prefix('<')?.split_once(">\n")?.1.rsplit_once("\n</")?.0);
    inside().unwrap_or(text)
}

/// A line of Kumi's words, with the tags around a quoted result or note turned into a byline.
fn present(line: &str) -> Option<String> {
    if matches!(line, "</result>" | "</note>") {
        return None;
    }
    let opens = line.starts_with("<result ") || line.starts_with("<note ");
    let words = line.split(['<', '>', '=', '"', ' ']).filter(|word| !word.is_empty());
    Some(if opens { format!("({})", words.collect::<Vec<_>>().join(" ")) } else { line.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_for_the_model_are_not_shown() {
        let result = kumi_core::tagged("result", " task=\"1\" by=\"api\"", "Done <b>");
        let told = heard(&Input::from_kumi(&format!("Task 1 is completed.\n{result}")));
        let expected = "Task 1 is completed.\n(result task 1 by api)\nDone <b>";
        assert!(matches!(told, Block::Told(text) if text == expected));
    }

    #[test]
    fn a_long_stream_is_cut_between_paragraphs_but_never_inside_code() {
        let mut conversation = Conversation::default();
        for text in ["```\n", &"x".repeat(STREAM_BYTES), "\n\nmore"] {
            conversation.stream(Live::Text(text.to_owned()));
        }
        assert_eq!(conversation.blocks().len(), 1);
        conversation.stream(Live::Text("\n```\n\nNext".to_owned()));
        assert!(matches!(conversation.blocks().get(1), Block::Reply(text) if text == "Next"));
        conversation.stream(Live::Discarded);
        assert_eq!(conversation.blocks().len(), 0);
    }
}
