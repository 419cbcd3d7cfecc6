"""Validates notebooks as Jupyter does, and prints each cell's kind, number of outputs and source."""

import sys
import warnings

import nbformat

warnings.simplefilter("error")
for name in sys.argv[1:]:
    notebook = nbformat.read(name, as_version=nbformat.NO_CONVERT)
    nbformat.validate(notebook)
    for cell in notebook.cells:
        print(cell.cell_type, len(cell.get("outputs", [])), repr(cell.source))
