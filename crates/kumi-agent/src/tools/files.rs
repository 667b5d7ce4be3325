//! Reading, changing and searching files.

use std::path::PathBuf;

use async_trait::async_trait;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use kumi_journal::ToolOutput;
use kumi_model::{Content, Image};
use kumi_workspace::{Contents, GrepMode, Written};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Call, Completion, Conduct, Intent, ToolError, Typed};

pub(super) struct Read;

/// Read a text file, with line numbers, or an image.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadInput {
    file_path: PathBuf,
    /// First line, from 1
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

#[async_trait]
impl Typed for Read {
    const NAME: &'static str = "Read";
    type Input = ReadInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Concurrent
    }

    fn intent(input: &ReadInput) -> Intent {
        Intent::Read(input.file_path.clone())
    }

    async fn run(&self, input: ReadInput, call: Call<'_>) -> Result<Completion, ToolError> {
        let content =
            match call.seat.workspace.read(&call.permit.path, input.offset, input.limit).await? {
                Contents::Text(text) => Content::Text(text),
                Contents::Image { media_type, bytes } => {
                    Content::Image(Image { media_type, data: BASE64_STANDARD.encode(bytes) })
                }
            };
        call.seat.touch(&call.permit.path);
        Ok(ToolOutput { content: vec![content], is_error: false }.into())
    }
}

pub(super) struct Write;

/// Create a file, or replace one that you have read.
#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteInput {
    file_path: PathBuf,
    content: String,
}

#[async_trait]
impl Typed for Write {
    const NAME: &'static str = "Write";
    type Input = WriteInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Acting
    }

    fn intent(input: &WriteInput) -> Intent {
        Intent::Edit(input.file_path.clone())
    }

    async fn run(&self, input: WriteInput, call: Call<'_>) -> Result<Completion, ToolError> {
        Ok(report(call.seat.workspace.write(&call.permit.path, &input.content).await?, call))
    }
}

pub(super) struct Edit;

/// Replace exact text in a file. Unless replace_all is set, old_string must occur exactly once.
#[derive(Deserialize, JsonSchema)]
pub(super) struct EditInput {
    file_path: PathBuf,
    /// Without Read's line numbers
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

#[async_trait]
impl Typed for Edit {
    const NAME: &'static str = "Edit";
    type Input = EditInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Acting
    }

    fn intent(input: &EditInput) -> Intent {
        Intent::Edit(input.file_path.clone())
    }

    async fn run(&self, input: EditInput, call: Call<'_>) -> Result<Completion, ToolError> {
        let EditInput { old_string: old, new_string: new, replace_all, .. } = input;
        let edit = kumi_workspace::Edit { old, new, replace_all };
        Ok(report(call.seat.workspace.edit(&call.permit.path, edit).await?, call))
    }
}

fn report(Written { path, created, changed, merged }: Written, call: Call<'_>) -> Completion {
    call.seat.touch(&call.permit.path);
    let file = path.display();
    let text = match (changed, created, merged) {
        (false, ..) => return Completion::text(format!("{file} already held that.")),
        (true, true, _) => format!("Created {file}."),
        (true, false, false) => format!("Changed {file}."),
        (true, false, true) => format!("Changed {file}, merged with others' changes to it."),
    };
    let name = call.seat.name.clone();
    Completion::with(move |team| {
        team.files_changed(&name, vec![path]);
        ToolOutput::ok(text)
    })
}

pub(super) struct Glob;

/// Find files by name, newest first.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GlobInput {
    /// Such as src/**/*.rs
    pattern: String,
    path: Option<PathBuf>,
}

#[async_trait]
impl Typed for Glob {
    const NAME: &'static str = "Glob";
    type Input = GlobInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Concurrent
    }

    fn intent(input: &GlobInput) -> Intent {
        Intent::Read(input.split().0)
    }

    async fn run(&self, input: GlobInput, call: Call<'_>) -> Result<Completion, ToolError> {
        let query =
            kumi_workspace::Glob { pattern: input.split().1, path: Some(call.permit.path.clone()) };
        Ok(Completion::text(call.seat.workspace.glob(query).await?))
    }
}

impl GlobInput {
    /// The folder to search, and the pattern within it. A pattern may name a folder elsewhere.
    fn split(&self) -> (PathBuf, String) {
        let folder = self.path.clone().unwrap_or_else(|| ".".into());
        let literal = self.pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let elsewhere = ["/", "~/", "../"].iter().any(|start| literal.starts_with(start));
        match literal.rfind('/').filter(|_| elsewhere).map(|slash| self.pattern.split_at(slash + 1))
        {
            Some((base, pattern)) if self.path.is_none() => (base.into(), pattern.to_owned()),
            Some((base, pattern)) => (folder.join(base), pattern.to_owned()),
            None => (folder, self.pattern.clone()),
        }
    }
}

pub(super) struct Grep;

/// Search files with a ripgrep regular expression.
#[derive(Deserialize, JsonSchema)]
pub(super) struct GrepInput {
    pattern: String,
    path: Option<PathBuf>,
    /// Only files like *.rs
    glob: Option<String>,
    #[serde(rename = "type")]
    #[schemars(skip)]
    file_type: Option<String>,
    #[serde(default)]
    output_mode: OutputMode,
    #[serde(default, rename = "-i")]
    ignore_case: bool,
    #[serde(rename = "-n")]
    #[schemars(skip)]
    line_numbers: Option<bool>,
    #[serde(default, rename = "-o")]
    #[schemars(skip)]
    only_matching: bool,
    #[serde(rename = "-A")]
    #[schemars(skip)]
    after: Option<usize>,
    #[serde(rename = "-B")]
    #[schemars(skip)]
    before: Option<usize>,
    /// Lines around each match
    #[serde(default, alias = "-C")]
    context: usize,
    head_limit: Option<usize>,
    #[serde(default)]
    offset: usize,
    #[serde(default)]
    multiline: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    #[default]
    FilesWithMatches,
    Content,
    Count,
}

#[async_trait]
impl Typed for Grep {
    const NAME: &'static str = "Grep";
    type Input = GrepInput;

    fn conduct(_: &Value) -> Conduct {
        Conduct::Concurrent
    }

    fn intent(input: &GrepInput) -> Intent {
        Intent::Read(input.path.clone().unwrap_or_else(|| ".".into()))
    }

    async fn run(&self, input: GrepInput, call: Call<'_>) -> Result<Completion, ToolError> {
        let query = kumi_workspace::Grep {
            pattern: input.pattern,
            path: Some(call.permit.path.clone()),
            glob: input.glob,
            file_type: input.file_type,
            mode: match input.output_mode {
                OutputMode::FilesWithMatches => GrepMode::FilesWithMatches,
                OutputMode::Content => GrepMode::Content,
                OutputMode::Count => GrepMode::Count,
            },
            ignore_case: input.ignore_case,
            no_line_numbers: input.line_numbers == Some(false),
            only_matching: input.only_matching,
            before: input.before.unwrap_or(input.context),
            after: input.after.unwrap_or(input.context),
            head_limit: input.head_limit,
            offset: input.offset,
            multiline: input.multiline,
        };
        Ok(Completion::text(call.seat.workspace.grep(query).await?))
    }
}
