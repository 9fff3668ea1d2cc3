"""How well a result agrees with a reference: masks, objects and lines."""
