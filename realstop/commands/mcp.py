"""`realstop mcp`."""

import click


@click.command()
def mcp() -> None:
    """Offer the general judge as read-only MCP tools, over stdio.

    For Claude Code: claude mcp add realstop -- realstop mcp
    """
    from concurrent.futures import ThreadPoolExecutor

    from realstop_server.exiting import exit_at_once
    from realstop_server.general.client import GeneralClient
    from realstop_server.general.mcp_server import build_server
    from realstop_server.general.tools import Tools

    client = GeneralClient(lambda notice: click.echo(notice, err=True))
    with ThreadPoolExecutor(1) as thread:
        build_server(Tools(client.ask), thread).run("stdio")
    exit_at_once()
