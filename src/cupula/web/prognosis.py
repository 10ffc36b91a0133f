"""The prognosis calculator."""

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cupula.consult.prognosis import prognosis
from cupula.consult.views.outlook import prognosis_text
from cupula.errors import InputError
from cupula.web.forms import read_form
from cupula.web.pages import render

UNCONFIRMED = "Tick the box to confirm the diagnosis and the timing. The figure needs both."


async def calculator(request: Request) -> Response:
    form = await read_form(request)
    gain, days, confirmed = form.text("gain"), form.text("days"), form.text("confirmed") == "yes"
    # The cautions from a head impulse test are dropped if the gain is changed.
    carried = form.fields.getlist("caution") if gain == form.text("cautions_for") else []
    result, error = None, ""
    if request.method == "POST":
        try:
            result = prognosis(gain, days or None)
            result = replace(result, cautions=(*carried, *result.cautions))
        except InputError as fault:
            error = str(fault)
        if result and not confirmed:
            result, error = None, UNCONFIRMED
    return render(
        "prognosis.html",
        400 if error else 200,
        gain=gain,
        days=days,
        carried=carried,
        confirmed=confirmed,
        prognosis=result,
        note=prognosis_text(result) if result else "",
        error=error,
    )


routes = [Route("/prognosis", calculator, methods=["GET", "POST"])]
