"""The map tools. They draw and collect gestures, and a server decides what each means."""
