"""`migrate move`: definitions to another module, methods to a base class, modules to a package."""
