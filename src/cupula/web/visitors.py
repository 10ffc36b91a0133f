"""Uploads and what is made of them: in memory, for one visitor each, and for a limited time."""

import asyncio
import secrets
from collections.abc import Callable
from typing import Generic, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

COOKIE = "cupula_visitor"
LIFETIME_MINUTES = 60
PER_VISITOR = 8
IN_ALL = 24


class StoredItem:
    """What a VisitorStore holds. The store sets its key, visitor and expiry."""

    key: str
    visitor: str
    expiry: asyncio.TimerHandle
    retired = False
    """Whether it has dropped its patient data. It then counts towards no limit."""

    @property
    def busy(self) -> bool:
        """A busy item does not expire."""
        return False

    def retire(self) -> bool:
        """Called when it expires. Drop any patient data, and say whether to keep the rest."""
        return False

    def discard(self) -> None:
        """Called when it is removed."""


T = TypeVar("T", bound=StoredItem)


def visitor_of(request: Request) -> str:
    """The random id of this browser. `remember` sends it to a new browser as a cookie."""
    visitor: str = request.scope.setdefault(
        COOKIE, request.cookies.get(COOKIE) or secrets.token_urlsafe()
    )
    return visitor


def remember(request: Request, response: Response) -> Response:
    # A "strict" cookie is not sent with a link from another site, so it would be replaced.
    response.set_cookie(COOKIE, visitor_of(request), httponly=True, samesite="lax")
    return response


class VisitorStore(Generic[T]):
    """An item is reached only with both its random key and its visitor's cookie."""

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self.lifetime = LIFETIME_MINUTES * 60.0
        self._items: dict[str, T] = {}

    def put(self, request: Request, item: T) -> T:
        self.require_room(request)
        item.key, item.visitor = secrets.token_urlsafe(12), visitor_of(request)
        self._items[item.key] = item
        self._expire_later(item)
        return item

    def require_room(self, request: Request) -> None:
        visitors = [item.visitor for item in self._items.values() if not item.retired]
        if visitors.count(visitor_of(request)) >= PER_VISITOR or len(visitors) >= IN_ALL:
            raise HTTPException(
                503, f"No more {self.noun}s can be open at once. Remove one, under Studies."
            )

    def make_room(self, request: Request) -> None:
        """If the store is full, remove the visitor's oldest item, or else anyone's oldest."""
        owned = self.owned(request)
        if len(owned) >= PER_VISITOR or len(self._items) >= IN_ALL:
            self.remove(next(iter(owned or self._items.values())))

    def get(self, request: Request, key: str) -> T:
        """The item, whose lifetime starts again."""
        item = self._items.get(key)
        if item is None or item.visitor != visitor_of(request):
            raise HTTPException(
                404,
                f"That {self.noun} is not here. Cupula forgets a {self.noun} after "
                f"{LIFETIME_MINUTES} idle minutes, and shows it only to the browser that sent it.",
            )
        self.renew(item)
        return item

    def renew(self, item: T) -> None:
        if item.key in self._items:
            item.expiry.cancel()
            self._expire_later(item)

    def owned(self, request: Request) -> list[T]:
        return [item for item in self._items.values() if item.visitor == visitor_of(request)]

    def remove(self, item: T) -> None:
        self._items.pop(item.key, None)
        item.expiry.cancel()
        item.discard()

    def clear(self, where: Callable[[T], bool] = lambda item: True) -> None:
        """Remove the matching items of every visitor."""
        for item in list(filter(where, self._items.values())):
            self.remove(item)

    def _expire_later(self, item: T) -> None:
        item.expiry = asyncio.get_running_loop().call_later(self.lifetime, self._expire, item)

    def _expire(self, item: T) -> None:
        if item.busy:
            self.renew(item)
        elif not item.retire():
            self.remove(item)
