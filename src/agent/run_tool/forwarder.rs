//! The programs that a CLI starts to reach the `run` tool: an MCP server, and a stand-in for `bash`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::{Call, CallResult, Definition, MAX_TIMEOUT_SECONDS, Message, SERVER, TOOL};

pub(super) const MCP: &str = "mcp";
pub(super) const SHELL: &str = "bash";
/// gemini ends a command that has printed nothing for five minutes. It drops this sequence from the output.
const HEARTBEAT: (Duration, &str) = (Duration::from_secs(60), "\x1b[0m");
/// The shell's own code for a command that could not be run.
const NOT_RUN: u8 = 126;

/// Runs the forwarder that the arguments name, and returns its exit code. `dir` is the process's working folder.
pub fn run_forwarder(arguments: &[OsString], dir: PathBuf) -> io::Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let tasks = tokio::task::LocalSet::new();
    match arguments {
        [name, socket] if name == MCP => tasks.block_on(&runtime, serve_mcp(socket.into())),
        [name, socket, script] if name == SHELL => {
            tasks.block_on(&runtime, run_script(socket.as_ref(), &script.to_string_lossy(), dir))
        }
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}

async fn send<T: DeserializeOwned>(socket: &Path, message: &Message) -> io::Result<T> {
    let mut stream = UnixStream::connect(socket).await?;
    stream.write_all(format!("{}\n", serde_json::to_string(message)?).as_bytes()).await?;
    let mut reply = vec![];
    stream.read_to_end(&mut reply).await?;
    Ok(serde_json::from_slice(&reply)?)
}

async fn forward(socket: &Path, call: Call) -> CallResult {
    let lost = |error| CallResult { exit_code: None, output: format!("magui's sandbox cannot be reached: {error}.") };
    send(socket, &Message::Call(call)).await.unwrap_or_else(lost)
}

async fn run_script(socket: &Path, script: &str, dir: PathBuf) -> io::Result<u8> {
    let timeout_seconds = Some(MAX_TIMEOUT_SECONDS as f64);
    let call = Call {
        command: without_geminis_wrapper(script).to_owned(),
        timeout_seconds,
        dir: Some(dir),
        ..Call::default()
    };
    let mut running = std::pin::pin!(forward(socket, call));
    loop {
        let result = tokio::time::timeout(HEARTBEAT.0, &mut running).await.ok();
        io::stdout().write_all(result.as_ref().map_or(HEARTBEAT.1, |result| &result.output).as_bytes())?;
        io::stdout().flush()?;
        if let Some(result) = result {
            return Ok(result.exit_code.map_or(NOT_RUN, |code| code as u8));
        }
    }
}

/// gemini wraps a command in lines that list its background processes in a file. Their ids would be the sandbox's,
/// and mean other processes outside it.
fn without_geminis_wrapper(script: &str) -> &str {
    let inner = script.split_once("\"$_bgpids_file\"' EXIT\n").and_then(|(_, rest)| rest.rsplit_once("\n)\n__code=$?"));
    inner.map_or(script, |(command, _)| command)
}

struct McpServer(PathBuf);

async fn serve_mcp(socket: PathBuf) -> io::Result<u8> {
    let serving = McpServer(socket).serve(rmcp::transport::io::stdio_pipes()).await.map_err(io::Error::other)?;
    serving.waiting().await.map(|_| 0).map_err(io::Error::other)
}

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let described = send::<Definition>(&self.0, &Message::Describe).await;
        let Definition { description, parameters } =
            described.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let parameters = parameters.as_object().cloned().unwrap_or_default();
        Ok(ListToolsResult::with_all_items(vec![Tool::new(TOOL, description, parameters)]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = serde_json::from_value(request.arguments.unwrap_or_default().into());
        let call = call.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
        let result = context.ct.run_until_cancelled(forward(&self.0, call)).await;
        let text = result.map_or("The command was cancelled.".to_owned(), |result| result.text());
        // Some CLIs bury the text of an error in words of their own, so even a refusal is an ordinary result.
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}
