"""Where each fragment can lie on the targets, and how well its bases fit there."""
