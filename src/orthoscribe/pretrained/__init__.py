"""Networks that ship with the package, already trained."""
