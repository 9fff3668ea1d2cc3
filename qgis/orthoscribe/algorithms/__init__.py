"""The Processing algorithms. Each is one command, whose words are made from its parameters."""
