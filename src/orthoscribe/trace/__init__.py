"""The tracing engine. It works on arrays, in square pixels: x right, y down, (0, 0) at the top-left corner."""
