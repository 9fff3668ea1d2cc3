"""From blended results to objects: cut into fragments, join those that belong together, and outline each."""
