"""Files as the system has them: their bytes, encodings, kinds and names."""
