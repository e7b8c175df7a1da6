"""``asyncingest mcp``"""

from importlib.util import find_spec

import click

from asyncingest.cli.options import with_settings
from asyncingest.errors import IngestError
from asyncingest.settings import Settings


@click.command("mcp")
@with_settings
def command(settings: Settings, as_json: bool) -> None:
    """Serve search, show and status to an agent: MCP over standard input and output."""
    if not find_spec("mcp"):
        raise IngestError(
            "The MCP SDK is missing. In your clone of asyncingest, run `pip install '.[mcp]'`."
        )
    from asyncingest.search.server import server_for

    server_for(settings).run("stdio")
