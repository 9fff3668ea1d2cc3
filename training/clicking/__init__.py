"""Training the click network. docs/click-network.md is its model card."""
