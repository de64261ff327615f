"""Has another agent do a turn's work in the conversation's shadow, over the Agent Client Protocol."""
