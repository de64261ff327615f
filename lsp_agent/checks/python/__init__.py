"""What only Python needs."""
