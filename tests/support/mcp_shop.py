"""An MCP server on the official SDK. Run as a program, it speaks over stdio."""

import asyncio
import os

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def build(refunds):
    server = MCPServer("shop", log_level="CRITICAL")

    @server.tool(name="orders.get")
    async def get(order_id: str, customer_id: str) -> dict:
        if order_id == "missing":
            raise ToolError("no such order")
        if order_id == "slow":
            await asyncio.sleep(60)
        shop = "店" * int(order_id) if order_id.isdigit() else os.environ.get("SHOP")
        return {"order": order_id, "for": customer_id, "pid": os.getpid(), "shop": shop}

    @server.tool()
    async def refund(order_id: str, customer_id: str, context: Context) -> str:
        if order_id == "missing":
            raise ToolError("no such order")
        refunds.append(dict(context.request_context.meta))
        if order_id == "crash":
            raise ToolError("the ledger timed out after the commit")
        return "refunded"

    return server


if __name__ == "__main__":
    build([]).run()
