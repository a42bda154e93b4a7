"""The files that users and downstream tools read."""
