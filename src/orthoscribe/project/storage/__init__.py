"""The project file: its format, its history of actions, and the files that it refers to."""
