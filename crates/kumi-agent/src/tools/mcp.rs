//! The tools of MCP servers.

use async_trait::async_trait;
use kumi_journal::ToolOutput;
use kumi_mcp::{Output, Servers};
use kumi_model::{Content, Image, ToolDef};
use serde_json::Value;

use crate::{Call, Completion, Conduct, Intent, Tool, ToolError, Toolbox};

/// These tools of `servers`, for a model to call.
pub fn mcp_tools(servers: &Servers, tools: Vec<kumi_mcp::Tool>) -> Toolbox {
    tools.into_iter().fold(Toolbox::default(), |tools, tool| {
        tools.with(Remote { servers: servers.clone(), tool })
    })
}

struct Remote {
    servers: Servers,
    tool: kumi_mcp::Tool,
}

#[async_trait]
impl Tool for Remote {
    fn definition(&self) -> ToolDef {
        let kumi_mcp::Tool { name, description, input_schema, .. } = self.tool.clone();
        ToolDef { name, description, schema: input_schema }
    }

    fn conduct(&self, _: &Value) -> Conduct {
        if self.tool.read_only { Conduct::Concurrent } else { Conduct::Acting }
    }

    fn intent(&self, _: &Value) -> Result<Intent, String> {
        Ok(Intent::Mcp)
    }

    async fn call(&self, call: Call<'_>) -> Result<Completion, ToolError> {
        let Output { text, images, is_error } =
            self.servers.call(&self.tool.name, call.input.clone()).await?;
        let images = images
            .into_iter()
            .map(|it| Content::Image(Image { media_type: it.media_type, data: it.data }));
        let content = std::iter::once(Content::Text(text)).chain(images).collect();
        Ok(ToolOutput { content, is_error }.into())
    }
}
