"""FastAPI, and Starlette under it."""

from migrate.models.library import LibraryModel, slots

PACKAGES = ("fastapi", "starlette")
ROUTES = (
    "get", "post", "put", "patch", "delete", "head", "options", "trace", "api_route", "websocket",
    "route", "websocket_route",
)  # fmt: skip
_ADDING = "add_api_route add_api_websocket_route APIRoute APIWebSocketRoute"
_ADDING_PLAIN = "add_route add_websocket_route Route WebSocketRoute"
VIEWS = slots(f"{_ADDING} {_ADDING_PLAIN}", "1 endpoint route")
TITLES = slots(" ".join((*ROUTES, _ADDING, _ADDING_PLAIN)), "name")
ENDPOINTS = slots("url_for url_path_for", "0 name")

DEPENDING = ("Depends", "Security")
# These are given a callable whose parameters are filled from the request.
INJECTING = slots(" ".join(DEPENDING), "0 dependency") | slots(_ADDING, "1 endpoint")
OVERRIDES = "dependency_overrides"
# A parameter of one of these classes is filled whatever its name is.
INJECTED = (
    "Request", "WebSocket", "HTTPConnection", "Response", "BackgroundTasks", "SecurityScopes",
)  # fmt: skip
BODIES = ("Body", "Form", "File", "UploadFile")
SOURCES = ("Query", "Path", "Header", "Cookie", *BODIES)
RESPONSE_MODELS = ("response_model", "responses")

MODEL = LibraryModel(
    reads={**dict.fromkeys(PACKAGES, ""), "fastapi.encoders": "fields attributes"},
)
