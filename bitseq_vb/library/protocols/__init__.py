"""What a read is: a fragment of a molecule, a whole one, or a tag near its end."""
