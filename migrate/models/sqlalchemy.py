"""SQLAlchemy, with Flask-SQLAlchemy and SQLModel, which build on it."""

from migrate.models.library import LibraryModel, slots

PACKAGES = ("sqlalchemy", "flask_sqlalchemy", "sqlmodel")
SQLMODEL = "sqlmodel.SQLModel"
FLASK_BASE = "flask_sqlalchemy.SQLAlchemy.Model"
_BASES = f"""{FLASK_BASE} sqlalchemy.orm.DeclarativeBase sqlalchemy.orm.DeclarativeBaseNoMeta
    sqlalchemy.orm.declarative_base() sqlalchemy.ext.declarative.declarative_base()
    sqlalchemy.orm.registry.generate_base()"""

# These map the attributes that are named like a table's columns.
_IMPERATIVE = ("sqlalchemy.orm.mapper", "sqlalchemy.orm.registry.map_imperatively")

COLUMNS = ("Column", "mapped_column")
COLUMN_OPTIONS = ("", "ForeignKey", "CheckConstraint", "Computed", "Identity", "Sequence")
ENUM_TYPES = ("Enum", "ENUM")
RELATIONSHIPS = ("relationship", "Relationship", "dynamic_loader")
# These map an attribute that has no column of its own.
DERIVED = (
    *RELATIONSHIPS, "association_proxy", "column_property", "composite", "query_expression",
    "synonym",
)  # fmt: skip

_RELATED = "relationship Relationship dynamic_loader backref"
# Python source, which is evaluated among the mapped classes.
EXPRESSIONS = slots(_RELATED, "order_by primaryjoin secondaryjoin foreign_keys remote_side")
TARGETS = slots("relationship dynamic_loader", "0 argument")
EXPRESSIONS |= TARGETS
# An attribute of the class at the other end of a relationship.
OPPOSITE_MEMBERS = slots(_RELATED, "back_populates")
OWN_MEMBERS = slots("validates", "0 1 2 3 4 5 6 7 8 9") | slots("synonym synonym_for", "0 name")
OWN_MEMBERS |= slots("association_proxy", "0 target_collection")
# An attribute of any mapped class.
MEMBERS = (
    slots(_RELATED, "overlaps")
    | slots("association_proxy", "1 attr")
    | slots("refresh expire", "1 attribute_names")
    | slots("flag_modified get_attribute get_history set_attribute set_committed_value", "1 key")
    | slots("attribute_keyed_dict attribute_mapped_collection ordering_list", "0 attr attr_name")
)
# The names of tables and columns.
COLUMN_TITLES = slots(" ".join(COLUMNS), "0 name")
TITLES = COLUMN_TITLES | slots("Table ForeignKey", "0") | slots(_RELATED, "secondary")
TITLES |= slots("Field", "foreign_key") | {"=__tablename__"}
FILTERS = ("filter_by", "has", "any")  # their keywords are attributes of a mapped class

MODEL = LibraryModel(
    field_bases=_BASES,
    setting_bases=_BASES,
    holders="""sqlalchemy.orm.Mapped sqlalchemy.orm.WriteOnlyMapped sqlalchemy.orm.DynamicMapped
        sqlalchemy.orm.relationship sqlalchemy.orm.Session sqlalchemy.orm.aliased
        sqlalchemy.ext.asyncio.AsyncSession sqlalchemy.select sqlalchemy.insert sqlalchemy.update
        sqlalchemy.delete sqlmodel.Session sqlmodel.select flask_sqlalchemy.SQLAlchemy.session
        flask_sqlalchemy.SQLAlchemy.select flask_sqlalchemy.SQLAlchemy.relationship
        flask_sqlalchemy.SQLAlchemy.get_or_404""",
    reads={
        **dict.fromkeys((*PACKAGES, "alembic"), "lookups"),
        **dict.fromkeys(_IMPERATIVE, "fields attributes lookups"),
    },
)
