//! A call's result, cut down to what a model can be sent.

use kumi_core::clip;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

const MAX_IMAGES: usize = 8;
/// The largest image, in base64, that every provider takes.
const MAX_IMAGE_BYTES: usize = 5 * 1024 * 1024;
const IMAGE_TYPES: [&str; 4] = ["image/gif", "image/jpeg", "image/png", "image/webp"];

/// What a tool returned.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Output {
    /// Its text, with a note in place of anything that was left out.
    pub text: String,
    /// Its images.
    pub images: Vec<Image>,
    /// Whether the tool says that it failed.
    pub is_error: bool,
}

/// An image of a type that providers take.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// Its bytes in base64.
    pub data: String,
}

impl Output {
    pub(crate) fn new(result: CallToolResult, max_text: usize) -> Self {
        let mut output = Self { is_error: result.is_error.unwrap_or(false), ..Self::default() };
        let mut texts: Vec<String> =
            result.content.into_iter().filter_map(|block| output.add(block)).collect();
        if texts.is_empty() {
            texts.extend(result.structured_content.map(|value| value.to_string()));
        }
        output.text = clip(&texts.join("\n"), max_text);
        output
    }

    /// Keeps an image, and returns anything else as text.
    fn add(&mut self, block: ContentBlock) -> Option<String> {
        match block {
            ContentBlock::Text(block) => Some(block.text),
            ContentBlock::Image(image) => self.add_binary(image.mime_type, image.data),
            ContentBlock::Audio(audio) => self.add_binary(audio.mime_type, audio.data),
            ContentBlock::ResourceLink(link) => Some(format!("[{}]({})", link.name, link.uri)),
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => {
                    Some(format!("{uri}:\n{text}"))
                }
                ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                    self.add_binary(mime_type.unwrap_or_else(|| "binary".to_owned()), blob)
                }
                _ => Some(left_out("a resource")),
            },
            _ => Some(left_out("content of an unknown kind")),
        }
    }

    fn add_binary(&mut self, media_type: String, data: String) -> Option<String> {
        let fits = (1..=MAX_IMAGE_BYTES).contains(&data.len()) && self.images.len() < MAX_IMAGES;
        if !fits || !IMAGE_TYPES.contains(&media_type.as_str()) {
            return Some(left_out(&format!("{} bytes of {media_type}", data.len() / 4 * 3)));
        }
        self.images.push(Image { media_type, data });
        None
    }
}

fn left_out(what: &str) -> String {
    format!("[left out: {what}]")
}
