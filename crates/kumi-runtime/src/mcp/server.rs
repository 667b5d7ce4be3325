//! Serves one member's team tools over a byte stream.
//!
//! The stream is bound to that member: nothing sent on it can speak for another, or for the user.

use std::sync::Arc;

use futures::future::BoxFuture;
use kumi_agent::Outsider;
use kumi_client::COMMAND_BYTES;
use kumi_core::{Actor, Input, Member, Team, tagged};
use kumi_journal::ToolOutput;
use kumi_model::{ToolCall, ToolDef};
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, CancelledNotificationParam,
    ContentBlock, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::OnceCell;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use super::receipts::Receipts;
use super::wait;

type Admit = dyn Fn() -> BoxFuture<'static, Result<Arc<Outsider>, String>> + Send + Sync;

/// The MCP server of one member.
pub(crate) struct Server {
    instructions: Option<String>,
    tools: Vec<ToolDef>,
    admit: Box<Admit>,
    member: OnceCell<Arc<Outsider>>,
    receipts: Mutex<Receipts>,
    /// Fires when the client has closed its side, or the server is told to end.
    closing: CancellationToken,
}

impl Server {
    /// The server of a member that is in the team, and that Kumi prompts by other means.
    pub(crate) fn seated(member: Arc<Outsider>) -> Self {
        let tools = member.tools.definitions().cloned().collect();
        Self::new(None, tools, move || Box::pin(std::future::ready(Ok(member.clone()))))
    }

    /// A server whose member is found by `admit`, at each call until that succeeds.
    pub(super) fn new(
        instructions: Option<String>,
        tools: Vec<ToolDef>,
        admit: impl Fn() -> BoxFuture<'static, Result<Arc<Outsider>, String>> + Send + Sync + 'static,
    ) -> Self {
        let (member, receipts, closing) = Default::default();
        Self { instructions, tools, admit: Box::new(admit), member, receipts, closing }
    }

    /// Answers the client until it leaves, or until `end` fires. Dropping the future hangs up.
    pub(crate) async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        end: impl Future<Output = ()>,
    ) {
        let closing = self.closing.clone();
        let _hang_up = closing.clone().drop_guard();
        let at_eof = closing.clone();
        let input = InspectReader::new(input, move |read: &[u8]| {
            if read.is_empty() {
                at_eof.cancel();
            }
        });
        let transport =
            AsyncRwTransport::new_server(input, output).with_max_line_length(COMMAND_BYTES);
        let stop = CancellationToken::new();
        let served = async {
            // A client that fails the handshake has been answered, and there is nobody else to tell.
            if let Ok(service) = self.serve_with_ct(transport, stop.clone()).await {
                drop(service.waiting().await);
            }
        };
        let ended = async {
            end.await;
            closing.cancel();
            stop.cancel();
            std::future::pending().await
        };
        tokio::select! {
            () = served => {}
            () = ended => {}
        }
    }

    /// What a call came to, and the input that goes out with it.
    async fn answer(
        &self,
        member: &Outsider,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> (ToolOutput, Vec<Input>) {
        let is_client = member.seat.member(Member::is_client);
        let (name, mut input) = (request.name.into_owned(), request.arguments.unwrap_or_default());
        if is_client && name == wait::NAME {
            return wait::wait(member, input.into(), context, &self.closing).await;
        }
        if name == "Agent" {
            // No client would wait as long as a subagent can take.
            input.insert("run_in_background".to_owned(), Value::Bool(true));
        }
        let id = format!("mcp_{:016x}", fastrand::u64(..));
        let output = member.call(ToolCall { id, name, input: Ok(input.into()) }).await;
        if member.is_working() {
            return (output, member.take_input().await);
        }
        let next = if is_client { "Call Wait." } else { "End your reply now." };
        let content =
            [output.content, ToolOutput::ok(format!("Your turn is over. {next}")).content];
        (ToolOutput { content: content.concat(), ..output }, Vec::new())
    }
}

/// Why `member` can do nothing more, if it cannot.
pub(super) fn why_out(member: &Outsider) -> Option<String> {
    let seat = &member.seat;
    if seat.journal.read(Team::is_closed) {
        let team = &seat.commons.team;
        return Some(format!("Team {team} has ended, or was suspended."));
    }
    seat.member(|now| match now.departure() {
        _ if now.serial != seat.serial => Some("You are no longer in the team.".to_owned()),
        departure => departure.map(|why| format!("You are no longer in the team: {why}.")),
    })
}

fn result(output: &ToolOutput, inputs: &[Input]) -> CallToolResponse {
    // Among tool output the user's words need a label too, and this is one that no other text can forge.
    let label = |input: &Input| match input.from {
        Some(Actor::User) => tagged("message", r#" from="the user""#, &input.text),
        _ => input.text.clone(),
    };
    let texts = std::iter::once(output.text()).chain(inputs.iter().map(label));
    let text = texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
    let content = vec![ContentBlock::text(text)];
    if output.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
        .into()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("kumi", env!("CARGO_PKG_VERSION")));
        info.instructions.clone_from(&self.instructions);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.tools.iter().cloned().map(|ToolDef { name, description, schema }| {
            Tool::new(name, description, schema.as_object().cloned().unwrap_or_default())
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let member = self.member.get_or_try_init(&self.admit).await;
        let member = match member.and_then(|member| why_out(member).map_or(Ok(member), Err)) {
            Ok(member) => member,
            Err(reason) => return Ok(result(&ToolOutput::error(reason), &[])),
        };
        let (output, inputs) = tokio::select! {
            biased;
            () = context.ct.cancelled() => {
                let reason = why_out(member).unwrap_or("The call was cancelled.".to_owned());
                return Ok(result(&ToolOutput::ok(reason), &[]));
            }
            answer = self.answer(member, request, &context) => answer,
        };
        let response = result(&output, &inputs);
        tokio::select! {
            biased;
            () = context.ct.cancelled() => member.put_back(inputs),
            () = member.seat.journal.sync() => self.receipts.lock().note(context.id.clone(), inputs),
        }
        Ok(response)
    }

    async fn on_cancelled(
        &self,
        cancelled: CancelledNotificationParam,
        context: NotificationContext<RoleServer>,
    ) {
        // A client ignores the result of a call that it has cancelled, even one that is on its way.
        // But opencode cancels every call once it has read the result.
        let has_read = context.peer.peer_info().is_some_and(|it| it.client_info.name == "opencode");
        if let Some((request, member)) = cancelled.request_id.zip(self.member.get())
            && !has_read
            && let Some(inputs) = self.receipts.lock().recall(&request)
        {
            member.put_back(inputs);
        }
    }
}
