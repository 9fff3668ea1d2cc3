"""The local HTTP API, and the built page."""
