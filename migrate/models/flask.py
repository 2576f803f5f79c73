"""Flask, and Quart, which has its interface."""

from migrate.models.library import LibraryModel, slots

PACKAGES = ("flask", "quart")
ROUTES = ("route", "get", "post", "put", "patch", "delete", "websocket")
VIEWS = slots("add_url_rule", "2 view_func")  # these are given a view function
TITLES = slots(" ".join(ROUTES), "endpoint") | slots("add_url_rule", "1 endpoint")
# Flask-Login's settings are here too: nearly every application has one.
ENDPOINTS = slots("url_for login_url", "0 endpoint") | {
    "==endpoint",
    "[view_functions]",
    ".login_view",
    ".refresh_view",
}
TEMPLATE_DECORATORS = tuple(
    f"{scope}template_{kind}" for scope in ("", "app_") for kind in ("filter", "global", "test")
)
CONFIGURING = "from_object"  # makes keys of an object's upper-case attributes
VALUE_HOOKS = ("url_value_preprocessor", "url_defaults", "view_args")  # add to a view's keywords
FACTORIES = ("create_app", "make_app")  # that the `flask` command looks for
VIEW_BASES = ("flask.views.MethodView",)
VIEW_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
# A signal passes keywords to its receivers.
_SIGNALS = """signals template_rendered before_render_template request_started request_finished
    request_tearing_down got_request_exception appcontext_tearing_down message_flashed"""

MODEL = LibraryModel(
    importing=slots(CONFIGURING, "0 obj"),
    reads={
        **dict.fromkeys(PACKAGES, ""),
        **dict.fromkeys((f"flask.{name}" for name in _SIGNALS.split()), "parameters"),
        **dict.fromkeys(("flask.jsonify", "flask.json"), "fields"),
    },
)
