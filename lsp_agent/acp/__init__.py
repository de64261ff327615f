"""The front end for editors that speak the Agent Client Protocol, such as Zed and the JetBrains IDEs.

Each session has its own service. Unsaved text is fetched when it is needed, and a change is offered once.
"""
