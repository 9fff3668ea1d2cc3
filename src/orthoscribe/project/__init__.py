"""A user's work on one image: a journal of actions in SQLite, with undo."""
