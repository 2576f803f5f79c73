"""Django, and its REST framework."""

from migrate.models.library import LibraryModel, slots

PACKAGES = ("django", "rest_framework")
MODEL_BASE = "django.db.models.Model"
CHOICES = "django.db.models.TextChoices"
FORM_BASES = ("django.forms.BaseForm",)
SERIALIZER_BASES = ("rest_framework.serializers.BaseSerializer",)
ADMIN_BASES = ("django.contrib.admin.options.BaseModelAdmin",)
VIEW_BASES = ("django.views.View",)
# How the names of fields' classes end.
RELATIONS = ("ForeignKey", "OneToOneField", "ManyToManyField", "GenericRelation", "ForeignObject")
FIELDS = ("Field", "Serializer", "TaggableManager", *RELATIONS)
SETTINGS = ("INSTALLED_APPS", "ROOT_URLCONF", "DATABASES")  # that show a module to be the site's
SETTING_PREFIXES = ("CELERY_", "REST_FRAMEWORK")

# A member of the admin class, or of its model.
ADMIN_MEMBERS = frozenset(
    f"={option}"
    for option in (
        "actions", "fields", "fieldsets", "list_display", "list_display_links", "readonly_fields",
        "sortable_by",
    )
)  # fmt: skip
# A path of attributes, from the object that is serialised.
SOURCES = ("(source)", "(slug_field)")
SERIALIZER_METHODS = slots("SerializerMethodField", "0 method_name")
VIEW_METHODS = slots("as_view", "0 actions")
ACTIONS = slots("action", "detail")  # the admin has a decorator of this name too
SETTING_CALLS = ("override_settings", "settings", "configure")  # their keywords are settings
CREATING_CALLS = ("create", "acreate")  # of a manager

# By base, the methods that are found by a computed name. `*` is the name of a field.
_HTTP = "get post put patch delete head options trace"
COMPUTED_METHODS = {
    **dict.fromkeys(FORM_BASES, "clean_*"),
    **dict.fromkeys(SERIALIZER_BASES, "get_* validate_*"),
    **dict.fromkeys(VIEW_BASES, _HTTP),
    MODEL_BASE: "get_absolute_url natural_key get_*_display get_next_by_* get_previous_by_*",
    "django.db.models.Manager": "get_by_natural_key",
    "rest_framework.viewsets.ViewSetMixin": "list create retrieve update partial_update destroy",
}
# By the setting that lists a class, the methods that Django calls on it.
HOOKS = {
    "MIDDLEWARE": """process_view process_exception process_template_response process_request
        process_response sync_capable async_capable""",
    "DATABASE_ROUTERS": "db_for_read db_for_write allow_relation allow_migrate",
    "AUTHENTICATION_BACKENDS": """authenticate aauthenticate get_user aget_user has_perm
        has_module_perms get_all_permissions get_group_permissions get_user_permissions""",
}
# By a folder in its path, the names that Django looks up in a module.
MODULE_NAMES = {
    "": "urlpatterns app_name handler400 handler403 handler404 handler500",
    "management/commands/": "Command",
    "migrations/": "Migration",
    "templatetags/": "register",
}
# By its folder, what a module's own name is.
MODULE_KEYS = {
    "management/commands": "the name of a command that users type",
    "migrations": "the name under which the database records this migration",
    "templatetags": "the name by which templates load these tags",
}
COMMAND_BASES = ("django.core.management.base.BaseCommand",)
TEMPLATE_DECORATORS = ("filter", "simple_tag", "simple_block_tag", "inclusion_tag", "tag")
# A signal passes keywords to its receivers.
_SIGNALS = """dispatch db.models.signals db.backends.signals core.signals contrib.auth.signals
    test.signals"""

MODEL = LibraryModel(
    field_bases=MODEL_BASE,
    setting_bases=MODEL_BASE,
    setting_methods="as_view",
    holders="""django.contrib.admin.register django.contrib.admin.site.register
        django.db.models.ForeignKey django.db.models.OneToOneField
        django.db.models.ManyToManyField django.shortcuts.get_object_or_404
        django.shortcuts.get_list_or_404""",
    importing=slots("configure", "INSTALLED_APPS ROOT_URLCONF")
    | {"=INSTALLED_APPS", "=ROOT_URLCONF", "include(0)"},
    reads={
        **dict.fromkeys(PACKAGES, ""),
        **dict.fromkeys((f"django.{module}" for module in _SIGNALS.split()), "parameters"),
        **dict.fromkeys(("django.db", "django.contrib.admin", "django.forms"), "lookups"),
        **dict.fromkeys(("rest_framework.serializers", "rest_framework.fields"), "lookups"),
    },
)
