"""Roads: the `Tracer`, whole networks, export, and revising a layer."""
