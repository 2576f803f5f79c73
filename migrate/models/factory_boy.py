"""factory_boy."""

from migrate.models.library import LibraryModel

# The methods of a factory, and the declarations, whose keywords override a factory's declarations.
MAKING = """build build_batch create create_batch generate generate_batch simple_generate
    simple_generate_batch stub stub_batch"""
NESTING = ("SubFactory", "RelatedFactory", "RelatedFactoryList")

MODEL = LibraryModel(reads={"factory": ""})
