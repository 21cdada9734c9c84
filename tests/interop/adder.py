"""An MCP server on the Python SDK, mounted so that /mcp redirects to /mcp/. Takes its port."""

import sys

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.applications import Starlette
from starlette.routing import Mount

server = MCPServer("adder")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


routes = [Mount("/mcp", server.streamable_http_app(streamable_http_path="/"))]
app = Starlette(routes=routes, lifespan=lambda _: server.session_manager.run())
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]))
