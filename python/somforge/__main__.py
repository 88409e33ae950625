"""``python -m somforge`` is the ``somforge`` command."""

from somforge.cli import main

raise SystemExit(main())
