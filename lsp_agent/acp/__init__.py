"""The front end for editors that speak the Agent Client Protocol, such as Zed and the JetBrains IDEs."""
