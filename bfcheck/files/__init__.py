"""Users' files as tables of clean columns, and results as files."""
