"""How much one file may hold. Past a limit, a command refuses and names the file."""

MIB = 1 << 20

MAX_SOURCE_BYTES = 16 * MIB  # a .py, .pyi or .pyw file: its syntax tree is 30 times as large
MAX_FILE_BYTES = 128 * MIB  # any other file that has to be read whole, such as a notebook
