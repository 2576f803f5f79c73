"""Django's, SQLAlchemy's and peewee's models."""

from migrate.models.library import LibraryModel

LIBRARIES = ("django.db.", "sqlalchemy.", "flask_sqlalchemy.", "sqlmodel.", "peewee.", "tortoise.")

MODEL = LibraryModel(
    field_bases="""django.db.models.Model sqlalchemy.orm.DeclarativeBase
        sqlalchemy.orm.declarative_base() sqlalchemy.ext.declarative.declarative_base()""",
    reads={"sqlalchemy": ""},
)
