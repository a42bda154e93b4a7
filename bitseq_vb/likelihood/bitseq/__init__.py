"""BitSeq's .prob and .tr files."""
