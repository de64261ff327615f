"""Child processes, each with an owner that it never outlives. A child gets neither our stdin nor our stdout."""
