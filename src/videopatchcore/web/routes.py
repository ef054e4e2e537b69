"""Plain functions as routes. They run on threads, and what they return goes out as JSON unless it is a response."""

import json
from collections.abc import Callable

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from ..errors import VpcError


def get(path: str, answer: Callable[[Request], object]) -> Route:
    return Route(path, lambda request: _response(lambda: answer(request)))


def post(path: str, answer: Callable[[Request, bytes], object]) -> Route:
    async def endpoint(request: Request) -> Response:
        body = await request.body()
        return await run_in_threadpool(_response, lambda: answer(request, body))

    return Route(path, endpoint, methods=["POST"])


def _response(answer: Callable[[], object]) -> Response:
    try:
        result = answer()
    except ValidationError as error:
        problem = error.errors()[0]
        return _refusal(f"{'.'.join(map(str, problem['loc'])) or 'The request'}: {problem['msg']}.", 400)
    except VpcError as error:
        return _refusal(str(error), 409)
    # The standard library's JSON, because file names need not be valid Unicode.
    return result if isinstance(result, Response) else Response(json.dumps(result), media_type="application/json")


def _refusal(text: str, status: int) -> Response:
    return PlainTextResponse(text.encode(errors="backslashreplace"), status)
