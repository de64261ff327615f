"""What only JavaScript and TypeScript need."""
