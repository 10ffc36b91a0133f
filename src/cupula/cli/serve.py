import contextlib
import threading
import webbrowser
from typing import Any

import click

from cupula.cli import knowledge

FILE = click.Path(exists=True, dir_okay=False)


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="By default 8000, or any free port if that is taken. 0 takes any free port.",
)
@click.option("--open", "open_browser", is_flag=True, help="Open the app in your browser.")
@click.option("--model", metavar="MODEL", help="Interview with this model, not with history.")
@click.option("--clinic", "folder", metavar="FOLDER", help="Keep patients here, behind sign-in.")
@click.option(
    "--host",
    metavar="NAME",
    default="127.0.0.1",
    help="Serve a clinic to the network, under this name. It needs --cert or --proxy.",
)
@click.option("--cert", type=FILE, help="The TLS certificate and its chain, as PEM.")
@click.option("--key", type=FILE, help="The certificate's private key, as PEM.")
@click.option("--proxy", metavar="ADDRESS", help="The IP address of a proxy that does the TLS.")
@knowledge.option
def command(
    port: int | None, open_browser: bool, model: str | None, folder: str | None, **where: Any
) -> None:
    """Run the web app. Without --clinic it is for this computer only, and keeps nothing."""
    from cupula.consult import local
    from cupula.models.storage import load_model
    from cupula.web.app import create_app
    from cupula.web.server import USUAL_PORT, address, listen, server_for
    from cupula.web.site import Site

    in_use = local.current()  # a faulty folder stops the server here, and not in a consultation
    site, clinic = Site(**where), None
    site.require_safe(has_accounts=folder is not None)
    if folder is not None and model is not None:
        raise click.UsageError("A clinic’s administrator chooses its model, so leave out --model.")
    if port is None and (site.proxy or not site.is_local):
        port = USUAL_PORT  # links that were given out, and a proxy, rely on it
    with contextlib.ExitStack() as stack, contextlib.suppress(KeyboardInterrupt):
        if folder is not None:
            from cupula.cli.clinic import opened

            clinic = stack.enter_context(opened(folder, is_server=True))
        own = None if model is None else load_model(model)
        server = server_for(create_app(own, warm_up=True, clinic=clinic, site=site), site)
        listener = stack.enter_context(listen(port, site.listens_at))
        url = address(listener, site)
        behind = f", through the proxy to port {listener.getsockname()[1]}" if site.proxy else ""
        click.echo(f"Cupula is at {url} (Ctrl-C stops it){behind}.")
        if in_use.statement:
            click.echo(in_use.statement)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run([listener])
