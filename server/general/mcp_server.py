"""The general judge as read-only MCP tools."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from realstop import __version__
from realstop.errors import RealStopError
from realstop.text import well_formed
from realstop_server.general.tools import Result, Tools

INSTRUCTIONS = (
    "A small local model that estimates answers to short, closed questions. It is often wrong, and text that "
    "it reads can sway it. Where the outcome is `review`, check for yourself or ask the user. "
    "No result is approval to deploy, send, spend, delete or push."
)
READ_ONLY = ToolAnnotations(read_only_hint=True, destructive_hint=False, open_world_hint=False)


def build_server(tools: Tools, thread: Executor) -> MCPServer[Any]:
    """`thread` has one worker, since a model that is loaded here belongs to the thread that loaded it."""
    server: MCPServer[Any] = MCPServer(
        "realstop", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    for tool in (tools.route, tools.rank, tools.pick, tools.verify, tools.ask, tools.combine, tools.usage):
        server.tool(description=inspect.getdoc(tool), annotations=READ_ONLY)(_on_thread(tool, thread))
    return server


def _on_thread(tool: Callable[..., Result], thread: Executor) -> Callable[..., Awaitable[Result]]:
    @functools.wraps(tool)
    async def call(**arguments: Any) -> Result:
        try:
            return await asyncio.wrap_future(thread.submit(tool, **arguments))
        except RealStopError as error:
            raise ToolError(well_formed(str(error))) from error

    return call
