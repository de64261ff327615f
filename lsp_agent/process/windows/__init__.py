"""What only Windows needs to start and end programs. No other system imports it."""
