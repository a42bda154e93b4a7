"""The library model: protocol, strand, fragment lengths and bias."""
