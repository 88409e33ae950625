"""Sphinx configuration. Build with: sphinx-build -W -q docs build/manual"""

import somforge

project, release = "somforge", somforge.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "matplotlib.sphinxext.plot_directive",
]
templates_path = ["_templates"]
myst_heading_anchors = 4
smartquotes = False  # Docstrings quote string values.

# The API reference lists each module's __all__.
autosummary_ignore_module_all = False
autodoc_default_options = {"member-order": "bysource"}
autodoc_typehints = "none"
autodoc_mock_imports = ["flowsom"]
numpydoc_show_class_members = False
default_role = "py:obj"

# The gallery's examples run in every build, and one that fails is a warning.
plot_include_source = True
plot_formats = [("png", 90)]
plot_html_show_formats = plot_html_show_source_link = False

html_theme = "furo"
html_title = f"somforge {release}"
html_show_copyright = html_copy_source = False


def skip_inherited_member(app, what, name, member, is_skipped, options):
    """Leave scikit-learn's own methods to its documentation, to which their docstrings link."""
    return True if (getattr(member, "__module__", None) or "").startswith("sklearn") else None


def setup(app):
    app.connect("autodoc-skip-member", skip_inherited_member)
