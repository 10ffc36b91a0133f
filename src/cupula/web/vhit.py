"""The page that takes a head impulse export."""

from starlette.routing import Route

routes: list[Route] = []
